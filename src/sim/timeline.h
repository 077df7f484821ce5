/* The events that the simulator announces for a profile. With no listener, each does nothing. */
#ifndef SIM_TIMELINE_H
#define SIM_TIMELINE_H

#include "event/event.h"
#include "sim/board.h"

/* `event` has the hart's own times. */
void timeline_announce(struct hart *hart, struct event event);

/* Something of that kind has occupied the hart from `start` until now. */
static inline void timeline_span(struct hart *hart, enum event_kind kind, uint64_t start,
                                 uint64_t subject)
{
    if (UNLIKELY(hart->sim->listen != NULL) && hart->cycles > start)
        timeline_announce(hart, (struct event){kind, hart->id, start, hart->cycles, subject});
}

/* Before the hart enters a handler for an interrupt, and after an mret. */
void timeline_interrupt(struct hart *hart, uint64_t handler);
void timeline_return(struct hart *hart);

/* Whenever the thread variable may have changed. */
void timeline_follow_thread(struct hart *hart);

/* A site that is a signal runs alone, and announces it first. */
bool timeline_has_signal(const struct sim *sim, const struct site *site);
void timeline_signal(struct hart *hart, const struct site *site);

#endif
