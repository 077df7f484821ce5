/* What a finding of the checks means: whose line it is, and in what words. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "image/sections.h"
#include <inttypes.h>

/* ---- Whose line it is ---- */

bool frame_is_users(const ob_frame *frame)
{
    return frame->file && !is_library_source(frame->file);
}

const ob_frame *fault_users_frame(const ob_fault *fault)
{
    for (size_t i = 0; i < fault->depth; i++)
        if (frame_is_users(&fault->backtrace[i]))
            return &fault->backtrace[i];
    return NULL;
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
    for (size_t i = 0; i < OB_MAX_TRANSFER_CALLS && transfer->calls[i] != OB_UNKNOWN; i++) {
        ob_frame frames[MAX_INLINED];
        size_t depth = frames_at(session, transfer->calls[i], frames);
        for (size_t n = 0; n < depth && count < TRANSFER_FRAMES; n++)
            if (frame_is_users(&frames[n]))
                found[count++] = frames[n];
    }
    return MAX(count, 1);
}

ob_frame finding_origin(ob_session *session, const ob_finding *finding)
{
    ob_frame frames[TRANSFER_FRAMES] = {0};
    if (is_race(finding))
        transfer_frames(session, &finding->transfer, frames);
    else if (finding->origin_pc != OB_UNKNOWN)
        frames[0] = frame_at(session, finding->origin_pc);
    return frames[0];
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
    bool is_code = object ? object->code : section && starts_with(section, ".text");
    error_append(cause, "a store overwrites %s", is_code ? "code" : "read-only data");
    error_append(&scene->detail, "It writes to ");
    append_address(&scene->detail, scene->session, finding->address);
    error_append(&scene->detail, ", in the section %s.", section ? section : "of constants");
}

static void explain_miss(struct scene *scene, const ob_finding *finding, const struct fence *fence,
                         ob_error *cause)
{
    error_append(cause, "a store misses its buffer");
    error_append(&scene->detail, "It starts at byte %" PRId64 " of argument %zu, which has %s.",
                 (int64_t)(finding->address - fence->buffer.address), fence->argument,
                 grouped(fence->buffer.size).text);
    error_append(&scene->advice, "Compare the buffer's shape with the global size and offset.");
}

static void explain_null(struct scene *scene, const ob_finding *finding, ob_error *cause)
{
    error_append(cause, "a load goes through a null pointer");
    error_append(&scene->detail, "Address 0 is code on %s, so it does not fault, and reads ",
                 scene->session->machine->name);
    append_address(&scene->detail, scene->session, finding->address);
    error_append(&scene->detail, ".");
    error_append(&scene->advice, "A pointer was never set, or an allocation has failed.");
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
    ob_range heap = scene->session->symbols.heap;
    if (range_holds(heap.address, heap.size, finding->origin_address, 1))
        error_append(&scene->advice, "Memory counts as never written after malloc, and again after "
                                     "free. For zeros, use calloc.");
}

static void explain_race(struct scene *scene, const ob_finding *finding, ob_error *cause)
{
    static const char *const causes[] = {
        [OB_MISUSE_EARLY_LOAD] = "a load reads the destination of a DMA transfer before its wait",
        [OB_MISUSE_EARLY_STORE] =
            "a store overwrites the destination of a DMA transfer before its wait",
        [OB_MISUSE_SOURCE] = "a store changes the source of a DMA transfer in flight",
        [OB_MISUSE_OVERLAP] = "a DMA transfer overlaps one in flight",
        [OB_MISUSE_UNFINISHED] = "ends with a DMA transfer in flight"};
    ob_session *session = scene->session;
    ob_error *detail = &scene->detail;
    if (finding->misuse == OB_MISUSE_UNFINISHED)
        error_append(cause, session->buffer.size ? "an instance " : "the program ");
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

void explain_finding(struct scene *scene, const ob_finding *finding, const ob_frame *origin,
                     const char *variable)
{
    const ob_frame *own = fault_users_frame(scene->fault);
    const struct fence *fence = findings_fence_at(scene->session, finding->address);
    ob_error cause = {0};
    if (is_race(finding)) {
        explain_race(scene, finding, &cause);
    } else if (finding->misuse == OB_MISUSE_CONSTANT && fence) {
        explain_miss(scene, finding, fence, &cause);
    } else if (finding->misuse == OB_MISUSE_CONSTANT) {
        explain_constant(scene, finding, &cause);
    } else if (finding->misuse == OB_MISUSE_NULL) {
        explain_null(scene, finding, &cause);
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
    scene->fault->cause = notes_keep(scene->session, cause.message);
}
