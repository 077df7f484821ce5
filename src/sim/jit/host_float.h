/*
 * While native code runs, the host's FPU has the guest's rounding mode and collects its flags.
 * Everywhere else it rounds to nearest, and its flags mean nothing.
 */
#ifndef SIM_JIT_HOST_FLOAT_H
#define SIM_JIT_HOST_FLOAT_H

#include "sim/isa/softfloat.h"

#ifdef __x86_64__
#include <xmmintrin.h>

/* Like RISC-V, it detects tininess after rounding. */
#define HOST_UNDERFLOWS_ALIKE true

enum { MXCSR_DEFAULT = 0x1f80, MXCSR_DENORMAL = 2, MXCSR_ROUNDING = 3 << 13 };

/* The two orders are mirror images, but for the flag that x86 has for subnormal operands. */
static inline unsigned flags_to_host(unsigned f)
{
    return (f & FLAG_INVALID) >> 4 | (f & FLAG_DIVIDE_BY_ZERO) >> 1 | (f & FLAG_OVERFLOW) << 1 |
           (f & FLAG_UNDERFLOW) << 3 | (f & FLAG_INEXACT) << 5;
}

static inline unsigned flags_from_host(unsigned m)
{
    return (m << 4 & FLAG_INVALID) | (m << 1 & FLAG_DIVIDE_BY_ZERO) | (m >> 1 & FLAG_OVERFLOW) |
           (m >> 3 & FLAG_UNDERFLOW) | (m >> 5 & FLAG_INEXACT);
}

/* Writing MXCSR is slow, and seldom needed. */
static inline void host_float_enter(enum rounding mode, unsigned flags)
{
    static const unsigned controls[] = {0 << 13, 3 << 13, 1 << 13, 2 << 13};
    unsigned wanted = MXCSR_DEFAULT | controls[mode];
    if ((_mm_getcsr() & ~(flags_to_host(flags) | MXCSR_DENORMAL)) != wanted)
        _mm_setcsr(wanted);
}

/* Returns the flags raised since. */
static inline unsigned host_float_leave(void)
{
    unsigned mxcsr = _mm_getcsr();
    if (mxcsr & MXCSR_ROUNDING)
        _mm_setcsr(mxcsr & ~(unsigned)MXCSR_ROUNDING);
    return flags_from_host(mxcsr);
}

#else
#include <fenv.h>

/* AArch64 detects tininess before rounding, so what can underflow is left to the interpreter. */
#define HOST_UNDERFLOWS_ALIKE false

static inline void host_float_enter(enum rounding mode, unsigned flags)
{
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    (void)flags;
    fesetround(modes[mode]);
    feclearexcept(FE_ALL_EXCEPT);
}

static inline unsigned host_float_leave(void)
{
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fesetround(FE_TONEAREST);
    return (raised & FE_INVALID ? FLAG_INVALID : 0) |
           (raised & FE_DIVBYZERO ? FLAG_DIVIDE_BY_ZERO : 0) |
           (raised & FE_OVERFLOW ? FLAG_OVERFLOW : 0) | (raised & FE_INEXACT ? FLAG_INEXACT : 0);
}
#endif

#endif
