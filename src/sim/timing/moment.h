/*
 * Times in the pipeline's state.
 *
 * They are relative, so that states recur: NOW is the cycle in which the last instruction was
 * dispatched. A moment that can no longer delay anything is forgotten, so that states which differ
 * only in their history are equal.
 */
#ifndef SIM_TIMING_MOMENT_H
#define SIM_TIMING_MOMENT_H

#include "base/util.h"
#include "machine/timing.h"

typedef uint16_t moment;

/* Only fetch looks further back than a cycle. */
enum { FORGOTTEN = 0, NOW = MAX_FETCH_INTERVAL };

/* Lets `cycles` pass, and forgets the moment unless it is then later than `harmless`. */
static inline moment aged(moment when, unsigned cycles, unsigned harmless)
{
    return when > cycles + harmless ? (moment)(when - cycles) : FORGOTTEN;
}

static inline void age_all(moment *moments, size_t count, unsigned cycles, unsigned harmless)
{
    for (size_t i = 0; i < count; i++)
        moments[i] = aged(moments[i], cycles, harmless);
}

/*
 * A queue is modelled by the moments at which its last `depth` entries leave, newest first. There
 * is room for another when the oldest of those has left.
 */
static inline unsigned queue_room(const moment *queue, size_t depth)
{
    return queue[depth - 1];
}

static inline void queue_push(moment *queue, size_t depth, unsigned leaves)
{
    memmove(queue + 1, queue, (depth - 1) * sizeof *queue);
    queue[0] = (moment)leaves;
}

#endif
