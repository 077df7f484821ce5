/*
 * The integer functions, at any width from 8 to 64 bits. Callers pass constants for the function
 * and the width, and get straight-line code. Only the low `width` bits of a result mean anything.
 */
#ifndef SIM_ISA_INTEGER_H
#define SIM_ISA_INTEGER_H

#include "sim/isa/insn.h"

/* ORDER: as in vxrm. */
enum fixed_rounding { FIXED_NEAREST_UP, FIXED_NEAREST_EVEN, FIXED_DOWN, FIXED_TO_ODD };

static inline uint128_t carryless_product(uint64_t a, uint64_t b)
{
    uint128_t product = 0;
    for (; b; b &= b - 1)
        product ^= (uint128_t)a << __builtin_ctzll(b);
    return product;
}

static inline uint64_t or_combine_bytes(uint64_t bytes)
{
    const uint64_t low7 = 0x7f7f7f7f7f7f7f7f;
    return ((((bytes & low7) + low7) | bytes) >> 7 & 0x0101010101010101) * 0xff;
}

static ALWAYS_INLINE uint64_t integer_apply(enum function function, unsigned width, uint64_t a,
                                            uint64_t b, uint64_t c)
{
    const uint64_t ones = low_mask(width), ua = a & ones, ub = b & ones;
    const int64_t sa = sign_extend(a, width), sb = sign_extend(b, width);
    const unsigned shift = b & (width - 1), back = -shift & (width - 1);
    const bool narrow = width < 64;

    switch (function) {
    case FN_ADD: return a + b;
    case FN_SUB: return a - b;
    case FN_AND: return a & b;
    case FN_OR: return a | b;
    case FN_XOR: return a ^ b;
    case FN_ANDN: return a & ~b;
    case FN_ORN: return a | ~b;
    case FN_XNOR: return ~(a ^ b);
    case FN_NAND: return ~(a & b);
    case FN_NOR: return ~(a | b);
    case FN_FIRST: return a;
    case FN_SECOND: return b;

    case FN_SLL: return a << shift;
    case FN_SRL: return ua >> shift;
    case FN_SRA: return (uint64_t)(sa >> shift);
    case FN_ROL: return ua << shift | ua >> back;
    case FN_ROR: return ua >> shift | ua << back;
    case FN_SH1ADD: return (a << 1) + b;
    case FN_SH2ADD: return (a << 2) + b;
    case FN_SH3ADD: return (a << 3) + b;

    case FN_EQ: return ua == ub;
    case FN_NE: return ua != ub;
    case FN_LT: return sa < sb;
    case FN_GE: return sa >= sb;
    case FN_LTU: return ua < ub;
    case FN_GEU: return ua >= ub;
    case FN_MIN: return (uint64_t)MIN(sa, sb);
    case FN_MAX: return (uint64_t)MAX(sa, sb);
    case FN_MINU: return MIN(ua, ub);
    case FN_MAXU: return MAX(ua, ub);

    case FN_MUL: return a * b;
    case FN_MACC: return c + a * b;
    case FN_MSAC: return c - a * b;
    case FN_MULH:
        return narrow ? (uint64_t)(sa * sb) >> width % 64 : (uint64_t)((int128_t)sa * sb >> 64);
    case FN_MULHU: return narrow ? ua * ub >> width % 64 : (uint64_t)((uint128_t)ua * ub >> 64);
    case FN_MULHSU:
        return narrow ? (uint64_t)sa * ub >> width % 64 : (uint64_t)((int128_t)sa * ub >> 64);
    case FN_DIV: return sb == 0 ? UINT64_MAX : sb == -1 ? -a : (uint64_t)(sa / sb);
    case FN_REM: return sb == 0 ? a : sb == -1 ? 0 : (uint64_t)(sa % sb);
    case FN_DIVU: return ub ? ua / ub : UINT64_MAX;
    case FN_REMU: return ub ? ua % ub : a;

    case FN_CLZ: return width - bit_length(ua);
    case FN_CTZ: return ua ? (unsigned)__builtin_ctzll(ua) : width;
    case FN_CPOP: return (unsigned)__builtin_popcountll(ua);
    case FN_SEXTB: return (uint64_t)sign_extend(a, 8);
    case FN_SEXTH: return (uint64_t)sign_extend(a, 16);
    case FN_ZEXTH: return a & 0xffff;
    case FN_ORCB: return or_combine_bytes(a);
    case FN_REV8: return __builtin_bswap64(a) >> (64 - width);
    case FN_CLMUL: return (uint64_t)carryless_product(ua, ub);
    case FN_CLMULH: return (uint64_t)(carryless_product(ua, ub) >> width);
    case FN_CLMULR: return (uint64_t)(carryless_product(ua, ub) >> (width - 1));
    case FN_BCLR: return a & ~((uint64_t)1 << shift);
    case FN_BSET: return a | (uint64_t)1 << shift;
    case FN_BINV: return a ^ (uint64_t)1 << shift;
    case FN_BEXT: return a >> shift & 1;

    case FN_ADC: return a + b + c;
    case FN_SBC: return a - b - c;
    case FN_CARRY: return c ? ua >= ones - ub : ua > ones - ub;
    case FN_BORROW: return c ? ua <= ub : ua < ub;
    case FN_MERGE: return c ? b : a;
    default: __builtin_unreachable();
    }
}

