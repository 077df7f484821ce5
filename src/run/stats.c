/* A result as the table that --stats shows. */
#include <outboard/result.h>

#include "base/error.h"
#include <errno.h>
#include <inttypes.h>

enum { NAME_WIDTH = 30 };

static void print_count(FILE *out, const char *name, uint64_t count)
{
    fprintf(out, "%-*s%14" PRIu64, NAME_WIDTH, name, count);
}

/* Rounded down, so that 100% means all. */
static void print_share(FILE *out, const char *name, uint64_t count, uint64_t total)
{
    uint64_t hundredths = total ? (uint64_t)((unsigned __int128)count * 10000 / total) : 0;
    print_count(out, name, count);
    fprintf(out, "  %3" PRIu64 ".%02" PRIu64 "%%\n", hundredths / 100, hundredths % 100);
}

static void print_totals(FILE *out, uint64_t cycles, uint64_t instructions)
{
    print_count(out, "cycles", cycles);
    fputc('\n', out);
    print_count(out, "instructions", instructions);
    fprintf(out, "  %.2f per cycle\n", cycles ? (double)instructions / (double)cycles : 0);
}

/* At one cycle per instruction there are no stalls, and their causes are left out. */
static void print_usage(FILE *out, const ob_usage *usage, bool on_several_harts)
{
    static const char *const names[OB_CAUSE_COUNT] = {"  dispatching",
                                                      "  waiting for fetch",
                                                      "  waiting on a hazard",
                                                      "  waiting for memory",
                                                      "  waiting for the vector unit",
                                                      "  waiting after a branch",
                                                      "  idle in wfi",
                                                      "  waiting for DMA"};
    const uint64_t *cycles = usage->by_cause;
    uint64_t waits = usage->cycles - cycles[OB_CAUSE_DISPATCH];
    bool stalls = waits != cycles[OB_CAUSE_IDLE] + cycles[OB_CAUSE_DMA];
    if (waits)
        fprintf(out, "cycles by cause%s\n", on_several_harts ? ", summed over the harts" : "");
    for (ob_cause cause = 0; cause < OB_CAUSE_COUNT && waits; cause++)
        if (cycles[cause] || (stalls && cause < OB_CAUSE_IDLE))
            print_share(out,
                        cause == OB_CAUSE_IDLE && on_several_harts ? "  idle, or at a barrier"
                                                                   : names[cause],
                        cycles[cause], usage->cycles);
    if (usage->lanes_offered)
        print_share(out, "vector lanes used", usage->lanes_used, usage->lanes_offered);
}

static void print_engine(FILE *out, const ob_result *result)
{
    const ob_counters *counters = &result->counters;
    fputs("\ninstructions by engine\n", out);
    print_share(out, "  compiled", counters->compiled, counters->instructions);
    print_share(out, "  interpreted", counters->interpreted, counters->instructions);
    for (size_t i = 0; i < OB_MAX_FALLBACKS && counters->fallback_reasons[i].name; i++) {
        char name[64];
        snprintf(name, sizeof name, "  %s", counters->fallback_reasons[i].name);
        print_share(out, name, counters->fallback_reasons[i].count, counters->instructions);
    }
    print_count(out, "pieces of native code", counters->regions);
    fprintf(out, "  %" PRIu64 " KiB, compiled in %.3f s\n", counters->code_bytes >> 10,
            counters->compile_seconds);
    fprintf(out, "%-*s%14.3f  %.0f million instructions a second\n", NAME_WIDTH, "host seconds",
            result->seconds, (double)counters->instructions / result->seconds * 1e-6);
}

static void print_exceptions(FILE *out, const ob_result *result)
{
    const ob_fault *first = result->first_exception;
    char summary[512];
    snprintf(summary, sizeof summary, "%s", first->summary);
    ob_text_make_printable(summary, "");
    fputc('\n', out);
    print_count(out, "exceptions handled", result->exceptions);
    fprintf(out, "\nThe first: %s\n%s", summary, first->report ? first->report : "");
}

ob_status ob_result_write_stats(const ob_result *result, FILE *out, ob_error *error)
{
    print_totals(out, result->counters.cycles, result->counters.instructions);
    if (result->counters.stack_used != OB_UNKNOWN) {
        print_count(out, "stack high-water mark", result->counters.stack_used);
        fprintf(out, "  of %" PRIu64 " bytes\n", result->stack_size);
    }
    if (result->counters.dma.transfers) {
        const ob_dma_counts *dma = &result->counters.dma;
        print_count(out, "DMA cycles", dma->cycles);
        fprintf(out, "  for %" PRIu64 " bytes in %" PRIu64 " transfers\n", dma->bytes,
                dma->transfers);
    }
    if (result->region) {
        fprintf(out, "\n%s%s\n", result->region_name ? "in " : "between the markers",
                result->region_name ? result->region_name : "");
        print_totals(out, result->region->cycles, result->region->instructions);
    }
    if (result->usage)
        print_usage(out, result->region ? result->region : result->usage,
                    result->usage->cycles > result->counters.cycles);
    if (result->first_exception)
        print_exceptions(out, result);
    if (result->counters.compiled != OB_UNKNOWN)
        print_engine(out, result);
    if (fflush(out) != 0 || ferror(out))
        return FAIL(error, OB_ERROR_FILE, "cannot write the statistics: %s", strerror(errno));
    return OB_OK;
}
