#include "profile/ring.h"

#include "base/error.h"
#include "base/text.h"
#include "image/image.h"
#include <inttypes.h>

_Static_assert(sizeof(ob_image_event) == OB_RING_IMAGE_EVENT_SIZE, "the ring carries it as it is");

/* Turns a number from the program's byte order to ours. */
#define ORDER(number) ((number) = load_ordered(&(number), sizeof(number), program->big_endian))

const char *const ring_events[] = {"samples", NULL};

/* ---- The header ---- */

bool ring_starts_at(const void *bytes, const ob_image *program)
{
    return load_ordered(bytes, 4, program->big_endian) == OB_RING_MAGIC;
}

static bool is_consistent(const ob_ring *header)
{
    uint32_t slot = OB_RING_SLOT_WORDS * header->word_size;
    return header->period && header->head <= header->size && header->tail <= header->size &&
           header->size % slot == 0 && header->head % slot == 0 && header->tail % slot == 0;
}

ob_status ring_header_from(ob_ring *header, const void *bytes, const ob_image *program,
                           ob_error *error)
{
    const struct symbol *anchor = image_find(program, "ob_sampler_full");
    memcpy(header, bytes, sizeof *header);
    ORDER(header->format), ORDER(header->word_size), ORDER(header->period), ORDER(header->hertz);
    ORDER(header->anchor), ORDER(header->size), ORDER(header->head), ORDER(header->lost);
    ORDER(header->tail);
    if (!ring_starts_at(bytes, program))
        return FAIL(error, OB_ERROR_FORMAT, "has lost its header");
    if (header->format != OB_RING_FORMAT)
        return FAIL(error, OB_ERROR_FORMAT,
                    "has format %u, and this version of Outboard reads format %u", header->format,
                    OB_RING_FORMAT);
    if (header->word_size != program->xlen / 8 ||
        (anchor && (header->anchor ^ (uint32_t)anchor->address) > 1)) /* Thumb's bit aside */
        return FAIL(error, OB_ERROR_FORMAT,
                    "was not filled by %s; give the very build that the device ran", program->name);
    if (is_consistent(header) && header->size > MAX_RING_SIZE)
        return FAIL(error, OB_ERROR_FIT, "is larger than the limit of %s bytes",
                    grouped(MAX_RING_SIZE).text);
    return is_consistent(header) ? OB_OK : FAIL(error, OB_ERROR_FORMAT, "has a damaged header");
}

void ring_parts(ob_range parts[2], const ob_ring *header)
{
    bool wraps = header->head < header->tail;
    parts[0] = (ob_range){header->tail, (wraps ? header->size : header->head) - header->tail};
    parts[1] = (ob_range){0, wraps ? header->head : 0};
}

/* ---- Records ---- */

static uint64_t word_of(const struct ring_reader *reader, const uint8_t *record, size_t index)
{
    size_t size = reader->program->xlen / 8;
    return load_ordered(record + index * size, size, reader->program->big_endian);
}

static bool may_be_new(struct ring_reader *reader, uint64_t thread)
{
    for (size_t i = 0; i < reader->found_count; i++)
        if (reader->found[i].handle == thread && reader->found[i].is_stale) {
            reader->found[i].is_stale = false;
            return true;
        }
    if (recorder_knows_thread(reader->recorder, thread))
        return false;
    if (reader->found_count < COUNT_OF(reader->found))
        reader->found[reader->found_count++].handle = thread;
    return true;
}

static void switch_to(struct ring_reader *reader, uint64_t thread)
{
    bool is_found = thread && reader->thread_found && may_be_new(reader, thread);
    if (is_found)
        reader->thread_found(reader->context, thread);
    if (is_found || thread != reader->thread)
        recorder_event(reader->recorder,
                       &(struct event){EVENT_THREAD, 0, reader->time, .subject = thread});
    reader->thread = thread;
}

static void pass_time(struct ring_reader *reader, uint64_t cycles)
{
    reader->time = reader->horizon;
    reader->horizon = add_saturating(reader->horizon, cycles);
}

