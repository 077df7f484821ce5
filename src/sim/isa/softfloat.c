#include "sim/isa/softfloat.h"

#include <assert.h>

struct float_format {
    unsigned size, fraction_bits;
    int bias; /* also the largest exponent */
};

/* ORDER: magnitudes rise, and NaNs come last. */
enum category { ZERO, FINITE, INFINITE, QUIET_NAN, SIGNALING_NAN };

/* A finite number is significand * 2^exponent. Unpacking puts its leading one at TOP. */
struct number {
    enum category category;
    bool negative;
    int exponent;
    uint128_t significand;
};

enum { TOP = 62 };

static struct float_format format_of(unsigned size)
{
    return size == 4 ? (struct float_format){4, 23, 127} : (struct float_format){8, 52, 1023};
}

static uint64_t sign_bit(struct float_format format, bool negative)
{
    return (uint64_t)negative << (8 * format.size - 1);
}

static uint64_t infinity(struct float_format format, bool negative)
{
    return sign_bit(format, negative) | (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
}

static int leading_one(uint128_t value)
{
    uint64_t high = (uint64_t)(value >> 64);
    return (int)(high ? 64 + bit_length(high) : bit_length((uint64_t)value)) - 1;
}

static struct number with_top(struct number number, int top)
{
    int shift = top - leading_one(number.significand);
    number.significand <<= shift;
    number.exponent -= shift;
    return number;
}

static struct number unpack(struct float_format format, uint64_t bits)
{
    uint64_t hidden = (uint64_t)1 << format.fraction_bits, fraction = bits & (hidden - 1);
    int field = (int)(bits >> format.fraction_bits & (uint64_t)(2 * format.bias + 1));
    struct number number = {.negative = bits & sign_bit(format, true)};
    if (field == 2 * format.bias + 1) {
        number.category = !fraction ? INFINITE : fraction & hidden / 2 ? QUIET_NAN : SIGNALING_NAN;
    } else if (field || fraction) {
        number.category = FINITE;
        number.significand = field ? hidden | fraction : fraction;
        number.exponent = MAX(field, 1) - format.bias - (int)format.fraction_bits;
        number = with_top(number, TOP);
    }
    return number;
}

static bool is_nan(struct number number)
{
    return number.category >= QUIET_NAN;
}

static uint64_t invalid(struct float_format format, struct float_env *env)
{
    env->flags |= FLAG_INVALID;
    return canonical_nan(format.size);
}

/* Whether either is a NaN. One that signals raises the flag. */
static bool any_nan(struct number a, struct number b, struct float_env *env)
{
    if (a.category == SIGNALING_NAN || b.category == SIGNALING_NAN)
        env->flags |= FLAG_INVALID;
    return is_nan(a) || is_nan(b);
}

/* ---- Rounding ---- */

/* Whatever is shifted out leaves its trace in the lowest bit. */
static uint128_t shift_sticky(uint128_t value, int shift)
{
    if (shift >= 128)
        return value != 0;
    return value >> shift | ((value & (((uint128_t)1 << shift) - 1)) != 0);
}

/* The magnitude in units of 2^unit, rounded. The caller knows that it fits. */
static uint128_t round_to_unit(struct number number, int unit, enum rounding mode, bool *inexact)
{
    /* Keep two more bits: the half, and whether there is anything below it. */
    int shift = unit - 2 - number.exponent;
    uint128_t scaled =
        shift >= 0 ? shift_sticky(number.significand, shift) : number.significand << -shift;
    unsigned rest = scaled & 3;
    uint128_t kept = scaled >> 2;
    *inexact = rest;
    switch (mode) {
    case ROUND_NEAREST_EVEN: return kept + (rest + (kept & 1) > 2);
    case ROUND_NEAREST_AWAY: return kept + (rest >= 2);
    case ROUND_DOWN: return kept + (rest && number.negative);
    case ROUND_UP: return kept + (rest && !number.negative);
    case ROUND_TO_ODD: return kept | (rest != 0);
    default: return kept;
    }
}

static uint64_t overflow(struct float_format format, bool negative, struct float_env *env)
{
    enum rounding mode = env->rounding;
    env->flags |= FLAG_OVERFLOW | FLAG_INEXACT;
    bool stays_finite = mode == ROUND_TOWARD_ZERO || mode == ROUND_TO_ODD ||
                        mode == (negative ? ROUND_UP : ROUND_DOWN);
    return infinity(format, negative) - stays_finite;
}

static uint64_t pack(struct float_format format, struct number number, struct float_env *env)
{
    if (is_nan(number))
        return canonical_nan(format.size);
    if (number.category != FINITE)
        return number.category == ZERO ? sign_bit(format, number.negative)
                                       : infinity(format, number.negative);

    int precision = (int)format.fraction_bits, least = 1 - format.bias;
    int exponent = number.exponent + leading_one(number.significand);
    if (exponent > format.bias)
        return overflow(format, number.negative, env);

    bool inexact, tiny = false;
    if (exponent < least) {
        /* Tiny, unless rounding at full precision would carry it up to the smallest normal. */
        uint128_t unbounded = round_to_unit(number, exponent - precision, env->rounding, &inexact);
        tiny = exponent < least - 1 || !(unbounded >> (precision + 1));
        exponent = least;
    }
    /* The leading one, or a carry out of it, adds itself to the exponent field. */
    uint64_t bits = ((uint64_t)(exponent - least) << precision) +
                    (uint64_t)round_to_unit(number, exponent - precision, env->rounding, &inexact);
    if (bits >= infinity(format, false))
        return overflow(format, number.negative, env);
    if (inexact)
        env->flags |= FLAG_INEXACT | (tiny ? FLAG_UNDERFLOW : 0);
    return sign_bit(format, number.negative) | bits;
}

/* ---- Arithmetic ---- */

static uint64_t add(struct float_format format, struct number a, struct number b,
                    struct float_env *env)
{
    uint64_t cancelled = sign_bit(format, env->rounding == ROUND_DOWN);
    bool opposed = a.negative != b.negative;
    if (any_nan(a, b, env))
        return canonical_nan(format.size);
    if (a.category == b.category && a.category != FINITE && opposed)
        return a.category == ZERO ? cancelled : invalid(format, env);
    if (a.category != FINITE || b.category != FINITE)
        return pack(format, a.category >= b.category ? a : b, env);

    /* Even a product has 106 bits at most, so alignment loses some only when little can cancel. */
    a = with_top(a, 126);
    b = with_top(b, 126);
    if (a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand)) {
        struct number larger = b;
        b = a;
        a = larger;
    }
    uint128_t aligned = shift_sticky(b.significand, a.exponent - b.exponent);
    a.significand += opposed ? -aligned : aligned;
    return a.significand ? pack(format, a, env) : cancelled;
}

