/* Ordinary C, of every kind that needs an address. It is built as a module, and statically. */
#include "subject.h"

#include <errno.h>
#include <math.h>
#include <outboard/module.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

OB_EXPORT int seed = -1;
OB_EXPORT const char motto[] = "runs where it lies";

static volatile int order;
int counts[3000];
static int *const middle = &counts[1500], *volatile before = &counts[0];
static _Alignas(64) char aligned[3] = {1};
static const char *const words[] = {"zero", "one", "two", "three", motto + 5};
static const uint16_t squares[5000] = {0, 1, 4, [2500] = 9, [4999] = 16};
static int *const outside[] = {&firmware_counter, &firmware_table[2999]};
static struct __attribute__((packed)) {
    char tag;
    const char *text;
} odd = {'x', motto};

static struct node {
    struct node *next;
    int value;
} ring[3] = {{&ring[2], 1}, {&ring[0], 2}, {&ring[1], 3}};

__attribute__((constructor)) static void third(void)
{
    order = order * 10 + 3;
}

__attribute__((constructor(300))) static void second(void)
{
    order = order * 10 + 2;
}

__attribute__((constructor(200))) static void first(void)
{
    order = order * 10 + 1;
}

__attribute__((destructor(200))) static void last(void)
{
    report(seed, "last, after %d", order);
}

__attribute__((destructor)) static void not_last(void)
{
    order++;
}

static int add(int x)
{
    return x + seed;
}

static int multiply(int x)
{
    return x * seed + counts[2999]++;
}

static int (*const steps[])(int) = {add, multiply, abs};
static int (*volatile chosen)(int) = add;

static int choose(int x)
{
    switch (x) {
    case 0: return add(11);
    case 1: return multiply(3);
    case 2: counts[7]++; /* fall through */
    case 3: return counts[7];
    case 4: return (int)strlen(words[x]);
    case 5: return squares[seed * 2500 % 5000];
    case 6: return choose(x - seed % 2 - 1) + 1;
    case 8: return firmware_name[seed];
    default: return -x;
    }
}

static int interpret(const char *program)
{
    static const void *const volatile labels[] = {&&increment, &&twice, &&end};
    int value = seed;
    goto *labels[*program++ - '0'];
increment:
    value++;
    goto *labels[*program++ - '0'];
twice:
    value *= 2;
    goto *labels[*program++ - '0'];
end:
    return value;
}

static int sum(int count, ...)
{
    va_list rest;
    int total = seed;
    va_start(rest, count);
    while (count--)
        total += va_arg(rest, int);
    va_end(rest);
    return total;
}

static int64_t spread(int a, int64_t b, char c, double d, int e, int f, int64_t g, int h, short i,
                      int j, int k, float l)
{
    const int64_t all[] = {a, b, c, (int64_t)d, e, f, g, h, i, j, k, (int64_t)l};
    int64_t total = seed;
    for (size_t at = 0; at < sizeof all / sizeof *all; at++)
        total = total * 3 + all[at];
    return total;
}

static struct wide widen(int factor, struct wide wide)
{
    for (int i = 0; i < 7; i++)
        wide.values[i] = wide.values[i] * factor + seed;
    return wide;
}

/* Odd instances sort upwards, and even ones downwards. */
static int compare(const void *a, const void *b)
{
    if (++*middle % 8 == 0)
        firmware_meddle(seed);
    return (*(const int *)a - *(const int *)b) * (seed % 2 ? 1 : -1);
}

OB_EXPORT uint32_t sort(void)
{
    int values[24];
    uint32_t digest = 0;
    for (int i = 0; i < 24; i++)
        values[i] = (i * 7 + seed) % 24;
    qsort(values, 24, sizeof *values, compare);
    for (int i = 0; i < 24; i++)
        digest = digest * 31 + (uint32_t)values[i];
    return digest;
}

static void try_data(void)
{
    ring[0].next->value += seed;
    *before += seed;
    firmware_table[seed] += seed;
    report(seed, "order %d, ring %d %d, counts %d, aligned %d", order, ring[2].value,
           ring[0].next->next->value, counts[0],
           (int)((uintptr_t)aligned % 64) + aligned[seed / 9]++);
    report(seed, "words %s %s %c%s, squares %d %d", words[seed], words[4], odd.tag++, odd.text++,
           squares[seed], squares[4998 + seed % 2]);
    report(seed, "firmware %s %d %d %d %d", firmware_name, *outside[seed % 2], firmware_table[seed],
           firmware_table[2999], firmware_lacks_this ? firmware_lacks_this() : -1);
}

static void try_calls(void)
{
    for (int i = 0; i < 10; i++)
        report(seed, "choice %d, step %d", choose(i), steps[i % 3](-i));
    report(seed, "same %d %d, chosen %d", chosen == add, chosen == steps[seed], chosen(5));
    report(seed, "labels %d, sum %d", interpret("0110102"), sum(10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    report(seed, "spread %lld, wide %d", (long long)firmware_spread(spread), firmware_wide(widen));
    report(seed, "sorted %lu", (unsigned long)sort());
    errno = 0;
    long large = strtol("99999999999999999999", NULL, 10);
    report(seed, "errno %ld %d", large, errno == ERANGE);
}

static void try_arithmetic(void)
{
    uint64_t big = 0x123456789abcdef1U * (uint64_t)(seed + 2);
    int64_t negative = -(int64_t)(big >> 3);
    double real = (double)negative / 7.25;
    float single = (float)big / 3.5F;
    report(seed, "64 bits %llu %llu %lld %lld %d", (unsigned long long)(big / (1000003U + seed)),
           (unsigned long long)(big % (0x100000001U + seed)), (long long)(negative / (seed + 12)),
           (long long)(negative % (seed + 12)), __builtin_popcountll(big));
    report(seed, "floats %lld %llu %lld %llu", (long long)real, (unsigned long long)single,
           (long long)((float)negative * 0.3F), (unsigned long long)((double)big * 0.7));
    report(seed, "maths %d %d", (int)(1e6 * sin(seed + 0.5)),
           (int)(1e4F * sqrtf((float)seed + 1.5F)));
}

static volatile int ticks;

OB_EXPORT void tick(void)
{
    ticks += seed;
}

/* It is to be interrupted, by calls to either instance. */
OB_EXPORT int spin(const volatile int *left)
{
    while (*left)
        counts[100] += ticks;
    return ticks;
}

OB_EXPORT void exercise(void)
{
    try_data();
    try_calls();
    try_arithmetic();
}
