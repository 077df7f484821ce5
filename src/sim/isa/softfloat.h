/*
 * IEEE 754 binary32 and binary64 as RISC-V has them: five rounding modes, tininess detected after
 * rounding, and one canonical NaN. Values travel as their bits, and sizes are in bytes.
 */
#ifndef SIM_ISA_SOFTFLOAT_H
#define SIM_ISA_SOFTFLOAT_H

#include "sim/isa/insn.h"

/* ORDER: as in frm. */
enum rounding {
    ROUND_NEAREST_EVEN,
    ROUND_TOWARD_ZERO,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_NEAREST_AWAY,
    ROUND_TO_ODD = 8, /* only vfncvt.rod has it */
};

enum float_flag {
    FLAG_INEXACT = 1,
    FLAG_UNDERFLOW = 2,
    FLAG_OVERFLOW = 4,
    FLAG_DIVIDE_BY_ZERO = 8,
    FLAG_INVALID = 16,
};

struct float_env {
    enum rounding rounding;
    unsigned flags; /* accrued */
};

/* Any function from FN_FADD to FN_FREC7. Only conversions have two different sizes. */
uint64_t softfloat_apply(enum function function, unsigned size, unsigned source_size, uint64_t a,
                         uint64_t b, uint64_t c, struct float_env *env);

static inline uint64_t canonical_nan(unsigned size)
{
    return size == 4 ? 0x7fc00000 : 0x7ff8000000000000;
}

/* A single lives in a register under 32 one bits. Anything else there reads as a NaN. */
static inline uint64_t float_box(uint64_t bits, unsigned size)
{
    return size == 4 ? bits | 0xffffffff00000000 : bits;
}

static inline uint64_t float_unbox(uint64_t bits, unsigned size)
{
    return size == 8 ? bits : bits >> 32 == UINT32_MAX ? (uint32_t)bits : canonical_nan(4);
}

static inline bool function_is_fused(enum function function)
{
    return function >= FN_FMADD && function <= FN_FNMADD;
}

static inline bool fused_negates_product(enum function function)
{
    return function >= FN_FNMSUB;
}

static inline bool fused_negates_addend(enum function function)
{
    return function == FN_FMSUB || function == FN_FNMADD;
}

#endif
