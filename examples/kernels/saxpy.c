/*
 * Adds a multiple of one vector to another.
 *
 *     outboard launch examples/kernels/saxpy.c saxpy --global 1024 --local 64 \
 *         f32:2.5 in:x.npy inout:y.npy
 */
#include <outboard/kernel.h>

OB_KERNEL(saxpy, float a, const float *x, float *y)
{
    size_t i = ob_global_id(0);
    y[i] += a * x[i];
}
