/*
 * Multiplies square matrices. Each group works through them in tiles, which its items fetch
 * together.
 *
 *     outboard launch examples/kernels/matmul.c matmul --global 64,64 --local 4,4 \
 *         in:a.npy in:b.npy out:c.npy:f32:64x64
 */
#include <outboard/kernel.h>

enum { TILE = 4 };

OB_KERNEL(matmul, const float *a, const float *b, float *c)
{
    OB_LOCAL float from_a[TILE][TILE], from_b[TILE][TILE];
    size_t size = ob_global_size(0), column = ob_global_id(0), row = ob_global_id(1);
    size_t x = ob_local_id(0), y = ob_local_id(1);
    float sum = 0;
    for (size_t start = 0; start < size; start += TILE) {
        from_a[y][x] = a[row * size + start + x];
        from_b[y][x] = b[(start + y) * size + column];
        ob_barrier();
        for (size_t i = 0; i < TILE; i++)
            sum += from_a[y][i] * from_b[i][x];
        ob_barrier();
    }
    c[row * size + column] = sum;
}
