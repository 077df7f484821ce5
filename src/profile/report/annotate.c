/* A function's source or assembly with counts in the margin, as opannotate lays them out. */
#include "profile/report/report.h"

#include "base/file.h"

struct cost {
    uint64_t self, called; /* code that is inlined there counts as its own */
};

struct line_cost {
    uint32_t function, source, line, unused;
    struct cost cost;
};

struct annotation {
    const ob_report *report;
    const struct selection *selection;
    const ob_profile *profile;
    uint64_t *costs;
    location_id *order;
    extent_table extents;
    TABLE(struct line_cost) lines;
    struct lister lister;
    FILE *out;
};

static struct cost cost_at(const struct annotation *annotation, location_id location)
{
    size_t events = profile_event_count(annotation->profile);
    const uint64_t *costs =
        annotation->costs + location * 2 * events + annotation->selection->event;
    return (struct cost){costs[0], costs[events]};
}

/* The function's own frame at a location, which may be inside others; NULL if it has none there. */
static const struct frame *frame_of(const ob_profile *profile, location_id location,
                                    uint32_t function)
{
    const struct frame *frame = &profile->frames.at[profile->locations.at[location].frame];
    while (frame && frame->function != function)
        frame = frame_outside(profile, frame);
    return frame;
}

static struct line_cost total_key(uint32_t function)
{
    return (struct line_cost){function, UINT32_MAX};
}

static void add_cost(struct annotation *annotation, struct line_cost key, struct cost cost)
{
    uint32_t row = table_intern(&annotation->lines.table, &key);
    annotation->lines.at[row].cost.self += cost.self;
    annotation->lines.at[row].cost.called += cost.called;
}

static struct cost cost_of(const struct annotation *annotation, struct line_cost key)
{
    return annotation->lines.at[table_find(&annotation->lines.table, &key)].cost;
}

static bool gather(struct annotation *annotation)
{
    const ob_profile *profile = annotation->profile;
    const bool *marks = annotation->report->annotated;
    if (!(annotation->costs = costs_by_location(annotation->selection)) ||
        !(annotation->order = locations_in_order(profile)) ||
        !extents_gather(&annotation->extents, profile, marks) ||
        !table_open(&annotation->lines.table, sizeof(struct line_cost),
                    offsetof(struct line_cost, unused)))
        return false;
    for (location_id i = 1; i < profile->locations.count; i++)
        for (const struct frame *at = &profile->frames.at[profile->locations.at[i].frame]; at;
             at = frame_outside(profile, at))
            if (marks[at->function] && at == frame_of(profile, i, at->function)) {
                add_cost(annotation, (struct line_cost){at->function, at->source, at->line},
                         cost_at(annotation, i));
                add_cost(annotation, total_key(at->function), cost_at(annotation, i));
            }
    return !annotation->lines.table.failed;
}

/* ---- Output. Each takes a list to add to, or NULL to print. ---- */

static void print_margin(const struct annotation *annotation, uint64_t value)
{
    uint64_t total = selection_total(annotation->selection);
    int width = column_width(total, "") - 2;
    if (value)
        fprintf(annotation->out, "%*" PRIu64 " %8.4f :", width, value, percent_of(value, total));
    else
        fprintf(annotation->out, "%*s :", width + 9, "");
}

static void print_ending(const struct annotation *annotation, const char *title, uint64_t value)
{
    if (value)
        fprintf(annotation->out, " /* %s: %" PRIu64 " %.4f */", title, value,
                percent_of(value, selection_total(annotation->selection)));
    fputc('\n', annotation->out);
}

static void add_item(json_t *list, json_t *item, struct cost cost)
{
    json_object_set_new(item, "count", json_count(cost.self));
    json_object_set_new(item, "called", json_count(cost.called));
    json_array_append_new(list, item);
}

/* Returns what the lines add up to. */
static uint64_t show_extent(struct annotation *annotation, const struct extent *extent,
                            json_t *list)
{
    const char *path = source_path(annotation->profile, extent->source);
    const char *line = source_line(annotation->profile, extent->source, extent->first);
    uint64_t sum = 0;
    if (!list) {
        print_margin(annotation, 0);
        fprintf(annotation->out, "/* %s:%" PRIu32 " */\n", path, extent->first);
    }
    for (uint32_t number = extent->first; line && number <= extent->last;
         number++, line = next_line(line)) {
        struct cost cost =
            cost_of(annotation, (struct line_cost){extent->function, extent->source, number});
        struct path text = path_format("%.*s", line_length(line), line);
        sum += cost.self;
        if (list) {
            add_item(list,
                     json_pack("{s:o, s:o, s:o}", "file", json_text(path), "line",
                               json_count(number), "text",
                               *text.text ? json_text(text.text) : json_string("")),
                     cost);
        } else {
            print_margin(annotation, cost.self);
            fputs(text.text, annotation->out);
            print_ending(annotation, "called", cost.called);
        }
    }
    return sum;
}

