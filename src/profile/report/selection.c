/* The choice of an event, and the filters. */
#include "profile/report/report.h"

#include <fnmatch.h>

/* A name is tried as it stands first, since "[idle]" and "operator*" are also patterns. */
static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || (strpbrk(pattern, "*?") && fnmatch(pattern, name, 0) == 0);
}

static ob_status no_such(const ob_profile *profile, const char *kind, const struct nearest *nearest,
                         ob_error *error)
{
    error_set(error, OB_ERROR_NOT_FOUND, "%s has no %s '%s'", profile->path, kind, nearest->word);
    if (nearest->best)
        error_append(error, "; did you mean '%s'?", nearest->best);
    else
        error_append(error, "; --%ss lists what it has",
                     strcmp(kind, "function") ? kind : "symbol");
    return OB_ERROR_NOT_FOUND;
}

/* "ns::sum" for "int ns::sum<int>(int*, unsigned) const". */
static void strip_types(char *bare, size_t size, const char *name)
{
    size_t used = 0;
    for (unsigned depth = 0; *name && used + 1 < size; name++) {
        bool is_operator = used >= 8 && memcmp(bare + used - 8, "operator", 8) == 0;
        if (is_operator && !depth) {
            snprintf(bare + used, size - used, "%.*s", (int)(1 + strcspn(name + 1, "(")), name);
            return;
        }
        if (starts_with(name, "(anonymous namespace)::"))
            name += 22;
        else if (*name == '<' || *name == '(')
            depth++;
        else if (*name == '>' || *name == ')')
            depth -= depth > 0;
        else if (*name == ' ' && !depth && name[-(used > 0)] == ')')
            break;
        else if (*name == ' ' && !depth)
            used = 0; /* that was the type that it returns */
        else if (!depth)
            bare[used++] = *name;
    }
    bare[used] = '\0';
}

/* "Fir<int, 8>::run" for "Fir<int, 8>::run(int) const". */
static bool lacks_only_arguments(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    return length && strncmp(pattern, name, length) == 0 && name[length] == '(' &&
           !strstr(name + length, ")::");
}

ob_status mark_functions(bool *marks, const ob_profile *profile, const char *pattern,
                         ob_error *error)
{
    bool found = false;
    for (uint32_t i = 1; i < profile->functions.count; i++) {
        char bare[256];
        strip_types(bare, sizeof bare, function_name(profile, i));
        const char *last = strrchr(bare, ':');
        if (matches(pattern, function_name(profile, i)) || matches(pattern, bare) ||
            lacks_only_arguments(pattern, function_name(profile, i)) ||
            (last && strcmp(pattern, last + 1) == 0) ||
            strcmp(pattern, profile_text(profile, profile->functions.at[i].symbol)) == 0)
            found = marks[i] = true;
    }
    struct nearest nearest = {pattern};
    for (uint32_t i = 1; i < profile->functions.count && !found; i++)
        nearest_offer(&nearest, function_name(profile, i));
    return found ? OB_OK : no_such(profile, "function", &nearest, error);
}

struct named_things {
    const char *kind;
    uint32_t count;
    const char *(*name)(const ob_profile *profile, uint32_t index);
};

/* With no patterns, all are marked. */
static ob_status mark_things(bool *marks, const ob_profile *profile, struct named_things things,
                             const char *const *patterns, ob_error *error)
{
    memset(marks, !patterns || !*patterns, things.count);
    for (; patterns && *patterns; patterns++) {
        struct nearest nearest = {*patterns};
        bool found = false;
        for (uint32_t i = 0; i < things.count; i++)
            if (matches(*patterns, things.name(profile, i)))
                found = marks[i] = true;
            else
                nearest_offer(&nearest, things.name(profile, i));
        if (!found)
            return no_such(profile, things.kind, &nearest, error);
    }
    return OB_OK;
}

static bool is_hart(const char *pattern, uint32_t hart)
{
    uint64_t number;
    return ob_number_parse(&number, pattern) && number == hart;
}

static ob_status check_harts(const ob_profile *profile, const char *const *harts, ob_error *error)
{
    for (; harts && *harts; harts++) {
        uint32_t i = 1;
        while (i < profile->counts.count && !is_hart(*harts, profile_count(profile, i)->hart))
            i++;
        if (i == profile->counts.count)
            return no_such(profile, "hart", &(struct nearest){*harts}, error);
    }
    return OB_OK;
}

static bool passes_harts(const char *const *harts, uint32_t hart)
{
    bool passes = !harts || !*harts;
    for (; !passes && *harts; harts++)
        passes = is_hart(*harts, hart);
    return passes;
}

/* ---- Stacks that pass through certain functions ---- */

