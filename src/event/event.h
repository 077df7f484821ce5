/* What happens in a run, as the simulator and the device's sampler tell it, with no names. */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

#include "base/util.h"

enum event_kind {
    /*                   lane     subject */
    EVENT_THREAD,    /*  hart     the thread's handle. It runs until the hart's next such event */
    EVENT_KERNEL,    /*  hart     an address in the kernel, or in the tile function */
    EVENT_INTERRUPT, /*  hart     an address in the handler */
    EVENT_IDLE,      /*  hart */
    EVENT_DMA_WAIT,  /*  hart */
    EVENT_TRANSFER,  /*  channel  an enum flow */
    EVENT_PHASE,     /*  hart     an enum phase */
    EVENT_SIGNAL,    /*  hart     its number, from outboard/tile_signals.h; not for a recorder */
};

enum flow { FLOW_UNKNOWN, FLOW_IN, FLOW_OUT }; /* as the core sees it */
enum phase { PHASE_PIPE_UP, PHASE_STEADY, PHASE_PIPE_DOWN };

/* Times are in cycles since the run started. Only EVENT_THREAD has to come in order of time. */
struct event {
    enum event_kind kind;
    unsigned lane;
    uint64_t start, end; /* EVENT_THREAD and EVENT_SIGNAL have no end */
    uint64_t subject;
    uint64_t bytes; /* of a transfer */
};

typedef void event_fn(void *context, const struct event *event);

#endif
