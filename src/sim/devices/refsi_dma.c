/* RefSi's DMA registers. Each hart and the command processor has its own at the same address. */
#include "sim/board.h"

#include "base/text.h"
#include "sim/devices/dma.h"
#include <inttypes.h>

enum slot {
    CONTROL,
    STARTED,
    DONE,
    SOURCE,
    DESTINATION,
    SIZES,
    SOURCE_STRIDES = SIZES + 3,
    DESTINATION_STRIDES = SOURCE_STRIDES + 2
};

enum { START = 1, STRIDED_DESTINATION = 1 << 6, STRIDED_SOURCE = 1 << 7 };

/* `strides` is NULL if the side is packed. */
static bool place_side(struct device *device, struct hart *by, const struct dma_copy *copy,
                       struct dma_side *side, const uint64_t *strides, bool may_repeat)
{
    const char *name = side == &copy->from ? "source" : "destination";
    side->row_stride = strides ? strides[0] : copy->bytes;
    side->plane_stride = strides ? strides[1] : copy->bytes * copy->rows;
    if (side->row_stride < copy->bytes && !(may_repeat && !side->row_stride))
        return device_refuse(device, by, "the %s's row stride of %s is less than a row's %s bytes",
                             name, grouped(side->row_stride).text, grouped(copy->bytes).text);
    if (copy->planes > 1 && side->plane_stride < copy->rows)
        return device_refuse(device, by, "the %s's plane stride of %s is too small", name,
                             grouped(side->plane_stride).text);

    struct bus_place place = bus_locate(device->sim, by, side->address);
    uint128_t rows = (uint128_t)(copy->rows - 1) * side->row_stride,
              planes = (uint128_t)(copy->planes - 1) * side->plane_stride;
    if (!place.host)
        return device_refuse(device, by, "the %s, 0x%" PRIx64 ", is not memory", name,
                             side->address);
    if (rows > place.room || planes > place.room || rows + planes + copy->bytes > place.room)
        return device_refuse(device, by,
                             "the %s, from 0x%" PRIx64
                             ", runs past the end of its memory or window, which is %s bytes on",
                             name, side->address, grouped(place.room).text);
    side->host = place.host;
    side->physical = place.physical;
    return true;
}

static bool start(struct device *device, struct hart *by, unsigned channel, uint64_t control)
{
    const uint64_t *slots = dma_engine_of(device->sim, by)->channels[channel].slots;
    uint64_t dimensions = bit_field(control, 5, 4);
    struct dma_copy copy = {{slots[SOURCE]},
                            {slots[DESTINATION]},
                            slots[SIZES],
                            dimensions > 1 ? slots[SIZES + 1] : 1,
                            dimensions > 2 ? slots[SIZES + 2] : 1};
    if (!dimensions)
        return device_refuse(device, by, "a transfer needs 1, 2 or 3 dimensions, in bits 5 and 4");
    if (dimensions == 1 && control & (STRIDED_SOURCE | STRIDED_DESTINATION))
        return device_refuse(device, by, "a transfer of one dimension has no strides");
    if (!copy.bytes || !copy.rows || !copy.planes)
        return true;
    if (!place_side(device, by, &copy, &copy.from,
                    control & STRIDED_SOURCE ? slots + SOURCE_STRIDES : NULL, dimensions == 2) ||
        !place_side(device, by, &copy, &copy.to,
                    control & STRIDED_DESTINATION ? slots + DESTINATION_STRIDES : NULL, false))
        return false;
    /* Planes that overlap could keep the host busy for ever. */
    if ((uint128_t)copy.bytes * copy.rows * copy.planes >
        bus_locate(device->sim, by, copy.to.address).room)
        return device_refuse(device, by, "the transfer is larger than its destination's memory");

    uint64_t rows = copy.rows * copy.planes;
    dma_move(device->sim, by, channel, &copy);
    dma_start(device->sim, by, channel, rows * copy.bytes,
              dma_cycles(&device->region->dma, rows, rows * copy.bytes));
    return true;
}

static bool dma_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                     uint64_t *value)
{
    unsigned channel = (unsigned)(offset / REFSI_DMA_CHANNEL_SIZE), slot = offset / 8 % DMA_SLOTS;
    const struct dma_channel *own = &dma_engine_of(device->sim, by)->channels[channel];
    if (size < 4)
        return device_refuse(device, by, "its registers are read 4 or 8 bytes at a time");
    uint64_t whole = slot == STARTED ? own->started
                     : slot == DONE  ? dma_poll(device->sim, by, channel)
                                     : own->slots[slot];
    *value = whole >> offset % 8 * 8 & low_mask(8 * size);
    return true;
}

/* A 32-bit core cannot store 8 bytes, and has no use for the upper halves. */
static bool dma_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t value)
{
    unsigned channel = (unsigned)(offset / REFSI_DMA_CHANNEL_SIZE), slot = offset / 8 % DMA_SLOTS;
    struct dma_channel *own = &dma_engine_of(device->sim, by)->channels[channel];
    unsigned word = device->sim->machine->isa.xlen / 8;
    if (size < word)
        return device_refuse(device, by, "its registers are written %u bytes at a time", word);
    if (offset % 8)
        return true;
    switch (slot) {
    case CONTROL:
        own->slots[CONTROL] = value & ~(uint64_t)START;
        return !(value & START) || start(device, by, channel, value);
    case DONE:
        if ((uint32_t)value > own->started)
            return device_refuse(device, by,
                                 "it would wait for ever for transfer %" PRIu32
                                 ", since the last to start was %" PRIu32,
                                 (uint32_t)value, own->started);
        if (by)
            dma_wait(by, channel, (uint32_t)value);
        return true;
    default: own->slots[slot] = value; return true;
    }
}

const struct device_model refsi_dma_model = {dma_read, dma_write, dma_reset, false};
