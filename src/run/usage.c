/* Where the cycles went, in the whole run and in one region of it. */
#include "run/session.h"

#include "base/error.h"
#include <stdlib.h>

const char *ob_cause_name(ob_cause cause)
{
    static const char *const names[OB_CAUSE_COUNT] = {"dispatch", "fetch",  "hazard", "memory",
                                                      "vector",   "branch", "idle",   "dma"};
    return names[cause];
}

static int by_value(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* A label in assembly may be a function with no size, and is taken for one if it is global. */
static ob_status list_bounds(struct usage *usage, const ob_image *image, ob_error *error)
{
    usage->bounds = calloc(2 * (image->symbol_count + 1), sizeof *usage->bounds);
    if (!usage->bounds)
        return OUT_OF_MEMORY(error);
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->code && (at->size || at->global)) {
            usage->bounds[usage->bound_count++] = at->address;
            usage->bounds[usage->bound_count++] = at->address + at->size;
        }
    qsort(usage->bounds, usage->bound_count, sizeof *usage->bounds, by_value);
    return OB_OK;
}

ob_status usage_prepare(ob_session *session, const ob_image *image, ob_error *error)
{
    struct usage *usage = &session->usage;
    free(usage->ranges);
    free(usage->bounds);
    *usage = (struct usage){0};
    if (!session->options.region)
        return OB_OK;
    TRY(list_bounds(usage, image, error));
    return image_function_ranges(&usage->ranges, &usage->range_count, image,
                                 session->options.region, error);
}

void usage_plan(const ob_session *session, ob_instruments *instruments)
{
    instruments->bounds = session->usage.bounds;
    instruments->bound_count = session->usage.bound_count;
    instruments->region = session->usage.ranges;
    instruments->region_count = session->usage.range_count;
}

static bool in_function(const struct usage *usage, uint64_t pc)
{
    for (size_t i = 0; i < usage->range_count; i++)
        if (range_holds(usage->ranges[i].address, usage->ranges[i].size, pc, 1))
            return true;
    return false;
}

static bool in_region(const struct usage *usage, const ob_sample *sample)
{
    return usage->range_count ? sample->beneath || in_function(usage, sample->pc) : sample->marked;
}

void ob_usage_add(ob_usage *sum, const ob_usage *more)
{
    sum->instructions += more->instructions;
    sum->cycles += more->cycles;
    for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
        sum->by_cause[cause] += more->by_cause[cause];
    sum->lanes_used += more->lanes_used;
    sum->lanes_offered += more->lanes_offered;
    sum->external += more->external;
    sum->calls += more->calls;
}

static void add_sample(void *context, const ob_sample *sample)
{
    struct usage *usage = context;
    ob_usage_add(&usage->whole, &sample->usage);
    if (in_region(usage, sample))
        ob_usage_add(&usage->region, &sample->usage);
}

void usage_describe(ob_session *session)
{
    const char *name = session->options.region;
    struct usage *usage = &session->usage;
    ob_result *result = &session->result;
    if (!session->options.usage || !session->target.ops.sample)
        return;
    usage->whole = usage->region = (ob_usage){0};
    session->target.ops.sample(session->target.self, add_sample, usage);
    result->usage = &usage->whole;
    result->region = name || usage->region.instructions ? &usage->region : NULL;
    result->region_name = name;
}
