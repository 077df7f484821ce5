/* What the checks find: which of it is worth telling, whose line it is, and in what words. */
#include "run/diagnosis.h"

#include "base/error.h"
#include "image/sections.h"
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_FINDINGS = 20, MAX_CONSTANTS = 256 };

struct findings {
    ob_range constants[MAX_CONSTANTS];
    size_t constant_count;
    ob_finding found[MAX_FINDINGS];
    ob_fault faults[MAX_FINDINGS];
    size_t count;
};

static bool overlap(ob_range a, ob_range b)
{
    return ranges_overlap(a.address, a.size, b.address, b.size);
}

static bool is_in_stack_or_heap(const ob_session *session, ob_range range)
{
    return overlap(range, session->symbols.stack) || overlap(range, session->symbols.heap);
}

/*
 * Start-up code has to write a section that is stored elsewhere. And one that only reserves room
 * may have no flag to say that it is writable.
 */
static bool may_be_written(const ob_session *session, ob_range section)
{
    return image_stored_at(session->image, section.address) != section.address ||
           is_in_stack_or_heap(session, section);
}

/* A linker marks all of .rodata writable if it has put tables of relocated pointers there. */
static void list_if_constant(void *context, const struct section *section)
{
    ob_session *session = context;
    struct findings *findings = session->findings;
    ob_range range = {section->address, section->size};
    if (section->bytes && (!section->writable || strcmp(section->name, ".rodata") == 0) &&
        !may_be_written(session, range) && findings->constant_count < MAX_CONSTANTS)
        findings->constants[findings->constant_count++] = range;
}

ob_status findings_prepare(ob_session *session, ob_error *error)
{
    const struct target *target = &session->target;
    if (!session->options.check)
        return OB_OK;
    if (!target->ops.forget || !target->ops.find_undefined)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "only the simulator can check");
    session->findings = calloc(1, sizeof *session->findings);
    if (!session->findings)
        return OUT_OF_MEMORY(error);
    image_each_section(session->image, list_if_constant, session);

    /* The loader may have cleared these, but no program can count on that. */
    target->ops.forget(target->self, session->symbols.stack);
    target->ops.forget(target->self, session->symbols.heap);
    return OB_OK;
}

void findings_free(ob_session *session)
{
    free(session->findings);
    session->findings = NULL;
}

void findings_plan(const ob_session *session, ob_instruments *instruments)
{
    if (!session->findings)
        return;
    instruments->constants = session->findings->constants;
    instruments->constant_count = session->findings->constant_count;
}

void findings_forget(ob_session *session)
{
    if (session->findings)
        session->findings->count = 0;
}

/* ---- Whose line it is ---- */

static bool is_users(const ob_frame *frame)
{
    return frame->file && !is_library_source(frame->file);
}

/* NULL if there is none. */
static const ob_frame *users_frame(const ob_fault *fault)
{
    for (size_t i = 0; i < fault->depth; i++)
        if (is_users(&fault->backtrace[i]))
            return &fault->backtrace[i];
    return NULL;
}

static void blame(ob_fault *fault, const ob_frame *frame)
{
    fault->function = frame->function;
    fault->file = frame->file;
    fault->line = frame->line;
}

static bool is_race(const ob_finding *finding)
{
    return finding->misuse >= OB_MISUSE_EARLY_LOAD;
}

enum { TRANSFER_FRAMES = 3 };

/* The innermost of the user's frames that led to a transfer; failing any, the very innermost. */
static size_t transfer_frames(ob_session *session, const ob_transfer *transfer,
                              ob_frame found[TRANSFER_FRAMES])
{
    size_t count = 0;
    found[0] = frame_at(session, transfer->calls[0]);
    for (size_t i = 0; i < OB_TRANSFER_CALLS && transfer->calls[i] != OB_UNKNOWN; i++) {
        ob_frame frames[MAX_INLINED];
        size_t depth = frames_at(session, transfer->calls[i], frames);
        for (size_t n = 0; n < depth && count < TRANSFER_FRAMES; n++)
            if (is_users(&frames[n]))
                found[count++] = frames[n];
    }
    return MAX(count, 1);
}

/* ---- What is worth telling ---- */

