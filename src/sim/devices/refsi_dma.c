/* RefSi's DMA engine, of which each hart and the command processor has its own. */
#include "sim/board.h"

#include "sim/check/checker.h"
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

struct side {
    const char *name;
    uint64_t address, row_stride, plane_stride;
    uint64_t physical;
    uint8_t *host;
};

struct shape {
    uint64_t bytes, rows, planes;
};

static uint64_t *slots_of(struct device *device, const struct hart *by)
{
    return device->state.dma.slots[by ? by->id : MAX_HARTS];
}

/* `strides` is NULL if the side is packed. */
static bool place_side(struct device *device, struct hart *by, struct side *side,
                       struct shape shape, const uint64_t *strides, bool may_repeat)
{
    side->row_stride = strides ? strides[0] : shape.bytes;
    side->plane_stride = strides ? strides[1] : shape.bytes * shape.rows;
    if (side->row_stride < shape.bytes && !(may_repeat && !side->row_stride))
        return device_refuse(
            device, by, "the %s's row stride of %" PRIu64 " is less than a row's %" PRIu64 " bytes",
            side->name, side->row_stride, shape.bytes);
    if (shape.planes > 1 && side->plane_stride < shape.rows)
        return device_refuse(device, by, "the %s's plane stride of %" PRIu64 " is too small",
                             side->name, side->plane_stride);

    struct bus_place place = bus_locate(device->sim, by, side->address);
    uint128_t rows = (uint128_t)(shape.rows - 1) * side->row_stride,
              planes = (uint128_t)(shape.planes - 1) * side->plane_stride;
    if (!place.host)
        return device_refuse(device, by, "the %s, 0x%" PRIx64 ", is not memory", side->name,
                             side->address);
    if (rows > place.room || planes > place.room || rows + planes + shape.bytes > place.room)
        return device_refuse(device, by,
                             "the %s, from 0x%" PRIx64
                             ", runs past the end of its memory or window, which is %" PRIu64
                             " bytes on",
                             side->name, side->address, place.room);
    side->host = place.host;
    side->physical = place.physical;
    return true;
}

static void copy(struct sim *sim, const struct side *from, const struct side *to,
                 struct shape shape)
{
    for (uint64_t plane = 0; plane < shape.planes; plane++)
        for (uint64_t row = 0; row < shape.rows; row++) {
            uint64_t source = plane * from->plane_stride + row * from->row_stride;
            uint64_t destination = plane * to->plane_stride + row * to->row_stride;
            memmove(to->host + destination, from->host + source, shape.bytes);
            if (sim->checker)
                checker_copy_memory(sim->checker, to->physical + destination,
                                    from->physical + source, shape.bytes);
        }
}

static bool start(struct device *device, struct hart *by, uint64_t control)
{
    uint64_t *slots = slots_of(device, by), dimensions = bit_field(control, 5, 4);
    struct shape shape = {slots[SIZES], dimensions > 1 ? slots[SIZES + 1] : 1,
                          dimensions > 2 ? slots[SIZES + 2] : 1};
    struct side from = {"source", slots[SOURCE]}, to = {"destination", slots[DESTINATION]};
    if (!dimensions)
        return device_refuse(device, by, "a transfer needs 1, 2 or 3 dimensions, in bits 5 and 4");
    if (dimensions == 1 && control & (STRIDED_SOURCE | STRIDED_DESTINATION))
        return device_refuse(device, by, "a transfer of one dimension has no strides");
    if (!shape.bytes || !shape.rows || !shape.planes)
        return true;
    if (!place_side(device, by, &from, shape,
                    control & STRIDED_SOURCE ? slots + SOURCE_STRIDES : NULL, dimensions == 2) ||
        !place_side(device, by, &to, shape,
                    control & STRIDED_DESTINATION ? slots + DESTINATION_STRIDES : NULL, false))
        return false;
    /* Planes that overlap could keep the host busy for ever. */
    if ((uint128_t)shape.bytes * shape.rows * shape.planes >
        bus_locate(device->sim, by, to.address).room)
        return device_refuse(device, by, "the transfer is larger than its destination's memory");
    copy(device->sim, &from, &to, shape);
    slots[STARTED] = slots[DONE] = (uint32_t)(slots[STARTED] + 1);
    return true;
}

static bool dma_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                     uint64_t *value)
{
    *value = slots_of(device, by)[offset / 8] >> offset % 8 * 8 & low_mask(8 * size);
    return size >= 4 || device_refuse(device, by, "its registers are read 4 or 8 bytes at a time");
}

static bool dma_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t value)
{
    uint64_t *slots = slots_of(device, by);
    if (size != 8)
        return device_refuse(device, by, "its registers are written 8 bytes at a time");
    switch (offset / 8) {
    case CONTROL:
        slots[CONTROL] = value & ~(uint64_t)START;
        return !(value & START) || start(device, by, value);
    case STARTED: return true;
    case DONE:
        return (uint32_t)value <= slots[STARTED] ||
               device_refuse(device, by,
                             "it would wait for ever for transfer %" PRIu32
                             ", since the last to start was %" PRIu64,
                             (uint32_t)value, slots[STARTED]);
    default: slots[offset / 8] = value; return true;
    }
}

const struct device_model refsi_dma_model = {dma_read, dma_write, NULL, false};