/* Exact. */
static struct number product(struct number a, struct number b, struct float_env *env)
{
    struct number result = {FINITE, a.negative != b.negative, a.exponent + b.exponent,
                            a.significand * b.significand};
    bool zero = a.category == ZERO || b.category == ZERO;
    bool infinite = a.category == INFINITE || b.category == INFINITE;
    if (zero && infinite)
        env->flags |= FLAG_INVALID;
    if (any_nan(a, b, env) || (zero && infinite))
        result.category = QUIET_NAN;
    else if (zero || infinite)
        result.category = zero ? ZERO : INFINITE;
    return result;
}

static uint64_t divide(struct float_format format, struct number a, struct number b,
                       struct float_env *env)
{
    struct number result = {.category = FINITE, .negative = a.negative != b.negative};
    if (any_nan(a, b, env))
        return canonical_nan(format.size);
    if (a.category != b.category) {
        if (a.category == FINITE && b.category == ZERO)
            env->flags |= FLAG_DIVIDE_BY_ZERO;
        result.category = a.category > b.category ? INFINITE : ZERO;
    } else if (a.category != FINITE) {
        return invalid(format, env);
    } else {
        uint128_t dividend = a.significand << 62;
        assert(b.significand);
        result.significand = dividend / b.significand | (dividend % b.significand != 0);
        result.exponent = a.exponent - b.exponent - 62;
    }
    return pack(format, result, env);
}

