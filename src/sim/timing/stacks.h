/*
 * The calls that a hart has open, in each of the program's threads, and so the scope that it is in
 * after each jump between functions.
 *
 * A thread is known by its stack. A return that does not match the last call goes back to whichever
 * open call or trap had the same sp: further up this thread after a longjmp, or in another after a
 * switch. If there is none, a new thread has begun.
 */
#ifndef SIM_TIMING_STACKS_H
#define SIM_TIMING_STACKS_H

#include "sim/code.h"
#include "sim/timing/tally.h"

struct stacks;

/* NULL if memory runs out. */
struct stacks *stacks_open(void);
void stacks_close(struct stacks *stacks);
void stacks_clear(struct stacks *stacks);

/* Whether a hart that follows calls has to hear of it. That takes in every jalr. */
bool jump_may_cross(const struct hart *hart, const struct site *site);

/* A jump, or an mret, that has just been made. */
struct crossing {
    const struct site *site;
    ob_range function; /* around that */
    bool in_region;
    uint64_t to, sp;
};

/* With the hart's pc and sp. */
struct crossing crossing_at(const struct hart *hart, const struct site *site);

/* Each gives the scope that follows. For a trap, the hart has just entered the handler. */
scope stacks_cross(struct hart *hart, scope from, const struct crossing *jump);
scope stacks_trap(struct hart *hart, scope from);

#endif
