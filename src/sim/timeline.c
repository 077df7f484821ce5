#include "sim/timeline.h"

#include "sim/timing/timing.h"
#include <outboard/tile_signals.h>

void timeline_announce(struct hart *hart, struct event event)
{
    struct sim *sim = hart->sim;
    event.start -= MIN(event.start, sim->origin.cycles);
    event.end -= MIN(event.end, sim->origin.cycles);
    pthread_mutex_lock(&sim->host_lock);
    sim->listen(sim->listener, &event);
    pthread_mutex_unlock(&sim->host_lock);
}

/* Only the outermost handler shows. */
void timeline_interrupt(struct hart *hart, uint64_t handler)
{
    if (!hart->interrupt.depth || hart->traps.depth <= hart->interrupt.depth)
        hart->interrupt = (struct interruption){hart->traps.depth, hart->cycles, handler};
}

void timeline_return(struct hart *hart)
{
    struct interruption *open = &hart->interrupt;
    if (!hart->sim->listen || hart->traps.depth >= open->depth)
        return;
    open->depth = 0;
    /* At one cycle per instruction, the mret has yet to be charged for. */
    timeline_announce(hart, (struct event){EVENT_INTERRUPT, hart->id, open->since,
                                           hart->cycles + !hart->timed, open->handler});
}

void timeline_follow_thread(struct hart *hart)
{
    ob_range variable = hart->sim->thread_variable;
    struct bus_place place = bus_locate(hart->sim, hart, variable.address);
    if (!variable.size || !place.host || place.room < variable.size || !hart->sim->listen)
        return;
    uint64_t value = load_le(place.host, variable.size);
    timing_switch_task(hart, value);
    timeline_announce(hart, (struct event){EVENT_THREAD, hart->id, hart->cycles, 0, value});
}

enum { NO_SIGNAL = UINT16_MAX, RD_BITS = 31 << 7 };

static uint32_t signal_of(const struct site *site)
{
    uint32_t bits = site->insn.bits, hint = (bits - OB_SIGNAL_BITS(0)) >> 20;
    switch (bits & ~(uint32_t)RD_BITS) {
    case OB_SIGNAL_TILE_START_BITS: return OB_SIGNAL_TILE_START;
    case OB_SIGNAL_TILE_END_BITS: return OB_SIGNAL_TILE_END;
    default: return hint < OB_SIGNAL_HINT_COUNT && bits == OB_SIGNAL_BITS(hint) ? hint : NO_SIGNAL;
    }
}

bool timeline_has_signal(const struct sim *sim, const struct site *site)
{
    return sim->listen && signal_of(site) != NO_SIGNAL;
}

void timeline_signal(struct hart *hart, const struct site *site)
{
    if (timeline_has_signal(hart->sim, site))
        timeline_announce(hart,
                          (struct event){EVENT_SIGNAL, hart->id, hart->cycles, 0, signal_of(site)});
}
