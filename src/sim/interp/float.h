/* Floating-point arithmetic for the interpreter: softfloat, with a short cut through the host. */
#ifndef SIM_INTERP_FLOAT_H
#define SIM_INTERP_FLOAT_H

#include "sim/interp/interp.h"
#include "sim/isa/softfloat.h"
#include <float.h>
#include <math.h>

/* Softfloat. It also notes, in the site's profile, the cases that native code does not handle. */
uint64_t float_exactly(struct site *site, enum function function, unsigned size,
                       unsigned source_size, uint64_t a, uint64_t b, uint64_t c,
                       struct float_env *env);

/*
 * Most programs round to nearest and raised the inexact flag long ago. For them, a host result that
 * is a normal number is the right one, and no other flag can be due.
 */
static inline bool host_may_compute(const struct float_env *env)
{
    return env->rounding == ROUND_NEAREST_EVEN && env->flags & FLAG_INEXACT;
}

/* Returns false if the host cannot be trusted with this one. Callers pass a constant function. */
#define DEFINE_HOST_APPLY(name, type, bits_type, fused, root, magnitude, least, most)              \
    static ALWAYS_INLINE bool name(enum function function, uint64_t a, uint64_t b, uint64_t c,     \
                                   uint64_t *result)                                               \
    {                                                                                              \
        union {                                                                                    \
            bits_type bits;                                                                        \
            type value;                                                                            \
        } x = {(bits_type)a}, y = {(bits_type)b}, z = {(bits_type)c}, r;                           \
        switch (function) {                                                                        \
        case FN_FADD: r.value = x.value + y.value; break;                                          \
        case FN_FSUB: r.value = x.value - y.value; break;                                          \
        case FN_FMUL: r.value = x.value * y.value; break;                                          \
        case FN_FDIV: r.value = x.value / y.value; break;                                          \
        case FN_FSQRT: r.value = root(x.value); break;                                             \
        case FN_FMADD: r.value = fused(x.value, y.value, z.value); break;                          \
        case FN_FMSUB: r.value = fused(x.value, y.value, -z.value); break;                         \
        case FN_FNMSUB: r.value = fused(-x.value, y.value, z.value); break;                        \
        case FN_FNMADD: r.value = fused(-x.value, y.value, -z.value); break;                       \
        case FN_FEQ: *result = x.value == y.value; return !isunordered(x.value, y.value);          \
        case FN_FLT: *result = x.value < y.value; return !isunordered(x.value, y.value);           \
        case FN_FLE: *result = x.value <= y.value; return !isunordered(x.value, y.value);          \
        case FN_FMIN: *result = x.value < y.value ? a : b; return islessgreater(x.value, y.value); \
        case FN_FMAX: *result = x.value > y.value ? a : b; return islessgreater(x.value, y.value); \
        default: return false;                                                                     \
        }                                                                                          \
        *result = r.bits;                                                                          \
        return magnitude(r.value) > (least) && magnitude(r.value) <= (most);                       \
    }

DEFINE_HOST_APPLY(host_apply_single, float, uint32_t, fmaf, sqrtf, fabsf, FLT_MIN, FLT_MAX)
DEFINE_HOST_APPLY(host_apply_double, double, uint64_t, fma, sqrt, fabs, DBL_MIN, DBL_MAX)

/* clang-format off */
#define HOST_FLOAT_FUNCTIONS(X)                                                                  \
    X(FADD) X(FSUB) X(FMUL) X(FDIV) X(FSQRT) X(FMADD) X(FMSUB) X(FNMSUB) X(FNMADD) X(FEQ) X(FLT) \
    X(FLE) X(FMIN) X(FMAX)
/* clang-format on */

static ALWAYS_INLINE uint64_t float_apply(struct site *site, enum function function, unsigned size,
                                          unsigned source_size, uint64_t a, uint64_t b, uint64_t c,
                                          struct float_env *env)
{
    uint64_t result;
    if (LIKELY(host_may_compute(env) &&
               (size == 4 ? host_apply_single(function, a, b, c, &result)
                          : host_apply_double(function, a, b, c, &result))))
        return result;
    return float_exactly(site, function, size, source_size, a, b, c, env);
}

#endif
