/* The checks: what they are to look out for, and which of their findings are worth telling. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "image/sections.h"
#include <stdlib.h>

enum { MAX_FINDINGS = 20, MAX_CONSTANTS = 256, MAX_FENCES = 64 };

struct findings {
    ob_range constants[MAX_CONSTANTS + 2 * MAX_FENCES]; /* the margins come last */
    struct fence fences[MAX_FENCES];
    ob_heap_function allocators[OB_MAX_HEAP_FUNCTIONS];
    size_t constant_count, fence_count, allocator_count;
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

static void list_allocators(struct findings *findings, const ob_image *image)
{
    static const struct {
        const char *name;
        unsigned kind;
    } known[] = {{"malloc", OB_LIKE_MALLOC},          {"calloc", OB_LIKE_CALLOC},
                 {"realloc", OB_LIKE_REALLOC},        {"memalign", OB_LIKE_MEMALIGN},
                 {"aligned_alloc", OB_LIKE_MEMALIGN}, {"free", OB_LIKE_FREE},
                 {"pvPortMalloc", OB_LIKE_MALLOC},    {"pvPortCalloc", OB_LIKE_CALLOC},
                 {"vPortFree", OB_LIKE_FREE}};
    _Static_assert(COUNT_OF(known) <= OB_MAX_HEAP_FUNCTIONS, "there is room for all");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const struct symbol *function = image_find(image, known[i].name);
        if (function && function->code)
            findings->allocators[findings->allocator_count++] =
                (ob_heap_function){function->address, known[i].kind};
    }
}

ob_status findings_prepare(ob_session *session, ob_error *error)
{
    const struct target *target = &session->target;
    if (!session->options.check)
        return OB_OK;
    if (!target->ops.forget || !target->ops.find_undefined)
        return target_refuse_option("--check", "on this target", error);
    session->findings = calloc(1, sizeof *session->findings);
    if (!session->findings)
        return OUT_OF_MEMORY(error);
    image_each_section(session->image, list_if_constant, session);
    list_allocators(session->findings, session->image);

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
    memcpy(instruments->local_memory, session->symbols.local_memory,
           sizeof instruments->local_memory);
    instruments->constants = session->findings->constants;
    instruments->constant_count =
        session->findings->constant_count + 2 * session->findings->fence_count;
    instruments->allocators = session->findings->allocators;
    instruments->allocator_count = session->findings->allocator_count;
    instruments->null_size = session->symbols.null_code;
}

void findings_forget(ob_session *session)
{
    if (session->findings)
        session->findings->count = 0;
}

/* ---- The margins of buffers, which are watched as constants are ---- */

void findings_fence(ob_session *session, struct fence fence)
{
    struct findings *findings = session->findings;
    if (!findings || findings->fence_count == MAX_FENCES)
        return;
    ob_range *margins = findings->constants + findings->constant_count + 2 * findings->fence_count;
    margins[0] = (ob_range){fence.buffer.address - BUFFER_MARGIN, BUFFER_MARGIN};
    margins[1] = (ob_range){fence.buffer.address + fence.buffer.size, BUFFER_MARGIN};
    findings->fences[findings->fence_count++] = fence;
}

void findings_unfence(ob_session *session)
{
    if (session->findings)
        session->findings->fence_count = 0;
}

const struct fence *findings_fence_at(const ob_session *session, uint64_t address)
{
    const struct findings *findings = session->findings;
    for (const struct fence *at = findings->fences; at < findings->fences + findings->fence_count;
         at++)
        if (range_holds(at->buffer.address - BUFFER_MARGIN,
                        at->buffer.size + 2 * (uint64_t)BUFFER_MARGIN, address, 1))
            return at;
    return NULL;
}

/* ---- What is worth telling ---- */

/* These routines compare whole words, and look at single bytes only once a word has the string's
 * end. */
