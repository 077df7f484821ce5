/*
 * The interpreter's side of the checker. An instruction is looked at before it runs, while its
 * operands are still there. What it does to the shadow is applied only afterwards, since it may
 * raise something and be run again.
 */
#ifndef SIM_CHECK_OBSERVER_H
#define SIM_CHECK_OBSERVER_H

#include "sim/check/shadow.h"

/* The bits of `doubtful`, of which one has to be set for an instruction to be worth a look. */
uint64_t insn_concerns(const struct insn *insn);

void observe_before(struct hart *hart, const struct site *site);

static ALWAYS_INLINE void observe_after(struct hart *hart, bool completed)
{
    struct hart_shadow *shadow = hart->shadow;
    if (UNLIKELY(shadow->finish)) {
        shadow->finish(hart, completed);
        shadow->finish = NULL;
    }
}

#endif
