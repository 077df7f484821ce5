/* Short rows of many lengths, by intrinsics, so that the last strip of each is partial. */
#include "../bench.h"

enum { ROWS = 256, PITCH = 64 };

static int16_t left[ROWS][PITCH], right[ROWS][PITCH], blended[ROWS][PITCH];
static float values[ROWS][PITCH], scaled[ROWS][PITCH];

static void prepare(void)
{
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < PITCH; i++) {
            left[row][i] = (int16_t)(next_random() % 2000);
            right[row][i] = (int16_t)(next_random() % 2000);
            values[row][i] = (float)left[row][i] / 3;
        }
}

static void blend(int16_t *restrict out, const int16_t *a, const int16_t *b, size_t count)
{
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, out += vl, a += vl, b += vl) {
        vl = __riscv_vsetvl_e16m2(count);
        vint16m2_t sum = __riscv_vmacc_vx_i16m2(__riscv_vle16_v_i16m2(b, vl), 3,
                                                __riscv_vle16_v_i16m2(a, vl), vl);
        __riscv_vse16_v_i16m2(out, __riscv_vsra_vx_i16m2(sum, 2, vl), vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = (int16_t)((int16_t)(3 * a[i] + b[i]) >> 2);
#endif
}

static void normalise(float *restrict out, const float *in, float mean, size_t count)
{
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, out += vl, in += vl) {
        vl = __riscv_vsetvl_e32m2(count);
        __riscv_vse32_v_f32m2(
            out,
            __riscv_vfmul_vf_f32m2(__riscv_vfsub_vf_f32m2(__riscv_vle32_v_f32m2(in, vl), mean, vl),
                                   0.01F, vl),
            vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = (in[i] - mean) * 0.01F;
#endif
}

KERNEL void process(size_t width, float mean)
{
    for (size_t row = 0; row < ROWS; row++) {
        blend(blended[row], left[row], right[row], width);
        normalise(scaled[row], values[row], mean, width);
    }
}

static uint32_t work(uint32_t round)
{
    process(19 + round % 16 * 2, (float)(round % 100));
    return sample(blended, 8192, round) + sample(scaled, 8192, round);
}
