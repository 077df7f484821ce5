/* Reductions: sums and extremes by the compiler, and a sum of squares by intrinsics. */
#include "../bench.h"

enum { ROWS = 16, LENGTH = 512 };

static int32_t words[ROWS][LENGTH];
static int16_t halves[ROWS][LENGTH];
static uint8_t bytes[ROWS][LENGTH];

static void prepare(void)
{
    fill_randomly(words, sizeof words);
    fill_randomly(halves, sizeof halves);
    fill_randomly(bytes, sizeof bytes);
}

KERNEL uint32_t range_of(const int32_t *values, size_t count)
{
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    return (uint32_t)most - (uint32_t)least;
}

KERNEL uint32_t sum_of(const uint8_t *values, size_t count)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

KERNEL uint32_t energy_of(const int16_t *values, size_t count)
{
#ifdef __riscv_vector
    size_t vlmax = __riscv_vsetvlmax_e32m4();
    vint32m4_t sums = __riscv_vmv_v_x_i32m4(0, vlmax);
    for (size_t vl; count; count -= vl, values += vl) {
        vl = __riscv_vsetvl_e16m2(count);
        vint16m2_t part = __riscv_vle16_v_i16m2(values, vl);
        sums = __riscv_vwmacc_vv_i32m4_tu(sums, part, part, vl);
    }
    return (uint32_t)__riscv_vmv_x_s_i32m1_i32(
        __riscv_vredsum_vs_i32m4_i32m1(sums, __riscv_vmv_v_x_i32m1(0, 1), vlmax));
#else
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint32_t)(values[i] * values[i]);
    return sum;
#endif
}

static uint32_t work(uint32_t round)
{
    uint32_t total = 0;
    size_t count = LENGTH - round % 2 * 128;
    for (size_t row = 0; row < ROWS; row++)
        total = total * 3 + range_of(words[row], count) + sum_of(bytes[row], count) +
                energy_of(halves[row], count);
    return total;
}