/* These compare whole words, and look at single bytes only once a word has the string's end. */
static bool is_past_a_string(const ob_session *session, const ob_finding *finding)
{
    static const char *const routines[] = {"strcmp", "strncmp", "strlen", "strnlen", "strcpy",
                                           "stpcpy", "strncpy", "strchr", "memchr",  NULL};
    const struct symbol *function = image_function_at(session->image, finding->pc);
    return finding->misuse == OB_MISUSE_BRANCH && finding->partly && function &&
           word_index(routines, function->name) >= 0;
}

/* A load in the library, as in memcpy, works for many callers, and so is not one origin. */
static bool has_known_origin(const struct findings *findings, const ob_finding *finding,
                             const ob_frame *origin)
{
    for (const ob_finding *old = findings->found; old < findings->found + findings->count; old++)
        if (finding->origin_pc != OB_UNKNOWN && old->origin_pc == finding->origin_pc &&
            (!origin->file || is_users(origin) || old->origin_address == finding->origin_address))
            return true;
    return false;
}

static bool has_known_place(const struct findings *findings, const ob_fault *fault)
{
    for (const ob_fault *old = findings->faults; old < findings->faults + findings->count; old++)
        if (fault->line && old->line
                ? fault->line == old->line && strcmp(fault->file, old->file) == 0
                : fault->pc == old->pc && fault->address == old->address)
            return true;
    return false;
}

/* ---- The words ---- */

static const char *const origin_names[] = {
    [OB_ORIGIN_UNWRITTEN] = "memory that was never written",
    [OB_ORIGIN_TAIL] = "the tail of an agnostic vector operation",
    [OB_ORIGIN_MASKED] = "a masked-off element of an agnostic vector operation",
};

static void append_address(ob_error *text, const ob_session *session, uint64_t address)
{
    struct listed meaning = address_meaning(session, address);
    error_append(text, "0x%" PRIx64, address);
    if (meaning.text[0])
        error_append(text, " (%s)", meaning.text);
}

static const char *subject_of(const ob_finding *finding, const struct insn *insn)
{
    if (finding->misuse != OB_MISUSE_ADDRESS)
        return finding->misuse == OB_MISUSE_BRANCH ? "a branch" : "output";
    return insn->kind == KIND_JALR   ? "the target of a jump"
           : insn->kind == KIND_VSET ? "a vector length"
           : insn_is_vector(insn)    ? "the address or mask of a vector access"
                                     : "an address";
}

static void explain_constant(struct scene *scene, const ob_finding *finding, ob_error *cause)
{
    const ob_image *image = scene->session->image;
    const struct symbol *object = image_object_at(image, finding->address);
    const char *section = image_section_at(image, finding->address);
    bool is_code = object ? object->code : section && strncmp(section, ".text", 5) == 0;
    error_append(cause, "a store overwrites %s", is_code ? "code" : "read-only data");
    error_append(&scene->detail, "It writes to ");
    append_address(&scene->detail, scene->session, finding->address);
    error_append(&scene->detail, ", in the section %s.", section ? section : "of constants");
}

static void explain_agnostic(struct scene *scene, const ob_finding *finding, const ob_frame *origin)
{
    bool is_tail = finding->origin == OB_ORIGIN_TAIL;
    error_append(&scene->detail, "The value was %s the instruction at 0x%" PRIx64,
                 is_tail ? "past vl for" : "masked off in", finding->origin_pc);
    append_place(&scene->detail, origin);
    error_append(&scene->detail, ", so a core may keep it or fill it with ones.");
    if (is_tail && instruction_at(scene->session, finding->origin_pc).rd_role == ROLE_V_MASK)
        error_append(&scene->advice,
                     "No policy keeps the tail of a mask; use only its first vl bits.");
    else
        error_append(&scene->advice,
                     "To keep such elements, use the %s policy (intrinsics in _%s).",
                     is_tail ? "tail-undisturbed" : "mask-undisturbed", is_tail ? "tu" : "mu");
}

static void explain_unwritten(struct scene *scene, const ob_finding *finding,
                              const ob_frame *origin)
{
    bool loaded = finding->origin_pc != OB_UNKNOWN;
    error_append(&scene->detail, loaded ? "The value was loaded from " : "Nothing has written ");
    append_address(&scene->detail, scene->session, finding->origin_address);
    if (loaded) {
        error_append(&scene->detail, " at 0x%" PRIx64, finding->origin_pc);
        append_place(&scene->detail, origin);
    }
    error_append(&scene->detail, ".");
}

