/* What a trap leaves behind on a Coral core whose registers the host cannot read. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "sim/hart.h"
#include <inttypes.h>
#include <outboard/mailbox.h>

/* Coral's mtval says less than the specification's. The instruction has the rest. */
static uint64_t whole_value(ob_session *session, const ob_trap *trap, bool has_registers)
{
    uint32_t bits;
    fetch_instruction(session, trap->pc, &bits);
    struct insn insn = decode(&session->machine->isa, bits);
    if (trap->cause == CAUSE_FETCH_FAULT)
        return trap->pc;
    if (trap->cause == CAUSE_ILLEGAL)
        return bits;
    if (trap->cause == CAUSE_MISALIGNED_FETCH && insn.kind == KIND_BRANCH)
        return (uint32_t)(trap->pc + (uint64_t)insn.imm);
    if (trap->cause == CAUSE_STORE_FAULT && insn.kind == KIND_STORE && has_registers)
        return (uint32_t)(trap->x[insn.rs1] + (uint64_t)insn.imm);
    return trap->value;
}

static bool read_record(ob_session *session, ob_trap *trap)
{
    const struct symbol *record = session->symbols.trap_record;
    uint32_t words[OB_TRAP_WORDS];
    if (!record || session_word_size(session) != sizeof *words ||
        !guest_read(session, record->address, words, sizeof words) || !words[OB_TRAP_PC] ||
        words[OB_TRAP_PC] != trap->pc)
        return false;
    trap->cause = words[OB_TRAP_CAUSE];
    trap->value = words[OB_TRAP_VALUE];
    trap->vtype = words[OB_TRAP_VTYPE];
    for (unsigned reg = 1; reg < COUNT_OF(trap->x); reg++)
        trap->x[reg] = words[reg];
    return true;
}

static bool is_in_handler(const ob_session *session, uint64_t pc)
{
    const struct symbol *handler = image_find(session->image, "coralnpu_exception_handler");
    return handler && image_function_at(session->image, pc) == handler;
}

void remains_gather(ob_session *session, ob_stop *stop)
{
    if (stop->reason != OB_STOP_FAILED || session->target.ops.get_register)
        return;
    bool recorded = session->progress.trap_recorded = read_record(session, &stop->trap);
    stop->in_trap |= recorded || is_in_handler(session, stop->pc);
    if (stop->in_trap)
        stop->trap.value = whole_value(session, &stop->trap, recorded);
}

void explain_lost_trap(struct scene *scene)
{
    const struct insn *insn = &scene->insn;
    const char *likely = !scene->fault->instruction   ? "a jump to where there is no code"
                         : insn->kind == KIND_ILLEGAL ? "an illegal instruction"
                         : insn->kind == KIND_LOAD    ? "a load from a bad address"
                         : insn->kind == KIND_STORE   ? "a store to a bad address"
                                                      : NULL;
    error_append(&scene->detail, "The handler's ebreak has overwritten mcause and mtval.");
    if (likely)
        error_append(&scene->detail, " Going by mepc, it was %s.", likely);
    error_append(&scene->advice, "Run it on the simulator for the cause and a backtrace.");
}

void append_last_trap(ob_error *text, ob_session *session, const ob_stop *stop)
{
    const ob_trap *trap = &stop->trap;
    if (session->target.ops.get_register || !trap->pc)
        return;
    ob_frame frame = frame_at(session, trap->pc);
    error_append(text, "; its last trap was at 0x%" PRIx64, trap->pc);
    append_place(text, &frame);
    if (trap->cause != OB_UNKNOWN)
        error_append(text, ", with mcause 0x%" PRIx64 " and mtval 0x%" PRIx64, trap->cause,
                     trap->value);
}
