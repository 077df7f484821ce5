#include "sim/board.h"

static void add_span(struct span **next, struct span span, uint64_t offset, uint64_t size)
{
    if (!size)
        return;
    span.base += offset;
    span.size = size;
    if (span.host)
        span.host += offset;
    span.quick_size = span_is_plain(&span) && !span.latency && size >= 8 ? size - 7 : 0;
    *(*next)++ = span;
}

static void add_store_spans(struct span **next, struct span whole, const struct sim *sim)
{
    if (!whole.host || !sim->watch_size ||
        !range_holds(whole.base, whole.size, sim->watch_address, sim->watch_size)) {
        add_span(next, whole, 0, whole.size);
        return;
    }
    uint64_t start = sim->watch_address - whole.base, end = start + sim->watch_size;
    add_span(next, whole, 0, start);
    add_span(next, whole, end, whole.size - end);
    whole.watched = true;
    add_span(next, whole, start, end - start);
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
        add_span(&loads, span, 0, span.size);
        if (span.device || region->access & ACCESS_WRITE)
            add_store_spans(&stores, span, sim);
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
    site->profile.spans |= (uint16_t)(1U << (span - hart->map.spans[direction]));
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
    uint8_t *places[8];
    bool watched = false;
    for (unsigned i = 0; i < size; i++) {
        uint64_t at = hart_wrap(hart, address + i);
        const struct span *span = find_span(hart, direction, at, 1);
        if (!span || !span->host)
            return fault(hart, direction, at);
        places[i] = span->host + (at - span->base);
        watched |= span->watched;
    }
    uint64_t loaded = 0;
    for (unsigned i = 0; i < size; i++) {
        if (direction == STORES)
            *places[i] = (uint8_t)(*value >> 8 * i);
        loaded |= (uint64_t)*places[i] << 8 * i;
    }
    *value = loaded;
    if (watched && !hart->stopping)
        hart_stop(hart, OB_STOP_WATCHPOINT);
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
    bool done = span && span->device
                    ? device_access(span->device, direction, address - span->base, size, value) ||
                          fault(hart, direction, address)
                    : access_bytes(hart, direction, address, size, value);
    site->profile.spans |= done;
    return done;
}
