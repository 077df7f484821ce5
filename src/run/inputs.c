/* Data in and out by symbol, and the program's arguments. */
#include "run/session.h"

#include "base/error.h"
#include "run/host/host.h"
#include <outboard/mailbox.h>
#include <stdlib.h>

static ob_status locate(ob_symbol *symbol, const ob_session *session, const char *name, size_t size,
                        ob_error *error)
{
    if (!session->image)
        return FAIL(error, OB_ERROR_ARGUMENT, "no program is loaded, so there is no symbol '%s'",
                    name);
    TRY(ob_image_symbol(symbol, session->image, name, error));
    if (size > symbol->room)
        return FAIL(error, OB_ERROR_FIT, "'%s' in %s holds %s bytes, not %s", name,
                    session->image->name, grouped(symbol->room).text, grouped(size).text);
    return OB_OK;
}

/* Start-up code clears what the file has no bytes for, and copies what is stored elsewhere. */
static bool start_up_overwrites(const ob_image *image, uint64_t address, size_t size)
{
    for (const struct segment *at = image->segments; at < image->segments + image->segment_count;
         at++)
        if (at->physical == at->virtual && range_holds(at->virtual, at->file_size, address, size))
            return false;
    return true;
}

/* Where there are no breakpoints, our own start-up code stops by itself, and asks. */
static bool calls_for_inputs(const ob_session *session)
{
    return session_is_polled(session) && session->symbols.host_flags && session->symbols.arguments;
}

static bool has_constructors(const ob_image *image)
{
    size_t size;
    return image_section(image, ".init_array", &size) && size;
}

ob_status host_flags_apply(ob_session *session, ob_error *error)
{
    const struct symbol *place = session->symbols.host_flags;
    uint32_t flags = OB_HOST_ANSWERS;
    if (!place)
        return OB_OK;
    if (session->inputs && calls_for_inputs(session))
        flags |= OB_HOST_AT_MAIN | (has_constructors(session->image) ? OB_HOST_AT_CONSTRUCTORS : 0);
    return ob_session_write(session, image_stored_at(session->image, place->address), &flags,
                            sizeof flags, error);
}

static ob_status defer(ob_session *session, uint64_t address, const void *data, size_t size,
                       ob_error *error)
{
    if (!session->target.ops.set_breakpoints && !calls_for_inputs(session))
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "start-up code would overwrite it, and this target cannot stop at main; place "
                    "it in .data");
    struct deferred_input *input = malloc(sizeof *input + size), **link = &session->inputs;
    if (!input)
        return OUT_OF_MEMORY(error);
    *input = (struct deferred_input){address, size, NULL};
    memcpy(input->data, data, size);
    while (*link) {
        struct deferred_input *old = *link;
        if (range_holds(address, size, old->address, old->size)) {
            *link = old->next;
            free(old);
        } else {
            link = &old->next;
        }
    }
    *link = input;
    return host_flags_apply(session, error);
}

/* With no place to stop at, an input that is copied can still be changed at its source. */
static ob_status write_ahead(ob_session *session, const ob_symbol *symbol, const void *data,
                             size_t size, ob_error *error)
{
    static const char *const cleared[] = {".bss", ".sbss", NULL};
    const char *section = image_section_at(session->image, symbol->address);
    if (section && word_index(cleared, section) >= 0)
        session_notice(
            session,
            "'%s' is in %s, and %s has no main at which to write it again; if start-up code "
            "clears it, place it in .data",
            symbol->name, section, session->image->name);
    return ob_session_write(session, image_stored_at(session->image, symbol->address), data, size,
                            error);
}

ob_status ob_session_write_symbol(ob_session *session, const char *name, const void *data,
                                  size_t size, ob_error *error)
{
    ob_symbol symbol;
    TRY(locate(&symbol, session, name, size, error));
    const ob_image *image = session->image;
    if (image->module &&
        ranges_overlap(image->module->moves[MOVE_CODE].range.address,
                       image->module->moves[MOVE_CODE].range.size, symbol.address, size))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "'%s' is in the module's file, which its CRC keeps from being changed; make it "
                    "a variable",
                    name);
    bool overwritten = start_up_overwrites(image, symbol.address, size);
    /* On a slow bus, the write that start-up code would only undo is left out. */
    ob_status status = overwritten && calls_for_inputs(session)
                           ? OB_OK
                           : ob_session_write(session, symbol.address, data, size, error);
    if (status == OB_OK && !session->symbols.main && !session->symbols.constructors)
        status = write_ahead(session, &symbol, data, size, error);
    else if (status == OB_OK && overwritten)
        status = defer(session, symbol.address, data, size, error);
    if (status != OB_OK)
        error_prefix(error, "cannot write '%s' in %s: ", name, image->name);
    return status;
}

ob_status ob_session_read_symbol(ob_session *session, const char *name, void *data, size_t size,
                                 ob_error *error)
{
    ob_symbol symbol;
    TRY(locate(&symbol, session, name, size, error));
    ob_status status = ob_session_read(session, symbol.address, data, size, error);
    if (status != OB_OK)
        error_prefix(error, "cannot read '%s' in %s: ", name, session->image->name);
    return status;
}

static bool arrives(const struct symbol *place, uint64_t pc, bool *reached)
{
    bool is_first = place && pc == place->address && !*reached;
    *reached |= is_first;
    return is_first;
}

/* A constructor may read an input. It may also be the input's own, and clear it before main. */
ob_status inputs_apply(ob_session *session, uint64_t pc, ob_error *error)
{
    struct progress *progress = &session->progress;
    if (progress->reached_main ||
        !(arrives(session->symbols.main, pc, &progress->reached_main) ||
          arrives(session->symbols.constructors, pc, &progress->reached_constructors)))
        return OB_OK;
    return inputs_write(session, error);
}

ob_status inputs_write(ob_session *session, ob_error *error)
{
    for (const struct deferred_input *input = session->inputs; input; input = input->next)
        TRY(ob_session_write(session, input->address, input->data, input->size, error));
    return OB_OK;
}

void inputs_forget(ob_session *session)
{
    while (session->inputs) {
        struct deferred_input *next = session->inputs->next;
        free(session->inputs);
        session->inputs = next;
    }
}

/* Arguments go at the top of the stack, which starts below them. ORDER: device/runtime/start.S */
ob_status arguments_apply(ob_session *session, ob_error *error)
{
    const struct conventions *symbols = &session->symbols;
    if (!symbols->arguments || !symbols->stack_end)
        return OB_OK;
    size_t word = session_word_size(session);
    size_t size = round_up(guest_arguments_size(session, word), 16);
    uint64_t address = (symbols->stack_end->address - size) & low_mask(session->image->xlen);
    uint64_t stack = symbols->stack.size ? symbols->stack.size : UINT64_MAX;
    if (size > stack / 2 && session->arguments.count == 1)
        address = 0; /* the start-up code has an argv[0] of its own */
    else if (size > stack / 2 || !guest_write_arguments(session, address, word))
        return FAIL(
            error, OB_ERROR_FIT,
            "the arguments need %s bytes, more than half of the stack of %s; raise it with --stack",
            grouped(size).text, session->image->name);
    uint8_t bytes[8];
    store_ordered(bytes, word, address, session->image->big_endian);
    return ob_session_write(session, image_stored_at(session->image, symbols->arguments->address),
                            bytes, word, error);
}
