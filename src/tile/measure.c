/* Running a chain, once or with many shapes of tile. */
#include "tile/tiling.h"

#include <stdlib.h>

/* What the device alone can refuse. The rest was checked when the chain was opened. */
static ob_status explain_refusal(const ob_tiling *tiling, const struct ob_frames_report *seen,
                                 ob_error *error)
{
    const ob_tile_error *why = &seen->error;
    const ob_machine *machine = tiling->session->machine;
    const char *operation = tiling->operations[(size_t)why->index % tiling->job.step_count].text;
    switch (why->status) {
    case OB_TILE_NO_SCRATCH:
        return FAIL(error, OB_ERROR_FIT,
                    "a tile of %dx%d needs %s%s bytes of scratch memory, and %s has %s in %s. %s "
                    "%s.size with --set.",
                    why->x, why->y, why->value == INT32_MAX ? "over " : "",
                    grouped((uint32_t)why->value).text, machine->name,
                    grouped(seen->scratch_size).text,
                    shouted(machine->toolchain.scratch->name).text,
                    why->x > 1 || why->y > 1 ? "Choose a smaller one, or raise" : "Raise",
                    machine->toolchain.scratch->name);
    case OB_TILE_BAD_CONSTANT:
        return FAIL(error, OB_ERROR_ARGUMENT, "the border's constant has to fit %s, which %s reads",
                    pixel_name((ob_tile_type)why->value).text, operation);
    case OB_TILE_BAD_HALO:
        return FAIL(error, OB_ERROR_ARGUMENT, "%s needs halos of 0 to %d", operation, why->value);
    case OB_TILE_TOO_LONG:
        return FAIL(error, OB_ERROR_ARGUMENT, "a chain has at most %d images in all",
                    OB_TILE_MAX_PLANES);
    case OB_TILE_BAD_BORDER:
    case OB_TILE_BAD_SETUP:
        return FAIL(error, OB_ERROR_ARGUMENT, "there is no such border or buffering");
    default: return OB_OK;
    }
}

static void describe_failure(ob_tiling_report *report, const ob_tiling *tiling,
                             const struct ob_frames_report *seen)
{
    const ob_tile_error *why = &seen->error;
    if (!seen->is_done)
        strcpy(report->failure, "a kernel ended the program before the frame was done");
    else if (why->status == OB_TILE_KERNEL_FAILED)
        snprintf(report->failure, sizeof report->failure, "%s returned %d for the tile at %d,%d",
                 tiling->operations[(size_t)why->index % tiling->job.step_count].text, why->value,
                 why->x, why->y);
    else
        strcpy(report->failure, "a transfer failed; the images and the scratch memory have to be "
                                "where the engine can reach them");
}

static void describe(ob_tiling_report *report, const ob_tiling *tiling,
                     const struct ob_frames_report *seen, const ob_result *result)
{
    uint32_t frames = MAX(report->frames, 1);
    report->is_complete = true;
    report->tile_width = seen->plan.width;
    report->tile_height = seen->plan.height;
    report->columns = seen->plan.columns;
    report->rows = seen->plan.rows;
    report->halo_x = seen->rim_x;
    report->halo_y = seen->rim_y;
    report->scratch_used = seen->plan.scratch;
    report->scratch_size = seen->scratch_size;
    report->bandwidth = seen->costs.bandwidth;
    report->transfer_cycles = seen->costs.transfer_cycles;
    report->row_cycles = seen->costs.row_cycles;
    report->planned_dma = seen->plan.dma;
    report->planned_exposed = seen->plan.exposed;
    report->planned_overhead = seen->plan.overhead;
    report->cycles = seen->cycles / frames;
    report->dma_cycles = result->counters.dma.cycles / frames;
    for (size_t i = 0; i < tiling->job.step_count; i++) {
        report->operations[i].name = tiling->operations[i].text;
        report->compute_cycles += report->operations[i].cycles = seen->kernel_cycles[i] / frames;
    }
}

/* What the program has left behind of a run that came to its end. */
static ob_status collect(ob_tiling_report *report, ob_tiling *tiling, const ob_result *result,
                         ob_error *error)
{
    struct ob_frames_report seen;
    TRY(ob_session_read_symbol(tiling->session, "ob_frames_report", &seen, sizeof seen, error));
    TRY(explain_refusal(tiling, &seen, error));
    bool leaves_rim = tiling->job.border == OB_BORDER_UNDEFINED;
    tiling->scratch_size = seen.scratch_size;
    tiling->unwritten_x = leaves_rim ? seen.rim_x : 0;
    tiling->unwritten_y = leaves_rim ? seen.rim_y : 0;
    if (seen.is_done && seen.error.status == OB_TILE_OK)
        describe(report, tiling, &seen, result);
    else
        describe_failure(report, tiling, &seen);
    return OB_OK;
}

