/* Hashes vfrec7 and vfrsqrt7 over every entry of their tables, at the exponents that matter. */
#include <riscv_vector.h>
#include <stdio.h>

static const unsigned exponents[] = {0, 1, 2, 126, 127, 252, 253, 254};

int main(void)
{
    for (size_t e = 0; e < sizeof exponents / sizeof *exponents; e++) {
        uint32_t hash = 0;
        for (uint32_t top = 0; top < 1024; top++) {
            uint32_t single = exponents[e] << 23 | top << 13;
            uint64_t twice = (uint64_t)(exponents[e] + (exponents[e] > 127 ? 1792 : 0)) << 52 |
                             (uint64_t)top << 42;
            vfloat32m1_t x = __riscv_vreinterpret_f32m1(__riscv_vmv_v_x_u32m1(single, 1));
            vfloat64m1_t y = __riscv_vreinterpret_f64m1(__riscv_vmv_v_x_u64m1(twice, 1));
            hash = hash * 31 + __riscv_vmv_x(__riscv_vreinterpret_u32m1(__riscv_vfrec7(x, 1)));
            hash = hash * 31 + __riscv_vmv_x(__riscv_vreinterpret_u32m1(__riscv_vfrsqrt7(x, 1)));
            hash =
                hash * 31 + (__riscv_vmv_x(__riscv_vreinterpret_u64m1(__riscv_vfrec7(y, 1))) >> 32);
            hash = hash * 31 +
                   (__riscv_vmv_x(__riscv_vreinterpret_u64m1(__riscv_vfrsqrt7(y, 1))) >> 32);
        }
        printf("%lx\n", (unsigned long)hash);
    }
    return 0;
}
