/*
 * Where the cycles went: a sum for each instruction, in each scope that it has run in.
 *
 * A scope is a chain of calls, and whether the markers have been passed. Each timing node is in one
 * scope, so following calls and returns is memoised with the rest, and costs the engines nothing.
 */
#ifndef SIM_TIMING_TALLY_H
#define SIM_TIMING_TALLY_H

#include "base/util.h"
#include <outboard/target.h>

struct tally;

/* A chain's number, doubled, plus SCOPE_MARKED. A run starts in scope 0. */
typedef uint32_t scope;

enum { SCOPE_MARKED = 1 };

/* Unless it `follows_calls`, every chain is the empty one. NULL if memory runs out. */
struct tally *tally_open(bool follows_calls);
void tally_close(struct tally *tally);

/* Zeroes the sums. Scopes keep their numbers. */
void tally_reset(struct tally *tally);

/* The scope after a call, or after a trap if its site is OB_UNKNOWN. */
scope scope_call(struct tally *tally, scope from, ob_call call, uint64_t return_pc);
scope scope_return(const struct tally *tally, scope from, uint64_t pc);
scope scope_leave_trap(const struct tally *tally, scope from);

/* The sum to add to. Its `cycles` is worked out on the way to a visitor. */
ob_usage *tally_at(struct tally *tally, scope where, uint64_t pc);

void tally_visit(const struct tally *tally, unsigned hart, ob_sample_fn *visit, void *context);

#endif
