/* A 3x3 depthwise int8 convolution with per-channel requantisation, by intrinsics. */
#include "../bench.h"

enum { SIDE = 14, CHANNELS = 64, INPUT_OFFSET = 5, OUTPUT_OFFSET = -3 };

static int8_t input[SIDE + 2][SIDE + 2][CHANNELS], weights[9][CHANNELS],
    output[SIDE][SIDE][CHANNELS];
static int32_t biases[CHANNELS], scales[CHANNELS];
static uint32_t shifts[CHANNELS];

static void prepare(void)
{
    fill_randomly(input, sizeof input);
    fill_randomly(weights, sizeof weights);
    for (size_t c = 0; c < CHANNELS; c++) {
        biases[c] = (int32_t)(next_random() % 2000) - 1000;
        scales[c] = (int32_t)(next_random() >> 2 | 1U << 30);
        shifts[c] = 6 + next_random() % 3;
    }
}

#ifdef __riscv_vector
static void pixel(size_t y, size_t x, size_t channels)
{
    for (size_t c = 0, vl; c < channels; c += vl) {
        vl = __riscv_vsetvl_e8m1(channels - c);
        vint32m4_t sums = __riscv_vle32_v_i32m4(biases + c, vl);
        for (size_t tap = 0; tap < 9; tap++) {
            vint16m2_t in = __riscv_vwadd_vx_i16m2(
                __riscv_vle8_v_i8m1(&input[y + tap / 3][x + tap % 3][c], vl), INPUT_OFFSET, vl);
            sums = __riscv_vwmacc_vv_i32m4(
                sums, in, __riscv_vsext_vf2_i16m2(__riscv_vle8_v_i8m1(&weights[tap][c], vl), vl),
                vl);
        }
        sums = __riscv_vsmul_vv_i32m4(sums, __riscv_vle32_v_i32m4(scales + c, vl), __RISCV_VXRM_RNU,
                                      vl);
        sums = __riscv_vssra_vv_i32m4(sums, __riscv_vle32_v_u32m4(shifts + c, vl), __RISCV_VXRM_RNU,
                                      vl);
        vint16m2_t halves = __riscv_vnclip_wx_i16m2(__riscv_vadd_vx_i32m4(sums, OUTPUT_OFFSET, vl),
                                                    0, __RISCV_VXRM_RNU, vl);
        __riscv_vse8_v_i8m1(&output[y][x][c],
                            __riscv_vnclip_wx_i8m1(halves, 0, __RISCV_VXRM_RNU, vl), vl);
    }
}
#else
static void pixel(size_t y, size_t x, size_t channels)
{
    for (size_t c = 0; c < channels; c++) {
        int32_t sum = biases[c];
        for (size_t tap = 0; tap < 9; tap++)
            sum += (input[y + tap / 3][x + tap % 3][c] + INPUT_OFFSET) * weights[tap][c];
        sum = (int32_t)(((int64_t)sum * scales[c] + (1 << 30)) >> 31);
        sum = ((sum + (1 << (shifts[c] - 1))) >> shifts[c]) + OUTPUT_OFFSET;
        output[y][x][c] = (int8_t)(sum < -128 ? -128 : sum > 127 ? 127 : sum);
    }
}
#endif

KERNEL void convolve(size_t channels)
{
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            pixel(y, x, channels);
}

static uint32_t work(uint32_t round)
{
    biases[round % CHANNELS] ^= 64;
    convolve(CHANNELS - round % 2 * 32);
    return sample(output, sizeof output, round);
}
