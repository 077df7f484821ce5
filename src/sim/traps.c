#include "sim/traps.h"

#include "sim/board.h"
#include "sim/csr.h"

enum { PROBE_BYTES = 64 };

static struct insn insn_in_memory(const struct hart *hart, uint64_t pc)
{
    uint32_t bits;
    return decode(&hart->isa, code_fetch(hart, pc, &bits) ? bits : 0);
}

/*
 * Native code leaves no note of a jump whose target it has foreseen, so the last note may be an old
 * one, and is believed only if it fits. A jalr after an auipc is a call by name.
 */
uint64_t hart_jumped_from(const struct hart *hart)
{
    uint64_t from = hart->jumped_from;
    struct insn jump = insn_in_memory(hart, from), before = insn_in_memory(hart, from - 4);
    if (jump.kind != KIND_JALR || !jump.rs1 || (before.kind == KIND_AUIPC && before.rd == jump.rs1))
        return 0;
    uint64_t base = hart_x(hart, jump.rs1);
    bool fits = jump.rd == jump.rs1
                    ? base == from + jump.length
                    : hart_wrap(hart, (base + (uint64_t)jump.imm) & ~(uint64_t)1) == hart->pc;
    return fits ? from : 0;
}

void trap_describe(struct hart *hart, ob_trap *trap, uint64_t cause, uint64_t value)
{
    *trap = (ob_trap){cause, hart->pc, value, .handler = OB_UNKNOWN};
    for (unsigned reg = 0; reg < COUNT_OF(trap->x); reg++)
        trap->x[reg] = hart_x(hart, reg);
    if ((cause == CAUSE_FETCH_FAULT || cause == CAUSE_ILLEGAL) &&
        code_site(hart->engine, hart->pc)->insn.kind == KIND_ILLEGAL)
        trap->jumped_from = hart_jumped_from(hart);
    if ((cause == CAUSE_LOAD_FAULT || cause == CAUSE_STORE_FAULT) && hart->refusal.text[0])
        trap->refusal = hart->refusal.text;
    csr_read(hart, CSR_VTYPE, &trap->vtype);
    csr_read(hart, CSR_MSTATUS, &trap->mstatus);
}

/* The outermost and the innermost tell the most. One from the same call again has been left. */
static ob_trap *make_room(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    const ob_trap *inner = traps->depth ? &traps->open[traps->depth - 1] : NULL;
    if (inner && inner->pc == hart->pc && inner->x[X_SP] == hart_x(hart, X_SP) &&
        inner->x[X_RA] == hart_x(hart, X_RA))
        traps->depth--;
    if (traps->depth == OB_OPEN_TRAPS)
        memmove(&traps->open[1], &traps->open[2], (--traps->depth - 1) * sizeof *traps->open);
    return &traps->open[traps->depth++];
}

void traps_enter(struct hart *hart, uint64_t cause, uint64_t value, uint64_t handler)
{
    ob_traps *traps = &hart->traps;
    ob_trap *trap = make_room(hart);
    trap_describe(hart, trap, cause, value);
    trap->handler = handler;
    hart->jumped_from = NO_PC;
    if (!trap_is_exception(trap))
        return;
    bool again = traps->handled && traps->last.pc == hart->pc && hart->retired == hart->resumed_at;
    traps->repeats = again ? traps->repeats + 1 : 0;
    traps->last = *trap;
    if (handler == OB_UNKNOWN)
        return;
    if (!traps->handled++ || (traps->first.cause == CAUSE_ECALL && cause != CAUSE_ECALL))
        traps->first = *trap;
}

void traps_return(struct hart *hart)
{
    hart->traps.depth -= hart->traps.depth > 0;
    hart->resumed_at = hart->retired + 1;
    hart->jumped_from = NO_PC;
}

/*
 * Start-up code tries a feature with mtvec pointing a little further on in the same routine, and
 * then sets mtvec again with no mret.
 */
static bool is_probe(const struct hart *hart, const ob_trap *trap)
{
    if (trap->handler - trap->pc > PROBE_BYTES)
        return false;
    for (uint64_t pc = trap->pc; pc < trap->handler;) {
        struct insn insn = insn_in_memory(hart, pc);
        if (insn.kind == KIND_JALR)
            return false;
        pc += insn.length;
    }
    return true;
}

void traps_change_handler(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    while (traps->depth && is_probe(hart, &traps->open[traps->depth - 1]))
        traps->depth--;
}

void traps_abandon(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    for (size_t i = 0; i < traps->depth; i++)
        if (trap_is_exception(&traps->open[i]))
            traps->depth = i;
    traps->repeats = 0;
    hart->jumped_from = NO_PC;
}
