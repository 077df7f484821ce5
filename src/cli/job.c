#include "cli/job.h"

#include "cli/dump.h"
#include "cli/terminal.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

struct job job_for(char **arguments)
{
    struct job job = {
        .machine = {NULL, list_for(arguments)},
        .inputs = list_for(arguments),
        .dumps = list_for(arguments),
        .build = OB_BUILD_OPTIONS_INIT,
        .session = OB_SESSION_OPTIONS_INIT,
        .limits = OB_RUN_OPTIONS_INIT,
        .data = data_options_for(arguments),
    };
    terminal_attach(&job.session);
    job.session.perf_map = getenv("PERF_BUILDID_DIR"); /* perf sets it for what it starts */
    return job;
}

/* ---- Options ---- */

static bool take_engine(struct parser *parser, ob_engine *engine)
{
    static const char *const names[] = {"auto", "interp", "jit"}; /* ORDER: ob_engine */
    if (!take_value(parser, "--engine"))
        return false;
    for (*engine = OB_ENGINE_AUTO; *engine <= OB_ENGINE_JIT; (*engine)++)
        if (strcasecmp(parser->value, names[*engine]) == 0)
            return true;
    if (!parser->failed)
        parser->failed = !complain("--engine takes auto, interp or jit, not '%s'", parser->value);
    return true;
}

static bool take_cycle_range(struct parser *parser, ob_run_options *options)
{
    if (!take_value(parser, "--trace-cycles"))
        return false;
    char from[32];
    const char *colon = strchr(parser->value, ':');
    snprintf(from, sizeof from, "%.*s", colon ? (int)(colon - parser->value) : 0, parser->value);
    bool ok = colon && (!*from || ob_number_parse(&options->trace_from, from)) &&
              (!colon[1] || (ob_number_parse(&options->trace_to, colon + 1) && options->trace_to &&
                             options->trace_to >= options->trace_from));
    if (!ok && !parser->failed)
        parser->failed = !complain("--trace-cycles takes FROM:TO, as in 1000:2000 or 1M:, not '%s'",
                                   parser->value);
    return true;
}

static bool take_debug_option(struct parser *parser, struct job *job)
{
    if (take_flag(parser, "--check"))
        job->session.check = true;
    else if (take_flag(parser, "--no-stack-check"))
        job->session.unguarded_stack = true;
    else if (take_value(parser, "--gdb"))
        job->limits.gdb = parser->value;
    else if (take_value(parser, "--trace"))
        job->limits.trace = parser->value;
    else if (take_value(parser, "--trace-function"))
        job->limits.trace_function = parser->value;
    else
        return take_cycle_range(parser, &job->limits);
    return true;
}

static bool take_own_option(struct parser *parser, struct job *job)
{
    if (take_help(parser))
        job->help = true;
    else if (take_flag(parser, "--stats"))
        job->session.usage = true;
    else if (take_value(parser, "--region"))
        job->session.usage = (job->session.region = parser->value);
    else if (take_value(parser, "--profile"))
        job->session.profile = parser->value;
    else if (take_value(parser, "--thread-symbol"))
        job->session.thread_symbol = parser->value;
    else if (take_positive(parser, "--sample", &job->session.sample_period))
        job->build.sample_period = job->session.sample_period;
    else if (take_value(parser, "--json"))
        job->json = parser->value;
    else if (take_value(parser, "--dump"))
        list_add(&job->dumps, parser->value);
    else if (take_value(parser, "--dir"))
        job->session.folder = parser->value;
    else if (take_value(parser, "--target"))
        job->session.target_name = parser->value;
    else if (take_real(parser, "--timeout", &job->limits.timeout))
        parser->failed |= !parser->failed && job->limits.timeout == 0 &&
                          !complain("--timeout must be more than 0");
    else
        return take_positive(parser, "--max-cycles", &job->limits.max_cycles) ||
               take_engine(parser, &job->session.engine);
    return true;
}

bool take_job_option(struct parser *parser, struct job *job)
{
    return take_own_option(parser, job) || take_debug_option(parser, job) ||
           take_machine(parser, &job->machine) || take_data_option(parser, &job->data) ||
           take_build_option(parser, &job->build);
}

