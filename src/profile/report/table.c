/* Counts by symbol, image, thread, hart, line or address, in the columns of OProfile's opreport. */
#include "profile/report/report.h"

#include "base/file.h"

enum { PERCENT_WIDTH = 9, LINE_WIDTH = 27 };

static int by_value(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return memcmp(a, b, sizeof *a);
}

bool rows_gather(row_table *rows, const struct selection *selection, unsigned by)
{
    if (!table_open(&rows->table, sizeof(struct row), offsetof(struct row, unused)))
        return false;
    FOR_COUNTS (count, selection) {
        if (!count->values[selection->event])
            continue;
        const struct frame *frame = frame_shown(selection, count->location);
        struct row key = {by & OB_BY_HART ? count->hart : 0,
                          by & OB_BY_THREAD ? count->thread : 0,
                          by & OB_BY_IMAGE ? selection->profile->locations.at[count->location].image
                                           : 0,
                          by & OB_BY_SYMBOL ? frame->function : 0,
                          by & OB_BY_LINE ? frame->source : 0,
                          by & OB_BY_LINE ? frame->line : 0,
                          by & OB_BY_ADDRESS ? count->location : 0};
        uint32_t row = table_intern(&rows->table, &key);
        rows->at[row].value += count->values[selection->event];
    }
    qsort(rows->at + 1, rows->count - 1, sizeof *rows->at, by_value);
    return !rows->table.failed;
}

/* `later` are the columns still to come. The last is not padded. */
static void print_cell(const char *text, int width, unsigned later, FILE *out)
{
    fprintf(out, "%-*s%s", later ? width : 0, text, later ? " " : "");
}

void row_print(const struct selection *selection, const struct row *row, unsigned by, FILE *out)
{
    const ob_profile *profile = selection->profile;
    char text[NAME_MAX + 16];
    if (by & OB_BY_HART) {
        snprintf(text, sizeof text, "%" PRIu32, row ? row->hart : 0);
        print_cell(row ? text : "hart", 5, by &= ~OB_BY_HART, out);
    }
    if (by & OB_BY_THREAD)
        print_cell(row ? thread_name(profile, row->thread) : "thread name", selection->name_width,
                   by &= ~OB_BY_THREAD, out);
    if (by & OB_BY_LINE) {
        snprintf(text, sizeof text, "(no location information)");
        if (row && row->source)
            snprintf(text, sizeof text, "%.255s:%" PRIu32,
                     basename(source_path(profile, row->source)), row->line);
        print_cell(row ? text : "linenr info", LINE_WIDTH, by, out);
    }
    if (by & OB_BY_IMAGE)
        print_cell(row ? image_name(profile, row->image) : "image name", selection->name_width,
                   by & OB_BY_SYMBOL, out);
    if (by & OB_BY_SYMBOL)
        fprintf(out, "%s%s", row ? function_name(profile, row->function) : "symbol name",
                row ? inlined_mark(selection, row->function) : "");
    fputc('\n', out);
}

json_t *row_json(const struct selection *selection, const struct row *row, unsigned by)
{
    const ob_profile *profile = selection->profile;
    json_t *object = by & OB_BY_SYMBOL ? json_function(selection, row->function) : json_object();
    if (by & OB_BY_IMAGE)
        json_object_set_new(object, "image", json_text(image_name(profile, row->image)));
    if (by & OB_BY_THREAD)
        json_object_set_new(object, "thread", json_text(thread_name(profile, row->thread)));
    if (by & OB_BY_HART)
        json_object_set_new(object, "hart", json_count(row->hart));
    if (by & OB_BY_LINE) {
        json_object_set_new(object, "file", json_text(source_path(profile, row->source)));
        json_object_set_new(object, "line", row->line ? json_count(row->line) : json_null());
    }
    if (by & OB_BY_ADDRESS)
        json_object_set_new(object, "address",
                            json_address(profile->locations.at[row->location].address));
    return object;
}

static size_t shown_rows(const ob_report *report, const row_table *rows)
{
    size_t shown = 0;
    while (shown + 1 < rows->count &&
           row_is_shown(report, shown, rows->at[shown + 1].value, selection_total(&report->chosen)))
        shown++;
    return shown;
}

static int address_digits(const ob_profile *profile, const row_table *rows)
{
    for (uint32_t i = 1; i < rows->count; i++)
        if (profile->locations.at[rows->at[i].location].address > UINT32_MAX)
            return 16;
    return 8;
}

static void print_table(const ob_report *report, const row_table *rows, FILE *out)
{
    const struct selection *chosen = &report->chosen;
    const ob_report_options *options = &report->options;
    const char *event = event_name(chosen->profile, chosen->event);
    uint64_t total = selection_total(chosen), sum = 0;
    int width = column_width(total, event), digits = address_digits(chosen->profile, rows);

    print_heading(chosen, out);
    if (options->by & OB_BY_ADDRESS)
        fprintf(out, "%-*s ", digits, "vma");
    if (options->accumulated)
        fprintf(out, "%-*scum. %-*s%-*scum. %%     ", width, event, width, event, PERCENT_WIDTH,
                "%");
    else
        fprintf(out, "%-*s%-*s", width, event, PERCENT_WIDTH, "%");
    row_print(chosen, NULL, options->by, out);

    const struct row *end = rows->at + 1 + shown_rows(report, rows);
    for (const struct row *row = rows->at + 1; row < end; row++) {
        sum += row->value;
        if (options->by & OB_BY_ADDRESS)
            fprintf(out, "%0*" PRIx64 " ", digits,
                    chosen->profile->locations.at[row->location].address);
        fprintf(out, "%-*" PRIu64, width, row->value);
        if (options->accumulated)
            fprintf(out, "%-*" PRIu64, width + 5, sum);
        fprintf(out, "%-*.4f", PERCENT_WIDTH, percent_of(row->value, total));
        if (options->accumulated)
            fprintf(out, "%-11.4f", percent_of(sum, total));
        row_print(chosen, row, options->by, out);
    }
}

static json_t *table_json(const ob_report *report, const row_table *rows)
{
    const struct selection *chosen = &report->chosen;
    json_t *object = json_heading(chosen), *list = json_array();
    const struct row *end = rows->at + 1 + shown_rows(report, rows);
    for (const struct row *row = rows->at + 1; row < end; row++) {
        json_t *item = row_json(chosen, row, report->options.by);
        json_object_set_new(item, "count", json_count(row->value));
        json_object_set_new(item, "percent",
                            json_real(percent_of(row->value, selection_total(chosen))));
        json_array_append_new(list, item);
    }
    json_object_set_new(object, "rows", list);
    return object;
}

ob_status write_table(const ob_report *report, FILE *out, ob_error *error)
{
    row_table rows;
    ob_status status = OB_OK;
    if (!rows_gather(&rows, &report->chosen, report->options.by))
        status = OUT_OF_MEMORY(error);
    else if (wants_json(report))
        status = json_print(table_json(report, &rows), out, error);
    else
        print_table(report, &rows, out);
    table_close(&rows.table);
    return status;
}