struct passage {
    bool *functions, *stacks; /* NULL if no function was named */
};

static bool is_inside(const struct passage *passage, const ob_profile *profile, stack_id stack,
                      location_id location)
{
    bool inside = passage->stacks[stack];
    for (uint32_t at = profile->locations.at[location].frame; at && !inside;
         at = profile->frames.at[at].outer)
        inside = passage->functions[profile->frames.at[at].function];
    return inside;
}

static ob_status find_passage(struct passage *passage, const ob_profile *profile,
                              const char *const *patterns, ob_error *error)
{
    if (!patterns || !*patterns)
        return OB_OK;
    passage->functions = calloc(profile->functions.count + profile->stacks.count, sizeof(bool));
    if (!passage->functions)
        return OUT_OF_MEMORY(error);
    passage->stacks = passage->functions + profile->functions.count;
    for (; *patterns; patterns++)
        TRY(mark_functions(passage->functions, profile, *patterns, error));
    for (stack_id i = 1; i < profile->stacks.count; i++)
        passage->stacks[i] =
            is_inside(passage, profile, profile->stacks.at[i].caller, profile->stacks.at[i].site);
    return OB_OK;
}

/* ---- The selection ---- */

struct filters {
    bool *images, *threads;
    struct passage focus, ignore;
};

static ob_status apply(struct selection *selection, struct filters *filters,
                       const ob_report_options *options, ob_error *error)
{
    const ob_profile *profile = selection->profile;
    struct named_things images = {"image", profile->images.count, image_name};
    struct named_things threads = {"thread", profile->threads.count, thread_name};
    TRY(mark_things(filters->images, profile, images, options->images, error));
    TRY(mark_things(filters->threads, profile, threads, options->threads, error));
    TRY(check_harts(profile, options->harts, error));
    TRY(find_passage(&filters->focus, profile, options->focus, error));
    TRY(find_passage(&filters->ignore, profile, options->ignore, error));

    for (uint32_t i = 1; i < profile->counts.count; i++) {
        const struct count *count = profile_count(profile, i);
        const struct passage *focus = &filters->focus, *ignore = &filters->ignore;
        selection->unfiltered += count->values[selection->event];
        if (!filters->images[profile->locations.at[count->location].image] ||
            !filters->threads[count->thread] || !passes_harts(options->harts, count->hart) ||
            (focus->stacks && !is_inside(focus, profile, count->stack, count->location)) ||
            (ignore->stacks && is_inside(ignore, profile, count->stack, count->location)))
            continue;
        selection->counts[selection->count++] = i;
        for (unsigned n = 0; n < profile_event_count(profile); n++)
            selection->totals[n] += count->values[n];
    }
    return OB_OK;
}

static ob_status no_such_event(const ob_profile *profile, const char *event, ob_error *error)
{
    error_set(error, OB_ERROR_NOT_FOUND, "%s does not count '%s'; it has ", profile->path, event);
    for (unsigned i = 0; i < profile_event_count(profile); i++)
        error_append(error, "%s%s", i ? ", " : "", event_name(profile, i));
    return OB_ERROR_NOT_FOUND;
}

ob_status selection_open(struct selection *selection, const ob_profile *profile, const char *event,
                         const ob_report_options *options, ob_error *error)
{
    int number = event ? event_named(profile, event) : 0;
    if (number < 0)
        return no_such_event(profile, event, error);
    *selection = (struct selection){profile, (unsigned)number, !options->no_inline,
                                    calloc(profile->counts.count, sizeof(uint32_t))};
    selection->name_width = name_width(profile);
    selection->standalone = calloc(profile->functions.count, sizeof(bool));
    if (!selection->counts || !selection->standalone)
        return OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < profile->frames.count; i++)
        selection->standalone[profile->frames.at[i].function] |= !profile->frames.at[i].outer;

    struct filters filters = {calloc(profile->images.count, sizeof(bool)),
                              calloc(profile->threads.count, sizeof(bool))};
    ob_status status = filters.images && filters.threads
                           ? apply(selection, &filters, options, error)
                           : OUT_OF_MEMORY(error);
    free(filters.images);
    free(filters.threads);
    free(filters.focus.functions);
    free(filters.ignore.functions);
    return status;
}

void selection_close(struct selection *selection)
{
    free(selection->counts);
    free(selection->standalone);
}

const struct frame *frame_shown(const struct selection *selection, location_id location)
{
    const ob_profile *profile = selection->profile;
    const struct frame *frame = &profile->frames.at[profile->locations.at[location].frame];
    while (!selection->inlines && frame->outer)
        frame = frame_outside(profile, frame);
    return frame;
}
