/*
 * The last, short trip of a loop may lose the sums in the lanes that it does not use. This needs
 * --check, since here, as on many cores, they happen to survive.
 */
#include <riscv_vector.h>
#include <stdio.h>

int32_t samples[] = {1, 2, 3, 4, 5, 6, 7};
volatile size_t length = 7;

int main(void)
{
    size_t lanes = __riscv_vsetvlmax_e32m1(), count = length;
    vint32m1_t zeros = __riscv_vmv_v_x_i32m1(0, lanes), sums = zeros;
    for (size_t done = 0, vl; done < count; done += vl) {
        vl = __riscv_vsetvl_e32m1(count - done);
        sums = __riscv_vadd(sums, __riscv_vle32_v_i32m1(samples + done, vl), vl);
    }
    printf("%d\n", (int)__riscv_vmv_x(__riscv_vredsum(sums, zeros, lanes)));
    return 0;
}
