/*
 * Sampled profiles: empties the sampler's ring while the program runs. The core stops at a
 * breakpoint when the ring is full; where there are none, it waits for the next look.
 */
#include "run/profiler/state.h"

#include "base/error.h"
#include "image/sections.h"
#include <stdlib.h>

/* ORDER: device/sampler */
#define STATE "ob_sampler"
#define REQUEST "ob_sampler_request"
#define WHEN_FULL "ob_sampler_full"

enum { BUS_LINE = 16 };

/* ---- Whether it can work ---- */

/* Whether the instruction there takes the sampler's interrupt away from it. */
static bool takes_timer(const ob_image *image, const uint8_t *bytes, uint64_t address)
{
    uint32_t bits = (uint32_t)load_ordered(bytes, 4, image->big_endian);
    switch (image_family(image)->kind) {
    case FAMILY_RISCV: return (bits & 0xfff07fff) == 0x30501073;                    /* csrw mtvec */
    case FAMILY_MIPS: return address % 4 == 0 && (bits & 0xffe0ffff) == 0x40805800; /* Compare */
    default: return false;
    }
}

/* On Coral, the sampler passes traps on to the handler that start-up code has installed. */
static bool is_known(const ob_image *image, const struct symbol *function)
{
    return starts_with(function->name, STATE) ||
           (function->address == image->entry && image_find(image, "coralnpu_exception_handler"));
}

struct search {
    const ob_image *image;
    const char *rival;
};

static void search_section(void *context, const struct section *section)
{
    struct search *search = context;
    for (uint64_t at = 0; section->code && section->bytes && at + 4 <= section->size; at += 2) {
        if (!takes_timer(search->image, section->bytes + at, section->address + at))
            continue;
        const struct symbol *function = image_function_at(search->image, section->address + at);
        if (!function || !is_known(search->image, function))
            search->rival = function ? function->name : "its code";
    }
}

/* Its own handler would get interrupts that it does not expect, or miss those that it does. */
static ob_status check_rivals(const ob_image *image, ob_error *error)
{
    struct search search = {image};
    if (!image_find(image, "ob_sampler_interrupt") && !image_find(image, "ob_sampler_setup"))
        image_each_section(image, search_section, &search);
    if (!search.rival)
        return OB_OK;
    return FAIL(error, OB_ERROR_UNSUPPORTED,
                "%s cannot be sampled as it is: %s sets %s, which the sampler needs. Have its "
                "handler call the sampler, as docs/sampling.md shows",
                image->name, search.rival,
                image_family(image)->kind == FAMILY_MIPS ? "Compare" : "mtvec");
}

ob_status sampled_prepare(ob_session *session, ob_error *error)
{
    const ob_image *image = session->image;
    ob_range thread = session->thread_variable;
    if (!session->options.sample_period)
        return OB_OK;
    session->symbols.sampler = image_find(image, STATE);
    session->symbols.ring_full = image_find(image, WHEN_FULL);
    if (!session->symbols.sampler || !session->symbols.ring_full || !image_find(image, REQUEST))
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "%s has no sampler, or has been stripped; link it with outboard cc --sample "
                    "CYCLES, or give run its sources",
                    image->name);
    if (thread.size && (thread.size != session_word_size(session) || thread.address % thread.size))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "the sampler reads a whole word, and '%s' is not one; call ob_sampler_switch "
                    "in place of --thread-symbol",
                    session->options.thread_symbol);
    return check_rivals(image, error);
}

/* ---- A run ---- */

/* Until start-up code clears the state, it may lead to an earlier run's ring. */
ob_status sampled_request(ob_session *session, ob_error *error)
{
    const ob_image *image = session->image;
    ob_ring_request request;
    if (!session->symbols.sampler)
        return OB_OK;
    store_ordered(&request.period, 4, session->options.sample_period, image->big_endian);
    store_ordered(&request.waits, 4, session_is_polled(session), image->big_endian);
    store_ordered(&request.thread, 8, session->thread_variable.address, image->big_endian);
    TRY(session_zero(session, session->symbols.sampler->address, session_word_size(session),
                     error));
    return ob_session_write(session, image_stored_at(image, image_find(image, REQUEST)->address),
                            &request, sizeof request, error);
}

static void place_module(void *context, const ob_image_event *event, uint64_t time)
{
    ob_session *session = context;
    struct profiler *profiler = session->profiler;
    side_files_record(&profiler->side_files, profiler->recorder, session->image, event, time);
}

static void name_thread(void *session, uint64_t handle)
{
    profiler_name_thread(session, handle);
}

static ob_status empty_ring(ob_session *session, uint64_t address, ob_error *error)
{
    struct ring_reader *reader = &session->profiler->reader;
    uint8_t stored[sizeof(ob_ring)];
    ob_ring header;
    ob_range parts[2];
    if (!guest_read(session, address, stored, sizeof stored))
        return FAIL(error, OB_ERROR_FORMAT, "is outside memory");
    if (session_is_polled(session) && address % BUS_LINE)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "is not aligned to 16 bytes, as this bus needs");
    TRY(ring_header_from(&header, stored, session->image, error));
    ring_parts(parts, &header);

    uint64_t slots = address + sizeof header, size = parts[0].size + parts[1].size;
    uint8_t *records = malloc(size + 1);
    ob_status status = records ? OB_OK : FAIL(error, OB_ERROR_SYSTEM, "is too large to read");
    if (status == OB_OK && size &&
        !(guest_read(session, slots + parts[0].address, records, parts[0].size) &&
          (!parts[1].size || guest_read(session, slots, records + parts[0].size, parts[1].size)) &&
          guest_write_number(session, address + offsetof(ob_ring, tail), 4, header.head)))
        status = FAIL(error, OB_ERROR_FORMAT, "is outside memory");
    if (status == OB_OK)
        status = ring_read(reader, &header, records, size, error);
    free(records);
    return status;
}

/* A program that has damaged its ring runs on, and its profile ends there. */
void sampled_collect(ob_session *session)
{
    struct profiler *profiler = session->profiler;
    uint64_t address;
    if (!session->symbols.sampler || !profiler || profiler->ring_damage.status != OB_OK ||
        !guest_read_number(session, session->symbols.sampler->address, session_word_size(session),
                           &address) ||
        !address)
        return;
    if (!profiler->reader.recorder)
        profiler->reader =
            (struct ring_reader){profiler->recorder, NULL, place_module, name_thread, session};
    profiler->reader.program = session->image;
    if (empty_ring(session, address, &profiler->ring_damage) != OB_OK && session_is_polled(session))
        guest_write_number(session,
                           image_find(session->image, REQUEST)->address +
                               offsetof(ob_ring_request, waits),
                           4, false);
}

uint64_t sampled_end(ob_session *session)
{
    const struct profiler *profiler = session->profiler;
    const ob_session_options *options = &session->options;
    if (session->failure.status == OB_OK)
        sampled_collect(session);
    if (!options->notice || session->failure.status != OB_OK)
        return profiler->reader.horizon;
    if (profiler->ring_damage.status != OB_OK)
        session_notice(session, "the profile ends early, since the sampler's ring %s",
                       profiler->ring_damage.message);
    else if (!profiler->reader.samples)
        session_notice(session, "no sample was taken: %s",
                       profiler->reader.recorder
                           ? "the run was shorter than the period, or had interrupts off"
                           : "neither a constructor nor the program has set the sampler up");
    ring_warn(&profiler->reader, options->notice, options->context);
    return profiler->reader.horizon;
}