static void explain_race(struct scene *scene, const ob_finding *finding, ob_error *cause)
{
    static const char *const causes[] = {
        [OB_MISUSE_EARLY_LOAD] = "a load reads the destination of a DMA transfer before its wait",
        [OB_MISUSE_EARLY_STORE] =
            "a store overwrites the destination of a DMA transfer before its wait",
        [OB_MISUSE_SOURCE] = "a store changes the source of a DMA transfer in flight",
        [OB_MISUSE_OVERLAP] = "a DMA transfer overlaps one in flight",
        [OB_MISUSE_UNFINISHED] = "the program ends with a DMA transfer in flight"};
    ob_session *session = scene->session;
    ob_error *detail = &scene->detail;
    error_append(cause, "%s", causes[finding->misuse]);
    if (finding->misuse != OB_MISUSE_UNFINISHED) {
        error_append(detail, "They meet at ");
        append_address(detail, session, finding->address);
        error_append(detail, ". ");
    }
    error_append(detail, "The transfer in flight, from 0x%" PRIx64 " to 0x%" PRIx64 ", was started",
                 finding->transfer.from, finding->transfer.to);
    ob_frame frames[TRANSFER_FRAMES];
    for (size_t i = 0, count = transfer_frames(session, &finding->transfer, frames); i < count;
         i++) {
        error_append(detail, i ? ", called" : "");
        if (!frames[i].file)
            error_append(detail, " at 0x%" PRIx64, frames[i].pc);
        append_place(detail, &frames[i]);
    }
    error_append(detail, ".");
    error_append(&scene->advice,
                 "Wait for the transfer first. If it was done by then, that was luck.");
}

static void explain(struct scene *scene, const ob_finding *finding, const ob_frame *origin,
                    const char *variable)
{
    const ob_frame *own = users_frame(scene->fault);
    ob_error cause = {0};
    if (is_race(finding)) {
        explain_race(scene, finding, &cause);
    } else if (finding->misuse == OB_MISUSE_CONSTANT) {
        explain_constant(scene, finding, &cause);
    } else {
        if (variable)
            error_append(&cause, "'%s'", variable);
        else
            error_append(&cause, "%s", subject_of(finding, &scene->insn));
        error_append(&cause, " depends on %s", origin_names[finding->origin]);
        (finding->origin == OB_ORIGIN_UNWRITTEN ? explain_unwritten
                                                : explain_agnostic)(scene, finding, origin);
    }
    if (variable) {
        error_append(&scene->detail, " Its first undefined byte is at ");
        append_address(&scene->detail, scene->session, finding->address);
        error_append(&scene->detail, ".");
    } else if (own && own != scene->fault->backtrace && own[-1].function &&
               finding->misuse < OB_MISUSE_OVERLAP) {
        error_append(&cause, ", inside %s", own[-1].function);
    }
    if (scene->fault->dimensions) {
        error_append(&scene->detail, " This is hart %u", finding->hart);
        append_work_group(&scene->detail, scene->fault);
        error_append(&scene->detail, ".");
    }
    scene->fault->cause = keep(scene->session, cause.message);
}

/* ---- Taking them in ---- */

/* What is found at the end is found too late for registers, or for a chain of calls. */
static void open_scene(struct scene *scene, ob_session *session, const ob_finding *finding,
                       bool afterwards)
{
    ob_fault *fault = &session->findings->faults[session->findings->count];
    const ob_trap past = {.pc = finding->pc};
    scene_open(scene, session, fault, afterwards ? &past : NULL, finding->pc, finding->hart);
    scene->has_registers &= !afterwards;
    if (afterwards)
        fault->dimensions = 0;
    if (afterwards && session->buffer.size && finding->origin_pc == OB_UNKNOWN)
        *fault = (ob_fault){0}; /* kernels have no one place where they end */
    if (finding->misuse >= OB_MISUSE_OUTPUT)
        fault->address = finding->address;
}