void take_job_input(struct parser *parser, struct job *job, const char *command)
{
    const char *word = *parser->rest;
    if (strncmp(word, "--", 2) == 0 || strcmp(word, "-o") == 0)
        parser->failed =
            !complain("%s has no option %s; see outboard %s --help", command, word, command);
    if (!job->program && *word != '-')
        job->program = word;
    take_compiler_argument(parser, &job->inputs);
}

bool job_check(const struct job *job, const char *command)
{
    ob_error error;
    if (!job->program)
        return complain("%s needs a program; see outboard %s --help", command, command);
    if (!job->limits.trace &&
        (job->limits.trace_function || job->limits.trace_from || job->limits.trace_to))
        return complain("there is no trace to limit; add --trace FILE");
    return !job->json || succeeded(ob_file_check_writable(job->json, &error), &error);
}

/* ---- Before the run ---- */

const ob_build_options *job_build_options(struct job *job)
{
    if (isatty(STDERR_FILENO))
        list_add(&job->inputs, "-fcolor-diagnostics");
    job->build.arguments = job->inputs.items;
    job->build.notice = print_line;
    return &job->build;
}

bool job_build(struct job *job, const ob_machine *machine, ob_image **image)
{
    ob_error error;
    return succeeded(ob_build_image(image, machine, job_build_options(job), &error), &error) &&
           succeeded(ob_image_rename(*image, job->program, &error), &error);
}

bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return path && other && stat(path, &one) == 0 && S_ISREG(one.st_mode) &&
           stat(other, &two) == 0 && one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool job_spares_inputs(const struct job *job, const char *option, const char *output)
{
    for (size_t i = 0; output && i < job->inputs.count; i++)
        if (is_same_file(output, job->inputs.items[i]))
            return complain(
                "%s would overwrite %s, which the program comes from; name another file", option,
                job->inputs.items[i]);
    return true;
}

/* It is one slip of the shell's completion to name the program where an output was meant. */
static bool outputs_spare_inputs(const struct job *job)
{
    for (const struct data_option *at = job->data.items; at < job->data.items + job->data.count;
         at++)
        if (at->role == DATA_OUT && !job_spares_inputs(job, "--out", at->file))
            return false;
    return job_spares_inputs(job, "--json", job->json) &&
           job_spares_inputs(job, "--profile", job->session.profile) &&
           job_spares_inputs(job, "--trace", job->limits.trace);
}

bool job_prepare(struct job *job, ob_session *session, const ob_image *image,
                 const ob_machine *machine)
{
    if (!data_prepare(&job->data, session, image) ||
        !dumps_check(&job->dumps, image, machine, session) || !outputs_spare_inputs(job))
        return false;
    if (job->limits.gdb)
        setvbuf(stdout, NULL, _IONBF, 0); /* at a stop, all that was printed has to be there */
    catch_signals(session);
    return true;
}

/* ---- After it ---- */

static void print_fault(const struct job *job, const ob_result *result)
{
    if (!*result->summary)
        return;
    complain(result->fault.cause ? "%s faulted: %s" : "%s %s", job->program, result->summary);
    fputs(result->fault.report ? result->fault.report : "", stderr);
}

static void print_findings(const struct job *job, const ob_result *result)
{
    for (size_t i = 0; i < result->finding_count; i++) {
        const ob_fault *finding = &result->findings[i];
        if (finding->file && finding->line)
            complain("%s:%u: %s", finding->file, finding->line, finding->cause);
        else
            complain("%s: %s", finding->file ? finding->file : job->program, finding->cause);
        fputs(finding->report ? finding->report : "", stderr);
    }
}

int job_report(struct job *job, ob_session *session, const ob_image *image, const ob_result *own,
               bool ok)
{
    ob_error error;
    bool matched = true;
    progress_clear();
    ok &= data_collect(&job->data, session, own, &matched);
    ok &= dumps_print(&job->dumps, image, session);
    ob_result result = *own;
    if (!matched)
        result.outcome = OB_OUTCOME_CHECK;
    print_findings(job, &result);
    print_fault(job, &result);
    fflush(stdout);
    if (job->session.usage)
        ob_result_write_stats(&result, stderr);
    if (job->json)
        ok &= succeeded(job->save ? job->save(job->context, &result, job->json, &error)
                                  : ob_result_save(&result, job->json, &error),
                        &error);
    pass_signal_on();
    return ok ? ob_result_exit_status(&result) : STATUS_CANNOT_RUN;
}
