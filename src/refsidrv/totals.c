/* OUTBOARD_STATS: the counts of all the buffers together, in the table of --stats. */
#include "refsidrv/driver.h"

#include <inttypes.h>
#include <string.h>

static void add_fallback(ob_counters *sum, const char *name, uint64_t count)
{
    for (size_t i = 0; i < OB_MAX_FALLBACKS; i++)
        if (!sum->fallback_reasons[i].name || strcmp(sum->fallback_reasons[i].name, name) == 0) {
            sum->fallback_reasons[i].name = name;
            sum->fallback_reasons[i].count += count;
            return;
        }
}

static void add_counters(ob_counters *sum, const ob_counters *more)
{
    sum->instructions += more->instructions;
    sum->cycles += more->cycles;
    sum->compiled += more->compiled;
    sum->interpreted += more->interpreted;
    sum->dma.transfers += more->dma.transfers;
    sum->dma.bytes += more->dma.bytes;
    sum->dma.cycles += more->dma.cycles;
    for (size_t i = 0; i < OB_MAX_FALLBACKS && more->fallback_reasons[i].name; i++)
        add_fallback(sum, more->fallback_reasons[i].name, more->fallback_reasons[i].count);

    /* These are totals already. */
    sum->regions = more->regions;
    sum->code_bytes = more->code_bytes;
    sum->compile_seconds = more->compile_seconds;
}

void totals_add(refsi_device_t device, const ob_result *result)
{
    device->buffer_count++;
    device->total.seconds += result->seconds;
    add_counters(&device->total.counters, &result->counters);
    ob_usage_add(&device->total_usage, result->usage);
}

void totals_print(refsi_device_t device)
{
    device->total.usage = &device->total_usage;
    device->total.counters.stack_used = OB_UNKNOWN;
    complain("the totals of %" PRIu64 " command buffer%s", device->buffer_count,
             device->buffer_count == 1 ? "" : "s");
    ob_result_write_stats(&device->total, stderr, NULL);
}
