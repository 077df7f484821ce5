/* Puts an image in memory. */
#include "run/session.h"

#include "base/error.h"
#include "image/sections.h"
#include "run/diagnosis/diagnosis.h"
#include "run/host/host.h"
#include "run/modules/modules.h"
#include "run/profiler/profiler.h"
#include <elf.h>

ob_status session_zero(ob_session *session, uint64_t address, uint64_t size, ob_error *error)
{
    static const uint8_t zeros[4096];
    const struct target *target = &session->target;
    if (target->ops.zero && size)
        return target->ops.zero(target->self, address, size, error);
    for (uint64_t done = 0; done < size; done += sizeof zeros)
        TRY(ob_session_write(session, address + done, zeros, MIN(size - done, sizeof zeros),
                             error));
    return OB_OK;
}

static ob_range range_between(const ob_image *image, const char *first, const char *last)
{
    const struct symbol *start = image_landmark(image, first), *end = image_landmark(image, last);
    return start && end && start->address < end->address
               ? (ob_range){start->address, end->address - start->address}
               : (ob_range){0};
}

/* On a slow bus, what start-up code clears, and what nobody may count on, is left as it is. */
static ob_status zero_fill(ob_session *session, uint64_t address, uint64_t size, ob_error *error)
{
    const struct conventions *symbols = &session->symbols;
    if (!(session_is_polled(session) || session_is_remote(session)) || !symbols->main)
        return session_zero(session, address, size, error);
    const ob_range spared[] = {range_between(session->image, "__bss_start__", "__bss_end__"),
                               symbols->heap, symbols->stack};
    for (uint64_t end = address + size; address < end;) {
        ob_range next = {end};
        for (const ob_range *at = spared; at < spared + COUNT_OF(spared); at++)
            if (ranges_overlap(at->address, at->size, address, end - address) &&
                at->address < next.address)
                next = *at;
        TRY(session_zero(session, address, MAX(next.address, address) - address, error));
        address = next.address + next.size;
    }
    return OB_OK;
}

/* All the zeros go in first, so that none can cover another segment's bytes. */
ob_status session_copy_segments(ob_session *session, const ob_image *image, ob_error *error)
{
    const struct segment *end = image->segments + image->segment_count;
    for (const struct segment *at = image->segments; at < end; at++)
        TRY(zero_fill(session, at->virtual + at->file_size, at->memory_size - at->file_size,
                      error));
    for (const struct segment *at = image->segments; at < end; at++)
        if (at->file_size)
            TRY(ob_session_write(session, at->physical, at->bytes, at->file_size, error));
    return OB_OK;
}

/* A variable of the program's, if it has one of that name with at least `size` bytes in memory. */
static const struct symbol *find_variable(const ob_session *session, const char *name,
                                          uint64_t size)
{
    const struct symbol *symbol = image_landmark(session->image, name);
    return symbol && machine_memory_run(session->machine, symbol->address, size) == size ? symbol
                                                                                         : NULL;
}

/* Coral's start-up code, like much that is written by hand, walks the table itself. */
static const struct symbol *find_constructors(const ob_image *image)
{
    size_t size, word = image->xlen / 8;
    const struct symbol *runner = image_landmark(image, "__libc_init_array");
    const void *table = image_section(image, ".init_array", &size);
    if (runner || !table || size < word)
        return runner;
    return image_function_at(image, load_ordered(table, word, image->big_endian));
}

/* Constants may lie in the null page too, but after the functions. */
static uint64_t find_null_code(const ob_image *image)
{
    uint64_t end = 0;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->code && at->size && at->address < NULL_PAGE)
            end = MAX(end, at->address + at->size);
    /* On Cortex-M the start of the flash shows at address 0 too, and none of that is data. */
    if (image->architecture == EM_ARM && !end)
        return NULL_PAGE;
    return image_function_at(image, 0) ? MIN(end, NULL_PAGE) : 0;
}

