/*
 * What the DMA devices share. A transfer moves its bytes when it starts, and is reported as done
 * once the modelled time has passed. The channels that have work take turns at the engine, a cycle
 * each, and a channel's own transfers follow one another.
 */
#ifndef SIM_DEVICES_DMA_H
#define SIM_DEVICES_DMA_H

#include "event/event.h"
#include "sim/hart.h"

enum { DMA_QUEUE = 16, DMA_SLOTS = 32 };

/* For the timeline. */
struct dma_order {
    uint64_t since, bytes;
    enum flow flow;
};

struct dma_channel {
    uint32_t started, done;   /* transfers are numbered from 1 */
    uint64_t work[DMA_QUEUE]; /* the cycles that each still needs, by its number */
    struct dma_order orders[DMA_QUEUE];
    enum flow flow; /* of the bytes that it moved last */
    uint64_t slots[DMA_SLOTS];
};

/* Each hart has its own, on its own clock. */
struct dma_engine {
    _Alignas(64) uint64_t clock; /* it is brought up to date only when someone asks */
    uint32_t busy;               /* a bit for each channel that has work */
    ob_dma_counts counts;
    struct dma_channel channels[MAX_DMA_CHANNELS];
};

struct dma_side {
    uint64_t address, row_stride, plane_stride;
    uint64_t physical;
    uint8_t *host;
};

/* Both sides are known to lie in memory. */
struct dma_copy {
    struct dma_side from, to;
    uint64_t bytes, rows, planes;
    ob_range descriptor; /* the physical memory that describes it, if any does */
};

static inline uint64_t dma_row_offset(const struct dma_copy *copy, const struct dma_side *side,
                                      uint64_t row)
{
    return row / copy->rows * side->plane_stride + row % copy->rows * side->row_stride;
}

/* `hart` is NULL for the host and the command processor, which have no clock and never wait. */
struct dma_engine *dma_engine_of(struct sim *sim, const struct hart *hart);

void dma_reset(struct device *device);

/* Moves bytes as part of the channel's next transfer. */
void dma_move(struct sim *sim, struct hart *by, unsigned channel, const struct dma_copy *copy);

/* Starts that transfer. The hart stalls while the channel's queue is full. */
void dma_start(struct sim *sim, struct hart *by, unsigned channel, uint64_t bytes, uint64_t work);

/* The two ways for a hart to learn that transfers are done. A poll gives the last one done. */
uint32_t dma_poll(struct sim *sim, struct hart *by, unsigned channel);
void dma_wait(struct hart *by, unsigned channel, uint32_t transfer);

/* Brings the hart's engine up to its clock. */
void dma_catch_up(struct hart *hart);

bool dma_is_busy(struct hart *by, unsigned channel);
void dma_abort(struct hart *by, unsigned channel);

#endif
