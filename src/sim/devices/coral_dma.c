/*
 * The DMA engine of Coral's SoC, as of April 2026: one channel that follows a chain of descriptors.
 * A chain may be a ring, or wait on a word, so it is taken in bounded stretches. Each but the first
 * starts when the status is read and the one before is done.
 */
#include "sim/board.h"

#include "sim/devices/dma.h"
#include <inttypes.h>

enum { CONTROL = 0x0, STATUS = 0x4, FIRST = 0x8, CURRENT = 0xc, REMAINING = 0x10 };
enum { ENABLE = 1, START = 2, ABORT = 4 };
enum { BUSY = 1, DONE = 2, FAILED = 4 };
enum failure { NO_FAILURE, BAD_DESCRIPTOR, BAD_POLL, BAD_READ, BAD_WRITE, ABORTED };

/* The words of a descriptor, and the flags in its shape. */
enum { SOURCE, DESTINATION, SHAPE, NEXT, POLL_ADDRESS, POLL_MASK, POLL_VALUE };
enum { FIXED_SOURCE = 1 << 27, FIXED_DESTINATION = 1 << 28, POLLS = 1 << 29 };

enum { WIDEST_BEAT = 16, STRETCH = 1 << 20 /* descriptors and lone beats */ };

/* What a stretch has come to. A beat holds the bus for as long whatever its width. */
struct stretch {
    uint64_t steps, descriptors, beats, bytes;
    bool blocked;
};

static uint32_t length_of(const uint32_t *descriptor)
{
    return (uint32_t)bit_field(descriptor[SHAPE], 23, 0);
}

static uint32_t beat_of(const uint32_t *descriptor)
{
    return 1U << bit_field(descriptor[SHAPE], 26, 24);
}

static bool reach(struct device *device, enum direction direction, uint32_t address, void *data,
                  uint32_t size)
{
    const struct device *other = bus_locate(device->sim, NULL, address).device;
    return address % MIN(size, WIDEST_BEAT) == 0 && other != device &&
           !(other && other->model->host_only) &&
           bus_access(device->sim, NULL, direction, (ob_range){address, size}, data, NULL) == OB_OK;
}

/* The words that matter to a transfer which does not poll. */
static ob_range descriptor_in_memory(struct device *device)
{
    struct bus_place place = bus_locate(device->sim, NULL, device->state.coral_dma.current);
    return (ob_range){place.physical,
                      place.host ? MIN(place.room, POLL_ADDRESS * sizeof(uint32_t)) : 0};
}

/* The usual case, of memory on both sides. */
static bool move_whole(struct device *device, struct stretch *stretch)
{
    struct coral_dma *dma = &device->state.coral_dma;
    const uint32_t *descriptor = dma->descriptor;
    struct sim *sim = device->sim;
    struct bus_place from = bus_locate(sim, NULL, descriptor[SOURCE]),
                     to = bus_locate(sim, NULL, descriptor[DESTINATION]);
    if (descriptor[SHAPE] & (FIXED_SOURCE | FIXED_DESTINATION | POLLS) || !from.host || !to.host ||
        MIN(from.room, to.room) < dma->remaining ||
        (descriptor[SOURCE] | descriptor[DESTINATION]) % beat_of(descriptor))
        return false;
    dma_move(sim, sim->harts, 0,
             &(struct dma_copy){{descriptor[SOURCE], .physical = from.physical, from.host},
                                {descriptor[DESTINATION], .physical = to.physical, to.host},
                                dma->remaining,
                                1,
                                1,
                                descriptor_in_memory(device)});
    stretch->steps += dma->remaining / 256;
    stretch->beats += dma->remaining / beat_of(descriptor);
    stretch->bytes += dma->remaining;
    dma->remaining = 0;
    return true;
}

static enum failure move_beat(struct device *device, struct stretch *stretch)
{
    struct coral_dma *dma = &device->state.coral_dma;
    uint32_t *descriptor = dma->descriptor, beat = beat_of(descriptor), word;
    uint8_t bytes[WIDEST_BEAT];
    stretch->beats++;
    if (descriptor[SHAPE] & POLLS) {
        if (!reach(device, LOADS, descriptor[POLL_ADDRESS], &word, sizeof word))
            return BAD_POLL;
        stretch->blocked = (word & descriptor[POLL_MASK]) != descriptor[POLL_VALUE];
        if (stretch->blocked)
            return NO_FAILURE;
    }
    if (!reach(device, LOADS, descriptor[SOURCE], bytes, beat))
        return BAD_READ;
    if (!reach(device, STORES, descriptor[DESTINATION], bytes, beat))
        return BAD_WRITE;
    descriptor[SOURCE] += descriptor[SHAPE] & FIXED_SOURCE ? 0 : beat;
    descriptor[DESTINATION] += descriptor[SHAPE] & FIXED_DESTINATION ? 0 : beat;
    dma->remaining -= beat;
    stretch->bytes += beat;
    return NO_FAILURE;
}

