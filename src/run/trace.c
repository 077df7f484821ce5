/* A trace file: a line for each instruction. docs/debugging.md gives the format. */
#include "run/session.h"

#include "base/error.h"
#include "run/diagnosis/diagnosis.h"
#include <inttypes.h>
#include <stdlib.h>

enum {
    CACHE_SIZE = 4096,
    LEAD = 1 << 20, /* tracing starts this many cycles early, which no one instruction takes */
};

struct tracer {
    struct draft file; /* its `out` is NULL if there is only `traced` */
    void (*traced)(void *context, const ob_step *step, const char *text);
    const ob_image *image; /* that the cache has its names from */
    ob_range *ranges;
    size_t range_count;
    uint64_t from, to;
    struct line {
        uint64_t pc;
        uint32_t bits;
        struct listed listed;
    } cache[CACHE_SIZE];
};

static ob_status choose_ranges(struct tracer *tracer, const ob_session *session,
                               const char *function, ob_error *error)
{
    if (function)
        return image_function_ranges(&tracer->ranges, &tracer->range_count, session->image,
                                     function, error);
    tracer->ranges = malloc(sizeof *tracer->ranges);
    if (!tracer->ranges)
        return OUT_OF_MEMORY(error);
    tracer->ranges[tracer->range_count++] = (ob_range){0, UINT64_MAX};
    return OB_OK;
}

static ob_status aim(struct tracer *tracer, const ob_session *session,
                     const ob_run_options *options, ob_error *error)
{
    if (tracer->image && tracer->image != session->image)
        memset(tracer->cache, 0, sizeof tracer->cache);
    tracer->image = session->image;
    tracer->traced = options->traced;
    tracer->from = options->trace_from;
    tracer->to = options->trace_to ? options->trace_to : UINT64_MAX;
    TRY(choose_ranges(tracer, session, options->trace_function, error));
    return options->trace && !tracer->file.out
               ? draft_open(&tracer->file, options->trace, 0666, error)
               : OB_OK;
}

ob_status tracer_open(ob_session *session, const ob_run_options *options, ob_error *error)
{
    if (session->tracer) {
        free(session->tracer->ranges);
        session->tracer->ranges = NULL;
        session->tracer->range_count = 0;
    }
    if (!options->trace && !options->traced)
        return OB_OK;
    if (!session->target.ops.instrument)
        return target_refuse_option("--trace", "on this target", error);
    if (!session->tracer && !(session->tracer = calloc(1, sizeof *session->tracer)))
        return OUT_OF_MEMORY(error);
    return aim(session->tracer, session, options, error);
}

ob_status tracer_close(ob_session *session, ob_error *error)
{
    struct tracer *tracer = session->tracer;
    if (!tracer)
        return OB_OK;
    ob_status status = tracer->file.out ? draft_finish(&tracer->file, error) : OB_OK;
    free(tracer->ranges);
    free(tracer);
    session->tracer = NULL;
    return status;
}

ob_status tracer_pause(ob_session *session, ob_error *error)
{
    FILE *out = session->tracer ? session->tracer->file.out : NULL;
    return out && (fflush(out) != 0 || ferror(out)) ? tracer_close(session, error) : OB_OK;
}

uint64_t tracer_plan(const ob_session *session, ob_instruments *instruments)
{
    const struct tracer *tracer = session->tracer;
    uint64_t now = session_counters(session).cycles;
    if (!tracer || !tracer->range_count || now > tracer->to)
        return UINT64_MAX;
    if (tracer->from > add_saturating(now, LEAD))
        return tracer->from - LEAD;
    instruments->traced = tracer->ranges;
    instruments->traced_count = tracer->range_count;
    return add_saturating(tracer->to, 1);
}

/* A register or a scalar store is one number. A longer store is its bytes, in order of address. */
static void write_change(FILE *out, const ob_change *change)
{
    bool as_number = !change->in_memory || (change->size <= 8 && is_power_of_two(change->size));
    if (change->in_memory)
        fprintf(out, " [0x%" PRIx64 "]=", change->place);
    else
        fprintf(out, " %s=", register_name((unsigned)change->place).text);
    fputs_unlocked(as_number ? "0x" : "", out);
    for (size_t i = 0; i < change->size; i++) {
        uint8_t byte = change->bytes[as_number ? change->size - 1 - i : i];
        if (i && !as_number)
            putc_unlocked(',', out);
        putc_unlocked("0123456789abcdef"[byte >> 4], out);
        putc_unlocked("0123456789abcdef"[byte & 15], out);
    }
}

void tracer_write(void *context, const ob_step *step)
{
    ob_session *session = context;
    struct tracer *tracer = session->tracer;
    FILE *out = tracer->file.out;
    if (step->cycle < tracer->from || step->cycle > tracer->to)
        return;
    struct line *line = &tracer->cache[step->pc / 2 % CACHE_SIZE];
    if (line->pc != step->pc || line->bits != step->bits || !line->listed.text[0])
        *line = (struct line){step->pc, step->bits,
                              listing_line(session_listing(session), step->pc, step->bits)};

    if (tracer->traced)
        tracer->traced(session->options.context, step, line->listed.text);
    if (!out)
        return;
    fprintf(out, "%10" PRIu64, step->cycle);
    if (session->machine->harts > 1)
        fprintf(out, " h%-2u", step->hart);
    fprintf(out, " 0x%08" PRIx64 " %-*s", step->pc, step->change_count || step->trap ? 36 : 0,
            line->listed.text);
    for (size_t i = 0; i < step->change_count; i++)
        write_change(out, &step->changes[i]);
    if (step->trap)
        fprintf(out, " trap: %s", trap_name(step->trap->cause));
    putc_unlocked('\n', out);
    if (ferror_unlocked(out)) /* the disk is full, or the reader has gone */
        ob_session_interrupt(session);
}
