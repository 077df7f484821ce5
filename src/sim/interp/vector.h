/*
 * What the vector routines share. They run once execute_vector has found the instruction legal.
 * Tail and masked-off elements are always left undisturbed, which the agnostic policies allow.
 */
#ifndef SIM_INTERP_VECTOR_H
#define SIM_INTERP_VECTOR_H

#include "sim/interp/interp.h"

bool vector_access(struct hart *hart, struct site *site);
void vector_integer(struct hart *hart, struct site *site);
void vector_float(struct hart *hart, struct site *site);
void vector_reduce(struct hart *hart, struct site *site);
void vector_mask(struct hart *hart, struct site *site);
void vector_permute(struct hart *hart, struct site *site);

/* The scalar operand, as wide as any element. */
uint64_t vector_scalar(const struct hart *hart, const struct site *site);

/* On Coral only a CSR write changes vstart: instructions obey it, but neither clear nor set it. */
static inline void vector_restart_at(struct hart *hart, size_t element)
{
    if (!hart_has_quirk(hart, QUIRK_VSTART_STAYS))
        hart->vstart = (uint32_t)element;
}

static inline bool mask_bit(const uint8_t *mask, size_t index)
{
    return mask[index / 8] >> index % 8 & 1;
}

static inline void set_mask_bit(uint8_t *mask, size_t index, bool bit)
{
    mask[index / 8] =
        (uint8_t)((mask[index / 8] & ~(1U << index % 8)) | (unsigned)bit << index % 8);
}

static ALWAYS_INLINE uint64_t element(const uint8_t *group, size_t size, size_t index)
{
    return load_le(group + index * size, size);
}

static ALWAYS_INLINE void set_element(uint8_t *group, size_t size, size_t index, uint64_t value)
{
    store_le(group + index * size, size, value);
}

static inline bool is_active(const struct hart *hart, const struct insn *insn, size_t index)
{
    return !insn->uses_v0 || mask_bit(hart->v, index);
}

/* Runs a statement with SIZE as a constant, so that each element size gets its own loop. */
#define WITH_CONSTANT_SIZE(size, ...) \
    do {                              \
        switch (size) {               \
        case 1: {                     \
            enum { SIZE = 1 };        \
            __VA_ARGS__;              \
        } break;                      \
        case 2: {                     \
            enum { SIZE = 2 };        \
            __VA_ARGS__;              \
        } break;                      \
        case 4: {                     \
            enum { SIZE = 4 };        \
            __VA_ARGS__;              \
        } break;                      \
        default: {                    \
            enum { SIZE = 8 };        \
            __VA_ARGS__;              \
        } break;                      \
        }                             \
    } while (0)

#endif
