/* Segments and strides: RGB to grey and a transpose by intrinsics, and complex products. */
#include "../bench.h"

enum { PIXELS = 4096, SIDE = 48, POINTS = 1024 };

struct complex {
    float real, imaginary;
};

static uint8_t colours[3 * PIXELS], greys[PIXELS];
static uint32_t matrix[SIDE][SIDE], transposed[SIDE][SIDE];
static struct complex points[POINTS], turns[POINTS], turned[POINTS];

static void prepare(void)
{
    fill_randomly(colours, sizeof colours);
    fill_randomly(matrix, sizeof matrix);
    for (size_t i = 0; i < POINTS; i++) {
        points[i] = (struct complex){(float)colours[i] / 7, (float)colours[i + POINTS] / 9};
        turns[i] = (struct complex){(float)i / POINTS, 1 - (float)i / POINTS};
    }
}

KERNEL void to_grey(uint8_t *restrict out, const uint8_t *in, size_t count)
{
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, out += vl, in += 3 * vl) {
        vl = __riscv_vsetvl_e8m1(count);
        vuint8m1x3_t rgb = __riscv_vlseg3e8_v_u8m1x3(in, vl);
        vuint16m2_t sum = __riscv_vwmulu_vx_u16m2(__riscv_vget_v_u8m1x3_u8m1(rgb, 0), 77, vl);
        sum = __riscv_vwmaccu_vx_u16m2(sum, 150, __riscv_vget_v_u8m1x3_u8m1(rgb, 1), vl);
        sum = __riscv_vwmaccu_vx_u16m2(sum, 29, __riscv_vget_v_u8m1x3_u8m1(rgb, 2), vl);
        __riscv_vse8_v_u8m1(out, __riscv_vnsrl_wx_u8m1(sum, 8, vl), vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)((77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8);
#endif
}

KERNEL void transpose(size_t side)
{
    for (size_t row = 0; row < side; row++) {
#ifdef __riscv_vector
        for (size_t column = 0, vl; column < side; column += vl) {
            vl = __riscv_vsetvl_e32m2(side - column);
            __riscv_vse32_v_u32m2(
                &transposed[row][column],
                __riscv_vlse32_v_u32m2(&matrix[column][row], sizeof matrix[0], vl), vl);
        }
#else
        for (size_t column = 0; column < side; column++)
            transposed[row][column] = matrix[column][row];
#endif
    }
}

KERNEL void rotate(struct complex *restrict out, const struct complex *a, const struct complex *b,
                   size_t count)
{
    for (size_t i = 0; i < count; i++) {
        out[i].real = a[i].real * b[i].real - a[i].imaginary * b[i].imaginary;
        out[i].imaginary = a[i].real * b[i].imaginary + a[i].imaginary * b[i].real;
    }
}

static uint32_t work(uint32_t round)
{
    colours[round % PIXELS]++;
    to_grey(greys, colours, PIXELS - round % 2 * 512);
    transpose(SIDE - round % 2 * 16);
    rotate(turned, points, turns, POINTS - round % 2 * 128);
    return sample(greys, sizeof greys, round) + sample(transposed, sizeof transposed, round) +
           sample(turned, sizeof turned, round);
}
