/* What a profile holds: its events, images, threads, harts, sources and timeline. */
#include "profile/report/report.h"

static const struct part {
    const char *title;
    unsigned by;
} parts[] = {{"images", OB_BY_IMAGE}, {"threads", OB_BY_THREAD}, {"harts", OB_BY_HART}};

static const char *state_of(const ob_profile *profile, const struct source *source)
{
    return !source->text                                 ? "not held"
           : source->stale                               ? "newer than the program"
           : profile_source_has_changed(profile, source) ? "changed since"
                                                         : "held";
}

static struct interval sum_of(const struct track *track)
{
    struct interval sum = {0};
    for (size_t i = 0; i < track->count; i++) {
        sum.busy += track->spans[i].busy;
        sum.count += track->spans[i].count;
        sum.bytes += track->spans[i].bytes;
    }
    return sum;
}

static void print_summary(const struct selection *chosen, const row_table *tables,
                          const uint32_t *lanes, FILE *out)
{
    const ob_profile *profile = chosen->profile;
    print_heading(chosen, out);
    fputs("\nevents\n", out);
    for (unsigned i = 0; i < profile_event_count(profile); i++)
        fprintf(out, "%18s           %s\n", grouped(chosen->totals[i]).text,
                event_name(profile, i));

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const row_table *rows = &tables[i];
        if (rows->count < 2 || (i && rows->count == 2 && !rows->at[1].thread && !rows->at[1].hart))
            continue;
        fprintf(out, "\n%s\n", parts[i].title);
        for (const struct row *row = rows->at + 1; row < rows->at + rows->count; row++) {
            fprintf(out, "%18s  %6.2f%%  ", grouped(row->value).text,
                    percent_of(row->value, selection_total(chosen)));
            row_print(chosen, row, parts[i].by, out);
        }
    }

    if (profile->lanes.count > 1)
        fprintf(out, "\ntimeline of %s cycles\n", grouped(profile->about.duration).text);
    for (uint32_t i = 0; i + 1 < profile->lanes.count; i++) {
        const struct lane *lane = &profile->lanes.at[lanes[i]];
        struct interval sum = sum_of(&lane->track);
        fprintf(out, "%18s  %6.2f%%  %s: %s span%s", grouped(sum.busy).text,
                percent_of(sum.busy, profile->about.duration), lane_name(lane).text,
                grouped(sum.count).text, sum.count == 1 ? "" : "s");
        fprintf(out, sum.bytes ? ", %s bytes\n" : "\n", grouped(sum.bytes).text);
    }

    if (profile->sources.count > 1)
        fputs("\nsources\n", out);
    unsigned missing = 0;
    for (uint32_t i = 1; i < profile->sources.count; i++)
        if (profile->sources.at[i].text)
            fprintf(out, "  %s (%s)\n", source_path(profile, i),
                    state_of(profile, &profile->sources.at[i]));
        else
            missing++;
    if (missing)
        fprintf(out, "  %u that could not be read, such as a library's\n", missing);
}

static json_t *summary_json(const struct selection *chosen, const row_table *tables,
                            const uint32_t *lanes)
{
    const ob_profile *profile = chosen->profile;
    json_t *object = json_heading(chosen), *events = json_array();
    for (unsigned i = 0; i < profile_event_count(profile); i++)
        json_array_append_new(events,
                              json_pack("{s:o, s:o}", "event", json_text(event_name(profile, i)),
                                        "count", json_count(chosen->totals[i])));
    json_object_set_new(object, "events", events);

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        json_t *list = json_array();
        for (const struct row *row = tables[i].at + 1; row < tables[i].at + tables[i].count;
             row++) {
            json_t *item = row_json(chosen, row, parts[i].by);
            json_object_set_new(item, "count", json_count(row->value));
            json_array_append_new(list, item);
        }
        json_object_set_new(object, parts[i].title, list);
    }

    json_t *timeline = json_array(), *sources = json_array();
    for (uint32_t i = 0; i + 1 < profile->lanes.count; i++) {
        const struct lane *lane = &profile->lanes.at[lanes[i]];
        struct interval sum = sum_of(&lane->track);
        json_array_append_new(timeline,
                              json_pack("{s:s, s:o, s:o, s:o}", "lane", lane_name(lane).text,
                                        "busy", json_count(sum.busy), "spans",
                                        json_count(sum.count), "bytes", json_count(sum.bytes)));
    }
    for (uint32_t i = 1; i < profile->sources.count; i++)
        json_array_append_new(sources,
                              json_pack("{s:o, s:s}", "file", json_text(source_path(profile, i)),
                                        "state", state_of(profile, &profile->sources.at[i])));
    json_object_set_new(object, "timeline", timeline);
    json_object_set_new(object, "sources", sources);
    return object;
}

ob_status write_summary(const ob_report *report, FILE *out, ob_error *error)
{
    const struct selection *chosen = &report->chosen;
    row_table tables[COUNT_OF(parts)];
    uint32_t *lanes = lanes_in_order(chosen->profile);
    bool gathered = lanes != NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        gathered &= rows_gather(&tables[i], chosen, parts[i].by);

    ob_status status = OB_OK;
    if (!gathered)
        status = OUT_OF_MEMORY(error);
    else if (wants_json(report))
        status = json_print(summary_json(chosen, tables, lanes), out, error);
    else
        print_summary(chosen, tables, lanes, out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        table_close(&tables[i].table);
    free(lanes);
    return status;
}
