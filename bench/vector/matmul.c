/* An int8 matrix product, by intrinsics: one version takes dot products, and one builds up rows. */
#include "../bench.h"

enum { ROWS = 32, DEPTH = 256, COLUMNS = 64 };

static int8_t left[ROWS][DEPTH], by_columns[COLUMNS][DEPTH], by_rows[DEPTH][COLUMNS];
static int32_t products[2][ROWS][COLUMNS];

static void prepare(void)
{
    fill_randomly(left, sizeof left);
    fill_randomly(by_columns, sizeof by_columns);
    fill_randomly(by_rows, sizeof by_rows);
}

#ifdef __riscv_vector
static int32_t dot(const int8_t *a, const int8_t *b, size_t count)
{
    vint32m1_t sum = __riscv_vmv_v_x_i32m1(0, 1);
    for (size_t vl; count; count -= vl, a += vl, b += vl) {
        vl = __riscv_vsetvl_e8m2(count);
        vint16m4_t terms =
            __riscv_vwmul_vv_i16m4(__riscv_vle8_v_i8m2(a, vl), __riscv_vle8_v_i8m2(b, vl), vl);
        sum = __riscv_vwredsum_vs_i16m4_i32m1(terms, sum, vl);
    }
    return __riscv_vmv_x_s_i32m1_i32(sum);
}

static void build_row(int32_t *out, const int8_t *a, size_t depth)
{
    for (size_t column = 0, vl; column < COLUMNS; column += vl) {
        vl = __riscv_vsetvl_e32m4(COLUMNS - column);
        vint32m4_t sums = __riscv_vmv_v_x_i32m4(0, vl);
        for (size_t k = 0; k < depth; k++)
            sums = __riscv_vwmacc_vx_i32m4(
                sums, a[k],
                __riscv_vsext_vf2_i16m2(__riscv_vle8_v_i8m1(&by_rows[k][column], vl), vl), vl);
        __riscv_vse32_v_i32m4(out + column, sums, vl);
    }
}
#else
static int32_t dot(const int8_t *a, const int8_t *b, size_t count)
{
    int32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void build_row(int32_t *restrict out, const int8_t *a, size_t depth)
{
    memset(out, 0, COLUMNS * sizeof *out);
    for (size_t k = 0; k < depth; k++)
        for (size_t column = 0; column < COLUMNS; column++)
            out[column] += a[k] * by_rows[k][column];
}
#endif

KERNEL void multiply(size_t depth)
{
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++)
            products[0][row][column] = dot(left[row], by_columns[column], depth);
        build_row(products[1][row], left[row], depth);
    }
}

static uint32_t work(uint32_t round)
{
    left[round % ROWS][round % DEPTH]++;
    multiply(DEPTH - round % 2 * 128);
    return sample(products, sizeof products, round);
}
