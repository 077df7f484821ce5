#include "sim/devices/dma.h"

#include "sim/board.h"
#include "sim/check/checker.h"
#include "sim/timeline.h"

struct dma_engine *dma_engine_of(struct sim *sim, const struct hart *hart)
{
    return &sim->dma[hart ? hart->id : sim->hart_count];
}

void dma_reset(struct device *device)
{
    pages_zero(device->sim->dma, (device->sim->hart_count + 1) * sizeof(struct dma_engine));
}

/* Scratch memory is the nearest to the core, and the rest go by their latency. */
static uint64_t distance_of(const ob_machine *machine, const struct dma_side *side)
{
    const struct region *memory = machine_memory_at(machine, side->physical);
    return !memory || memory == machine->toolchain.scratch ? 0 : 1 + memory->latency;
}

static enum flow flow_of(const ob_machine *machine, const struct dma_copy *copy)
{
    uint64_t from = distance_of(machine, &copy->from), to = distance_of(machine, &copy->to);
    return from > to ? FLOW_IN : from < to ? FLOW_OUT : FLOW_UNKNOWN;
}

void dma_move(struct sim *sim, struct hart *by, unsigned channel, const struct dma_copy *copy)
{
    const struct dma_side *from = &copy->from, *to = &copy->to;
    if (sim->listen)
        dma_engine_of(sim, by)->channels[channel].flow = flow_of(sim->machine, copy);
    if (by && by->shadow)
        checker_launch_transfer(by, channel, dma_engine_of(sim, by)->channels[channel].started + 1,
                                copy);
    for (uint64_t plane = 0; plane < copy->planes; plane++)
        for (uint64_t row = 0; row < copy->rows; row++) {
            uint64_t source = plane * from->plane_stride + row * from->row_stride;
            uint64_t destination = plane * to->plane_stride + row * to->row_stride;
            memmove(to->host + destination, from->host + source, copy->bytes);
            if (sim->checker)
                checker_copy_memory(sim->checker, to->physical + destination,
                                    from->physical + source, copy->bytes);
        }
}

/* ---- Time ---- */

static uint64_t *current_work(struct dma_channel *channel)
{
    return &channel->work[(channel->done + 1) % DMA_QUEUE];
}

/* Each hart's channels follow those of the hart before. */
static void finish_transfer(struct hart *hart, unsigned number)
{
    struct dma_engine *engine = dma_engine_of(hart->sim, hart);
    struct dma_channel *channel = &engine->channels[number];
    const struct dma_order *order = &channel->orders[++channel->done % DMA_QUEUE];
    if (hart->sim->listen) {
        unsigned lane = hart->id * (unsigned)machine_dma(hart->sim->machine)->dma.channels + number;
        timeline_announce(hart, (struct event){EVENT_TRANSFER, lane, order->since, engine->clock,
                                               order->flow, order->bytes});
    }
    if (channel->done == channel->started)
        engine->busy &= ~(1U << number);
    else
        channel->orders[(channel->done + 1) % DMA_QUEUE].since = engine->clock;
}

/* Goes on by whole rounds, to the next completion or as near to `limit` as that gets. */
static bool advance(struct hart *hart, uint64_t limit)
{
    struct dma_engine *engine = dma_engine_of(hart->sim, hart);
    unsigned sharers = (unsigned)__builtin_popcount(engine->busy);
    if (!sharers || limit < engine->clock + sharers)
        return false;
    uint64_t rounds = (limit - engine->clock) / sharers;
    for (uint32_t set = engine->busy; set; set &= set - 1)
        rounds = MIN(rounds, *current_work(&engine->channels[__builtin_ctz(set)]));
    engine->clock += rounds * sharers;
    for (uint32_t set = engine->busy; set; set &= set - 1)
        if ((*current_work(&engine->channels[__builtin_ctz(set)]) -= rounds) == 0)
            finish_transfer(hart, (unsigned)__builtin_ctz(set));
    return true;
}

void dma_catch_up(struct hart *hart)
{
    while (advance(hart, hart->cycles))
        continue;
}

static void stall_for(struct hart *hart, unsigned channel, uint32_t transfer)
{
    struct dma_engine *engine = dma_engine_of(hart->sim, hart);
    while ((int32_t)(engine->channels[channel].done - transfer) < 0 && advance(hart, NEVER))
        continue;
    hart_stall_until(hart, engine->clock);
}

void dma_start(struct sim *sim, struct hart *by, unsigned channel, uint64_t bytes, uint64_t work)
{
    struct dma_engine *engine = dma_engine_of(sim, by);
    struct dma_channel *own = &engine->channels[channel];
    if (!by) {
        own->done = ++own->started;
        return;
    }
    stall_for(by, channel, own->started + 1 - DMA_QUEUE);
    dma_catch_up(by);
    if (!engine->busy)
        engine->clock = by->cycles;
    work = MAX(work, 1);
    own->work[++own->started % DMA_QUEUE] = work;
    own->orders[own->started % DMA_QUEUE] = (struct dma_order){by->cycles, bytes, own->flow};
    engine->busy |= 1U << channel;
    engine->counts.transfers++;
    engine->counts.bytes += bytes;
    engine->counts.cycles += work;
}

uint32_t dma_poll(struct sim *sim, struct hart *by, unsigned channel)
{
    struct dma_engine *engine = dma_engine_of(sim, by);
    if (by)
        dma_catch_up(by);
    if (by && by->shadow)
        checker_land_transfers(by, channel, engine->channels[channel].done);
    return engine->channels[channel].done;
}

void dma_wait(struct hart *by, unsigned channel, uint32_t transfer)
{
    stall_for(by, channel, transfer);
    if (by->shadow)
        checker_land_transfers(by, channel, transfer);
}

bool dma_is_busy(struct hart *by, unsigned channel)
{
    struct dma_engine *engine = dma_engine_of(by->sim, by);
    dma_catch_up(by);
    return engine->busy >> channel & 1;
}

void dma_abort(struct hart *by, unsigned channel)
{
    struct dma_engine *engine = dma_engine_of(by->sim, by);
    dma_catch_up(by);
    engine->busy &= ~(1U << channel);
    engine->channels[channel].done = engine->channels[channel].started;
    dma_poll(by->sim, by, channel);
}
