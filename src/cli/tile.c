/* outboard tile */
#include "cli/terminal.h"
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
    "  add[:wrap][:i16]  subtract[:wrap][:i16]  absdiff[:i16]  threshold:T  "
    "threshold:LOWEST:HIGHEST\n"
    "  box3x3  gaussian3x3  median3x3  erode3x3  dilate3x3  sobel3x3  magnitude  narrow[:SHIFT]\n"
    "  convolve:MATRIX.npy[:SCALE][:i16]\n"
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
    "example: outboard tile gaussian3x3,sobel3x3,magnitude photo.png -o edges.png\n";

struct request {
    struct job job;
    struct pictures pictures;
    ob_tiling_options options;
    bool explains, sweeps, compares;

    ob_tiling_report report, modes[OB_BUFFER_DIRECT + 1];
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

static bool parse_mode(struct request *request, const char *text)
{
    ob_buffering *mode = &request->options.buffering;
    request->compares = strcasecmp(text, "all") == 0;
    for (*mode = OB_BUFFER_DIRECT; *mode > OB_BUFFER_DOUBLE; (*mode)--)
        if (strcasecmp(text, ob_buffering_name(*mode)) == 0)
            return true;
    return request->compares || strcasecmp(text, ob_buffering_name(*mode)) == 0;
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

static void require(struct parser *parser, bool is_good, const char *form)
{
    if (!is_good && !parser->failed)
        parser->failed = !complain("%s, not '%s'", form, parser->value);
}

static bool take_tile_option(struct parser *parser, struct request *request)
{
    uint64_t frames = 0;
    if (take_value(parser, "-o")) {
        list_add(&request->pictures.outputs, parser->value);
    } else if (take_value(parser, "--border")) {
        require(parser, parse_border(&request->options, parser->value),
                "--border takes replicate, constant:N or undefined");
    } else if (take_value(parser, "--mode")) {
        require(parser, parse_mode(request, parser->value),
                "--mode takes double, single, direct or all");
    } else if (take_value(parser, "--tile")) {
        require(parser, parse_shape(&request->options, parser->value),
                "--tile takes a width and a height, as in 256x32");
    } else if (take_positive(parser, "--frames", &frames)) {
        require(parser, frames <= UINT32_MAX, "--frames takes a number under 4G");
        request->options.frames = (uint32_t)frames;
    } else if (take_flag(parser, "--plan")) {
        request->explains = true;
    } else if (take_flag(parser, "--sweep")) {
        request->sweeps = true;
    } else {
        return false;
    }
    return true;
}

static void take_word(struct parser *parser, struct request *request)
{
    struct job *job = &request->job;
    const char *word = *parser->rest;
    if (*word == '-' || (job->program && ob_build_recognises(word)))
        take_job_input(parser, job, "tile");
    else if (!job->program)
        job->program = *parser->rest++;
    else
        list_add(&request->pictures.inputs, *parser->rest++);
}

static bool parse(struct request *request, char **arguments)
{
    struct job *job = &request->job;
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !job->help)
        if (!take_tile_option(&parser, request) && !take_job_option(&parser, job))
            take_word(&parser, request);
    if (parser.failed || job->help)
        return !parser.failed;
    if (!request->pictures.inputs.count)
        return complain("tile needs operations and then an image, as in outboard tile box3x3 "
                        "in.png -o out.png; see outboard tile --help");
    return job_check(job, "tile");
}

/* ---- Running ---- */

struct rig {
    ob_session *session;
    ob_tiling *tiling;
};

static bool open_rig(struct rig *rig, struct request *request, const ob_machine *machine,
                     const ob_session_options *options, const ob_build_options *build)
{
    const struct pictures *pictures = &request->pictures;
    ob_error error;
    return succeeded(ob_session_open(&rig->session, machine, options, &error), &error) &&
           succeeded(ob_tiling_open(&rig->tiling, rig->session, request->job.program,
                                    pictures->described, pictures->inputs.count, build, &error),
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
    for (; options.buffering <= OB_BUFFER_DIRECT; options.buffering++, ++*count) {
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
static bool try_alternatives(struct request *request, const ob_machine *machine)
{
    struct job *job = &request->job;
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    ob_build_options build = job->build;
    ob_run_options limits = OB_RUN_OPTIONS_INIT;
    struct rig rig;
    options.engine = job->session.engine;
    options.folder = job->session.folder;
    build.notice = NULL;
    limits.timeout = job->limits.timeout;
    limits.max_cycles = job->limits.max_cycles;
    if (!open_rig(&rig, request, machine, &options, &build) ||
        !data_prepare(&job->data, rig.session, ob_tiling_program(rig.tiling)) ||
        !pictures_write(&request->pictures, rig.tiling))
        return false;
    catch_signals(rig.session);
    return (!request->explains || explain_plan(request, rig.tiling)) &&
           (!request->compares || compare_modes(request, rig.tiling, &limits)) &&
           (!request->sweeps || sweep(request, rig.tiling, &limits));
}

static ob_status save_json(void *context, const ob_result *result, const char *path,
                           ob_error *error)
{
    struct request *request = context;
    request->report.result = result;
    return ob_tiling_save(&request->report, &request->comparison, path, error);
}

static bool finish(struct request *request, ob_tiling *tiling, const ob_machine *machine)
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
            try_alternatives(request, machine));
}

/* The library does the waiting, so a race or a stray access means that a kernel left its tile. */
static void recall_the_bounds(const ob_tiling *tiling, const ob_result *result)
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

int command_tile(char **arguments)
{
    struct request request = {job_for(arguments),
                              {list_for(arguments), list_for(arguments)},
                              OB_TILING_OPTIONS_INIT,
                              .comparison = {request.trials, 0, request.modes, 0}};
    struct job *job = &request.job;
    if (!parse(&request, arguments))
        return STATUS_CANNOT_RUN;
    if (job->help)
        return fputs(help, stdout) < 0;

    const char *name = job->machine.name ? job->machine.name : "vision";
    ob_machine *machine;
    struct rig rig;
    ob_error error;
    job->save = save_json;
    job->context = &request;
    if (!succeeded(ob_machine_open(&machine, name, job->machine.settings.items, &error), &error) ||
        !pictures_peek(&request.pictures) ||
        !open_rig(&rig, &request, machine, &job->session, job_build_options(job)) ||
        !job_prepare(job, rig.session, ob_tiling_program(rig.tiling), machine) ||
        !pictures_check(&request.pictures, rig.tiling, job) ||
        !pictures_write(&request.pictures, rig.tiling) ||
        !succeeded(
            ob_tiling_run(&request.report, rig.tiling, &request.options, &job->limits, &error),
            &error))
        return STATUS_CANNOT_RUN;
    bool ok = finish(&request, rig.tiling, machine);
    int status =
        job_report(job, rig.session, ob_tiling_program(rig.tiling), request.report.result, ok);
    recall_the_bounds(rig.tiling, request.report.result);
    return status;
}
