/* What reports call things, and how they lay out text. */
#include "profile/report/report.h"

#include <strings.h>

enum { MIN_NAME_WIDTH = 24, MAX_NAME_WIDTH = 48 };

const char *event_name(const ob_profile *profile, unsigned event)
{
    return profile_text(profile, profile->events.at[event + 1]);
}

int event_named(const ob_profile *profile, const char *name)
{
    for (unsigned i = 0; i < profile_event_count(profile); i++)
        if (strcasecmp(event_name(profile, i), name) == 0)
            return (int)i;
    return -1;
}

const char *function_name(const ob_profile *profile, uint32_t function)
{
    return profile_text(profile, profile->functions.at[function].name);
}

const char *image_name(const ob_profile *profile, uint32_t image)
{
    return image ? profile_text(profile, profile->images.at[image].name) : "[no image]";
}

const char *thread_name(const ob_profile *profile, thread_id thread)
{
    return thread ? profile_text(profile, profile->threads.at[thread].name) : "[no thread]";
}

const char *source_path(const ob_profile *profile, uint32_t source)
{
    return profile_text(profile, profile->sources.at[source].path);
}

const char *span_name(const ob_profile *profile, const struct lane *lane, uint32_t label)
{
    if (!label)
        return "[several]";
    return lane->kind == LANE_THREADS ? thread_name(profile, label) : profile_text(profile, label);
}

struct short_text lane_name(const struct lane *lane)
{
    static const char *const names[LANE_KINDS][2] = {
        [LANE_PHASES] = {"hart", " pipeline"}, [LANE_THREADS] = {"hart", " threads"},
        [LANE_KERNELS] = {"hart", " kernels"}, [LANE_PAUSES] = {"hart", " pauses"},
        [LANE_CHANNEL] = {"DMA channel", ""},  [LANE_MODULES] = {"module", ""}};
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%s %" PRIu32 "%s", names[lane->kind][0], lane->number,
             names[lane->kind][1]);
    return name;
}

static int by_height(const void *left, const void *right, void *profile)
{
    const struct lane *lanes = ((const ob_profile *)profile)->lanes.at;
    const struct lane *a = &lanes[*(const uint32_t *)left], *b = &lanes[*(const uint32_t *)right];
    bool of_harts = a->kind < LANE_CHANNEL && b->kind < LANE_CHANNEL;
    if (a->number != b->number && (of_harts || a->kind == b->kind))
        return a->number < b->number ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

uint32_t *lanes_in_order(const ob_profile *profile)
{
    uint32_t *order = calloc(profile->lanes.count, sizeof *order);
    for (uint32_t i = 1; order && i < profile->lanes.count; i++)
        order[i - 1] = i;
    if (order)
        qsort_r(order, profile->lanes.count - 1, sizeof *order, by_height, (void *)profile);
    return order;
}

const char *inlined_mark(const struct selection *selection, uint32_t function)
{
    return selection->standalone[function] ? "" : " (inlined)";
}

bool counts_samples(const struct selection *selection)
{
    return selection->profile->about.period && selection->event == 0;
}

double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

int column_width(uint64_t most, const char *title)
{
    int widest = MAX(snprintf(NULL, 0, "%" PRIu64, most), (int)strnlen(title, 64));
    return MAX(widest + 2, 9);
}

int name_width(const ob_profile *profile)
{
    size_t width = MIN_NAME_WIDTH;
    for (uint32_t i = 1; i < profile->images.count; i++)
        width = MAX(width, strnlen(image_name(profile, i), MAX_NAME_WIDTH));
    for (thread_id i = 1; i < profile->threads.count; i++)
        width = MAX(width, strnlen(thread_name(profile, i), MAX_NAME_WIDTH));
    return (int)width;
}

bool row_is_shown(const ob_report *report, size_t rank, uint64_t value, uint64_t whole)
{
    const ob_report_options *options = &report->options;
    return (!options->top || rank < options->top) &&
           (!whole || percent_of(value, whole) >= options->min_percent);
}

void print_heading(const struct selection *selection, FILE *out)
{
    const ob_profile *profile = selection->profile;
    const struct about *about = &profile->about;
    const char *outcome = profile_text(profile, about->outcome);
    fprintf(out, "CPU: %s, running %s", profile_text(profile, about->machine),
            profile_text(profile, about->program));
    if (*outcome && strcmp(outcome, "exit") != 0)
        fprintf(out, " (cut short: %s)", outcome);
    fprintf(out, "\nCounted %s %s", grouped(selection->unfiltered).text,
            event_name(profile, selection->event));
    if (counts_samples(selection))
        fprintf(out, ", one in %s cycles", grouped(about->period).text);
    if (about->lost)
        fprintf(out, "; %s more were lost (%.2f%%)", grouped(about->lost).text,
                percent_of(about->lost, add_saturating(about->lost, selection->unfiltered)));
    if (selection_total(selection) != selection->unfiltered)
        fprintf(out, "; the filters keep %s (%.2f%%)", grouped(selection_total(selection)).text,
                percent_of(selection_total(selection), selection->unfiltered));
    fputc('\n', out);
}
