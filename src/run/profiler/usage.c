/* Where the cycles went, in the whole run and in one region of it. */
#include "run/profiler/state.h"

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
    size_t most = 1;
    for (const ob_image *part = image; part; part = part->module)
        most += 2 * part->symbol_count;
    usage->bounds = calloc(most, sizeof *usage->bounds);
    if (!usage->bounds)
        return OUT_OF_MEMORY(error);
    for (; image; image = image->module)
        for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count;
             at++)
            if (at->code && (at->size || at->global)) {
                usage->bounds[usage->bound_count++] = at->address;
                usage->bounds[usage->bound_count++] = at->address + at->size;
            }
    qsort(usage->bounds, usage->bound_count, sizeof *usage->bounds, by_value);
    return OB_OK;
}

ob_status usage_prepare(ob_session *session, ob_error *error)
{
    const ob_image *image = session->image;
    struct usage *usage = &session->usage;
    free(usage->ranges);
    free(usage->bounds);
    *usage = (struct usage){0};
    TRY(profiler_prepare(session, error));
    TRY(sampled_prepare(session, error));
    if (session->options.region || session->options.profile)
        TRY(list_bounds(usage, image, error));
    if (!session->options.region)
        return OB_OK;
    return image_function_ranges(&usage->ranges, &usage->range_count, image,
                                 session->options.region, error);
}

void usage_plan(const ob_session *session, ob_instruments *instruments)
{
    instruments->bounds = session->usage.bounds;
    instruments->bound_count = session->usage.bound_count;
    instruments->region = session->usage.ranges;
    instruments->region_count = session->usage.range_count;
    if (!session->options.sample_period)
        instruments->thread_variable = session->thread_variable;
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
    ob_session *session = context;
    ob_usage_add(&session->progress.whole, &sample->usage);
    if (in_region(&session->usage, sample))
        ob_usage_add(&session->progress.region, &sample->usage);
    if (!session->options.sample_period)
        exact_count(session, sample);
}

void usage_collect(ob_session *session)
{
    if (session->target.ops.sample)
        session->target.ops.sample(session->target.self, add_sample, session);
}

void usage_describe(ob_session *session)
{
    const char *name = session->options.region;
    const struct progress *progress = &session->progress;
    ob_result *result = &session->result;
    if (!session->options.usage || !session->target.ops.sample)
        return;
    usage_collect(session);
    result->usage = &progress->whole;
    result->region = name || progress->region.instructions ? &progress->region : NULL;
    result->region_name = name;
}
