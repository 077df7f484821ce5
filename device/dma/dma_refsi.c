/* The port for RefSi M1's registers. A transfer that the engine refuses is a store fault. */
#include "dma_port.h"

/* Each is 8 bytes, of which a 32-bit core writes the low half. */
enum refsi_register {
    REFSI_CONTROL,
    REFSI_STARTED,
    REFSI_DONE,
    REFSI_FROM,
    REFSI_TO,
    REFSI_BYTES,
    REFSI_ROWS,
    REFSI_PLANES,
    REFSI_FROM_STRIDE,
    REFSI_FROM_PLANE_STRIDE,
    REFSI_TO_STRIDE,
    REFSI_TO_PLANE_STRIDE
};

enum { REFSI_START = 1, REFSI_2D = 2 << 4, REFSI_3D = 3 << 4, REFSI_STRIDED = 3 << 6 };
enum { REFSI_CHANNEL_SIZE = 0x100 };

#define REFSI(block, name) (*(volatile uintptr_t *)((block) + 8 * (uintptr_t)REFSI_##name))

static uintptr_t refsi_block(const ob_dma_channel *channel)
{
    const ob_refsi_dma *engine = (const ob_refsi_dma *)channel->dma;
    unsigned queue = channel->queue;
    return engine->base + (queue < engine->channels ? queue * REFSI_CHANNEL_SIZE : 0);
}

static inline void refsi_go(uintptr_t block, uintptr_t to, uintptr_t from, uintptr_t dimensions)
{
    REFSI(block, FROM) = from;
    REFSI(block, TO) = to;
    REFSI(block, CONTROL) = REFSI_START | REFSI_STRIDED | dimensions;
}

static void refsi_queue(uintptr_t block, const ob_dma_transfer *transfer)
{
    /* The engine checks the row stride even of a single row. */
    size_t rows = transfer->rows, planes = transfer->planes, bytes = transfer->bytes;
    uintptr_t to = (uintptr_t)transfer->to, from = (uintptr_t)transfer->from;
    REFSI(block, BYTES) = bytes;
    REFSI(block, ROWS) = rows;
    REFSI(block, FROM_STRIDE) = transfer->from_stride > bytes ? transfer->from_stride : bytes;
    REFSI(block, TO_STRIDE) = transfer->to_stride > bytes ? transfer->to_stride : bytes;
    if (USUALLY(planes == 1)) {
        refsi_go(block, to, from, REFSI_2D);
    } else if (transfer->from_plane_stride >= rows && transfer->to_plane_stride >= rows) {
        REFSI(block, PLANES) = planes;
        REFSI(block, FROM_PLANE_STRIDE) = transfer->from_plane_stride;
        REFSI(block, TO_PLANE_STRIDE) = transfer->to_plane_stride;
        refsi_go(block, to, from, REFSI_3D);
    } else { /* it refuses planes that are closer than their number of rows */
        for (; planes--; from += transfer->from_plane_stride, to += transfer->to_plane_stride)
            refsi_go(block, to, from, REFSI_2D);
    }
}

static ob_dma_status refsi_start(const ob_dma_channel *channel)
{
    uintptr_t block = refsi_block(channel);
    dma_fence();
    for (const ob_dma_transfer *at = channel->transfers, *end = at + channel->count; at < end; at++)
        refsi_queue(block, at);
    ((ob_refsi_dma *)channel->dma)->last[channel->number] = (uint32_t)REFSI(block, STARTED);
    return OB_DMA_OK;
}

static ob_dma_status refsi_wait(const ob_dma_channel *channel)
{
    REFSI(refsi_block(channel), DONE) = ((ob_refsi_dma *)channel->dma)->last[channel->number];
    dma_fence();
    return OB_DMA_OK;
}

ob_dma *ob_dma_on_refsi(ob_refsi_dma *engine, uintptr_t base, unsigned channels)
{
    engine->dma = (ob_dma){
        .start = refsi_start,
        .wait = refsi_wait,
        .costs = {.bandwidth = 16, .transfer_cycles = 100, .row_cycles = 4, .alignment = 1},
    };
    engine->base = base;
    engine->channels = channels;
    return &engine->dma;
}