static bool show_source(struct annotation *annotation, uint32_t function, json_t *list)
{
    uint64_t rest = cost_of(annotation, total_key(function)).self;
    bool shown = false;
    for (uint32_t i = 1; i < annotation->extents.count; i++)
        if (annotation->extents.at[i].function == function) {
            rest -= show_extent(annotation, &annotation->extents.at[i], list);
            shown = true;
        }
    if (shown && rest && !list) {
        print_margin(annotation, rest);
        fputs("/* code that the compiler gave no line */\n", annotation->out);
    }
    return shown;
}

static void print_place(const struct annotation *annotation, const struct frame *frame,
                        uint32_t function)
{
    const ob_profile *profile = annotation->profile;
    const char *line = source_line(profile, frame->source, frame->line);
    line = line ? line + strspn(line, " \t") : "";
    print_margin(annotation, 0);
    fprintf(annotation->out, "%.*s%s/* %s:%" PRIu32 "%s%s */\n", line_length(line), line,
            *line ? " " : "", basename(source_path(profile, frame->source)), frame->line,
            frame->function == function ? "" : ", inlined from ",
            frame->function == function ? "" : function_name(profile, frame->function));
}

static void show_assembly(struct annotation *annotation, uint32_t function, json_t *list)
{
    const ob_profile *profile = annotation->profile;
    const struct frame *last = NULL;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        location_id id = annotation->order[i];
        const struct location *location = &profile->locations.at[id];
        const struct frame *frame = &profile->frames.at[location->frame];
        if (!id || !frame_of(profile, id, function))
            continue;
        struct assembler_text listed = lister_text(&annotation->lister, location);
        struct cost cost = cost_at(annotation, id);
        if (list) {
            add_item(list,
                     json_pack("{s:o, s:o, s:o, s:o}", "address", json_address(location->address),
                               "text", json_text(listed.text), "file",
                               json_text(source_path(profile, frame->source)), "line",
                               frame->line ? json_count(frame->line) : json_null()),
                     cost);
            continue;
        }
        if (frame->line && frame != last)
            print_place(annotation, last = frame, function);
        print_margin(annotation, cost.self);
        fprintf(annotation->out, "  %8" PRIx64 ":  %s", location->address, listed.text);
        print_ending(annotation, "called", cost.called);
    }
}

static void show_function(struct annotation *annotation, uint32_t function, json_t *list)
{
    const ob_profile *profile = annotation->profile;
    struct cost total = cost_of(annotation, total_key(function));
    bool assembly = annotation->report->options.view == OB_VIEW_ASSEMBLY;
    if (list) {
        json_t *item = json_function(annotation->selection, function);
        json_t *lines = json_array(), *instructions = json_array();
        if (!show_source(annotation, function, lines) || assembly)
            show_assembly(annotation, function, instructions);
        json_object_set_new(item, "lines", lines);
        json_object_set_new(item, "instructions", instructions);
        add_item(list, item, total);
        return;
    }
    fprintf(annotation->out, "\n%s%s in %s", function_name(profile, function),
            inlined_mark(annotation->selection, function),
            image_name(profile, profile->functions.at[function].image));
    print_ending(annotation, "total", total.self);
    if (assembly || !show_source(annotation, function, NULL))
        show_assembly(annotation, function, NULL);
}

static ob_status show_all(struct annotation *annotation, ob_error *error)
{
    json_t *object = NULL, *list = NULL;
    if (wants_json(annotation->report)) {
        object = json_heading(annotation->selection);
        if (json_object_set_new(object, "functions", list = json_array()) != 0)
            return json_decref(object), OUT_OF_MEMORY(error);
    } else {
        print_heading(annotation->selection, annotation->out);
    }
    for (uint32_t i = 1; i < annotation->profile->functions.count; i++)
        if (annotation->report->annotated[i])
            show_function(annotation, i, list);
    return object ? json_print(object, annotation->out, error) : OB_OK;
}

ob_status write_annotation(const ob_report *report, FILE *out, ob_error *error)
{
    struct annotation annotation = {report, &report->chosen, report->chosen.profile, .out = out};
    lister_open(&annotation.lister, annotation.profile);
    ob_status status = gather(&annotation) ? show_all(&annotation, error) : OUT_OF_MEMORY(error);
    lister_close(&annotation.lister);
    table_close(&annotation.extents.table);
    table_close(&annotation.lines.table);
    free(annotation.costs);
    free(annotation.order);
    return status;
}
