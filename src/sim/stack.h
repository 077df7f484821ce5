/*
 * Stack overflow, and the high-water mark. Only an instruction that works a lower sp out from the
 * old one is looked at, and only if the old one was in the stack. So a switch to another stack,
 * which loads sp or copies it from elsewhere, raises no alarm; nor does anything that happens
 * there.
 */
#ifndef SIM_STACK_H
#define SIM_STACK_H

#include "sim/code.h"
#include "sim/hart.h"

/* For a site that has just been decoded. */
bool site_may_grow_stack(const struct sim *sim, const struct site *site);

/* Whether sp may go from one value to the other. If so, the move is noted. */
static inline bool stack_allows(struct stack *stack, uint64_t old, uint64_t new)
{
    if (stack->guarded && old - stack->start <= stack->size && new < stack->start)
        return false;
    stack->room = MIN(stack->room, new - stack->start);
    return true;
}

#endif
