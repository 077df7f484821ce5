/* The vector back end, which runs behind the scalar core at its own pace. */
#ifndef SIM_TIMING_VECTOR_UNIT_H
#define SIM_TIMING_VECTOR_UNIT_H

#include "sim/timing/moment.h"
#include "sim/timing/vector_work.h"

struct vector_unit {
    moment last_issue;
    uint16_t issued; /* micro-ops in that cycle */
    moment ready[32];
    moment unit_free[STATION_MEMORY][MAX_UNIT_COPIES]; /* a station's soonest first */
    moment reordered[MAX_BUFFER_DEPTH];                /* a queue of micro-ops */
    moment completed[MAX_VECTOR_QUEUE];                /* a queue of instructions */
    uint16_t addresses[MAX_VECTOR_QUEUE];              /* ... and the low bits of their pcs */
};

struct vector_outcome {
    unsigned result;  /* when the instruction is complete */
    unsigned retires; /* when the scalar core takes it to be, which may be sooner */
};

/*
 * Runs an instruction dispatched at `dispatch`. For a load or store, `memory_free` comes in as when
 * the load/store unit can begin on it, and goes out as when that has finished.
 */
struct vector_outcome vector_unit_run(const struct timing_parameters *timing,
                                      struct vector_unit *unit, const struct vector_work *work,
                                      uint64_t pc, unsigned dispatch, moment *memory_free);

void vector_unit_age(const struct timing_parameters *timing, struct vector_unit *unit,
                     unsigned cycles);

/* The most by which the work can put off vector_unit_idle, or follow its own dispatch. */
unsigned vector_unit_worst_case(const struct timing_parameters *timing,
                                const struct vector_work *work);

/* When it can take another instruction. */
static inline unsigned vector_unit_room(const struct timing_parameters *timing,
                                        const struct vector_unit *unit)
{
    return queue_room(unit->completed, timing->vector_queue);
}

/* No moment in the unit is later than this. */
static inline unsigned vector_unit_idle(const struct vector_unit *unit)
{
    return unit->completed[0];
}

#endif
