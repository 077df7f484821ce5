/* Takes the pipeline model through the instructions of an edge. */
#ifndef SIM_TIMING_WALK_H
#define SIM_TIMING_WALK_H

#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"

/* A node's identity, away from the table. */
struct position {
    struct pipeline state;
    uint64_t pc;
    struct vector_config config;
    scope scope;
};

struct walker {
    struct hart *hart;
    struct position at;
    uint32_t cost;
    uint64_t times; /* to add what it passes to the tally; 0 just to find where an edge leads */
};

void walk_path(struct walker *walker, unsigned path);
void walk_straight(struct walker *walker, uint64_t pc);

/* Into the handler at `pc`. */
void walk_trap(struct walker *walker, uint64_t pc);

#endif