ob_status ob_tiling_run(ob_tiling_report *report, ob_tiling *tiling, const ob_tiling_options *given,
                        const ob_run_options *limits, ob_error *error)
{
    ob_tiling_options options = OB_TILING_OPTIONS_INIT;
    report->result = NULL;
    TRY(options_adopt(&options, sizeof options, given, error));
    struct ob_frames_job *job = &tiling->job;
    job->border = options.border;
    job->constant = options.constant;
    job->mode = options.buffering;
    job->tile_width = (int32_t)MIN(options.tile_width, INT32_MAX);
    job->tile_height = (int32_t)MIN(options.tile_height, INT32_MAX);
    job->frames = options.frames;
    *report = (ob_tiling_report){.width = (uint32_t)job->width,
                                 .height = (uint32_t)job->height,
                                 .frames = options.frames,
                                 .buffering = options.buffering};
    TRY(ob_session_write_symbol(tiling->session, "ob_frames_job", job, sizeof *job, error));
    const ob_result *result;
    ob_status status = ob_session_run(&result, tiling->session, limits, error);
    if (result && (result->outcome == OB_OUTCOME_EXIT || result->outcome == OB_OUTCOME_CHECK))
        TRY(collect(report, tiling, result, error));
    report->result = result;
    return status;
}

/* ---- Sweeps ---- */

struct sweep {
    ob_tiling *tiling;
    ob_tiling_options options;
    const ob_run_options *limits;
    ob_tiling_trial *trials;
    size_t count;
};

/* `*trial` is NULL if that shape does not fit. Sides of 0 are the planner's to choose. */
static ob_status try_shape(ob_tiling_trial **trial, struct sweep *sweep, uint32_t width,
                           uint32_t height, ob_error *error)
{
    for (*trial = sweep->trials; *trial < sweep->trials + sweep->count; ++*trial)
        if ((*trial)->width == width && (*trial)->height == height)
            return OB_OK;
    *trial = NULL;
    ob_tiling_report report;
    sweep->options.tile_width = width;
    sweep->options.tile_height = height;
    ob_status status = ob_tiling_run(&report, sweep->tiling, &sweep->options, sweep->limits, error);
    if (status != OB_OK || sweep->count == OB_MAX_TRIALS)
        return status == OB_ERROR_FIT && width ? OB_OK : status;
    if (!report.is_complete)
        return FAIL(error, OB_ERROR_ARGUMENT, "the sweep stopped at tiles of %ux%u: %s", width,
                    height, *report.failure ? report.failure : report.result->summary);
    double score = report.planned_dma + report.planned_exposed + report.planned_overhead;
    *trial = &sweep->trials[sweep->count++];
    **trial = (ob_tiling_trial){report.tile_width, report.tile_height,
                                sweep->options.frames ? report.cycles : (uint64_t)score};
    return OB_OK;
}

/* Whole rows, as many as the largest power of two whose double divides the height and fits. */
static uint32_t height_by_ti_rule(uint64_t width, uint64_t height, uint64_t scratch)
{
    uint32_t rows = 1;
    while (height % (4 * rows) == 0 && 12 * width * 2 * rows < scratch)
        rows *= 2;
    return rows;
}

/* 1, 2, 3, 4, 6, 8, 12 and so on. */
static uint32_t next_height(uint32_t height)
{
    return height < 2 ? 2 : is_power_of_two(height) ? height + height / 2 : height + height / 3;
}

/* Tiles far smaller than the planner's are slow to run, and tell nothing new. */
static ob_status try_heights(struct sweep *sweep, uint32_t width, ob_error *error)
{
    enum { SMALLEST_SHARE = 12 };
    uint64_t planned = (uint64_t)sweep->trials->width * sweep->trials->height;
    uint32_t whole = (uint32_t)sweep->tiling->job.height;
    for (uint32_t height = 1;; height = next_height(height)) {
        ob_tiling_trial *trial;
        if ((uint64_t)width * height * SMALLEST_SHARE < planned && height < whole)
            continue;
        TRY(try_shape(&trial, sweep, width, MIN(height, whole), error));
        if (!trial || height >= whole)
            return OB_OK;
    }
}

static int by_cycles(const void *left, const void *right)
{
    const ob_tiling_trial *a = left, *b = right;
    return a->cycles != b->cycles ? (a->cycles > b->cycles) - (a->cycles < b->cycles)
                                  : b->is_planned - a->is_planned;
}

ob_status ob_tiling_sweep(ob_tiling_trial trials[OB_MAX_TRIALS], size_t *count, ob_tiling *tiling,
                          const ob_tiling_options *options, const ob_run_options *limits,
                          ob_error *error)
{
    struct sweep sweep = {tiling, OB_TILING_OPTIONS_INIT, limits, trials};
    uint32_t width = (uint32_t)tiling->job.width, height = (uint32_t)tiling->job.height;
    ob_tiling_trial *trial;
    *count = 0;
    TRY(options_adopt(&sweep.options, sizeof sweep.options, options, error));
    sweep.options.frames = MIN(sweep.options.frames, 1);
    TRY(try_shape(&trial, &sweep, 0, 0, error));
    trials->is_planned = true;
    TRY(try_shape(&trial, &sweep, width, height_by_ti_rule(width, height, tiling->scratch_size),
                  error));
    if (trial)
        trial->is_by_ti_rule = true;

    TRY(try_heights(&sweep, trials->width, error));
    for (uint32_t columns = 1; columns <= 3; columns++)
        TRY(try_heights(&sweep, (uint32_t)divide_up(width, columns), error));
    for (uint32_t narrower = 1U << (bit_length(width) - 1); narrower >= 64; narrower /= 2)
        TRY(try_heights(&sweep, narrower, error));
    qsort(trials, *count = sweep.count, sizeof *trials, by_cycles);
    return OB_OK;
}
