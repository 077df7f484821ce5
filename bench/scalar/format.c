/* Formatting with snprintf. Each side uses its own C library: picolibc, and the host's. */
#include "../bench.h"

static void prepare(void)
{
}

static uint32_t work(uint32_t round)
{
    static const char *const names[] = {"idle", "transfer", "convolve", "requantise", "flush"};
    char line[160];
    uint32_t hash = 0;
    for (int i = 0; i < 16; i++) {
        unsigned value = next_random();
        int length = snprintf(line, sizeof line, "[%6u] %-12s at 0x%08x: %d of %u, %c %5.2f%%\n",
                              (unsigned)round, names[value % COUNT_OF(names)], value,
                              (int)(value >> 12) - 500000, value % 1000, 'a' + (int)(value % 26),
                              (double)(value % 400) / 4);
        for (int at = 0; at < length; at += 3)
            hash = hash * 31 + (uint8_t)line[at];
    }
    return hash;
}
