/* What every workload shares. Each defines `prepare` and `work`, and prints one checksum. */
#ifndef BENCH_H
#define BENCH_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __riscv_vector
#include <riscv_vector.h>
#endif

#ifndef REPEATS
#define REPEATS 1
#endif

#define KERNEL static __attribute__((noinline))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static void prepare(void);
static uint32_t work(uint32_t round);

static inline uint32_t next_random(void)
{
    static uint32_t state = 2463534242U;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

static inline void fill_randomly(void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)data)[i] = (uint8_t)(next_random() >> 9);
}

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Different words in each round, so that all of an output counts but the checksum costs little. */
static inline uint32_t sample(const void *data, size_t size, uint32_t round)
{
    uint32_t sum = 0, word;
    for (size_t at = round * 4 % 1024; at + sizeof word <= size; at += 1024) {
        memcpy(&word, (const uint8_t *)data + at, sizeof word);
        sum = sum * 31 + word;
    }
    return sum;
}

static inline unsigned long run_rounds(void)
{
    uint32_t checksum = 0;
    prepare();
    for (uint32_t round = 0; round < REPEATS; round++) {
        checksum = checksum * 33 + work(round);
        __asm__ volatile("" : : : "memory");
    }
    return checksum;
}

#ifdef AS_KERNEL
#include <outboard/kernel.h>

OB_KERNEL(workload)
{
    ob_print("%08lx\n", run_rounds());
}
#else
int main(void)
{
    printf("%08lx\n", run_rounds());
    return 0;
}
#endif

#endif
