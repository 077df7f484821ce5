/*
 * Optimised code computes with padding and with the bytes past a string's end, and then throws that
 * part away. So wherever it is cheap, a bit is undefined only if it really could differ.
 */
#include "sim/check/rules.h"

#include "sim/isa/integer.h"

/* The two ends of what a value might be: with its undefined bits all clear, and all set. */
struct bounds {
    uint64_t least, most;
};

static struct bounds bounds_of(struct value value, unsigned width)
{
    uint64_t ones = low_mask(width), undefined = value.doubt.undefined;
    return (struct bounds){value.bits & ~undefined & ones, (value.bits | undefined) & ones};
}

static uint64_t undefined_in(struct bounds value)
{
    return value.least ^ value.most;
}

static struct bounds inverted(struct bounds value)
{
    return (struct bounds){~value.most, ~value.least};
}

static uint64_t of_and(struct bounds a, struct bounds b)
{
    return (a.least & b.least) ^ (a.most & b.most);
}

/* A carry is defined if it is the same at both ends. */
static uint64_t of_sum(struct bounds a, struct bounds b, struct bounds carry)
{
    return undefined_in(a) | undefined_in(b) |
           ((a.least + b.least + carry.least) ^ (a.most + b.most + carry.most));
}

static uint64_t lowest_bit(uint64_t bits)
{
    return bits & -bits;
}

static uint64_t upward(uint64_t bits)
{
    return bits | -bits;
}

/* Doubt spreads only upward, and the other factor's trailing zeros move it further. */
static uint64_t of_product(struct bounds a, struct bounds b)
{
    return upward(lowest_bit(undefined_in(a)) * lowest_bit(b.most) |
                  lowest_bit(undefined_in(b)) * lowest_bit(a.most));
}

static bool equality_is_open(struct bounds a, struct bounds b)
{
    uint64_t undefined = undefined_in(a) | undefined_in(b);
    return undefined && !((a.least ^ b.least) & ~undefined);
}

/* Flips the sign bit, after which signed numbers compare as unsigned ones. */
static struct bounds biased(struct bounds value, unsigned width)
{
    uint64_t sign = (uint64_t)1 << (width - 1) & ~undefined_in(value);
    return (struct bounds){value.least ^ sign, value.most ^ sign};
}

/* Whether a < b could go either way. */
static bool order_is_open(struct bounds a, struct bounds b)
{
    return a.most >= b.least && a.least < b.most;
}

static uint64_t of_either(struct bounds a, struct bounds b)
{
    return undefined_in(a) | undefined_in(b) | (a.least ^ b.least);
}

static uint64_t of_extreme(struct bounds a, struct bounds b, bool larger)
{
    if (a.most > b.least && b.most > a.least)
        return of_either(a, b);
    return undefined_in((a.most <= b.least) != larger ? a : b);
}

/* For the functions that take a shift amount or a bit number in b. */
static uint64_t of_shift(enum function function, unsigned width, struct bounds a, struct bounds b)
{
    if (undefined_in(b) & (width - 1))
        return function == FN_BEXT ? 1 : UINT64_MAX;
    if (function == FN_BINV)
        return undefined_in(a);
    if (function == FN_BSET)
        function = FN_BCLR;
    return integer_apply(function, width, undefined_in(a), b.least, 0);
}

/* For the functions of a alone that never go back as more of its bits are set. */
static struct bounds at_both_ends(enum function function, unsigned width, struct bounds a)
{
    return (struct bounds){integer_apply(function, width, a.least, 0, 0),
                           integer_apply(function, width, a.most, 0, 0)};
}

