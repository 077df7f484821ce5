/* Gathers and slides, by intrinsics: a table in memory, a table in a register, and differences. */
#include "../bench.h"

enum { LENGTH = 4096 };

static uint8_t codes[LENGTH], digits[LENGTH], alphabet[16];
static uint32_t palette[256], colours[LENGTH], deltas[LENGTH];

static void prepare(void)
{
    fill_randomly(codes, sizeof codes);
    fill_randomly(alphabet, sizeof alphabet);
    fill_randomly(palette, sizeof palette);
}

KERNEL void look_up(uint32_t *restrict out, const uint8_t *in, size_t count)
{
#ifdef __riscv_vector
    for (size_t vl; count; count -= vl, out += vl, in += vl) {
        vl = __riscv_vsetvl_e8m1(count);
        vuint16m2_t offsets =
            __riscv_vwmulu_vx_u16m2(__riscv_vle8_v_u8m1(in, vl), sizeof *palette, vl);
        __riscv_vse32_v_u32m4(out, __riscv_vluxei16_v_u32m4(palette, offsets, vl), vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = palette[in[i]];
#endif
}

KERNEL void spell(uint8_t *restrict out, const uint8_t *in, size_t count)
{
#ifdef __riscv_vector
    vuint8m1_t table = __riscv_vle8_v_u8m1(alphabet, sizeof alphabet);
    for (size_t vl; count; count -= vl, out += vl, in += vl) {
        vl = __riscv_vsetvl_e8m1(count);
        __riscv_vse8_v_u8m1(
            out,
            __riscv_vrgather_vv_u8m1(table,
                                     __riscv_vsrl_vx_u8m1(__riscv_vle8_v_u8m1(in, vl), 4, vl), vl),
            vl);
    }
#else
    for (size_t i = 0; i < count; i++)
        out[i] = alphabet[in[i] >> 4];
#endif
}

KERNEL void differences(uint32_t *restrict out, const uint32_t *in, size_t count)
{
#ifdef __riscv_vector
    uint32_t last = 0;
    for (size_t vl; count; count -= vl, out += vl, in += vl) {
        vl = __riscv_vsetvl_e32m2(count);
        vuint32m2_t now = __riscv_vle32_v_u32m2(in, vl);
        __riscv_vse32_v_u32m2(
            out, __riscv_vsub_vv_u32m2(now, __riscv_vslide1up_vx_u32m2(now, last, vl), vl), vl);
        last = __riscv_vmv_x_s_u32m2_u32(__riscv_vslidedown_vx_u32m2(now, vl - 1, vl));
    }
#else
    out[0] = in[0];
    for (size_t i = 1; i < count; i++)
        out[i] = in[i] - in[i - 1];
#endif
}

static uint32_t work(uint32_t round)
{
    size_t count = LENGTH - round % 2 * 512;
    codes[round % LENGTH]++;
    look_up(colours, codes, count);
    spell(digits, codes, count);
    differences(deltas, colours, count);
    return sample(digits, sizeof digits, round) + sample(deltas, sizeof deltas, round);
}
