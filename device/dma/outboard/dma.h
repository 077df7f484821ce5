/*
 * Copies that go on while the core computes, on any DMA engine or on none:
 *
 *     ob_dma_channel channel;
 *     ob_dma_transfer rows = ob_dma_2d(tile, 64, frame, 1920, 64, 16);
 *     ob_dma_create(&channel, dma);
 *     ob_dma_start(&channel, &rows, 1);
 *     ... work on something else ...
 *     ob_dma_wait(&channel);
 *     ob_dma_delete(&channel);
 *
 * From start to wait, leave the destination alone and do not change the source. This is C99 and
 * needs no heap. One engine serves one thread. docs/tiling.md says more.
 */
#ifndef OUTBOARD_DMA_H
#define OUTBOARD_DMA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ob_dma_status {
    OB_DMA_OK,
    OB_DMA_NO_CHANNEL, /* they are all open, or this one is not */
    OB_DMA_BUSY,       /* the channel's last start has had no wait */
    OB_DMA_BAD_STRIDE, /* one is less than a row's bytes */
    OB_DMA_FAILED      /* the engine could not read or write */
} ob_dma_status;

/* ---- Transfers ---- */

/* Strides are in bytes: from row to row, and from plane to plane. A size of 0 moves nothing. */
typedef struct ob_dma_transfer {
    void *to;
    const void *from;
    size_t bytes, rows, planes;
    size_t to_stride, from_stride;
    size_t to_plane_stride, from_plane_stride;
} ob_dma_transfer;

static inline ob_dma_transfer ob_dma_1d(void *to, const void *from, size_t bytes)
{
    ob_dma_transfer transfer = {to, from, bytes, 1, 1, bytes, bytes, 0, 0};
    return transfer;
}

/* Rows with no gaps between them become one, which is faster. */
static inline ob_dma_transfer ob_dma_2d(void *to, size_t to_stride, const void *from,
                                        size_t from_stride, size_t bytes, size_t rows)
{
    ob_dma_transfer transfer = {to, from, bytes, rows, 1, to_stride, from_stride, 0, 0};
    return to_stride == bytes && from_stride == bytes ? ob_dma_1d(to, from, bytes * rows)
                                                      : transfer;
}

/* Repeats a transfer of one or two dimensions. */
static inline ob_dma_transfer ob_dma_3d(ob_dma_transfer plane, size_t to_stride, size_t from_stride,
                                        size_t planes)
{
    plane.planes = planes;
    plane.to_plane_stride = to_stride;
    plane.from_plane_stride = from_stride;
    return plane;
}

/* Carries one out on the core, now. */
void ob_dma_copy(const ob_dma_transfer *transfer);

/* ---- Channels ---- */

#define OB_DMA_CHANNELS 16 /* on every engine; where the hardware has fewer, they share */

typedef struct ob_dma ob_dma;

typedef struct ob_dma_channel {
    ob_dma *dma; /* NULL unless it is open */
    unsigned number;
    unsigned queue;                   /* its own number, or that of the channel that it follows */
    const ob_dma_transfer *transfers; /* those in flight */
    size_t count;
} ob_dma_channel;

ob_dma_status ob_dma_create(ob_dma_channel *channel, ob_dma *dma);

/*
 * Asks that two open channels' transfers go in the order of their starts, where they would share
 * the bandwidth. It is for speed alone, and each still needs its wait.
 */
static inline void ob_dma_follow(ob_dma_channel *channel, const ob_dma_channel *leader)
{
    channel->queue = leader->queue;
}

/*
 * Starts a list of transfers, which must not overlap each other. The list itself has to stay as it
 * is until the wait. After a failure nothing new is in flight.
 */
ob_dma_status ob_dma_start(ob_dma_channel *channel, const ob_dma_transfer *transfers, size_t count);

/* Returns once the whole list is done, and at once if there is none. */
ob_dma_status ob_dma_wait(ob_dma_channel *channel);

/* Waits, and gives the channel back. It does nothing to one that is not open. */
void ob_dma_delete(ob_dma_channel *channel);

/* ---- Engines ---- */

/* A transfer takes `transfer_cycles + rows * row_cycles + bytes / bandwidth`. For planners. */
typedef struct ob_dma_costs {
    uint32_t bandwidth, transfer_cycles, row_cycles;
    uint32_t alignment; /* of rows that move at that speed; a power of two */
    uint32_t rows;      /* the most that a start takes without blocking; 0 for any number */
} ob_dma_costs;

/* A port fills in the first three, and keeps its own state in a struct that starts with this. */
struct ob_dma {
    /* Each finds the list in the channel. It is not empty, and its strides have been checked. */
    ob_dma_status (*start)(const ob_dma_channel *channel);
    ob_dma_status (*wait)(const ob_dma_channel *channel);
    ob_dma_costs costs;

    /*
     * For a core with a data cache; else NULL. Each row on both sides is cleaned before the start,
     * and each row of the destination is invalidated after the wait.
     */
    void (*clean)(const void *start, size_t size);
    void (*invalidate)(void *start, size_t size);

    uint32_t open; /* a bit for each channel */
};

/* Each port's function sets one up and returns it. Change its costs and hooks afterwards. */

typedef enum ob_dma_pace {
    OB_DMA_EARLY, /* copy at the start */
    OB_DMA_LATE   /* spoil the destination at the start and copy at the wait, so that races show */
} ob_dma_pace;

ob_dma *ob_dma_on_cpu(ob_dma *engine, ob_dma_pace pace);

typedef struct ob_refsi_dma {
    ob_dma dma;
    uintptr_t base;
    unsigned channels;
    uint32_t last[OB_DMA_CHANNELS]; /* the number of each channel's last transfer */
} ob_refsi_dma;

ob_dma *ob_dma_on_refsi(ob_refsi_dma *engine, uintptr_t base, unsigned channels);

#define OB_CORAL_DESCRIPTORS 64

/* It has to lie where the engine can read it. */
typedef struct ob_coral_dma {
    ob_dma dma;
    uintptr_t base;
    uint32_t running, failed;                    /* a bit for each channel */
    uint32_t room[8 * OB_CORAL_DESCRIPTORS + 3]; /* the rest is to align them */
} ob_coral_dma;

ob_dma *ob_dma_on_coral(ob_coral_dma *engine, uintptr_t base);

#ifdef __cplusplus
}
#endif

#endif