/* Rounded down. */
static uint64_t integer_root(uint128_t value)
{
    uint128_t root = (uint128_t)1 << (leading_one(value) / 2 + 1);
    for (uint128_t next; root && (next = (root + value / root) / 2) < root;)
        root = next;
    return (uint64_t)root;
}

static uint64_t square_root(struct float_format format, struct number a, struct float_env *env)
{
    if (!any_nan(a, a, env) && a.negative && a.category != ZERO)
        return invalid(format, env);
    if (a.category == FINITE) {
        a = with_top(a, TOP + 60 + (a.exponent & 1));
        uint128_t root = integer_root(a.significand);
        a.significand = root | (root * root != a.significand);
        a.exponent /= 2;
    }
    return pack(format, a, env);
}

/* ---- Comparisons ---- */

/* Maps numbers to integers in the same order. It puts -0 below +0. */
static int64_t ordinal(struct float_format format, uint64_t bits)
{
    int64_t magnitude = (int64_t)(bits & (sign_bit(format, true) - 1));
    return bits & sign_bit(format, true) ? -magnitude - 1 : magnitude;
}

static uint64_t compare(enum function function, struct float_format format, uint64_t x, uint64_t y,
                        struct float_env *env)
{
    struct number a = unpack(format, x), b = unpack(format, y);
    if (any_nan(a, b, env)) {
        if (function == FN_FLT || function == FN_FLE)
            env->flags |= FLAG_INVALID;
        return function == FN_FNE;
    }
    bool equal = x == y || (a.category == ZERO && b.category == ZERO);
    bool less = !equal && ordinal(format, x) < ordinal(format, y);
    return function == FN_FEQ   ? equal
           : function == FN_FNE ? !equal
                                : less || (equal && function == FN_FLE);
}

static uint64_t extreme(bool largest, struct float_format format, uint64_t x, uint64_t y,
                        struct float_env *env)
{
    struct number a = unpack(format, x), b = unpack(format, y);
    if (any_nan(a, b, env))
        return !is_nan(a) ? x : !is_nan(b) ? y : canonical_nan(format.size);
    return (ordinal(format, x) > ordinal(format, y)) == largest ? x : y;
}

static uint64_t classify(struct float_format format, struct number a)
{
    if (is_nan(a))
        return a.category == QUIET_NAN ? 1 << 9 : 1 << 8;
    /* Bits 4 to 7 are +0, subnormal, normal and infinity. The negative classes mirror them. */
    bool normal = a.exponent + TOP > -format.bias;
    unsigned rank = a.category == ZERO ? 0 : a.category == INFINITE ? 3 : 1 + normal;
    return 1U << (a.negative ? 3 - rank : 4 + rank);
}

/* ---- Conversions ---- */

static uint64_t to_integer(unsigned size, bool is_signed, struct number a, struct float_env *env)
{
    bool negative = a.negative && !is_nan(a), inexact = false;
    uint64_t most = low_mask(8 * size - is_signed);
    uint64_t limit = !negative ? most : is_signed ? most + 1 : 0;
    uint128_t magnitude = 0;
    if (a.category > FINITE || (a.category == FINITE && a.exponent + TOP >= 64))
        magnitude = (uint128_t)1 << 64;
    else if (a.category == FINITE)
        magnitude = round_to_unit(a, 0, env->rounding, &inexact);

    env->flags |= magnitude > limit ? FLAG_INVALID : inexact ? FLAG_INEXACT : 0;
    uint64_t clamped = (uint64_t)MIN(magnitude, limit);
    return (negative ? -clamped : clamped) & low_mask(8 * size);
}

static struct number from_integer(uint64_t bits, unsigned size, bool is_signed)
{
    bool negative = is_signed && sign_extend(bits, 8 * size) < 0;
    uint64_t magnitude = (negative ? -bits : bits) & low_mask(8 * size);
    return (struct number){magnitude ? FINITE : ZERO, negative, 0, magnitude};
}

