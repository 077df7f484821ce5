/* The timeline in Chrome's Trace Event Format, which Perfetto opens. Each lane is a thread. */
#include "profile/report/report.h"

struct tracer {
    const ob_profile *profile;
    FILE *out;
    bool started, failed;
};

static void put_event(struct tracer *tracer, json_t *event)
{
    fputs(tracer->started ? ",\n" : "", tracer->out);
    tracer->started = true;
    tracer->failed |= !event;
    json_dumpf(event, tracer->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

/* The format counts microseconds. Where the clock is not known, a cycle is shown as one. */
static json_t *time_of(const struct tracer *tracer, uint64_t cycles)
{
    uint64_t hertz = tracer->profile->about.hertz;
    return hertz ? json_real((double)cycles * 1e6 / (double)hertz) : json_count(cycles);
}

static void put_metadata(struct tracer *tracer, uint32_t row, const char *name, const char *key,
                         json_t *value)
{
    put_event(tracer, json_pack("{s:s, s:s, s:i, s:i, s:{s:o}}", "ph", "M", "name", name, "pid", 1,
                                "tid", (int)row, "args", key, value));
}

static void put_span(struct tracer *tracer, uint32_t row, const char *name, uint64_t start,
                     const struct interval *span)
{
    json_t *arguments = json_pack("{s:o}", "cycles", json_count(span->busy));
    if (span->count > 1)
        json_object_set_new(arguments, "merged", json_count(span->count));
    if (span->bytes)
        json_object_set_new(arguments, "bytes", json_count(span->bytes));
    put_event(tracer,
              json_pack("{s:s, s:o, s:i, s:i, s:o, s:o, s:o}", "ph", "X", "name", json_text(name),
                        "pid", 1, "tid", (int)row, "ts", time_of(tracer, start), "dur",
                        time_of(tracer, span->busy), "args", arguments));
}

/* Viewers drop spans that overlap, as merged ones do, so those are laid end to end. */
static void put_lane(struct tracer *tracer, uint32_t row, const struct lane *lane)
{
    put_metadata(tracer, row, "thread_name", "name", json_text(lane_name(lane).text));
    put_metadata(tracer, row, "thread_sort_index", "sort_index", json_count(row));
    uint64_t free_at = 0;
    for (size_t i = 0; i < lane->track.count; i++) {
        const struct interval *span = &lane->track.spans[i];
        uint64_t start = lane->track.grain ? MAX(span->start, free_at) : span->start;
        put_span(tracer, row, span_name(tracer->profile, lane, span->label), start, span);
        free_at = start + span->busy;
    }
}

ob_status write_trace(const ob_report *report, FILE *out, ob_error *error)
{
    const ob_profile *profile = report->chosen.profile;
    const struct about *about = &profile->about;
    struct tracer tracer = {profile, out};
    uint32_t *lanes = lanes_in_order(profile);
    if (!lanes)
        return OUT_OF_MEMORY(error);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", out);
    put_metadata(&tracer, 1, "process_name", "name",
                 json_text(profile_text(profile, about->machine)));
    put_metadata(&tracer, 1, "thread_name", "name", json_string("run"));
    put_span(&tracer, 1, profile_text(profile, about->program), 0,
             &(struct interval){.busy = about->duration});
    for (uint32_t i = 0; i + 1 < profile->lanes.count; i++)
        put_lane(&tracer, i + 2, &profile->lanes.at[lanes[i]]);
    fputs("\n]}\n", out);
    free(lanes);
    return tracer.failed ? OUT_OF_MEMORY(error) : OB_OK;
}
