/* What the checker's vector routines share. They run only for a legal layout. */
#ifndef SIM_CHECK_VECTOR_H
#define SIM_CHECK_VECTOR_H

#include "sim/check/rules.h"
#include "sim/interp/vector.h"

/* ---- vector.c ---- */

void observe_vector(struct hart *hart, const struct site *site);

/* Brings `doubtful_vectors` up to date for those registers. */
void review_vectors(struct hart *hart, unsigned first, unsigned count);

/* A bit for each of the 32 elements from `first` that is below vl and has undefined bits. */
uint32_t undefined_elements(const struct hart *hart, struct vector_operand operand, size_t first);

/* Whether the elements below vl are defined, leaving aside the ones that v0 masks off. */
bool active_elements_are_defined(const struct hart *hart, struct vector_operand operand);

/* ---- vector_memory.c, vector_rules.c: each fills in the hart's vector effect ---- */

/* These return false if the instruction writes no elements, or they have seen to it themselves. */
bool observe_transfer(struct hart *hart, struct vector_effect *effect);
bool observe_computation(struct hart *hart, struct vector_effect *effect);

/* ---- The registers' shadow ---- */

static inline struct shadow vector_shadow(const struct hart *hart, unsigned reg)
{
    size_t offset = (size_t)reg * (hart->isa.vlen / 8);
    return (struct shadow){hart->shadow->v_defined + offset,
                           hart->shadow->v_origins + offset / GRANULE};
}

static inline uint32_t group_bits(unsigned first, unsigned count)
{
    return ((1U << count) - 1) << first;
}

#define MASK_IN(reg) ((struct vector_operand){reg, 1, 0, 1})

/* A mask's elements are bits. */
static inline unsigned element_width(struct vector_operand operand)
{
    return operand.size ? 8U * operand.size : 1;
}

static ALWAYS_INLINE struct value element_value(struct hart *hart, struct vector_operand operand,
                                                size_t index)
{
    const uint8_t *group = hart_v(hart, operand.reg);
    struct shadow shadow = vector_shadow(hart, operand.reg);
    if (operand.size)
        return (struct value){element(group, operand.size, index),
                              shadow_get(shadow, index * operand.size, operand.size)};
    return (struct value){mask_bit(group, index),
                          {!mask_bit(shadow.defined, index), shadow.origins[index / 8 / GRANULE]}};
}

/* Whether the first `count` elements are defined. True of an operand that is not a vector. */
static inline bool elements_are_defined(const struct hart *hart, struct vector_operand operand,
                                        size_t count)
{
    if (LIKELY(!(hart->shadow->doubtful_vectors & group_bits(operand.reg, operand.count))))
        return true;
    struct shadow shadow = vector_shadow(hart, operand.reg);
    size_t bits = count * element_width(operand);
    return shadow_defined_run(shadow, 0, bits / 8) == bits / 8 &&
           !(~shadow.defined[bits / 8] & ((1U << bits % 8) - 1));
}

static inline void list_element(struct vector_effect *effect, size_t field, size_t index,
                                struct doubt doubt)
{
    doubt.undefined &= low_mask(element_width(effect->layout.d));
    if (doubt.undefined)
        effect->listed[effect->listed_count++] =
            (struct listed_element){(uint16_t)field, (uint16_t)index, doubt};
}

#endif
