#include "cli/stats.h"

#include <inttypes.h>
#include <stdio.h>

static void print_count(const char *name, uint64_t count)
{
    fprintf(stderr, "%-26s%14" PRIu64, name, count);
}

/* Rounded down, so that 100% means all. */
static void print_share(const char *name, uint64_t count, uint64_t total)
{
    uint64_t hundredths = total ? (uint64_t)((unsigned __int128)count * 10000 / total) : 0;
    print_count(name, count);
    fprintf(stderr, "  %3" PRIu64 ".%02" PRIu64 "%%\n", hundredths / 100, hundredths % 100);
}

void print_stats(const ob_result *result)
{
    const ob_counters *counters = &result->counters;
    fflush(stdout);
    print_count("cycles", counters->cycles);
    fputc('\n', stderr);
    print_count("instructions", counters->instructions);
    fprintf(stderr, "  %.2f per cycle\n",
            counters->cycles ? (double)counters->instructions / (double)counters->cycles : 0);
    print_share("  compiled", counters->compiled, counters->instructions);
    print_share("  interpreted", counters->interpreted, counters->instructions);
    for (size_t i = 0; i < OB_MAX_FALLBACKS && counters->fallback_reasons[i].name; i++) {
        char name[64];
        snprintf(name, sizeof name, "  %s", counters->fallback_reasons[i].name);
        print_share(name, counters->fallback_reasons[i].count, counters->instructions);
    }
    fprintf(stderr, "%-26s%14.3f  %.0f million instructions a second\n", "host seconds",
            result->seconds, (double)counters->instructions / result->seconds * 1e-6);
    print_count("regions compiled", counters->regions);
    fprintf(stderr, "  %" PRIu64 " KiB in %.3f s\n", counters->code_bytes >> 10,
            counters->compile_seconds);
}
