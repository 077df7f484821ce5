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

ob_status usage_prepare(ob_session *session, const ob_image *image, ob_error *error)
{
    struct usage *usage = &session->usage;
    free(usage->ranges);
    *usage = (struct usage){0};
    if (!session->options.region)
        return OB_OK;
    return image_function_ranges(&usage->ranges, &usage->range_count, image,
                                 session->options.region, error);
}

static bool in_function(const struct usage *usage, uint64_t pc)
{
    for (size_t i = 0; i < usage->range_count; i++)
        if (range_holds(usage->ranges[i].address, usage->ranges[i].size, pc, 1))
            return true;
    return false;
}

/* A function that has ended in a tail call is still some call's callee. */
static bool in_region(const struct usage *usage, const ob_sample *sample)
{
    if (!usage->range_count)
        return sample->marked;
    for (const ob_call *call = sample->calls; call < sample->calls + sample->depth; call++)
        if (in_function(usage, call->site) || call->callee == usage->entry)
            return true;
    return in_function(usage, sample->pc);
}

void ob_usage_add(ob_usage *sum, const ob_usage *more)
{
    sum->instructions += more->instructions;
    sum->cycles += more->cycles;
    for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
        sum->by_cause[cause] += more->by_cause[cause];
    sum->lanes_used += more->lanes_used;
    sum->lanes_offered += more->lanes_offered;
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
    ob_symbol function;
    if (!session->options.usage || !session->target.ops.sample)
        return;
    usage->entry = name && ob_image_symbol(&function, session->image, name, NULL) == OB_OK
                       ? function.address
                       : OB_UNKNOWN;
    usage->whole = usage->region = (ob_usage){0};
    session->target.ops.sample(session->target.self, add_sample, usage);
    result->usage = &usage->whole;
    result->region = name || usage->region.instructions ? &usage->region : NULL;
    result->region_name = name;
}
