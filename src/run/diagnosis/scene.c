/* Puts a fault together, and writes it out for people. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "inspect/quote.h"
#include "run/modules/modules.h"
#include "sim/hart.h"
#include <inttypes.h>
#include <outboard/kernel_state.h>
#include <stdlib.h>

enum { MAX_SHOWN_REGISTERS = 8 };

const char *notes_keep(ob_session *session, const char *text)
{
    return *text ? strings_adopt(&session->notes, strdup(text)) : NULL;
}

void append_place(ob_error *text, const ob_frame *frame)
{
    if (frame->function)
        error_append(text, " in %s", frame->function);
    if (frame->file)
        error_append(text, frame->line ? " (%s:%u)" : " (%s)", frame->file, frame->line);
}

void append_work_group(ob_error *text, const ob_fault *fault)
{
    bool several = fault->dimensions > 1;
    for (unsigned axis = 0; axis < fault->dimensions; axis++)
        error_append(text, "%s%" PRIu64,
                     axis      ? ", "
                     : several ? ", work-group ("
                               : ", work-group ",
                     fault->work_group[axis]);
    if (several)
        error_append(text, ")");
}

/* An instance that is a group may not have got as far as noting which. */
void find_work_group(ob_session *session, ob_fault *fault)
{
    struct ob_state state;
    if (!session->symbols.stubs.size ||
        !guest_read(session, OB_STATE_ADDRESS, &state, sizeof state))
        return;
    fault->dimensions = MIN(state.dimensions, COUNT_OF(fault->work_group));
    memcpy(fault->work_group, state.group_id, sizeof fault->work_group);
    const uint64_t *count = state.group_count;
    if (!fault->in_kernel || !state.whole_groups || !count[0] || !count[1])
        return;
    uint64_t slice = fault->slice + fault->instance / count[0];
    fault->work_group[0] = fault->instance % count[0];
    fault->work_group[1] = slice % count[1];
    fault->work_group[2] = slice / count[1];
}

void scene_open(struct scene *scene, ob_session *session, ob_fault *fault, const ob_trap *trap,
                uint64_t pc, unsigned hart)
{
    *scene = (struct scene){session, trap ? *trap : (ob_trap){.pc = pc},
                            session->target.ops.get_register || session->progress.trap_recorded,
                            .fault = fault};
    scene->has_registers &= trap || session_registers(session, scene->at.x);

    uint32_t bits;
    modules_discover(session);
    *fault = (ob_fault){.pc = scene->at.pc, .address = scene->at.pc, .hart = hart};
    if (fetch_instruction(session, fault->pc, &bits))
        fault->instruction =
            notes_keep(session, listing_line(session_listing(session), fault->pc, bits).text);
    scene->insn = instruction_at(session, fault->pc);
    find_work_group(session, fault);
    backtrace_take(scene);
    if (fault->depth) {
        fault->function = fault->backtrace->function;
        fault->file = fault->backtrace->file;
        fault->line = fault->backtrace->line;
    }
}

/* Of another family's instruction there is only the text to go by. */
static size_t find_operands(const struct scene *scene, unsigned *operands)
{
    const struct family *family = scene->session->machine->family;
    const struct insn *insn = &scene->insn;
    size_t count = 0;
    if (insn->rs1_role == ROLE_X && insn->rs1)
        operands[count++] = insn->rs1;
    if (insn->rs2_role == ROLE_X && insn->rs2)
        operands[count++] = insn->rs2;
    const char *at = family->register_names ? scene->fault->instruction : NULL;
    for (size_t length; at && *(at += strspn(at, " ,[]{}()!")); at += length) {
        length = strcspn(at, " ,[]{}()!");
        char *end;
        unsigned long number = strtoul(at + 1, &end, 10);
        if ((*at == 'r' || *at == '$') && end == at + length && number < family->register_count &&
            count < MAX_SHOWN_REGISTERS - 2)
            operands[count++] = (unsigned)number;
    }
    return count;
}

