/* The elements that a mask leaves out are taken to stay as they were. This needs --check. */
#include <riscv_vector.h>

int32_t values[4] = {3, -1, 4, -5}, magnitudes[4];

int main(void)
{
    vint32m1_t all = __riscv_vle32_v_i32m1(values, 4);
    vbool32_t negative = __riscv_vmslt(all, 0, 4);
    all = __riscv_vneg_v_i32m1_m(negative, all, 4);
    __riscv_vse32(magnitudes, all, 4);
    return 0;
}
