/*
 * The page's data: a report's heading, and these. Things go by the numbers that the profile has for
 * them, and SELF, TOTAL and CALLED are each a value for every event.
 *
 *   events, event, images, warnings
 *   functions  {id: {name, image, source, line, inlined}}
 *   frames     {id: {function, source, line, outer}}
 *   sources    {id: {path, lines: {number: text}}}
 *   extents    [[function, source, first line, last line]]
 *   code       [[location, address, text, frame]], by address
 *   lanes      [{name, scope, labels, spans: [[start, length, busy, count, bytes, label]]}]
 *   scopes     everything, and then each thread, hart and image on its own:
 *              [{kind, name, totals, left_out, rows: [[function, SELF, TOTAL]],
 *                nodes: [[parent's place from 1, function, TOTAL]],
 *                costs: [[location, SELF, CALLED]]}]
 */
#include "profile/page/page.h"

#include "base/file.h"

enum { MAX_SCOPES = 32 /* of each kind */, MAX_NAME = 600, MAX_WARNINGS = 8 };
enum { NODES = 4, INSTRUCTIONS = 4, LINES = 2, SPANS = 8 }; /* for each unit of detail */

struct page {
    const ob_profile *profile;
    const struct selection *chosen;
    size_t detail, events;
    json_t *functions, *frames, *sources;
    bool *listed;    /* by location: its code is on the page */
    bool *annotated; /* by function: some of its code is listed */
    bool failed;     /* for want of memory, unless `refusal` says otherwise */
    ob_error refusal;
};

static void *zeros(struct page *page, size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    page->failed |= !memory;
    return memory;
}

static void append(struct page *page, json_t *list, json_t *item)
{
    page->failed |= json_array_append_new(list, item) != 0;
}

static json_t *numbers(struct page *page, json_t *list, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        append(page, list, json_count(values[i]));
    return list;
}

static json_t *short_name(const char *name)
{
    char text[MAX_NAME];
    snprintf(text, sizeof text, "%s", *name ? name : "?");
    return json_text(text);
}

static struct short_text key_of(uint32_t id)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%" PRIu32, id);
    return key;
}

/* ---- Things that are put in when they are first mentioned. Each returns its number. ---- */

static json_int_t use_source(struct page *page, uint32_t id)
{
    if (id && !json_object_get(page->sources, key_of(id).text))
        json_object_set_new(
            page->sources, key_of(id).text,
            json_pack("{s:o, s:{}}", "path", short_name(source_path(page->profile, id)), "lines"));
    return id;
}

static json_int_t use_function(struct page *page, uint32_t id)
{
    const struct function *function = &page->profile->functions.at[id];
    if (!json_object_get(page->functions, key_of(id).text))
        json_object_set_new(
            page->functions, key_of(id).text,
            json_pack(
                "{s:o, s:I, s:I, s:I, s:b}", "name", short_name(function_name(page->profile, id)),
                "image", (json_int_t)function->image, "source", use_source(page, function->source),
                "line", (json_int_t)function->line, "inlined", !page->chosen->standalone[id]));
    return id;
}

static json_int_t use_frame(struct page *page, uint32_t id)
{
    const struct frame *frame = &page->profile->frames.at[id];
    page->annotated[frame->function] = true;
    if (id && !json_object_get(page->frames, key_of(id).text))
        json_object_set_new(
            page->frames, key_of(id).text,
            json_pack("{s:I, s:I, s:I, s:I}", "function", (json_int_t)frame->function, "source",
                      use_source(page, frame->source), "line", (json_int_t)frame->line, "outer",
                      use_frame(page, frame->outer)));
    return id;
}

/* ---- What matters ---- */

/* The largest share that the values have of any event, though the chosen one comes first. */
static double weight_of(const struct selection *selection, const uint64_t *values)
{
    double weight = 0;
    for (unsigned i = 0; i < profile_event_count(selection->profile); i++) {
        double share =
            percent_of(values[i], selection->totals[i]) * (i == selection->event ? 4 : 1);
        weight = MAX(weight, share);
    }
    return weight;
}

