/* Kernels for test_launch.py and test_launcher.c. A comment marks each line that a report names. */
#include <assert.h>
#include <outboard/board.h>
#include <outboard/kernel.h>
#include <riscv_vector.h>
#include <stdlib.h>

static size_t position(void)
{
    size_t index = 0;
    for (unsigned axis = 3; axis-- > 0;)
        index = index * ob_global_size(axis) + ob_group_id(axis) * ob_local_size(axis) +
                ob_local_id(axis);
    return index;
}

/* It adds, so that an item that runs twice shows. */
OB_KERNEL(identify, uint32_t ids[][10])
{
    uint32_t *own = ids[position()];
    for (unsigned axis = 0; axis < 3; axis++) {
        own[axis] += ob_global_id(axis);
        own[3 + axis] += ob_local_id(axis);
        own[6 + axis] += ob_group_id(axis);
    }
    own[9] += ob_dimensions();
    for (volatile unsigned axis = 3; axis < 6; axis++)
        own[9] += ob_global_id(axis) + ob_local_id(axis) + ob_group_id(axis) +
                  (ob_global_size(axis) != 1) + (ob_local_size(axis) != 1) +
                  (ob_group_count(axis) != 1);
}

OB_KERNEL(mix, int8_t a, double b, uint16_t c, float d, double *restrict out, const int32_t e,
          uint8_t f, int64_t g, _Bool h, size_t i)
{
    const double all[] = {a, b, c, d, e, f, (double)g, h, (double)i};
    out[ob_global_id(0)] = all[ob_global_id(0)];
}

OB_KERNEL(triad, float *y, const float *x, float a, uint64_t count)
{
    x += count * ob_global_id(0), y += count * ob_global_id(0);
    for (size_t vl; count; count -= vl, x += vl, y += vl) {
        vl = __riscv_vsetvl_e32m2(count);
        vfloat32m2_t sum = __riscv_vle32_v_f32m2(y, vl);
        sum = __riscv_vfmacc_vf_f32m2(sum, a, __riscv_vle32_v_f32m2(x, vl), vl);
        __riscv_vse32_v_f32m2(y, sum, vl);
    }
}

/* The barrier is a call away from the kernel. */
static __attribute__((noinline)) uint32_t exchange(uint32_t *shared, uint32_t value, size_t back)
{
    size_t id = ob_local_id(0);
    shared[id] = value;
    ob_barrier();
    value = id >= back ? shared[id - back] : 0;
    ob_barrier();
    return value;
}

OB_KERNEL(scan, uint32_t *values, uint32_t *shared)
{
    uint32_t sum = values[ob_global_id(0)];
    for (size_t back = 1; back < ob_local_size(0); back *= 2)
        sum += exchange(shared, sum, back);
    values[ob_global_id(0)] = sum;
}

uint32_t bias = 5, total;

/* An atomic ends its turn early, so the other harts run while it holds its local memory. */
OB_KERNEL(hold, uint32_t *out, volatile uint32_t *first, volatile uint32_t *second)
{
    static _Thread_local volatile uint32_t calls = 100;
    *first = *second = ob_global_id(0);
    calls++;
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < 10000; i++)
        *first += 1;
    out[ob_global_id(0)] = *first + *second + calls;
}

OB_KERNEL(tally)
{
    __atomic_fetch_add(&total, ob_global_id(0) + bias, __ATOMIC_RELAXED);
}

OB_KERNEL(greet)
{
    ob_print("%zu: %.1f%300s\n", ob_global_id(0), 0.5 * (double)ob_global_id(0), "!");
}

static __attribute__((noinline)) int descend(int depth)
{
    volatile int own[64] = {depth};
    return depth ? descend(depth - 1) + own[0] : 0;
}

/* Only the item at (9, 2) goes wrong. */
OB_KERNEL(stumble, int how, int *out)
{
    static void (*volatile nothing)(void);
    if (ob_global_id(0) != 9 || ob_global_id(1) != 2)
        return;
    if (how == 0)
        *out = *(volatile int *)0x48; /* load */
    if (how == 1)
        *out = descend(1000);
    if (how == 2)
        ob_fail(42); /* fail */
    if (how == 3)
        ob_copy(out, NULL, 4); /* copy */
    if (how == 4)
        nothing(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
    if (how == 5)
        exit(0);                /* exit */
    assert(how != 7);           /* assert */
    while (how == 6)            /* NOLINT(bugprone-infinite-loop) */
        ++*(volatile int *)out; /* spin */
}

/* In group 2, one item parts from the rest. */
OB_KERNEL(stray, uint32_t item, int elsewhere)
{
    if (ob_group_id(0) != 2 || ob_local_id(0) != item)
        ob_barrier(); /* usual */
    else if (elsewhere)
        ob_barrier(); /* other */
}

/* The last item of a group reads what nothing has written. */
OB_KERNEL(overread, uint32_t *out, uint32_t *shared)
{
    shared[ob_local_id(0)] = ob_local_id(0);
    ob_barrier();
    if (shared[ob_local_id(0) + 1] == 2) /* unwritten */
        ob_print("two\n");
    out[ob_global_id(0)] = 1;
}

/* Every item has a channel open at once. */
OB_KERNEL(relay, const uint32_t *in, uint32_t *out)
{
    size_t id = ob_global_id(0);
    ob_dma_transfer transfer = ob_dma_1d(out + id, in + id, sizeof *in);
    ob_dma_channel channel;
    if (ob_dma_create(&channel, ob_board_dma()) || ob_dma_start(&channel, &transfer, 1))
        ob_fail(1);
    ob_barrier();
    ob_dma_delete(&channel);
}

/* Only the first group sets its local memory. */
OB_KERNEL(inherit, volatile uint32_t *shared)
{
    if (!ob_group_id(0))
        *shared = 1;
    if (*shared == 2) /* inherited */
        ob_print("two\n");
}

OB_KERNEL(hurry, const uint32_t *in, uint32_t *shared)
{
    uint32_t transfer = ob_copy(shared, in, sizeof *in); /* hurried */
    if (ob_group_id(0) != 6)
        ob_copy_wait(transfer);
}

OB_KERNEL(spill, uint32_t *first, uint32_t *second, int64_t shift)
{
    first[ob_global_id(0)] = 1;
    second[(int64_t)ob_global_id(0) + shift] = 2; /* spilt */
}

OB_KERNEL(pour, const uint8_t *in, uint8_t *out, uint32_t bytes)
{
    ob_copy_wait(ob_copy(out, in, bytes)); /* poured */
}

/* Two harts leave the wait at the same moment, if each has a thread. */
OB_KERNEL(meet)
{
    static uint32_t arrived;
    uint32_t both = (__atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED) + 1) & ~1U;
    while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < both)
        continue;
    __asm__ volatile("nop"); /* met */
}