/* `variable` is NULL unless the undefined bytes were found in one, after the run. */
static void add(ob_session *session, const ob_finding *finding, const char *variable)
{
    struct findings *findings = session->findings;
    if (findings->count == MAX_FINDINGS || is_past_a_string(session, finding))
        return;
    ob_frame frames[TRANSFER_FRAMES] = {0};
    if (is_race(finding))
        transfer_frames(session, &finding->transfer, frames);
    else if (finding->origin_pc != OB_UNKNOWN)
        frames[0] = frame_at(session, finding->origin_pc);
    const ob_frame origin = frames[0];
    if (has_known_origin(findings, finding, &origin))
        return;

    struct scene scene;
    open_scene(&scene, session, finding, variable || finding->misuse == OB_MISUSE_UNFINISHED);
    /* By the time that main's result is looked at, only its origin is a line of the user's. */
    const ob_frame *own = users_frame(scene.fault);
    if (own || is_users(&origin))
        blame(scene.fault, own ? own : &origin);
    if (has_known_place(findings, scene.fault))
        return;
    scene.fault->origin = origin;
    explain(&scene, finding, &origin, variable);
    scene_close(&scene);
    if (scene.fault->cause)
        findings->found[findings->count++] = *finding;
}

void findings_add(void *context, const ob_finding *finding)
{
    ob_session *session = context;
    if (session->findings)
        add(session, finding, NULL);
}

static bool find_undefined(ob_session *session, uint64_t address, uint64_t size,
                           ob_finding *finding)
{
    const struct target *target = &session->target;
    return session->findings &&
           target->ops.find_undefined(target->self, (ob_range){address, size}, finding);
}

/* The core has stopped just after it. */
static uint64_t pc_of_request(ob_session *session)
{
    uint64_t pc = 0;
    ob_session_get_register(&pc, session, OB_REGISTER_PC, NULL);
    return instruction_at(session, pc - 4).function == FN_EBREAK ? pc - 4 : pc;
}

void findings_check_output(ob_session *session, uint64_t address, uint64_t size)
{
    ob_finding finding;
    if (!find_undefined(session, address, size, &finding))
        return;
    finding.pc = pc_of_request(session);
    add(session, &finding, NULL);
}

/* If no instruction has touched the bytes, the place to blame is where the program ended. */
static void add_for_variable(ob_session *session, ob_finding *finding, const char *name)
{
    finding->pc = finding->origin_pc == OB_UNKNOWN ? pc_of_request(session) : finding->origin_pc;
    add(session, finding, name);
}

/*
 * A kernel's results are often just left in a variable, for a host to fetch. Padding may end up
 * there too, so only what an agnostic operation left counts; and not the spare bits of a mask.
 */
static void check_variable(ob_session *session, const struct symbol *variable)
{
    ob_finding finding;
    for (uint64_t done = 0;
         find_undefined(session, variable->address + done, variable->size - done, &finding);
         done = finding.address + 1 - variable->address)
        if (finding.origin != OB_ORIGIN_UNWRITTEN && !finding.partly && !finding.spilled) {
            add_for_variable(session, &finding, variable->name);
            return;
        }
}

static void publish(ob_session *session)
{
    ob_result *result = &session->result;
    result->findings = session->findings->faults;
    result->finding_count = session->findings->count;
    if (result->finding_count && result->outcome == OB_OUTCOME_EXIT)
        result->outcome = OB_OUTCOME_CHECK;
}

void findings_describe(ob_session *session)
{
    const ob_image *image = session->image;
    if (!session->findings)
        return;
    if (session->result.outcome == OB_OUTCOME_EXIT && session->target.ops.end_transfers)
        session->target.ops.end_transfers(session->target.self,
                                          &(ob_wait){.found = findings_add, .context = session});
    for (size_t i = 0; i < image->symbol_count && session->result.outcome == OB_OUTCOME_EXIT; i++) {
        const struct symbol *symbol = &image->symbols[i];
        if (!symbol->code &&
            !is_in_stack_or_heap(session, (ob_range){symbol->address, symbol->size}))
            check_variable(session, symbol);
    }
    publish(session);
}

void ob_session_check_range(ob_session *session, const char *name, ob_range range)
{
    ob_finding finding;
    if (!find_undefined(session, range.address, range.size, &finding))
        return;
    add_for_variable(session, &finding, name);
    publish(session);
}

ob_status ob_session_check_output(ob_session *session, const char *name, size_t size,
                                  ob_error *error)
{
    ob_symbol symbol;
    if (!session->findings)
        return OB_OK;
    TRY(ob_image_symbol(&symbol, session->image, name, error));
    ob_session_check_range(session, name, (ob_range){symbol.address, MIN(size, symbol.room)});
    return OB_OK;
}