static int descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* The weight that at most `most` of the rows are above. Each row's values are `stride` apart. */
static double floor_for(struct page *page, const struct selection *selection,
                        const uint64_t *values, size_t stride, size_t count, size_t most)
{
    double *weights = count > most ? zeros(page, count, sizeof *weights) : NULL;
    if (!weights)
        return 0;
    for (size_t i = 0; i < count; i++)
        weights[i] = weight_of(selection, values + i * stride);
    qsort(weights, count, sizeof *weights, descending);
    double floor = weights[most];
    free(weights);
    return floor;
}

/* ---- Code ---- */

/* A function's instructions, as a range of the locations in order. */
struct stretch {
    double weight; /* first, for `descending` */
    uint32_t first, end;
};

static double weight_at(const struct page *page, const uint64_t *costs, location_id location)
{
    const uint64_t *own = costs + location * 2 * page->events;
    return weight_of(page->chosen, own) + weight_of(page->chosen, own + page->events);
}

/* Takes whole functions, the heaviest first. If one is too long, it takes only what ran. */
static void choose_code(struct page *page, const location_id *order, const uint64_t *costs)
{
    const ob_profile *profile = page->profile;
    struct stretch *stretches = zeros(page, profile->locations.count, sizeof *stretches);
    if (!stretches)
        return;
    size_t count = 0, room = INSTRUCTIONS * page->detail;
    for (uint32_t i = 0; i < profile->locations.count; i++) {
        if (!i ||
            outermost_function(profile, order[i]) != outermost_function(profile, order[i - 1]))
            stretches[count++].first = i;
        stretches[count - 1].end = i + 1;
        stretches[count - 1].weight += weight_at(page, costs, order[i]);
    }
    qsort(stretches, count, sizeof *stretches, descending);
    for (const struct stretch *at = stretches; at < stretches + count && at->weight > 0; at++) {
        bool whole = at->end - at->first <= room / 2;
        size_t ran = 0;
        for (uint32_t i = at->first; i < at->end; i++)
            ran += weight_at(page, costs, order[i]) > 0;
        for (uint32_t i = at->first, fits = ran <= room; i < at->end && fits; i++)
            room -= page->listed[order[i]] = whole || weight_at(page, costs, order[i]) > 0;
    }
    free(stretches);
}

static json_t *code(struct page *page)
{
    const ob_profile *profile = page->profile;
    location_id *order = locations_in_order(profile);
    uint64_t *costs = costs_by_location(page->chosen);
    json_t *list = json_array();
    struct lister lister;
    lister_open(&lister, profile);
    page->failed |= !order || !costs;
    if (!page->failed)
        choose_code(page, order, costs);
    for (uint32_t i = 0; i < profile->locations.count && !page->failed; i++) {
        const struct location *location = &profile->locations.at[order[i]];
        if (page->listed[order[i]] && location->frame && (location->image || location->address))
            append(page, list,
                   json_pack("[I, o, o, I]", (json_int_t)order[i], json_address(location->address),
                             json_text(lister_text(&lister, location).text),
                             use_frame(page, location->frame)));
    }
    lister_close(&lister);
    free(order);
    free(costs);
    return list;
}

static json_t *extents(struct page *page)
{
    extent_table table;
    json_t *list = json_array();
    size_t room = LINES * page->detail;
    page->failed |= !extents_gather(&table, page->profile, page->annotated);
    for (uint32_t i = 1; i < table.count; i++) {
        const struct extent *extent = &table.at[i];
        if (extent->last - extent->first >= room)
            continue;
        room -= extent->last - extent->first + 1;
        append(page, list,
               json_pack("[I, I, I, I]", (json_int_t)extent->function,
                         use_source(page, extent->source), (json_int_t)extent->first,
                         (json_int_t)extent->last));
        json_t *lines =
            json_object_get(json_object_get(page->sources, key_of(extent->source).text), "lines");
        const char *line = source_line(page->profile, extent->source, extent->first);
        for (uint32_t n = extent->first; line && n <= extent->last; n++, line = next_line(line))
            json_object_set_new(lines, key_of(n).text,
                                json_text(path_format("%.*s", line_length(line), line).text));
    }
    table_close(&table.table);
    return list;
}

/* ---- Scopes ---- */