static bool is_past_a_string(const ob_session *session, const ob_finding *finding)
{
    static const char *const routines[] = {"strcmp", "strncmp", "strlen", "strnlen", "strcpy",
                                           "stpcpy", "strncpy", "strchr", "memchr",  NULL};
    const struct symbol *function = image_function_at(session->image, finding->pc);
    return finding->misuse == OB_MISUSE_BRANCH && finding->partly && function &&
           word_index(routines, function->name) >= 0;
}

/* Constants may lie among the functions, and a handler may look at the instruction that trapped. */
static bool may_read_code(const ob_session *session, const ob_finding *finding)
{
    if (finding->misuse != OB_MISUSE_NULL)
        return false;
    const ob_traps *traps = session_traps(session);
    const struct symbol *object = image_object_at(session->image, finding->address);
    return (object && !object->code) ||
           (traps->depth && finding->address - traps->open[traps->depth - 1].pc < 4);
}

/* A load in the library, as in memcpy, works for many callers, and so is not one origin. */
static bool has_known_origin(const struct findings *findings, const ob_finding *finding,
                             const ob_frame *origin)
{
    for (const ob_finding *old = findings->found; old < findings->found + findings->count; old++)
        if (finding->origin_pc != OB_UNKNOWN && old->origin_pc == finding->origin_pc &&
            (!origin->file || frame_is_users(origin) ||
             old->origin_address == finding->origin_address))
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

/* ---- Taking them in ---- */

/* What is found at the end is found too late for registers, or for a chain of calls. */
static void open_scene(struct scene *scene, ob_session *session, const ob_finding *finding,
                       bool afterwards)
{
    ob_fault *fault = &session->findings->faults[session->findings->count];
    const ob_trap past = {.pc = finding->pc};
    scene_open(scene, session, fault, afterwards ? &past : NULL, finding->pc, finding->hart);
    scene->has_registers &= !afterwards;
    /* A transfer is found as its instance ends, and the rest once the whole launch has. */
    if (afterwards && session->buffer.size && finding->misuse != OB_MISUSE_UNFINISHED)
        fault->dimensions = 0;
    if (finding->pc == OB_UNKNOWN)
        *fault = (ob_fault){.pc = OB_UNKNOWN};
    if (finding->misuse >= OB_MISUSE_OUTPUT)
        fault->address = finding->address;
}

static void blame(ob_fault *fault, const ob_frame *frame)
{
    fault->function = frame->function;
    fault->file = frame->file;
    fault->line = frame->line;
}

/* `variable` is NULL unless the undefined bytes were found in one, after the run. */
static void add(ob_session *session, const ob_finding *finding, const char *variable)
{
    struct findings *findings = session->findings;
    if (findings->count == MAX_FINDINGS || is_past_a_string(session, finding) ||
        may_read_code(session, finding))
        return;
    const ob_frame origin = finding_origin(session, finding);
    if (has_known_origin(findings, finding, &origin))
        return;

    struct scene scene;
    open_scene(&scene, session, finding, variable || finding->misuse == OB_MISUSE_UNFINISHED);
    /* By the time that main's result is looked at, only its origin is a line of the user's. */
    const ob_frame *own = fault_users_frame(scene.fault);
    if (own || frame_is_users(&origin))
        blame(scene.fault, own ? own : &origin);
    if (has_known_place(findings, scene.fault))
        return;
    scene.fault->origin = origin;
    explain_finding(&scene, finding, &origin, variable);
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

/* The core has stopped just after the instruction that made a host call. */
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

/* If no instruction has touched the bytes, there is no place to blame. */
static void add_for_variable(ob_session *session, ob_finding *finding, const char *name)
{
    finding->pc = finding->origin_pc;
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

ob_status ob_session_check_symbol(ob_session *session, const char *name, size_t size,
                                  ob_error *error)
{
    ob_symbol symbol;
    if (!session->findings)
        return OB_OK;
    TRY(ob_image_symbol(&symbol, session->image, name, error));
    ob_session_check_range(session, name, (ob_range){symbol.address, MIN(size, symbol.room)});
    return OB_OK;
}