static struct conventions find_conventions(const ob_session *session)
{
    const ob_image *image = session->image;
    return (struct conventions){
        /* ORDER: device/runner/runner.c. An image with a module at its load is that runner. */
        .main = image_landmark(image, image->module ? "ob_runner_enter" : "main"),
        .abort = image_find(image, "abort"),
        .image_changed = session->options.profile && !session->options.sample_period
                             ? image_find(image, "ob_image_changed")
                             : NULL,
        .constructors =
            image->module ? image_find(image, "ob_image_changed") : find_constructors(image),
        .tohost = find_variable(session, "tohost", 8),
        .fromhost = find_variable(session, "fromhost", 8),
        .fromhost_ready = find_variable(session, "fromhost_ready", 1),
        .ret = find_variable(session, "_ret", 4),
        .exit = image_landmark(image, "_exit"),
        .arguments = find_variable(session, "ob_arguments", session_word_size(session)),
        .console = find_variable(session, "ob_console", 4),
        .host_flags = find_variable(session, "ob_host_flags", 4),
        .trap_record = find_variable(session, "ob_trap_record", 4),

        .stack_end = image_landmark(image, "__stack_end__"),
        .stack = range_between(image, "__stack_start__", "__stack_end__"),
        .heap = range_between(image, "__heap_start__", "__heap_end__"),
        .starts_at_null = !image->entry,
        .null_code = find_null_code(image),
    };
}

/* The checks have to be on by the time that memory is written. */
static ob_status load(ob_session *session, ob_error *error)
{
    const struct target *target = &session->target;
    const struct symbol *tohost = session->symbols.tohost;
    TRY(usage_prepare(session, error));
    TRY(session_instrument(session, NULL, error));
    TRY(session_announce(session, error));
    TRY(session_copy_segments(session, session->image, error));
    TRY(host_flags_apply(session, error));
    TRY(findings_prepare(session, error));
    if (target->ops.set_doorbell)
        TRY(target->ops.set_doorbell(
            target->self,
            tohost ? (ob_range){tohost->address, htif_word_size(tohost)} : (ob_range){0}, error));
    return target->ops.set_breakpoints ? session_set_breakpoints(session, NULL, 0, error) : OB_OK;
}

ob_status ob_session_load(ob_session *session, const ob_image *image, ob_error *error)
{
    TRY(image_check_fit(image, session->machine, error));
    session_unload(session);
    session->image = modules_expect(session, image);
    session->symbols = find_conventions(session);
    session->progress = (struct progress){0};
    ob_status status = load(session, error);
    if (status != OB_OK)
        session_unload(session);
    return status;
}

ob_status ob_session_load_symbols(ob_session *session, const ob_image *image, ob_error *error)
{
    return session_describe(session, image, &(struct conventions){0}, error);
}

ob_status session_describe(ob_session *session, const ob_image *image,
                           const struct conventions *symbols, ob_error *error)
{
    session_unload(session);
    session->image = image;
    session->symbols = *symbols;
    ob_status status = usage_prepare(session, error);
    if (status == OB_OK && (status = session_instrument(session, NULL, error)) == OB_OK)
        status = findings_prepare(session, error);
    if (status != OB_OK)
        session_unload(session);
    return status;
}

struct comparison {
    ob_session *session;
    bool has_code, differs;
};

static void compare_code(void *context, const struct section *section)
{
    struct comparison *comparison = context;
    uint8_t held[4096];
    if (!section->code || !section->bytes)
        return;
    comparison->has_code = true;
    for (uint64_t done = 0; done < section->size && !comparison->differs; done += sizeof held) {
        size_t part = MIN(section->size - done, sizeof held);
        comparison->differs =
            session_memory_run(comparison->session, section->address + done, part) != part ||
            ob_session_read(comparison->session, section->address + done, held, part, NULL) !=
                OB_OK ||
            memcmp(held, section->bytes + done, part) != 0;
    }
}

bool ob_session_holds(ob_session *session, const ob_image *image)
{
    struct comparison comparison = {session};
    image_each_section(image, compare_code, &comparison);
    return comparison.has_code && !comparison.differs;
}
