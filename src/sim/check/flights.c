/*
 * DMA races. A transfer is in flight from its start until the hart has learnt that it is done,
 * however long ago it really ended, so lucky timing hides nothing. Its bytes are marked for that
 * time. Only an access that meets a mark has to search for the transfer.
 */
#include "sim/check/checker.h"

#include "sim/board.h"
#include "sim/check/shadow.h"
#include <stdlib.h>

enum { MAX_SEARCHES = 64 }; /* for each side of a new transfer */

/* ---- Who started it ---- */

/* Calls are told apart by sp, so that a longjmp or a switch of stacks leaves none behind. */
void follow_call(struct hart *hart, const struct site *site)
{
    struct hart_shadow *shadow = hart->shadow;
    uint64_t sp = hart_x(hart, X_SP);
    while (shadow->call_depth && shadow->calls[(shadow->call_depth - 1) % KEPT_CALLS].sp <= sp)
        shadow->call_depth--;
    if (insn_is_call(&site->insn))
        shadow->calls[shadow->call_depth++ % KEPT_CALLS] = (struct open_call){site->pc, sp};
}

static void list_calls(const struct hart *hart, uint64_t pcs[OB_MAX_TRANSFER_CALLS])
{
    const struct hart_shadow *shadow = hart->shadow;
    pcs[0] = hart->pc;
    for (size_t i = 1; i < OB_MAX_TRANSFER_CALLS; i++)
        pcs[i] = i <= shadow->call_depth ? shadow->calls[(shadow->call_depth - i) % KEPT_CALLS].pc
                                         : OB_UNKNOWN;
}

/* ---- Marks ---- */

/* A source that repeats one row counts once. */
static uint64_t rows_of(const struct dma_copy *copy, const struct dma_side *side)
{
    return side->row_stride ? copy->rows * copy->planes : 1;
}

static void mark_range(const struct hart *hart, ob_range physical, int change)
{
    const struct shadow_memory *memory = shadow_memory_find(hart->shadow, physical.address, 1);
    uint8_t full = (uint8_t)(15 * abs(change));
    for (uint8_t *at = memory->marks + (physical.address - memory->base), *end = at + physical.size;
         at < end; at++)
        *at = (*at & full) == full ? *at : (uint8_t)(*at + change);
}

/* A descriptor counts as part of the source. */
static void mark(const struct flight *flight, const struct dma_side *side, int change)
{
    const struct dma_copy *copy = &flight->copy;
    for (uint64_t row = 0; row < rows_of(copy, side); row++)
        mark_range(flight->hart,
                   (ob_range){side->physical + dma_row_offset(copy, side, row), copy->bytes},
                   change);
    if (side == &copy->from && copy->descriptor.size)
        mark_range(flight->hart, copy->descriptor, change);
}

static bool side_touches(const struct dma_copy *copy, const struct dma_side *side, ob_range range)
{
    for (uint64_t row = 0; row < rows_of(copy, side); row++)
        if (ranges_overlap(side->physical + dma_row_offset(copy, side, row), copy->bytes,
                           range.address, range.size))
            return true;
    return false;
}

static bool is_read_by(const struct dma_copy *copy, ob_range range)
{
    return side_touches(copy, &copy->from, range) ||
           ranges_overlap(copy->descriptor.address, copy->descriptor.size, range.address,
                          range.size);
}

/* ---- Findings ---- */

static ob_finding race_finding(uint64_t pc, ob_misuse misuse, uint64_t address,
                               const struct flight *flight)
{
    ob_finding finding = {misuse, .pc = pc, .address = address, .origin_pc = OB_UNKNOWN};
    finding.transfer = flight->transfer;
    return finding;
}

static void report_race(struct hart *hart, uint64_t pc, ob_misuse misuse, uint64_t address,
                        const struct flight *flight)
{
    report_finding(hart, race_finding(pc, misuse, address, flight), hart->sim->wait);
}

/* NULL if the marks have misled, as a count that was once full does. */
static const struct flight *flight_at(const struct checker *checker, enum direction direction,
                                      ob_range physical, bool *is_source)
{
    for (const struct flight *at = checker->flights; at < checker->flights + checker->flight_count;
         at++) {
        *is_source = !side_touches(&at->copy, &at->copy.to, physical);
        if (!*is_source || (direction == STORES && is_read_by(&at->copy, physical)))
            return at;
    }
    return NULL;
}