static void read_sample(struct ring_reader *reader, const uint8_t *record, uint32_t period)
{
    uint64_t thread = word_of(reader, record, 2);
    pass_time(reader, period);
    switch_to(reader, thread);
    recorder_sample(reader->recorder, 0, recorder_thread(reader->recorder, thread),
                    word_of(reader, record, 0), word_of(reader, record, 1));
    reader->samples++;
}

static void read_name(struct ring_reader *reader, const uint8_t *record)
{
    char name[OB_RING_NAME_SIZE + 1] = "";
    memcpy(name, record + 2 * (reader->program->xlen / 8), OB_RING_NAME_SIZE);
    recorder_name_thread(reader->recorder, word_of(reader, record, 1), name);
    reader->names_its_threads = true;
}

static void read_image_event(struct ring_reader *reader, const uint8_t *record)
{
    const ob_image *program = reader->program;
    ob_image_event event;
    memcpy(&event, record, sizeof event);
    ORDER(event.kind), ORDER(event.code), ORDER(event.base), ORDER(event.image.size);
    reader->image_changed(reader->context, &event, reader->time);
}

/* Events have an order but no time, so each is put half way to the next sample. */
static void read_event(struct ring_reader *reader, uint32_t kind, const uint8_t *record)
{
    reader->time += (reader->horizon - reader->time) / 2;
    switch (kind) {
    case OB_RING_STOPPED: switch_to(reader, 0); break;
    case OB_RING_SWITCHED: switch_to(reader, word_of(reader, record, 1)); break;
    case OB_RING_NAMED: read_name(reader, record); break;
    case OB_IMAGE_LOADED:
    case OB_IMAGE_UNLOADED: read_image_event(reader, record); break;
    case OB_RING_GAP:
        recorder_unload_modules(reader->recorder, reader->time);
        reader->gaps++;
        break;
    default: break;
    }
}

/* Without its padding. 0 if there is no such event. */
static size_t event_size(uint32_t kind, size_t word)
{
    switch (kind) {
    case OB_RING_STARTED:
    case OB_RING_STOPPED:
    case OB_RING_GAP: return word;
    case OB_RING_SWITCHED: return 2 * word;
    case OB_RING_NAMED: return 2 * word + OB_RING_NAME_SIZE;
    case OB_IMAGE_LOADED:
    case OB_IMAGE_UNLOADED: return OB_RING_IMAGE_EVENT_SIZE;
    default: return 0;
    }
}

ob_status ring_read(struct ring_reader *reader, const ob_ring *header, const uint8_t *records,
                    size_t size, ob_error *error)
{
    size_t slot = (size_t)OB_RING_SLOT_WORDS * header->word_size;
    for (size_t i = 0; i < reader->found_count; i++)
        reader->found[i].is_stale = !reader->names_its_threads;
    for (size_t at = 0, length; at < size; at += divide_up(length, slot) * slot) {
        uint32_t first = (uint32_t)word_of(reader, records + at, 0);
        length = first & 1 ? event_size(first, header->word_size) : slot;
        if (!length || length > size - at)
            return FAIL(error, OB_ERROR_FORMAT,
                        "has a damaged record, which starts with 0x%" PRIx32, first);
        if (first & 1)
            read_event(reader, first, records + at);
        else
            read_sample(reader, records + at, header->period);
    }

    /* A count that has fallen is from a device that has been reset. */
    uint32_t lost = header->lost - (header->lost < reader->lost ? 0 : reader->lost);
    reader->lost = header->lost;
    recorder_lose(reader->recorder, lost);
    if (lost) {
        pass_time(reader, (uint64_t)lost * header->period);
        switch_to(reader, 0);
    }
    return OB_OK;
}

void ring_warn(const struct ring_reader *reader, ob_notice_fn *notice, void *context)
{
    if (reader->gaps && notice)
        notice(context, "the ring was too full to record a module coming or going, so some samples "
                        "are [unknown]; make it larger, or drain it more often");
}
