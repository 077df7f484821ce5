/* Kernels of many small work-items, for the costs of threads, of instances and of launches. */
#include <outboard/kernel.h>

enum { STEPS = 64, LENGTH = 512 };

uint32_t checksum;
int16_t weights[2 * LENGTH] = {3, -1, 4, 1, -5, 9, [LENGTH - 1] = 2};

/* Seldom enough that the harts do not contend for it. */
static void note(uint32_t value)
{
    if (value % 1021 == 1)
        __atomic_fetch_add(&checksum, value, __ATOMIC_RELAXED);
}

/* Scalar floats, for a number of steps that differs from item to item. */
OB_KERNEL(escape)
{
    float a = 3.0F * (float)ob_global_id(0) / (float)ob_global_size(0) - 2;
    float b = (float)ob_global_id(1) / (float)ob_global_size(1), x = 0, y = 0;
    uint32_t step = 0;
    for (; step < STEPS && x * x + y * y < 4; step++) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
    }
    note(step * STEPS + ob_global_id(0));
}

/* Vectors, by the compiler. */
OB_KERNEL(dots)
{
    const int16_t *shifted = weights + ob_global_id(0) % LENGTH;
    int32_t sum = 0;
    for (size_t i = 0; i < LENGTH; i++)
        sum += weights[i] * shifted[i];
    note(sum + ob_global_id(1));
}

OB_KERNEL(empty)
{
}
