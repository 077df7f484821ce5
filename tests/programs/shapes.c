/*
 * Shapes of code that the planner treats specially, and that random programs seldom have. It builds
 * for the host too. With an argument, it ends by recursing or scanning until it faults.
 */
#include <stdint.h>
#include <stdio.h>

#define APART static __attribute__((noinline))

enum { COUNT = 96, ROUNDS = 300 };

static int32_t numbers[COUNT];
static int8_t bytes[COUNT];
static uint32_t state = 1;

static uint32_t next(void)
{
    return (state = state * 1664525 + 1013904223) >> 8;
}

APART int tak(int x, int y, int z)
{
    return y < x ? tak(tak(x - 1, y, z), tak(y - 1, z, x), tak(z - 1, x, y)) : z;
}

APART uint32_t descend(uint32_t depth)
{
    if (!depth)
        return 1;
    uint32_t below = descend(depth - 1);
    return below * next() + depth;
}

APART void sort(int32_t *values, int count)
{
    for (int i = 1; i < count; i++) {
        int32_t value = values[i], at = i;
        for (; at && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

APART int find(const volatile int8_t *from, int wanted, int most)
{
    int at = 0;
    while (at < most && from[at] != wanted)
        at++;
    return at;
}

APART int32_t dot(int count)
{
    int32_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += bytes[i] * (int8_t)numbers[i];
    return sum;
}

int main(int count, char **words)
{
    uint32_t sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            bytes[i] = (int8_t)(numbers[i] = (int32_t)next());
        sort(numbers, COUNT);
        sum = sum * 31 + (uint32_t)(tak(6 + round % 3, 4, 2) + find(bytes, (int8_t)round, COUNT));
        sum = sum * 31 + descend((uint32_t)round % 9) + (uint32_t)dot(COUNT - round % 20);
    }
    printf("%lu\n", (unsigned long)sum);
    if (count > 1) /* argv is at the top of the memory */
        return *words[1] == 'r' ? (int)descend(UINT32_MAX)
                                : find((const int8_t *)words[1], 1000, INT32_MAX);
    return 0;
}
