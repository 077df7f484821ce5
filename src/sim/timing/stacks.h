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
#include "sim/hart.h"
#include "sim/timing/tally.h"

/*
 * The running thread's are a list, in which the hart points to the innermost. Those past it are
 * spare, so a call and its return, which native code does by itself, change no link.
 */
struct call_frame {
    uint64_t return_pc; /* plus 1 for a trap */
    uint64_t sp;
    struct call_frame *outer, *inner;
    scope before;
};

struct stacks;

/* NULL if memory runs out. */
struct stacks *stacks_open(void);
void stacks_close(struct stacks *stacks);
void stacks_clear(struct hart *hart);

/* For a call when there is no spare. Past a million, it takes the place of the innermost. */
struct call_frame *stacks_grow(struct hart *hart);

static inline void stacks_push(struct hart *hart, uint64_t return_pc, uint64_t sp, scope before)
{
    struct call_frame *call = hart->call->inner ? hart->call->inner : stacks_grow(hart);
    call->return_pc = return_pc;
    call->sp = sp;
    call->before = before;
    hart->call = call;
}

/* Code that saves registers returns through t0, with sp lower than it was. */
static inline bool return_keeps_sp(const struct insn *insn)
{
    return insn->rs1 != X_T0;
}

static inline bool ends_last_call(const struct hart *hart, const struct insn *insn, uint64_t to,
                                  uint64_t sp)
{
    return hart->call->return_pc == to && (hart->call->sp == sp || !return_keeps_sp(insn));
}

/* Whether a hart that follows calls has to hear of it. That takes in every jalr. */
bool jump_may_cross(const struct hart *hart, const struct site *site);

/* A jump, or an mret, that has just been made. */
struct crossing {
    const struct site *site;
    uint64_t to, sp;
};

/* If it cannot be a return, the next scope depends on only the jump and the scope before. */
bool jump_may_return(const struct hart *hart, const struct crossing *jump);

/*
 * Each gives the scope that follows. A call is for the engine to push. For a trap, the hart has
 * just entered the handler.
 */
scope stacks_cross(struct hart *hart, scope from, const struct crossing *jump);
scope stacks_trap(struct hart *hart, scope from);

#endif
