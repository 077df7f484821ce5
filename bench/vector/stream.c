/* Float streams: a fused triad by intrinsics, and a polynomial and a conversion by the compiler. */
#include "../bench.h"

#include <math.h>

enum { LENGTH = 4096 };

static float a[LENGTH], b[LENGTH], c[LENGTH];
static int16_t samples[LENGTH];

static void prepare(void)
{
    fill_randomly(samples, sizeof samples);
    for (size_t i = 0; i < LENGTH; i++)
        b[i] = (float)(next_random() % 1000) / 1000;
}

KERNEL void to_floats(float *restrict out, const int16_t *in, float scale, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = (float)in[i] * scale;
}

KERNEL void triad(float *restrict out, const float *x, const float *y, float scale, size_t count)
{
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, out += vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e32m4(count);
        __riscv_vse32_v_f32m4(out,
                              __riscv_vfmacc_vf_f32m4(__riscv_vle32_v_f32m4(y, vl), scale,
                                                      __riscv_vle32_v_f32m4(x, vl), vl),
                              vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = fmaf(scale, x[i], y[i]);
#endif
}

KERNEL void polynomial(float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = 1 + values[i] * (1 + values[i] * (0.5F + values[i] * 0.1667F));
}

static uint32_t work(uint32_t round)
{
    size_t count = LENGTH - round % 4;
    to_floats(a, samples, 1.0F / 32768, count);
    triad(c, a, b, (float)(round % 16), count);
    polynomial(c, count);
    return sample(c, sizeof c, round);
}