/* What to add to `exact >> shift` to round it. */
static ALWAYS_INLINE unsigned rounding_increment(uint64_t exact, unsigned shift,
                                                 enum fixed_rounding mode)
{
    if (!shift)
        return 0;
    unsigned odd = exact >> shift & 1, half = exact >> (shift - 1) & 1;
    unsigned sticky = (exact & (((uint64_t)1 << (shift - 1)) - 1)) != 0;
    return mode == FIXED_NEAREST_UP     ? half
           : mode == FIXED_NEAREST_EVEN ? half & (sticky | odd)
           : mode == FIXED_TO_ODD       ? (odd ^ 1) & (half | sticky)
                                        : 0;
}

/* The fixed-point functions, in arithmetic wide enough to hold any exact result. */
#define DEFINE_FIXED_APPLY(name, wide)                                                        \
    static ALWAYS_INLINE uint64_t name(enum function function, unsigned width, uint64_t a,    \
                                       uint64_t b, enum fixed_rounding mode, bool *saturated) \
    {                                                                                         \
        const wide ua = (wide)(a & low_mask(width)), ub = (wide)(b & low_mask(width));        \
        const wide sa = sign_extend(a, width), sb = sign_extend(b, width);                    \
        const unsigned amount = b & (width - 1);                                              \
        wide exact;                                                                           \
        unsigned shift = 0, limit = width; /* the bits to saturate to, or 0 */                \
        bool is_signed = false;                                                               \
        switch (function) {                                                                   \
        case FN_SADDU: exact = ua + ub; break;                                                \
        case FN_SSUBU: exact = ua - ub; break;                                                \
        case FN_SADD: exact = sa + sb, is_signed = true; break;                               \
        case FN_SSUB: exact = sa - sb, is_signed = true; break;                               \
        case FN_SMUL: exact = sa * sb, shift = width - 1, is_signed = true; break;            \
        case FN_CLIPU: exact = ua, shift = amount, limit = width / 2; break;                  \
        case FN_CLIP: exact = sa, shift = amount, limit = width / 2, is_signed = true; break; \
        case FN_AADDU: exact = ua + ub, shift = 1, limit = 0; break;                          \
        case FN_ASUBU: exact = ua - ub, shift = 1, limit = 0; break;                          \
        case FN_AADD: exact = sa + sb, shift = 1, limit = 0; break;                           \
        case FN_ASUB: exact = sa - sb, shift = 1, limit = 0; break;                           \
        case FN_SSRL: exact = ua, shift = amount, limit = 0; break;                           \
        case FN_SSRA: exact = sa, shift = amount, limit = 0; break;                           \
        default: __builtin_unreachable();                                                     \
        }                                                                                     \
        wide rounded = (exact >> shift) + rounding_increment((uint64_t)exact, shift, mode);   \
        if (!limit)                                                                           \
            return (uint64_t)rounded;                                                         \
        wide most = (wide)low_mask(limit - is_signed), least = is_signed ? -most - 1 : 0;     \
        wide clamped = MAX(least, MIN(rounded, most));                                        \
        *saturated |= clamped != rounded;                                                     \
        return (uint64_t)clamped;                                                             \
    }

DEFINE_FIXED_APPLY(fixed_apply_narrow, int64_t)
DEFINE_FIXED_APPLY(fixed_apply_64, int128_t)

static ALWAYS_INLINE uint64_t fixed_apply(enum function function, unsigned width, uint64_t a,
                                          uint64_t b, enum fixed_rounding mode, bool *saturated)
{
    return width < 64 ? fixed_apply_narrow(function, width, a, b, mode, saturated)
                      : fixed_apply_64(function, width, a, b, mode, saturated);
}

static inline bool function_is_fixed_point(enum function function)
{
    return function >= FN_SADD && function <= FN_CLIPU;
}

static inline bool function_uses_vxrm(enum function function)
{
    return function >= FN_AADD && function <= FN_CLIPU;
}

/* Of a scalar instruction, given the registers. */
static inline uint64_t scalar_first_operand(const struct insn *insn, unsigned xlen,
                                            const uint64_t *x)
{
    return x[insn->rs1] & low_mask(insn_has(insn, WORD | UNSIGNED_WORD) ? 32 : xlen);
}

static inline uint64_t scalar_result(const struct insn *insn, unsigned xlen, const uint64_t *x)
{
    unsigned width = insn_has(insn, WORD) ? 32 : xlen;
    uint64_t a = scalar_first_operand(insn, xlen, x);
    uint64_t b = insn->rs2_role == ROLE_X ? x[insn->rs2] : (uint64_t)insn->imm;
    return (uint64_t)sign_extend(integer_apply(insn->function, width, a, b, 0), width);
}

#endif