static void add_rows(struct page *page, json_t *scope, const struct tree *tree, size_t most)
{
    size_t count = page->profile->functions.count, stride = 2 * page->events, left_out = 0;
    uint64_t *sums = tree_by_function(tree);
    page->failed |= !sums;
    if (!sums)
        return;
    json_t *rows = json_array();
    double floor = floor_for(page, tree->selection, sums + page->events, stride, count, most);
    for (uint32_t i = 0; i < count; i++) {
        double weight = weight_of(tree->selection, sums + i * stride + page->events);
        if (weight > floor)
            append(
                page, rows,
                numbers(page, json_pack("[I]", use_function(page, i)), sums + i * stride, stride));
        else
            left_out += weight > 0;
    }
    json_object_set_new(scope, "rows", rows);
    json_object_set_new(scope, "left_out", json_count(left_out));
    free(sums);
}

/* No node weighs more than its parent, so what is kept is still a tree. */
static json_t *nodes(struct page *page, const struct tree *tree, size_t most)
{
    json_t *list = json_array();
    json_int_t *places = zeros(page, tree->nodes.count, sizeof *places);
    double floor = floor_for(page, tree->selection, tree_node(tree, 0)->values + page->events,
                             tree->nodes.row_size / sizeof(uint64_t), tree->nodes.count, most);
    for (uint32_t i = 1; places && i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i);
        if (weight_of(tree->selection, node->values + page->events) <= floor)
            continue;
        json_t *item =
            json_pack("[I, I]", places[node->parent], use_function(page, node->function));
        append(page, list, numbers(page, item, node->values + page->events, page->events));
        places[i] = (json_int_t)json_array_size(list);
    }
    free(places);
    return list;
}

static json_t *costs(struct page *page, const struct selection *selection)
{
    json_t *list = json_array();
    uint64_t *all = costs_by_location(selection);
    page->failed |= !all;
    for (location_id i = 0; all && i < page->profile->locations.count; i++)
        if (page->listed[i] && weight_at(page, all, i) > 0)
            append(page, list,
                   numbers(page, json_pack("[I]", (json_int_t)i), all + i * 2 * page->events,
                           2 * page->events));
    free(all);
    return list;
}

static json_t *scope(struct page *page, const struct selection *selection, const char *kind,
                     const char *name, size_t detail)
{
    json_t *object =
        json_pack("{s:s, s:o, s:o, s:o}", "kind", kind, "name", short_name(name), "totals",
                  numbers(page, json_array(), selection->totals, page->events), "costs",
                  costs(page, selection));
    struct tree tree = {0};
    if (!page->failed && tree_grow(&tree, selection, &page->refusal) == OB_OK) {
        add_rows(page, object, &tree, detail);
        json_object_set_new(object, "nodes", nodes(page, &tree, NODES * detail));
    } else {
        page->failed = true;
    }
    tree_close(&tree);
    return object;
}

/* Fills `part` with the chosen counts that belong to one thread, hart or image. */
static void narrow(struct selection *part, const struct selection *chosen, unsigned by,
                   const struct row *row)
{
    part->count = 0;
    memset(part->totals, 0, sizeof part->totals);
    for (size_t i = 0; i < chosen->count; i++) {
        const struct count *count = profile_count(chosen->profile, chosen->counts[i]);
        if (by == OB_BY_THREAD ? count->thread != row->thread
            : by == OB_BY_HART ? count->hart != row->hart
                               : chosen->profile->locations.at[count->location].image != row->image)
            continue;
        part->counts[part->count++] = chosen->counts[i];
        for (unsigned n = 0; n < profile_event_count(chosen->profile); n++)
            part->totals[n] += count->values[n];
    }
}

static void add_scopes(struct page *page, json_t *list, const char *kind, unsigned by)
{
    struct selection part = *page->chosen;
    row_table rows;
    page->failed |= !rows_gather(&rows, page->chosen, by);
    part.counts = zeros(page, page->chosen->count, sizeof *part.counts);
    size_t count = rows.count > 2 && part.counts ? MIN(rows.count - 1, MAX_SCOPES) : 0;
    for (const struct row *row = rows.at + 1; row <= rows.at + count; row++) {
        struct short_text hart;
        snprintf(hart.text, sizeof hart.text, "hart %" PRIu32, row->hart);
        const char *name = by == OB_BY_THREAD ? thread_name(page->profile, row->thread)
                           : by == OB_BY_HART ? hart.text
                                              : image_name(page->profile, row->image);
        narrow(&part, page->chosen, by, row);
        append(page, list, scope(page, &part, kind, name, page->detail / count));
    }
    free(part.counts);
    table_close(&rows.table);
}

