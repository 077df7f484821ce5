/* Two profiles side by side. Rows are paired by name, since nothing else survives a rebuild. */
#include "profile/report/report.h"

struct change {
    const struct selection *selection; /* to which `row` belongs */
    const struct row *row;
    uint64_t before, after;
};

uint64_t comparable(const struct selection *selection, uint64_t value)
{
    uint128_t scale = counts_samples(selection) ? selection->profile->about.period : 1;
    uint64_t taken = selection->unfiltered, lost = scale > 1 ? selection->profile->about.lost : 0;
    /* Samples that were lost took time too. */
    double cycles = (double)(value * scale) * (1 + (double)lost / (double)MAX(taken, 1));
    return lost ? (uint64_t)MIN(cycles, 0x1p62) : (uint64_t)MIN(value * scale, INT64_MAX);
}

/* The programs are each other's match, whatever they are called. */
static const char *image_key(const struct change *change)
{
    return change->row->image == 1 ? ""
                                   : image_name(change->selection->profile, change->row->image);
}

static int by_name(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    const ob_profile *one = a->selection->profile, *other = b->selection->profile;
    const int orders[] = {
        strcmp(function_name(one, a->row->function), function_name(other, b->row->function)),
        strcmp(image_key(a), image_key(b)),
        strcmp(thread_name(one, a->row->thread), thread_name(other, b->row->thread)),
        strcmp(basename(source_path(one, a->row->source)),
               basename(source_path(other, b->row->source))),
        (a->row->line > b->row->line) - (a->row->line < b->row->line),
        (a->row->hart > b->row->hart) - (a->row->hart < b->row->hart)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static uint64_t size_of(const struct change *change)
{
    return MAX(change->before, change->after) - MIN(change->before, change->after);
}

static int by_size(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (size_of(a) != size_of(b))
        return size_of(a) > size_of(b) ? -1 : 1;
    return a->after != b->after ? (a->after > b->after ? -1 : 1) : by_name(a, b);
}

/* Fills in `changes`, the largest first, and returns how many are to be shown. */
static size_t pair_rows(struct change *changes, const ob_report *report, const row_table *after,
                        const row_table *before)
{
    const struct selection *chosen = &report->chosen, *baseline = &report->baseline;
    size_t count = 0, kept = 0, shown = 0;
    for (const struct row *row = after->at + 1; row < after->at + after->count; row++)
        changes[count++] = (struct change){chosen, row, 0, comparable(chosen, row->value)};
    for (const struct row *row = before->at + 1; row < before->at + before->count; row++)
        changes[count++] = (struct change){baseline, row, comparable(baseline, row->value)};
    qsort(changes, count, sizeof *changes, by_name);
    for (size_t i = 0; i < count; i++) {
        struct change change = changes[i];
        if (kept && by_name(&changes[kept - 1], &change) == 0) {
            struct change twin = changes[--kept];
            uint64_t sums[] = {change.before + twin.before, change.after + twin.after};
            change = twin.after ? twin : change;
            change.before = sums[0];
            change.after = sums[1];
        }
        changes[kept++] = change;
    }
    qsort(changes, kept, sizeof *changes, by_size);
    while (shown < kept && row_is_shown(report, shown, size_of(&changes[shown]),
                                        ob_report_describe(report).baseline))
        shown++;
    return shown;
}

/* As in opreport, "+++" is new and "---" is gone. */
static void print_numbers(uint64_t before, uint64_t after, int width, FILE *out)
{
    char growth[32];
    snprintf(growth, sizeof growth, "%+.4f", percent_of(after, before) - 100);
    fprintf(out, "%-*" PRIu64 "%-*" PRIu64 "%-+*" PRId64 "%-10s ", width, before, width, after,
            width + 1, (int64_t)(after - before),
            before == after ? "0"
            : !before       ? "+++"
            : !after        ? "---"
                            : growth);
}

static void print_diff(const ob_report *report, const struct change *changes, size_t count,
                       FILE *out)
{
    ob_report_totals totals = ob_report_describe(report);
    int width = column_width(MAX(totals.total, totals.baseline), "");
    fprintf(out, "Before: ");
    print_heading(&report->baseline, out);
    fprintf(out, "After: ");
    print_heading(&report->chosen, out);
    fprintf(out, "%-*s%-*s%-*s%-11s", width, "before", width, "after", width + 1, "change",
            "diff %");
    row_print(&report->chosen, NULL, report->options.by, out);
    for (const struct change *at = changes; at < changes + count; at++) {
        print_numbers(at->before, at->after, width, out);
        row_print(at->selection, at->row, report->options.by, out);
    }
    print_numbers(totals.baseline, totals.total, width, out);
    fprintf(out, "%s in all\n", totals.event);
}

static json_t *with_numbers(json_t *object, uint64_t before, uint64_t after)
{
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:I, s:o}", "before", json_count(before), "after",
                          json_count(after), "change", (json_int_t)(after - before), "percent",
                          before ? json_real(percent_of(after, before) - 100) : json_null()));
    return object;
}

static json_t *diff_json(const ob_report *report, const struct change *changes, size_t count)
{
    ob_report_totals totals = ob_report_describe(report);
    json_t *object = with_numbers(json_heading(&report->chosen), totals.baseline, totals.total);
    json_t *list = json_array();
    for (const struct change *at = changes; at < changes + count; at++)
        json_array_append_new(list,
                              with_numbers(row_json(at->selection, at->row, report->options.by),
                                           at->before, at->after));
    json_object_set_new(object, "baseline", json_heading(&report->baseline));
    json_object_set_new(object, "rows", list);
    return object;
}

ob_status write_diff(const ob_report *report, FILE *out, ob_error *error)
{
    row_table after = {0}, before = {0};
    struct change *changes = NULL;
    ob_status status = OB_OK;
    if (!rows_gather(&after, &report->chosen, report->options.by) ||
        !rows_gather(&before, &report->baseline, report->options.by) ||
        !(changes = calloc((size_t)after.count + before.count, sizeof *changes)))
        status = OUT_OF_MEMORY(error);
    else if (wants_json(report))
        status = json_print(diff_json(report, changes, pair_rows(changes, report, &after, &before)),
                            out, error);
    else
        print_diff(report, changes, pair_rows(changes, report, &after, &before), out);
    free(changes);
    table_close(&after.table);
    table_close(&before.table);
    return status;
}