/* Those that the instruction reads, and the two that say where it was. */
static void choose_registers(struct scene *scene)
{
    ob_session *session = scene->session;
    const struct family *family = session->machine->family;
    ob_fault *fault = scene->fault;
    unsigned wanted[MAX_SHOWN_REGISTERS];
    size_t count = find_operands(scene, wanted);
    wanted[count++] = family->sp;
    wanted[count++] = family->ra;
    ob_register *registers =
        strings_adopt(&session->notes, calloc(MAX_SHOWN_REGISTERS, sizeof *registers));
    uint32_t shown = 0;
    for (size_t i = 0; i < count && registers && scene->has_registers; i++) {
        uint64_t value = scene->at.x[wanted[i]];
        /* Where there is memory at address 0, a small number is still most likely just that. */
        bool points =
            value >= NULL_PAGE || (wanted[i] == family->ra && follows_call(session, value));
        if (!(shown >> wanted[i] & 1))
            registers[fault->register_count++] = (ob_register){
                notes_keep(session, family->register_names ? family->register_names[wanted[i]]
                                                           : register_name(wanted[i]).text),
                value, points ? notes_keep(session, address_meaning(session, value).text) : NULL};
        shown |= 1U << wanted[i];
    }
    fault->registers = registers;
}

/* ---- The text ---- */

static void write_source_line(FILE *out, const char *path, unsigned line)
{
    if (!path || !line)
        return;
    struct bytes source = quote_read_source(path);
    struct quote quote = quote_line(&source, line);
    if (quote.exists)
        fprintf(out, "  %10u | %s\n", line, quote.text);
    free(source.data);
}

static void write_sentences(FILE *out, const char *text)
{
    for (size_t length; text && *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        fprintf(out, "  %.*s\n", (int)length, text);
    }
}

static void write_frame(FILE *out, const ob_frame *frame, uint64_t number)
{
    ob_error place = {0};
    append_place(&place, frame);
    fprintf(out, "    #%-3" PRIu64 "0x%08" PRIx64 "%s%s%s\n", number, frame->pc, place.message,
            frame->inlined ? ", inlined" : "", frame->trapped ? ", where the trap came" : "");
    if (frame->repeats)
        fprintf(out, "        and the same %s times more\n", grouped(frame->repeats).text);
    if (frame->omitted)
        fprintf(out, "        and %s other calls\n", grouped(frame->omitted).text);
}

static void write_report(FILE *out, const ob_fault *fault)
{
    write_source_line(out, fault->file, fault->line);
    if (fault->instruction)
        fprintf(out, "  0x%08" PRIx64 " | %s\n", fault->pc, fault->instruction);
    write_sentences(out, fault->detail);
    if (fault->register_count)
        fprintf(out, "  Registers of hart %u:\n", fault->hart);
    for (const ob_register *at = fault->registers;
         at && at < fault->registers + fault->register_count; at++)
        fprintf(out, "    %-4s0x%08" PRIx64 "%s%s\n", at->name, at->value, at->meaning ? " " : "",
                at->meaning ? at->meaning : "");
    if (fault->depth)
        fputs("  Backtrace:\n", out);
    for (size_t i = 0; i < fault->depth; i++)
        write_frame(out, &fault->backtrace[i], i);
    write_sentences(out, fault->advice);
    if (fault->trap && fault->trap->report)
        fprintf(out, "The %s: %s\n%s", fault->cause ? "last trap" : "trap", fault->trap->summary,
                fault->trap->report);
}

void scene_close(struct scene *scene)
{
    ob_fault *fault = scene->fault;
    char *text = NULL;
    size_t size;
    fault->detail = notes_keep(scene->session, scene->detail.message);
    fault->advice = notes_keep(scene->session, scene->advice.message);
    choose_registers(scene);
    FILE *out = open_memstream(&text, &size);
    if (out) {
        write_report(out, fault);
        fclose(out);
    }
    if (text)
        ob_text_make_printable(text, "\t\n");
    fault->report = strings_adopt(&scene->session->notes, text);
}
