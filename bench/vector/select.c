/* Masks: a leaky rectifier and a threshold by the compiler, and a masked update by intrinsics. */
#include "../bench.h"

enum { LENGTH = 4096 };

static float activations[LENGTH], rectified[LENGTH];
static uint8_t foreground[LENGTH], background[LENGTH], keyed[LENGTH];
static int16_t levels[LENGTH], peaks[LENGTH];

static void prepare(void)
{
    for (size_t i = 0; i < LENGTH; i++)
        activations[i] = (float)(int8_t)next_random() / 16;
    fill_randomly(foreground, sizeof foreground);
    fill_randomly(background, sizeof background);
    fill_randomly(levels, sizeof levels);
}

KERNEL void rectify(float *restrict out, const float *in, float slope, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = in[i] * (in[i] < 0 ? slope : 1);
}

KERNEL void key(uint8_t *restrict out, const uint8_t *front, const uint8_t *back, uint8_t limit,
                size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t a = front[i], b = back[i];
        out[i] = a > limit ? a : b;
    }
}

KERNEL uint32_t track(int16_t *restrict held, const int16_t *in, int16_t limit, size_t count)
{
    uint32_t above = 0;
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, held += vl, in += vl) {
        vl = __riscv_vsetvl_e16m2(count);
        vint16m2_t now = __riscv_vle16_v_i16m2(in, vl), old = __riscv_vle16_v_i16m2(held, vl);
        vbool8_t loud = __riscv_vmsgt_vx_i16m2_b8(now, limit, vl);
        __riscv_vse16_v_i16m2(held, __riscv_vsub_vv_i16m2_mu(loud, old, now, old, vl), vl);
        above += (uint32_t)__riscv_vcpop_m_b8(loud, vl);
    }
#else
    for (size_t i = 0; i < count; i++) {
        held[i] = (int16_t)(in[i] > limit ? in[i] - held[i] : held[i]);
        above += in[i] > limit;
    }
#endif
    return above;
}

static uint32_t work(uint32_t round)
{
    size_t count = LENGTH - round % 2 * 512;
    rectify(rectified, activations, (float)(round % 8) / 64, count);
    key(keyed, foreground, background, (uint8_t)round, count);
    return track(peaks, levels, (int16_t)(round * 97), count) +
           sample(rectified, sizeof rectified, round) + sample(keyed, sizeof keyed, round) +
           sample(peaks, sizeof peaks, round);
}
