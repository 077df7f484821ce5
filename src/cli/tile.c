/* outboard tile */
#include "cli/job.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "cli/tile_files.h"
#include "cli/tile_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "usage: outboard tile [-m MACHINE] OP[,OP...] INPUT... -o OUTPUT [OPTIONS]\n"
    "\n"
    "Streams .png or .npy images through scratch memory and a chain of operations, and says\n"
    "where the cycles went. Each OP takes what the one before gives, then any INPUT it needs.\n"
    "\n"
    "  add[:wrap][:i16], subtract[:wrap][:i16], absdiff[:i16], threshold:T\n"
    "  threshold:LOWEST:HIGHEST, convolve:MATRIX.npy[:SCALE][:i16]\n"
    "  box3x3, gaussian3x3, median3x3, erode3x3, dilate3x3, sobel3x3, magnitude, narrow[:SHIFT]\n"
    "  FILE.c[:NAME]            your own OB_TILE_KERNEL, by default named as the file is\n"
    "\n"
    "  -o OUTPUT                once for each image that the chain gives\n"
    "  --border replicate|constant:N|undefined      what lies beyond the frame\n"
    "  --mode double|single|direct|all              the buffering; all compares the three\n"
    "  --tile WxH               in place of the planner's choice\n"
    "  --plan                   explain that choice\n"
    "  --sweep                  measure the alternatives\n"
    "  --frames N               process the images N times over\n"
    "  -m MACHINE               vision (the default), refsi, coral-soc or another\n"
    "\n"
    "It takes compiler options, and --set, --stats, --profile, --json, --check, --gdb and the\n"
    "other options of `outboard run`, and has the same exit statuses.\n"
    "\n"
    "example: outboard tile gaussian3x3,sobel3x3,magnitude,narrow examples/tiles/boat.png \\\n"
    "             -o edges.png\n";

struct request {
    struct job job;
    struct pictures pictures;
    ob_tiling_options options;
    bool explains, sweeps, compares;

    ob_tiling_report report, modes[OB_BUFFERING_DIRECT + 1];
    ob_tiling_trial trials[OB_MAX_TRIALS];
    ob_tiling_comparison comparison;
};

/* ---- Options ---- */

static bool parse_border(ob_tiling_options *options, const char *text)
{
    static const char constant[] = "constant:";
    if (strcasecmp(text, "replicate") == 0) {
        options->border = OB_BORDER_REPLICATE;
    } else if (strcasecmp(text, "undefined") == 0) {
        options->border = OB_BORDER_UNDEFINED;
    } else {
        uint64_t size;
        if (strncasecmp(text, constant, strlen(constant)) != 0)
            return false;
        text += strlen(constant);
        if (!ob_number_parse(&size, text + (*text == '-')) || size > INT32_MAX)
            return false;
        options->border = OB_BORDER_CONSTANT;
        options->constant = *text == '-' ? -(int32_t)size : (int32_t)size;
    }
    return true;
}

static bool parse_shape(ob_tiling_options *options, const char *text)
{
    char width[10], height[10], more;
    if (sscanf(text, " %9[0-9] %*1[xX] %9[0-9] %c", width, height, &more) != 2)
        return false;
    options->tile_width = (uint32_t)strtoul(width, NULL, 10);
    options->tile_height = (uint32_t)strtoul(height, NULL, 10);
    return options->tile_width && options->tile_height;
}

static bool take_tile_option(struct parser *parser, struct request *request)
{
    /* ORDER: ob_buffering */
    static const char *const modes[] = {"double", "single", "direct", "all", NULL};
    ob_tiling_options *options = &request->options;
    const char *output;
    uint64_t frames;
    unsigned mode;
    if (take_output(parser, "-o", &output)) {
        list_add(&request->pictures.outputs, output);
    } else if (take_value(parser, "--border")) {
        if (!parse_border(options, parser->value))
            refuse_value(parser, "replicate, constant:N or undefined");
    } else if (take_choice(parser, "--mode", modes, &mode)) {
        request->compares = mode > OB_BUFFERING_DIRECT;
        options->buffering = request->compares ? OB_BUFFERING_DOUBLE : (ob_buffering)mode;
    } else if (take_value(parser, "--tile")) {
        if (!parse_shape(options, parser->value))
            refuse_value(parser, "a width and a height, as in 256x32");
    } else if (take_positive(parser, "--frames", &frames)) {
        if (frames > UINT32_MAX)
            refuse_value(parser, "a number under 4G");
        options->frames = (uint32_t)frames;
    } else {
        return take_flag(parser, "--plan", &request->explains) ||
               take_flag(parser, "--sweep", &request->sweeps);
    }
    return true;
}

static void take_other_word(struct parser *parser, struct request *request)
{
    struct job *job = &request->job;
    if (next_is_option(parser) || (job->program && ob_build_recognises(*parser->rest)))
        take_job_input(parser, job);
    else if (!job->program)
        job->program = take_word(parser);
    else
        list_add(&request->pictures.inputs, take_word(parser));
}

static void parse(struct parser *parser, struct request *request)
{
    while (parser_next(parser))
        if (!take_tile_option(parser, request) && !take_job_option(parser, &request->job))
            take_other_word(parser, request);
    if (!request->pictures.inputs.count)
        refuse_without(
            parser, "operations and then an image, as in outboard tile box3x3 in.png -o out.png");
    job_check(parser, &request->job);
}

/* ---- Running ---- */

