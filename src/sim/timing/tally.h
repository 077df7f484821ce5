/*
 * Where the cycles went: a sum for each instruction, in each scope that it has run in.
 *
 * A scope is a chain of calls in one thread, and a few flags. A call to a function that is in the
 * chain already adds nothing to it, so the number of scopes follows the program's size, and yet a
 * chain has every function with a call open. Each timing node is in one scope; stacks.h says which
 * comes next.
 */
#ifndef SIM_TIMING_TALLY_H
#define SIM_TIMING_TALLY_H

#include "base/util.h"
#include <outboard/target.h>

struct tally;

/* A chain's number times SCOPE_CHAIN, plus these flags. A run starts in scope 0. */
typedef uint32_t scope;

enum {
    SCOPE_MARKED = 1,   /* between the markers */
    SCOPE_BENEATH = 2,  /* in something that the region has called */
    SCOPE_PARTIAL = 4,  /* something had no room */
    SCOPE_TAIL = 8,     /* the chain ends with a tail call */
    SCOPE_ENTERED = 16, /* the next instruction is a callee's first */
    SCOPE_TASK = 32,    /* times the number of the value that the thread variable has */
    SCOPE_CHAIN = 1 << 15,

    SCOPE_OF_HART = SCOPE_MARKED | (SCOPE_CHAIN - SCOPE_TASK) /* what no jump changes */
};

/* Unless it `keeps_chains`, every chain is the empty one. NULL if memory runs out. */
struct tally *tally_open(bool keeps_chains);
void tally_close(struct tally *tally);

/* Zeroes the sums. Scopes keep their numbers. */
void tally_reset(struct tally *tally);

/* The scopes after a call, in an interrupt's handler, and of a thread that begins with `sp`. */
scope scope_call(struct tally *tally, scope from, ob_call call);
scope scope_tail_call(struct tally *tally, scope from, ob_call call);
scope scope_interrupt(struct tally *tally, scope from, uint64_t pc);
scope scope_thread(struct tally *tally, scope from, uint64_t pc, uint64_t sp);

/* The scope once the thread variable has that value. From then on, samples go by that. */
scope scope_task(struct tally *tally, scope from, uint64_t value);

/* The sum to add to. Its `cycles` is worked out on the way to a visitor. */
ob_usage *tally_at(struct tally *tally, scope where, uint64_t pc);

void tally_visit(const struct tally *tally, unsigned hart, ob_sample_fn *visit, void *context);

#endif