/* c is only for the functions that have one. */
static uint64_t undefined_bits(enum function function, unsigned width, struct bounds a,
                               struct bounds b, struct bounds c)
{
    const struct bounds zero = {0, 0}, one = {1, 1};
    const uint64_t sign = (uint64_t)1 << (width - 1), any = undefined_in(a) | undefined_in(b);
    switch (function) {
    case FN_FIRST:
    case FN_FMOVE: return undefined_in(a);
    case FN_SECOND: return undefined_in(b);
    case FN_MERGE: return undefined_in(c) ? of_either(a, b) : undefined_in(c.least ? b : a);

    case FN_AND:
    case FN_NAND: return of_and(a, b);
    case FN_ANDN: return of_and(a, inverted(b));
    case FN_OR:
    case FN_NOR: return of_and(inverted(a), inverted(b));
    case FN_ORN: return of_and(inverted(a), b);
    case FN_XOR:
    case FN_XNOR: return any;

    case FN_ADD: return of_sum(a, b, zero);
    case FN_ADC: return of_sum(a, b, c);
    case FN_SUB: return of_sum(a, inverted(b), one);
    case FN_SBC: return of_sum(a, inverted(b), (struct bounds){!c.most, !c.least});
    case FN_SH1ADD:
    case FN_SH2ADD:
    case FN_SH3ADD: {
        unsigned shift = function - FN_SH1ADD + 1;
        return of_sum((struct bounds){a.least << shift, a.most << shift}, b, zero);
    }
    case FN_MUL: return of_product(a, b);
    case FN_MACC:
    case FN_MSAC: return of_product(a, b) | upward(undefined_in(c));

    case FN_EQ:
    case FN_NE: return equality_is_open(a, b);
    case FN_LTU:
    case FN_GEU: return order_is_open(a, b);
    case FN_LT:
    case FN_GE: return order_is_open(biased(a, width), biased(b, width));
    case FN_MINU:
    case FN_MAXU: return of_extreme(a, b, function == FN_MAXU);
    case FN_MIN:
    case FN_MAX: return of_extreme(biased(a, width), biased(b, width), function == FN_MAX);

    case FN_SLL:
    case FN_SRL:
    case FN_SRA:
    case FN_ROL:
    case FN_ROR:
    case FN_BCLR:
    case FN_BSET:
    case FN_BINV:
    case FN_BEXT: return of_shift(function, width, a, b);
    case FN_SEXTB:
    case FN_SEXTH:
    case FN_ZEXTH:
    case FN_REV8: return integer_apply(function, width, undefined_in(a), 0, 0);
    case FN_ORCB: return undefined_in(at_both_ends(function, width, a));
    case FN_CLZ:
    case FN_CTZ:
    case FN_CPOP: {
        struct bounds count = at_both_ends(function, width, a);
        return bits_between(count.least, count.most);
    }

    case FN_FSGNJ:
    case FN_FSGNJN: return (undefined_in(a) & ~sign) | (undefined_in(b) & sign);
    case FN_FSGNJX: return undefined_in(a) | (undefined_in(b) & sign);
    case FN_FEQ:
    case FN_FNE:
    case FN_FLT:
    case FN_FLE: return any != 0;
    default: return any | undefined_in(c) ? UINT64_MAX : 0;
    }
}

struct doubt doubt_of_result(enum function function, unsigned width, struct value a, struct value b,
                             struct value c)
{
    uint64_t ones = low_mask(width);
    uint64_t undefined = ones & undefined_bits(function, width, bounds_of(a, width),
                                               bounds_of(b, width), bounds_of(c, width));
    if (function == FN_MERGE && !c.doubt.undefined)
        return (struct doubt){undefined, c.bits ? b.doubt.origin : a.doubt.origin};
    bool from_a = a.doubt.undefined & ones && function != FN_SECOND;
    return (struct doubt){undefined, from_a                     ? a.doubt.origin
                                     : b.doubt.undefined & ones ? b.doubt.origin
                                                                : c.doubt.origin};
}

bool function_cancels(enum function function)
{
    switch (function) {
    case FN_XOR:
    case FN_XNOR:
    case FN_SUB:
    case FN_ANDN:
    case FN_ORN:
    case FN_EQ:
    case FN_NE:
    case FN_LT:
    case FN_LTU:
    case FN_GE:
    case FN_GEU: return true;
    default: return false;
    }
}