static json_t *scopes(struct page *page)
{
    json_t *list = json_array();
    append(page, list, scope(page, page->chosen, "all", "everything", page->detail));
    add_scopes(page, list, "thread", OB_BY_THREAD);
    add_scopes(page, list, "hart", OB_BY_HART);
    if (page->profile->images.count > 2)
        add_scopes(page, list, "image", OB_BY_IMAGE);
    return list;
}

/* ---- The timeline ---- */

static json_t *lane(struct page *page, const struct lane *lane, size_t most)
{
    struct track track = lane->track;
    if (!(track.spans = zeros(page, track.count, sizeof *track.spans)))
        return NULL;
    memcpy(track.spans, lane->track.spans, track.count * sizeof *track.spans);
    track_reduce(&track, most);

    json_t *labels = json_object(), *spans = json_array();
    for (const struct interval *at = track.spans; at < track.spans + track.count; at++) {
        const uint64_t fields[] = {at->start, at->end - at->start, at->busy,
                                   at->count, at->bytes,           at->label};
        append(page, spans, numbers(page, json_array(), fields, COUNT_OF(fields)));
        if (!json_object_get(labels, key_of(at->label).text))
            json_object_set_new(labels, key_of(at->label).text,
                                short_name(span_name(page->profile, lane, at->label)));
    }
    free(track.spans);
    return json_pack("{s:s, s:s?, s:o, s:o}", "name", lane_name(lane).text, "scope",
                     lane->kind == LANE_THREADS   ? "thread"
                     : lane->kind == LANE_MODULES ? "image"
                                                  : NULL,
                     "labels", labels, "spans", spans);
}

static json_t *lanes(struct page *page)
{
    const ob_profile *profile = page->profile;
    uint32_t *order = lanes_in_order(profile);
    size_t room = SPANS * page->detail,
           count = MIN(profile->lanes.count - 1, room / MIN_TRACK_SPANS);
    json_t *list = json_array();
    page->failed |= !order;
    for (size_t i = 0; order && i < count; i++)
        if (profile->lanes.at[order[i]].track.count)
            append(page, list, lane(page, &profile->lanes.at[order[i]], room / count));
    free(order);
    return list;
}

/* ---- The whole ---- */

static void add_warning(void *list, const char *text)
{
    if (json_array_size(list) < MAX_WARNINGS)
        json_array_append_new(list, json_text(path_format("%s.", text).text));
}

static void fill(struct page *page, json_t *data)
{
    const ob_profile *profile = page->profile;
    json_t *events = json_array(), *images = json_array(), *warnings = json_array();
    for (unsigned i = 0; i < page->events; i++)
        append(page, events, short_name(event_name(profile, i)));
    for (uint32_t i = 0; i < profile->images.count; i++)
        append(page, images, short_name(image_name(profile, i)));
    ob_profile_check_sources(profile, add_warning, warnings);

    /* ORDER: the code decides what lines and costs are needed. */
    page->failed |= json_object_set_new(data, "code", code(page)) != 0;
    json_t *rest =
        json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:O, s:O, s:O}", "events", events, "event",
                  (int)page->chosen->event, "images", images, "warnings", warnings, "extents",
                  extents(page), "scopes", scopes(page), "lanes", lanes(page), "functions",
                  page->functions, "frames", page->frames, "sources", page->sources);
    page->failed |= json_object_update_new(data, rest) != 0;
}

ob_status page_data(char **json, const struct selection *chosen, size_t detail, ob_error *error)
{
    const ob_profile *profile = chosen->profile;
    struct page page = {profile,       chosen,        detail,       profile_event_count(profile),
                        json_object(), json_object(), json_object()};
    json_t *data = json_heading(chosen);
    page.listed = zeros(&page, profile->locations.count, sizeof(bool));
    page.annotated = zeros(&page, profile->functions.count, sizeof(bool));
    if (!page.failed)
        fill(&page, data);
    free(page.listed);
    free(page.annotated);
    json_decref(page.functions);
    json_decref(page.frames);
    json_decref(page.sources);
    *json = page.failed ? NULL : json_dumps(data, JSON_COMPACT);
    json_decref(data);
    if (page.refusal.status != OB_OK)
        return FAIL(error, page.refusal.status, "%s", page.refusal.message);
    return *json ? OB_OK : OUT_OF_MEMORY(error);
}
