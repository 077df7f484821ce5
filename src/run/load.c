/* Puts an image in memory. */
#include "run/session.h"

#include "base/error.h"

uint64_t image_stored_at(const ob_image *image, uint64_t address)
{
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (range_holds(at->virtual, at->file_size, address, 1))
            return address - at->virtual + at->physical;
    return address;
}

static ob_status zero(ob_session *session, uint64_t address, uint64_t size, ob_error *error)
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

/* All the zeros go in first, so that none can cover another segment's bytes. */
static ob_status copy_segments(ob_session *session, const ob_image *image, ob_error *error)
{
    const struct segment *end = image->segments + image->segment_count;
    for (const struct segment *at = image->segments; at < end; at++)
        TRY(zero(session, at->virtual + at->file_size, at->memory_size - at->file_size, error));
    for (const struct segment *at = image->segments; at < end; at++)
        if (at->file_size)
            TRY(ob_session_write(session, at->physical, at->bytes, at->file_size, error));
    return OB_OK;
}

/* A variable of the program's, if it has one of that name with at least `size` bytes in memory. */
static const struct symbol *find_variable(const ob_session *session, const char *name,
                                          uint64_t size)
{
    const struct symbol *symbol = image_find(session->image, name);
    return symbol && machine_memory_run(session->machine, symbol->address, size) == size ? symbol
                                                                                         : NULL;
}

static struct conventions find_conventions(const ob_session *session)
{
    const ob_image *image = session->image;
    return (struct conventions){
        .main = image_find(image, "main"),
        .tohost = find_variable(session, "tohost", 8),
        .fromhost = find_variable(session, "fromhost", 8),
        .fromhost_ready = find_variable(session, "fromhost_ready", 1),
        .ret = find_variable(session, "_ret", 4),
        .exit = image_find(image, "_exit"),
        .arguments = find_variable(session, "ob_arguments", session_word_size(session)),
        .console = find_variable(session, "ob_console", 4),
        .stack_start = image_find(image, "__stack_start__"),
        .stack_end = image_find(image, "__stack_end__"),
    };
}

ob_status ob_session_load(ob_session *session, const ob_image *image, ob_error *error)
{
    TRY(image_check_fit(image, session->machine, error));
    inputs_forget(session);
    session->image = NULL;
    TRY(usage_prepare(session, image, error));
    TRY(copy_segments(session, image, error));
    session->image = image;
    session->symbols = find_conventions(session);
    session->progress = (struct progress){0};

    const struct target *target = &session->target;
    const struct symbol *tohost = session->symbols.tohost, *main = session->symbols.main;
    if (target->ops.watch)
        TRY(target->ops.watch(target->self, tohost ? tohost->address : 0,
                              tohost ? htif_word_size(tohost) : 0, error));
    if (target->ops.set_breakpoints)
        TRY(target->ops.set_breakpoints(target->self, main ? &main->address : NULL, main != NULL,
                                        error));
    return OB_OK;
}
