#include "sim/board.h"

/* Whether `address` is in the range. It also brings `*size` down to where that next changes. */
static bool is_inside(ob_range range, uint64_t address, uint64_t *size)
{
    bool inside = range_holds(range.address, range.size, address, 1);
    if (inside)
        *size = MIN(*size, range.size - (address - range.address));
    else if (range.size && range.address > address)
        *size = MIN(*size, range.address - address);
    return inside;
}

static void add_spans(struct span **next, struct span rest, enum direction direction,
                      const struct sim *sim)
{
    while (rest.size) {
        struct span span = rest;
        span.doorbell =
            direction == STORES && span.host && is_inside(sim->doorbell, span.base, &span.size);
        for (const ob_watchpoint *at = sim->watchpoints;
             at < sim->watchpoints + sim->watchpoint_count; at++)
            if (direction == LOADS ? at->loads : at->stores)
                span.watched |= is_inside(at->range, span.base, &span.size);
        span.quick_size =
            span_is_plain(&span) && !span.latency && span.size >= 8 ? span.size - 7 : 0;
        *(*next)++ = span;
        rest.base += span.size;
        rest.size -= span.size;
        rest.host = rest.host ? rest.host + span.size : NULL;
    }
}

void memory_map(struct hart *hart)
{
    struct sim *sim = hart->sim;
    hart->map = (struct address_map){0};
    struct span *loads = &hart->map.spans[LOADS][1], *stores = &hart->map.spans[STORES][1];
    for (size_t i = 0; i < sim->machine->region_count; i++) {
        const struct region *region = &sim->machine->regions[i];
        struct span span = {.base = region->base, .size = region->size, .host = sim->memories[i]};
        if (span.host)
            span.latency = hart->timed ? (uint32_t)region->latency : 0;
        else if (sim->devices[i].model->host_only)
            continue;
        else
            span.device = &sim->devices[i];
        add_spans(&loads, span, LOADS, sim);
        if (span.device || region->access & ACCESS_WRITE)
            add_spans(&stores, span, STORES, sim);
    }
}

static const struct span *find_span(const struct hart *hart, enum direction direction,
                                    uint64_t address, uint64_t size)
{
    const struct span *spans = hart->map.spans[direction];
    for (const struct span *span = spans + 1; span < spans + MAX_SPANS && span->size; span++)
        if (range_holds(span->base, span->size, address, size))
            return span;
    return NULL;
}

const struct span *memory_plain_span(struct hart *hart, struct site *site, enum direction direction,
                                     uint64_t address, uint64_t size)
{
    const struct span *span = find_span(hart, direction, address, size);
    if (!span || !span_is_plain(span))
        return NULL;
    site->profile.spans |= 1U << (span - hart->map.spans[direction]);
    return span;
}

uint32_t memory_latency(const struct hart *hart, uint64_t address)
{
    const struct span *span = find_span(hart, LOADS, address, 1);
    return span ? span->latency : 0;
}

static bool fault(struct hart *hart, enum direction direction, uint64_t address)
{
    return hart_raise(hart, direction == LOADS ? CAUSE_LOAD_FAULT : CAUSE_STORE_FAULT, address);
}

/* An access that straddles spans, or is watched. It happens whole or not at all. */
static bool access_bytes(struct hart *hart, enum direction direction, uint64_t address,
                         unsigned size, uint64_t *value)
{
    const struct span *spans[8] = {0};
    for (unsigned i = 0; i < size; i++) {
        uint64_t at = hart_wrap(hart, address + i);
        const struct span *span = spans[i] = find_span(hart, direction, at, 1);
        if (!span || span->device != spans[0]->device)
            return fault(hart, direction, spans[0] && spans[0]->device ? address : at);
        if (span->watched && !hart->skip_watchpoint)
            return hart_raise(hart, CAUSE_WATCHPOINT, at);
    }
    struct device *device = spans[0] ? spans[0]->device : NULL;
    if (device)
        return device_access(device, direction, address - device->region->base, size, value) ||
               fault(hart, direction, address);

    uint64_t loaded = 0;
    for (unsigned i = 0; i < size; i++) {
        uint8_t *place = spans[i]->host + (hart_wrap(hart, address + i) - spans[i]->base);
        if (direction == STORES)
            *place = (uint8_t)(*value >> 8 * i);
        loaded |= (uint64_t)*place << 8 * i;
        if (spans[i]->doorbell && !hart->stopping)
            hart_stop(hart, OB_STOP_DOORBELL);
    }
    *value = loaded;
    return true;
}

bool memory_access(struct hart *hart, struct site *site, enum direction direction, uint64_t address,
                   unsigned size, uint64_t *value)
{
    const struct span *span = memory_plain_span(hart, site, direction, address, size);
    if (span && direction == LOADS)
        *value = load_le(span->host + (address - span->base), size);
    else if (span)
        store_le(span->host + (address - span->base), size, *value);
    if (span)
        return true;

    if (!hart->on_the_clock)
        return hart_raise(hart, CAUSE_NEEDS_CLOCK, 0);
    span = find_span(hart, direction, address, size);
    bool done = span && span->device && !span->watched
                    ? device_access(span->device, direction, address - span->device->region->base,
                                    size, value) ||
                          fault(hart, direction, address)
                    : access_bytes(hart, direction, address, size, value);
    site->profile.spans |= done;
    return done;
}
