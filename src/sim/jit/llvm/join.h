/* Where edges meet: what each has to bring in LLVM values, and what it has to leave in the hart. */
#ifndef SIM_JIT_LLVM_JOIN_H
#define SIM_JIT_LLVM_JOIN_H

#include "sim/jit/llvm/lifter.h"

/* A forward edge, left open until its target is lifted and it is known what that wants. */
struct arrival {
    struct state state;
    struct checkpoint checkpoint;
    label place;
    float frequency;
    struct arrival *next;
};

struct join {
    struct arrival *arrivals;
    label top;
    struct state state; /* at the top, with a phi for each value */
};

/* Gives a loop's head the floats in the form that it wants them, which may take a side exit. */
void join_prepare(struct lifter *l, const struct plan_block *head);

/* Ends the current edge at the block, which has been opened already if it heads a loop. */
void join_arrive(struct lifter *l, uint32_t block, float frequency);

/* Closes the forward edges to the block, and leaves the lifter at its top. */
void join_open(struct lifter *l, uint32_t block);

#endif
