/* The JIT, as the dispatcher sees it. docs/architecture.md tells how it works. */
#ifndef SIM_JIT_JIT_H
#define SIM_JIT_JIT_H

#include "sim/code.h"
#include "sim/hart.h"
#include "sim/isa/softfloat.h"
#include "sim/sim.h"

struct jit;

/* Without the plug-in it gives notice, and succeeds with no JIT. */
ob_status jit_open(struct jit **jit, struct engine *engine, const struct sim_options *options,
                   ob_error *error);
void jit_close(struct jit *jit);

/* Called before the hart runs from `site`. It may give that or any site a translation. */
void jit_visit(struct jit *jit, struct site *site);

/* Runs the site's translation. Returns true if the next instruction is for the interpreter. */
bool jit_enter(struct hart *hart, struct site *site);

/* These two are for when no native code is running. */
void jit_tidy(struct jit *jit); /* frees code that has been replaced, or all if there is too much */
void jit_forget(struct jit *jit); /* frees it all, before the sites go */

/* Adds to the counters. */
void jit_count(const struct jit *jit, ob_counters *counters);
void jit_reset_counts(struct jit *jit);

/* Before a hart's counts go back to 0, since many short runs are worth compiling for too. */
void jit_note_reset(struct jit *jit, const struct hart *hart);

static inline unsigned jit_readiness(const struct hart *hart)
{
    return (hart->csrs.float_on && hart->frm < ROUND_NEAREST_AWAY ? READY_FLOAT : 0) |
           (hart->csrs.vector_on && !hart->vstart ? READY_VECTOR : 0);
}

#endif
