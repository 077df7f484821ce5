/*
 * The interpreter's side of the checker. An instruction is looked at before it runs, while its
 * operands are still there. What it does to the shadow is applied only afterwards, since it may
 * raise something and be run again.
 */
#ifndef SIM_CHECK_OBSERVER_H
#define SIM_CHECK_OBSERVER_H

#include "sim/check/shadow.h"

/*
 * The bits of `doubtful`, of which one has to be set for an instruction to be worth a look. A
 * scalar load or store needs observe_access as well.
 */
uint64_t insn_concerns(const struct hart *hart, const struct site *site);

void observe_before(struct hart *hart, const struct site *site);

/*
 * Deals in line with a load of defined bytes, and with a store of them that is `sure` to complete.
 * If a register is in doubt then observe_before has been called, and its effect will prevail.
 */
static ALWAYS_INLINE void observe_access(struct hart *hart, const struct site *site,
                                         enum direction direction, uint64_t address, unsigned size,
                                         bool sure)
{
    const struct shadow_memory *memory = hart->shadow->recent;
    uint64_t offset = address - memory->base;
    bool inside = offset < memory->size && memory->size - offset >= size &&
                  !meets_flight(memory, direction, offset, size);
    if (direction == LOADS &&
        LIKELY(inside && address >= hart->shadow->null_size &&
               load_le(memory->shadow.defined + offset, size) == low_mask(8 * size)))
        return;
    if (direction == STORES && LIKELY(inside && sure && !is_guarded(memory, address, size)))
        store_le(memory->shadow.defined + offset, size, UINT64_MAX);
    else
        observe_before(hart, site);
}

static ALWAYS_INLINE void observe_after(struct hart *hart, bool completed)
{
    struct hart_shadow *shadow = hart->shadow;
    if (UNLIKELY(shadow->finish)) {
        shadow->finish(hart, completed);
        shadow->finish = NULL;
    }
}

#endif
