/*
 * A dot product of bytes, once with plain C and once with vectors, and what each costs.
 *
 *     outboard run -m coral examples/dot.c
 */
#include <outboard/device.h>
#include <riscv_vector.h>
#include <stdio.h>

enum { LENGTH = 4000 };

int8_t left[LENGTH], right[LENGTH];

static int32_t scalar_dot(const int8_t *a, const int8_t *b, size_t count)
{
    int32_t sum = 0;
#pragma clang loop vectorize(disable)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static int32_t vector_dot(const int8_t *a, const int8_t *b, size_t count)
{
    vint32m1_t sum = __riscv_vmv_v_x_i32m1(0, 1);
    for (size_t vl; count > 0; count -= vl, a += vl, b += vl) {
        vl = __riscv_vsetvl_e8m4(count);
        vint8m4_t x = __riscv_vle8_v_i8m4(a, vl), y = __riscv_vle8_v_i8m4(b, vl);
        sum = __riscv_vwredsum_vs_i16m8_i32m1(__riscv_vwmul_vv_i16m8(x, y, vl), sum, vl);
    }
    return __riscv_vmv_x_s_i32m1_i32(sum);
}

static int32_t measure(const char *name, int32_t dot(const int8_t *, const int8_t *, size_t))
{
    uint64_t start = ob_cycles();
    int32_t result = dot(left, right, LENGTH);
    uint64_t cycles = ob_cycles() - start;
    printf("%s: %ld in %lu cycles\n", name, (long)result, (unsigned long)cycles);
    return result;
}

int main(void)
{
    for (int i = 0; i < LENGTH; i++) {
        left[i] = (int8_t)(i % 100 - 30);
        right[i] = (int8_t)(i % 7 - 2);
    }
    int32_t expected = measure("scalar", scalar_dot);
    return measure("vector", vector_dot) != expected;
}