/* A `quiet` build keeps back the compiler's warnings, for when they have been shown once. */
static bool open_tiling(ob_tiling **tiling, struct request *request, ob_session *session,
                        bool quiet)
{
    const struct pictures *pictures = &request->pictures;
    ob_build_options build = *build_begin(&request->job.build);
    ob_error error;
    if (quiet)
        build.notice = NULL;
    return succeeded(
        build_end(ob_tiling_open(tiling, session, request->job.program, pictures->described,
                                 pictures->inputs.count, &build, &error)),
        &error);
}

static bool explain_plan(const struct request *request, ob_tiling *tiling)
{
    ob_tiling_trial trials[OB_MAX_TRIALS];
    ob_tiling_options options = request->options;
    size_t count;
    ob_error error;
    options.frames = 0;
    if (!succeeded(ob_tiling_sweep(trials, &count, tiling, &options, NULL, &error), &error))
        return false;
    print_plan(&request->report, trials, count);
    return true;
}

static bool compare_modes(struct request *request, ob_tiling *tiling, const ob_run_options *limits)
{
    ob_tiling_options options = request->options;
    size_t *count = &request->comparison.mode_count;
    options.frames = 1;
    for (; options.buffering <= OB_BUFFERING_DIRECT; options.buffering++, ++*count) {
        ob_tiling_report *report = &request->modes[*count];
        ob_error error;
        if (!succeeded(ob_tiling_run(report, tiling, &options, limits, &error), &error))
            return false;
        if (!report->is_complete)
            return complain("--mode %s: %s", ob_buffering_name(options.buffering),
                            *report->failure ? report->failure : report->result->summary);
    }
    progress_clear();
    print_modes(request->modes, *count);
    return true;
}

static bool sweep(struct request *request, ob_tiling *tiling, const ob_run_options *limits)
{
    size_t *count = &request->comparison.trial_count;
    ob_error error;
    if (!succeeded(
            ob_tiling_sweep(request->trials, count, tiling, &request->options, limits, &error),
            &error))
        return false;
    progress_clear();
    print_sweep(request->trials, *count);
    return true;
}

/* These have a silent session of their own, and leave the run that was asked for as it ended. */
static bool try_alternatives(struct request *request)
{
    struct job *job = &request->job;
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    ob_run_options limits = OB_RUN_OPTIONS_INIT;
    ob_session *session;
    ob_tiling *tiling;
    ob_error error;
    options.engine = job->options.engine;
    options.folder = job->options.folder;
    limits.timeout = job->run.timeout;
    limits.max_cycles = job->run.max_cycles;
    if (!succeeded(ob_session_open(&session, job->machine, &options, &error), &error) ||
        !open_tiling(&tiling, request, session, true) || !data_repeat(&job->data, session) ||
        !pictures_write(&request->pictures, tiling))
        return false;
    signals_interrupt(session);
    return (!request->explains || explain_plan(request, tiling)) &&
           (!request->compares || compare_modes(request, tiling, &limits)) &&
           (!request->sweeps || sweep(request, tiling, &limits));
}

static ob_status save_json(void *context, const ob_result *result, const char *path,
                           ob_error *error)
{
    const struct request *request = context;
    ob_tiling_report report = request->report;
    report.result = result;
    return ob_tiling_save(&report, &request->comparison, path, error);
}

static bool finish(struct request *request, ob_tiling *tiling)
{
    const ob_tiling_report *report = &request->report;
    if (!report->is_complete) {
        if (*report->failure)
            complain("%s", report->failure);
        return !*report->failure || ob_result_exit_status(report->result);
    }
    progress_clear();
    print_tiling(report);
    return pictures_save(&request->pictures, tiling) &&
           (!(request->explains || request->compares || request->sweeps) ||
            try_alternatives(request));
}

/* The library does the waiting, so a race or a stray access means that a kernel left its tile. */
static void explain_stray_access(const ob_tiling *tiling, const ob_result *result)
{
    bool strays = result->finding_count || (result->outcome == OB_OUTCOME_FAULT &&
                                            strstr(result->fault.cause, "access fault"));
    for (size_t i = 0; strays && ob_tiling_source(tiling, i); i++)
        if (ob_build_recognises(ob_tiling_source(tiling, i))) {
            complain("a kernel has to write each pixel of its tile and no other, and may read only "
                     "as far beyond it as its .halo_x and .halo_y say");
            return;
        }
}

static int run_chain(struct request *request)
{
    struct job *job = &request->job;
    const char *name = job->choice.name ? job->choice.name : "vision";
    ob_tiling *tiling;
    ob_error error;
    if (!succeeded(ob_machine_open(&job->machine, name, job->choice.settings.items, &error),
                   &error) ||
        !pictures_peek(&request->pictures) || !job_open_session(job) ||
        !open_tiling(&tiling, request, job->session, false) ||
        !pictures_check(&request->pictures, tiling, &job->files) ||
        !job_prepare(job, ob_tiling_program(tiling)) || !pictures_write(&request->pictures, tiling))
        return STATUS_CANNOT_RUN;
    bool ok = succeeded(
        ob_tiling_run(&request->report, tiling, &request->options, &job->run, &error), &error);
    if (!request->report.result)
        return STATUS_CANNOT_RUN;
    ok &= finish(request, tiling);
    int status = job_report(job, ob_tiling_program(tiling), request->report.result, ok);
    explain_stray_access(tiling, request->report.result);
    return status;
}

static int perform(struct parser *parser)
{
    struct request request = {JOB_INIT, .options = OB_TILING_OPTIONS_INIT,
                              .comparison = {request.trials, 0, request.modes, 0}};
    request.job.save = save_json;
    request.job.context = &request;
    parse(parser, &request);
    int status = run_chain(&request);
    job_close(&request.job);
    return status;
}

const struct command tile_command = {"tile", "stream images through scratch memory with DMA", help,
                                     perform, .runs_a_program = true};
