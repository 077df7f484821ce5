/*
 * The port for the engine in Coral's SoC, as of April 2026. It follows one chain of descriptors at
 * a time, and knows nothing of strides, so each row takes a descriptor or more. A list that needs
 * more than there are goes in several chains, and only the last of them overlaps with the core.
 */
#include "dma_port.h"

#include <stdbool.h>

struct coral_registers {
    uint32_t control, status, first;
};

struct coral_descriptor {
    uint32_t from, to, shape, next, unused[4];
};

enum { CORAL_ENABLE = 1, CORAL_START = 2 };
enum { CORAL_BUSY = 1, CORAL_FAILED = 4 };
enum {
    CORAL_WIDEST_BEAT = 4 /* as a logarithm */,
    CORAL_BEAT_SHIFT = 24,
    CORAL_MAX_LENGTH = 1 << 23
};

struct coral_chain {
    ob_coral_dma *engine;
    uint32_t owner;
    struct coral_descriptor *first, *end;
};

static void coral_settle(ob_coral_dma *engine)
{
    volatile struct coral_registers *registers = (volatile struct coral_registers *)engine->base;
    while (engine->running) {
        uint32_t status = registers->status;
        if (status & CORAL_BUSY)
            continue;
        engine->failed |= status & CORAL_FAILED ? engine->running : 0;
        engine->running = 0;
    }
    dma_fence();
}

static void coral_launch(struct coral_chain *chain)
{
    ob_coral_dma *engine = chain->engine;
    volatile struct coral_registers *registers = (volatile struct coral_registers *)engine->base;
    chain->end[-1].next = 0;
    if (engine->dma.clean)
        engine->dma.clean(engine->room, sizeof engine->room);
    dma_fence();
    registers->first = (uint32_t)(uintptr_t)chain->first;
    registers->control = CORAL_ENABLE | CORAL_START;
    engine->running = chain->owner;
    chain->end = chain->first;
}

static inline void coral_describe(struct coral_descriptor *descriptor, uint32_t source,
                                  uint32_t target, uint32_t length, uint32_t beat)
{
    descriptor->from = source;
    descriptor->to = target;
    descriptor->shape = length | beat << CORAL_BEAT_SHIFT;
    descriptor->next = (uint32_t)(uintptr_t)(descriptor + 1);
}

/*
 * A beat takes as long whatever its width, and both ends must be aligned to it. So a row is bytes
 * up to the first boundary, then the widest beats that suit both ends, then bytes again.
 */
static void coral_add_row(void *context, uint8_t *to, const uint8_t *from, size_t bytes)
{
    struct coral_chain *chain = context;
    uint32_t source = (uint32_t)(uintptr_t)from, target = (uint32_t)(uintptr_t)to;
    uint32_t widest = CORAL_WIDEST_BEAT;
    while ((source ^ target) & ((1U << widest) - 1))
        widest--;
    for (uint32_t within = (1U << widest) - 1; bytes;) {
        uint32_t length = bytes < CORAL_MAX_LENGTH ? (uint32_t)bytes : CORAL_MAX_LENGTH;
        uint32_t head = -source & within, beat = !head && length > within ? widest : 0;
        length = beat ? length & ~within : head && head < length ? head : length;
        if (chain->end == chain->first + OB_CORAL_DESCRIPTORS) {
            coral_launch(chain);
            coral_settle(chain->engine);
        }
        coral_describe(chain->end++, source, target, length, beat);
        source += length, target += length, bytes -= length;
    }
}

/*
 * Most tiles are rows of whole beats that all find room. The core writes those several times faster
 * in a loop of their own. Returns false for any other transfer.
 */
static bool coral_add_tile(struct coral_chain *chain, const ob_dma_transfer *transfer)
{
    uint32_t source = (uint32_t)(uintptr_t)transfer->from;
    uint32_t target = (uint32_t)(uintptr_t)transfer->to;
    size_t from_stride = transfer->from_stride, to_stride = transfer->to_stride;
    size_t bytes = transfer->bytes;
    struct coral_descriptor *at = chain->end;
    if ((source | target | from_stride | to_stride | bytes) % (1 << CORAL_WIDEST_BEAT) || !bytes ||
        bytes > CORAL_MAX_LENGTH || transfer->planes != 1 ||
        transfer->rows > (size_t)(chain->first + OB_CORAL_DESCRIPTORS - at))
        return false;
    chain->end += transfer->rows;
#pragma GCC unroll 1
    for (struct coral_descriptor *end = chain->end; at < end; at++) {
        coral_describe(at, source, target, (uint32_t)bytes, CORAL_WIDEST_BEAT);
        source += (uint32_t)from_stride, target += (uint32_t)to_stride;
    }
    return true;
}

static ob_dma_status coral_start(const ob_dma_channel *channel)
{
    ob_coral_dma *engine = (ob_coral_dma *)channel->dma;
    void *first = engine->room + (-(uintptr_t)engine->room & 15) / sizeof *engine->room;
    struct coral_chain chain = {engine, UINT32_C(1) << channel->number, first, first};
    coral_settle(engine);
    engine->failed &= ~chain.owner;
    for (size_t i = 0; i < channel->count; i++)
        if (!coral_add_tile(&chain, &channel->transfers[i]))
            ob_dma_each_row(&channel->transfers[i], 1, coral_add_row, &chain);
    if (chain.end != chain.first)
        coral_launch(&chain);
    return OB_DMA_OK;
}

static ob_dma_status coral_wait(const ob_dma_channel *channel)
{
    ob_coral_dma *engine = (ob_coral_dma *)channel->dma;
    if (engine->running >> channel->number & 1)
        coral_settle(engine);
    return engine->failed >> channel->number & 1 ? OB_DMA_FAILED : OB_DMA_OK;
}

ob_dma *ob_dma_on_coral(ob_coral_dma *engine, uintptr_t base)
{
    engine->dma = (ob_dma){
        .start = coral_start,
        .wait = coral_wait,
        .costs = {.bandwidth = 4,
                  .transfer_cycles = 4,
                  .row_cycles = 8,
                  .alignment = 1 << CORAL_WIDEST_BEAT,
                  .rows = OB_CORAL_DESCRIPTORS},
    };
    engine->base = base;
    engine->running = engine->failed = 0;
    return &engine->dma;
}
