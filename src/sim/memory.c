#include "sim/board.h"

#include "sim/timeline.h"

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
        span.names_thread = direction == STORES && span.host &&
                            is_inside(sim->thread_variable, span.base, &span.size);
        for (const ob_watchpoint *at = sim->watchpoints;
             at < sim->watchpoints + sim->watchpoint_count; at++)
            if (direction == LOADS ? at->loads : at->stores)
                span.watched |= is_inside(at->range, span.base, &span.size);
        span.quick_size =
            span_is_plain(&span) && !span.latency && span.size >= 8 ? span.size - 7 : 0;
        *(*next)++ = span;
        rest.base += span.size;
        rest.physical += span.size;
        rest.size -= span.size;
        rest.host = rest.host ? rest.host + span.size : NULL;
    }
}

static void add_place(struct span *next[2], struct hart *hart, uint64_t base,
                      struct bus_place place)
{
    struct sim *sim = hart->sim;
    const struct region *region = place.region;
    if (!region || (place.device && place.device->model->host_only))
        return;
    struct span span = {base,
                        place.room,
                        .host = place.host,
                        .device = place.device,
                        .physical = place.physical,
                        .latency = hart->timed ? (uint32_t)region->latency : 0,
                        .executable = region->access & ACCESS_EXECUTE && !place.per_hart,
                        .per_hart = place.per_hart};
    add_spans(&next[LOADS], span, LOADS, sim);
    if (span.device || region->access & ACCESS_WRITE)
        add_spans(&next[STORES], span, STORES, sim);
}

/* A window that overruns its target for this hart is left out; such a hart is never started. */
bool memory_map(struct hart *hart)
{
    struct sim *sim = hart->sim;
    struct address_map map;
    struct span *next[] = {&map.spans[LOADS][1], &map.spans[STORES][1]};
    memset(&map, 0, sizeof map);
    for (const struct region *at = sim->machine->regions;
         at < sim->machine->regions + sim->machine->region_count; at++)
        add_place(next, hart, at->base, bus_locate(sim, hart, at->base));
    for (const struct window_setting *at = sim->windows; at < sim->windows + OB_WINDOW_COUNT; at++)
        if (at->size)
            add_place(next, hart, at->base, bus_locate(sim, hart, at->base));

    bool changed = false;
    for (size_t i = 0; i < 2 * (size_t)MAX_SPANS; i++) {
        const struct span *old = &hart->map.spans[i % 2][i / 2], *new = &map.spans[i % 2][i / 2];
        changed |= old->base != new->base || old->size != new->size ||
                   old->physical != new->physical || old->per_hart != new->per_hart ||
                   old->doorbell != new->doorbell || old->names_thread != new->names_thread ||
                   old->watched != new->watched;
    }
    hart->map = map;
    return changed;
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
    site->profile.spans |= (span_set)1 << (span - hart->map.spans[direction]);
    return span;
}

const uint8_t *memory_executable(const struct hart *hart, uint64_t address)
{
    const struct span *span = find_span(hart, LOADS, address, 1);
    return span && span->executable ? span->host + (address - span->base) : NULL;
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

static bool access_device(struct hart *hart, const struct span *span, enum direction direction,
                          uint64_t address, unsigned size, uint64_t *value)
{
    uint64_t offset = address - span->base + span->physical - span->device->region->base;
    return device_access(span->device, hart, direction, offset, size, value) ||
           fault(hart, direction, address);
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
    if (spans[0] && spans[0]->device)
        return access_device(hart, spans[0], direction, address, size, value);

    uint64_t loaded = 0;
    bool names_thread = false;
    for (unsigned i = 0; i < size; i++) {
        uint8_t *place = spans[i]->host + (hart_wrap(hart, address + i) - spans[i]->base);
        if (direction == STORES)
            *place = (uint8_t)(*value >> 8 * i);
        loaded |= (uint64_t)*place << 8 * i;
        if (spans[i]->doorbell && !hart->stopping)
            hart_stop(hart, OB_STOP_DOORBELL);
        names_thread |= spans[i]->names_thread;
    }
    if (names_thread)
        timeline_follow_thread(hart);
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
    hart->refusal.text[0] = '\0';
    span = find_span(hart, direction, address, size);
    bool done = span && span->device && !span->watched
                    ? access_device(hart, span, direction, address, size, value)
                    : access_bytes(hart, direction, address, size, value);
    site->profile.spans |= done;
    return done;
}