/* With a length that is no multiple of the beat, the hardware would run on through memory. */
static enum failure fetch(struct device *device, struct stretch *stretch)
{
    struct coral_dma *dma = &device->state.coral_dma;
    uint32_t *descriptor = dma->descriptor;
    stretch->descriptors++;
    if (!reach(device, LOADS, dma->current, descriptor, sizeof dma->descriptor) ||
        beat_of(descriptor) > WIDEST_BEAT || !length_of(descriptor) ||
        length_of(descriptor) % beat_of(descriptor))
        return BAD_DESCRIPTOR;
    dma->remaining = length_of(descriptor);
    return NO_FAILURE;
}

static void run_stretch(struct device *device)
{
    struct coral_dma *dma = &device->state.coral_dma;
    struct stretch stretch = {0};
    for (; dma->has_more && !stretch.blocked && stretch.steps < STRETCH; stretch.steps++) {
        dma->failure = dma->remaining ? NO_FAILURE : fetch(device, &stretch);
        if (!dma->failure && !move_whole(device, &stretch))
            dma->failure = move_beat(device, &stretch);
        dma->has_more = !dma->failure && (dma->remaining || dma->descriptor[NEXT]);
        if (dma->has_more && !dma->remaining)
            dma->current = dma->descriptor[NEXT];
    }
    dma_start(device->sim, device->sim->harts, 0, stretch.bytes,
              dma_cycles(&device->region->dma, stretch.descriptors, stretch.beats * WIDEST_BEAT));
}

static uint32_t status_now(struct device *device)
{
    struct coral_dma *dma = &device->state.coral_dma;
    if (dma->status != BUSY || dma_is_busy(device->sim->harts, 0))
        return dma->status;
    if (dma->has_more)
        run_stretch(device);
    else
        dma->status = DONE | (dma->failure ? FAILED | dma->failure << 4 : 0);
    return dma->status;
}

/* A read of the status is the only way for the program to learn that a transfer is done. */
static uint32_t read_status(struct device *device)
{
    uint32_t status = status_now(device);
    dma_poll(device->sim, device->sim->harts, 0);
    return status;
}

static bool dma_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                     uint64_t *value)
{
    const struct coral_dma *dma = &device->state.coral_dma;
    switch (offset) {
    case CONTROL: *value = dma->enabled; break;
    case STATUS: *value = read_status(device); break;
    case FIRST: *value = dma->first; break;
    case CURRENT: *value = dma->current; break;
    case REMAINING:
        *value = read_status(device) == BUSY && !dma->remaining ? length_of(dma->descriptor)
                                                                : dma->remaining;
        break;
    default: return device_refuse(device, by, "it has no register at offset 0x%" PRIx64, offset);
    }
    *value &= low_mask(8 * size);
    return true;
}

static void command(struct device *device, uint64_t control)
{
    struct coral_dma *dma = &device->state.coral_dma;
    bool busy = control & (START | ABORT) && status_now(device) == BUSY;
    dma->enabled = control & ENABLE;
    if (busy && control & ABORT) {
        dma_abort(device->sim->harts, 0);
        dma->status = FAILED | ABORTED << 4;
    } else if (!busy && dma->enabled && control & START) {
        *dma = (struct coral_dma){true, true, BUSY, dma->first, dma->first};
        run_stretch(device);
    }
}

static bool dma_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t value)
{
    (void)size;
    if (offset == FIRST)
        device->state.coral_dma.first = (uint32_t)value;
    else if (offset == CONTROL && value & START && !(value & ABORT) && status_now(device) == BUSY)
        return device_refuse(device, by,
                             "its one channel is still busy; wait for STATUS to say done");
    else if (offset == CONTROL)
        command(device, value);
    else
        return device_refuse(device, by, "only CTRL and DESC_ADDR can be written");
    return true;
}

const struct device_model coral_dma_model = {dma_read, dma_write, dma_reset, false};