/* ---- Seven-bit estimates ---- */

/* An entry of the specification's tables is the rounded result for the middle of its interval. */

/* Handles everything but finite, non-zero arguments: zero and infinity swap. */
static uint64_t estimate_special(struct float_format format, struct number a, struct float_env *env)
{
    if (any_nan(a, a, env))
        return canonical_nan(format.size);
    if (a.category == ZERO)
        env->flags |= FLAG_DIVIDE_BY_ZERO;
    return a.category == ZERO ? infinity(format, a.negative) : sign_bit(format, a.negative);
}

static uint64_t estimate_reciprocal(struct float_format format, struct number a,
                                    struct float_env *env)
{
    if (a.category != FINITE)
        return estimate_special(format, a, env);
    unsigned middle = (unsigned)(a.significand >> (TOP - 8)) | 1; /* 1.xxxxxxx1 */
    a.significand = ((1U << 17) / middle + 1) / 2;
    a.exponent = -(a.exponent + TOP) - 8;
    return pack(format, a, env); /* exact, unless it overflows */
}

static uint64_t estimate_reciprocal_root(struct float_format format, struct number a,
                                         struct float_env *env)
{
    if (a.negative && (a.category == FINITE || a.category == INFINITE))
        return invalid(format, env);
    if (a.category != FINITE)
        return estimate_special(format, a, env);
    int exponent = a.exponent + TOP;
    unsigned middle = ((unsigned)(a.significand >> (TOP - 7)) | 1) << (exponent & 1);
    a.significand = (integer_root((1U << 25) / middle) + 1) / 2;
    a.exponent = -(exponent >> 1) - 8;
    return pack(format, a, env);
}

uint64_t softfloat_apply(enum function function, unsigned size, unsigned source_size, uint64_t a,
                         uint64_t b, uint64_t c, struct float_env *env)
{
    struct float_format format = format_of(size), source = format_of(source_size);
    uint64_t sign = sign_bit(format, true);
    switch (function) {
    case FN_FADD: return add(format, unpack(format, a), unpack(format, b), env);
    case FN_FSUB: return add(format, unpack(format, a), unpack(format, b ^ sign), env);
    case FN_FMUL: return pack(format, product(unpack(format, a), unpack(format, b), env), env);
    case FN_FDIV: return divide(format, unpack(format, a), unpack(format, b), env);
    case FN_FSQRT: return square_root(format, unpack(format, a), env);
    case FN_FMADD:
    case FN_FMSUB:
    case FN_FNMSUB:
    case FN_FNMADD:
        a ^= fused_negates_product(function) ? sign : 0;
        c ^= fused_negates_addend(function) ? sign : 0;
        return add(format, product(unpack(format, a), unpack(format, b), env), unpack(format, c),
                   env);
    case FN_FMIN:
    case FN_FMAX: return extreme(function == FN_FMAX, format, a, b, env);
    case FN_FSGNJ: return (a & ~sign) | (b & sign);
    case FN_FSGNJN: return (a & ~sign) | (~b & sign);
    case FN_FSGNJX: return a ^ (b & sign);
    case FN_FEQ:
    case FN_FNE:
    case FN_FLT:
    case FN_FLE: return compare(function, format, a, b, env);
    case FN_FCLASS: return classify(format, unpack(format, a));
    case FN_FTOF:
        any_nan(unpack(source, a), unpack(source, a), env);
        return pack(format, unpack(source, a), env);
    case FN_FTOI:
    case FN_FTOU: return to_integer(size, function == FN_FTOI, unpack(source, a), env);
    case FN_ITOF:
    case FN_UTOF: return pack(format, from_integer(a, source_size, function == FN_ITOF), env);
    case FN_FRSQRT7: return estimate_reciprocal_root(format, unpack(format, a), env);
    case FN_FREC7: return estimate_reciprocal(format, unpack(format, a), env);
    default: __builtin_unreachable();
    }
}