void check_flights(struct hart *hart, const struct site *site, enum direction direction,
                   uint64_t address, size_t size)
{
    const struct shadow_memory *memory = memory_holding(hart->shadow, address, size);
    if (!memory || !meets_flight(memory, direction, address - memory->base, size))
        return;
    bool is_source;
    ob_range physical = {bus_locate(hart->sim, hart, address).physical, size};
    const struct flight *flight = flight_at(hart->shadow->checker, direction, physical, &is_source);
    if (flight)
        report_race(hart, site->pc,
                    is_source            ? OB_MISUSE_SOURCE
                    : direction == LOADS ? OB_MISUSE_EARLY_LOAD
                                         : OB_MISUSE_EARLY_STORE,
                    address, flight);
}

static bool same_transfer(const struct flight *a, const struct flight *b)
{
    return a->hart == b->hart && a->channel == b->channel && a->number == b->number;
}

/*
 * The links of one chain are carried out in order, so they may overlap. A search may have to go
 * through every row in flight, so only a few are made in vain.
 */
static void check_overlap(struct hart *hart, const struct flight *new, const struct dma_side *side,
                          enum direction direction)
{
    const struct shadow_memory *memory = shadow_memory_find(hart->shadow, side->physical, 1);
    for (uint64_t row = 0, searches = 0; row < rows_of(&new->copy, side) && searches < MAX_SEARCHES;
         row++) {
        uint64_t offset = dma_row_offset(&new->copy, side, row);
        ob_range range = {side->physical + offset, new->copy.bytes};
        if (!meets_flight(memory, direction, range.address - memory->base, range.size))
            continue;
        searches++;
        bool is_source;
        const struct flight *old = flight_at(hart->shadow->checker, direction, range, &is_source);
        if (old ? !same_transfer(old, new)
                : direction == STORES && side_touches(&new->copy, &new->copy.from, range)) {
            report_race(hart, hart->pc, OB_MISUSE_OVERLAP, side->address + offset, old ? old : new);
            return;
        }
    }
}

/* ---- Starts and ends ---- */

void checker_launch_transfer(struct hart *hart, unsigned channel, uint32_t number,
                             const struct dma_copy *copy)
{
    struct checker *checker = hart->shadow->checker;
    check_destination(hart, copy);
    if (checker->flight_count == MAX_FLIGHTS)
        return;
    struct flight *flight = &checker->flights[checker->flight_count];
    *flight = (struct flight){*copy, hart, channel, number, {copy->from.address, copy->to.address}};
    list_calls(hart, flight->transfer.calls);
    check_overlap(hart, flight, &copy->from, LOADS);
    mark(flight, &flight->copy.from, MARK_READ);
    check_overlap(hart, flight, &copy->to, STORES);
    mark(flight, &flight->copy.to, MARK_WRITTEN);
    checker->flight_count++;
}

static void unmark(const struct flight *flight)
{
    mark(flight, &flight->copy.from, -MARK_READ);
    mark(flight, &flight->copy.to, -MARK_WRITTEN);
}

void checker_land_transfers(struct hart *hart, unsigned channel, uint32_t last)
{
    struct checker *checker = hart->shadow->checker;
    if (hart->shadow->landed[channel] == last)
        return;
    hart->shadow->landed[channel] = last;
    struct flight *kept = checker->flights;
    for (struct flight *at = kept; at < checker->flights + checker->flight_count; at++)
        if (at->hart == hart && at->channel == channel && (int32_t)(at->number - last) <= 0)
            unmark(at);
        else
            *kept++ = *at;
    checker->flight_count = (size_t)(kept - checker->flights);
}

void checker_end_transfers(struct hart *hart, const ob_wait *listener)
{
    struct checker *checker = hart->shadow->checker;
    struct flight *kept = checker->flights;
    for (struct flight *at = kept; at < checker->flights + checker->flight_count; at++) {
        if (at->hart != hart) {
            *kept++ = *at;
            continue;
        }
        report_finding(
            hart, race_finding(at->transfer.calls[0], OB_MISUSE_UNFINISHED, at->transfer.to, at),
            listener);
        unmark(at);
    }
    checker->flight_count = (size_t)(kept - checker->flights);
}
