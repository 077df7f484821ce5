#include "cli/job.h"

#include "cli/dump.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Options ---- */

static bool take_engine(struct parser *parser, ob_engine *engine)
{
    static const char *const names[] = {"auto", "interp", "jit", NULL}; /* ORDER: ob_engine */
    unsigned index;
    if (!take_choice(parser, "--engine", names, &index))
        return false;
    *engine = (ob_engine)index;
    return true;
}

static bool take_timeout(struct parser *parser, double *seconds)
{
    if (!take_real(parser, "--timeout", seconds))
        return false;
    if (*seconds == 0)
        refuse(parser, "--timeout must be more than 0");
    return true;
}

static bool take_cycle_range(struct parser *parser, ob_run_options *run)
{
    if (!take_value(parser, "--trace-cycles"))
        return false;
    char *to = text_of("%s", parser->value), *from = strsep(&to, ":");
    run->trace_from = run->trace_to = 0;
    if (!to || (*from && !ob_number_parse(&run->trace_from, from)) ||
        (*to && (!ob_number_parse(&run->trace_to, to) || !run->trace_to ||
                 run->trace_to < run->trace_from)))
        refuse_value(parser, "FROM:TO, as in 1000:2000 or 1M:");
    free(from);
    return true;
}

static bool take_run_option(struct parser *parser, struct job *job)
{
    return take_text(parser, "--target", &job->options.target_name) ||
           take_engine(parser, &job->options.engine) ||
           take_text(parser, "--dir", &job->options.folder) ||
           take_positive(parser, "--max-cycles", &job->run.max_cycles) ||
           take_timeout(parser, &job->run.timeout) || take_output(parser, "--json", &job->json);
}

static bool take_profile_option(struct parser *parser, struct job *job)
{
    ob_session_options *options = &job->options;
    if (take_text(parser, "--region", &options->region))
        options->usage = true;
    else if (take_positive(parser, "--sample", &options->sample_period))
        job->build.options.sample_period = options->sample_period;
    else
        return take_flag(parser, "--stats", &options->usage) ||
               take_output(parser, "--profile", &options->profile) ||
               take_text(parser, "--thread-symbol", &options->thread_symbol);
    return true;
}

static bool take_debug_option(struct parser *parser, struct job *job)
{
    return take_flag(parser, "--check", &job->options.check) ||
           take_flag(parser, "--no-stack-check", &job->options.unguarded_stack) ||
           take_another(parser, "--dump", &job->dumps) ||
           take_text(parser, "--gdb", &job->run.gdb) ||
           take_output(parser, "--trace", &job->run.trace) ||
           take_text(parser, "--trace-function", &job->run.trace_function) ||
           take_cycle_range(parser, &job->run);
}

bool take_job_option(struct parser *parser, struct job *job)
{
    return take_run_option(parser, job) || take_profile_option(parser, job) ||
           take_debug_option(parser, job) || take_machine(parser, &job->choice) ||
           take_data_option(parser, &job->data) || take_build_option(parser, &job->build);
}

void take_job_input(struct parser *parser, struct job *job)
{
    const char *word = *parser->rest;
    struct list *inputs = &job->build.arguments;
    bool is_option = next_is_option(parser);
    if (is_option && (word[1] == '-' || word[1] == 'o' || access(word, F_OK) == 0))
        refuse_next(parser);
    word = take_compiler_argument(parser, &job->build);
    if (!job->program && !is_option)
        job->program = inputs->items[inputs->count - 1] = input_path(word);
}

void job_check(const struct parser *parser, const struct job *job)
{
    if (!job->program)
        refuse_without(parser, "a program");
    if (!job->run.trace && (job->run.trace_function || job->run.trace_from || job->run.trace_to))
        refuse(parser, "there is no trace to limit; add --trace FILE");
}

void job_check_built(const struct parser *parser, const struct job *job)
{
    const struct list *inputs = &job->build.arguments;
    if (inputs->count > 1)
        refuse(parser, "%s is not source code, so '%s' cannot go with it%s", job->program,
               inputs->items[inputs->items[0] == job->program],
               parser->command == &run_command ? "; the program's own arguments go after --" : "");
}

/* ---- Before the run ---- */

bool job_build(struct job *job, ob_image **image)
{
    ob_error error;
    ob_status status =
        build_end(ob_build_image(image, job->machine, build_begin(&job->build), &error));
    return succeeded(status, &error) &&
           succeeded(ob_image_rename(*image, job->program, &error), &error);
}

bool job_open_session(struct job *job)
{
    ob_error error;
    terminal_attach(&job->options, &job->session);
    job->options.patience = job->run.timeout;
    job->options.perf_map = getenv("PERF_BUILDID_DIR"); /* perf sets it for what it starts */
    return succeeded(ob_session_open(&job->session, job->machine, &job->options, &error), &error);
}

static bool check_files(struct job *job)
{
    struct files *files = &job->files;
    ob_error error;
    files_add_machine(files, job->machine);
    files_add(files, FILE_INPUT, job->program, NULL);
    files->build_arguments = job->build.arguments.items;
    data_add_files(&job->data, files);
    files_add(files, FILE_OUTPUT, job->json, "--json");
    files_add(files, FILE_OUTPUT, job->options.profile, "--profile");
    if (files_take_stdout(files))
        terminal_leave_stdout();
    /* A trace comes after that, since it reads well with the console. */
    files_add(files, FILE_OUTPUT, job->run.trace, "--trace");
    return files_are_apart(files) &&
           (!job->json || succeeded(ob_file_check_writable(job->json, &error), &error));
}

bool job_prepare(struct job *job, const ob_image *image)
{
    if (!data_prepare(&job->data, job->session, image) ||
        !dumps_check(&job->dumps, image, job->machine, job->session) || !check_files(job))
        return false;
    if (job->run.gdb)
        setvbuf(stdout, NULL, _IONBF, 0); /* at a stop, all that was printed has to be there */
    signals_hold();
    signals_interrupt(job->session);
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

/* Where the program happened to be when its output failed is of no interest. What it owes is. */
static void print_unsaved(const struct job *job)
{
    for (size_t i = 0; i < job->files.count; i++)
        if (job->files.items[i].role == FILE_DATA_OUT)
            complain("%s is not saved: %s was stopped when its output could not be written",
                     job->files.items[i].path, job->program);
}

int job_report(struct job *job, const ob_image *image, const ob_result *own, bool ok)
{
    ob_error error;
    bool matched = true;
    bool lost_output = signals_caught() ? signals_caught() == SIGPIPE : flush_stdout() != 0 || !ok;
    progress_clear();
    ok &= data_collect(&job->data, job->session, own, &matched);
    ok &= dumps_print(&job->dumps, image, job->session);
    ob_result result = *own;
    if (!matched)
        result.outcome = OB_OUTCOME_CHECK;
    print_findings(job, &result);
    if (lost_output && result.limit == OB_LIMIT_INTERRUPTED)
        print_unsaved(job);
    else
        print_fault(job, &result);
    flush_stdout();
    if (job->options.usage)
        ok &= succeeded(ob_result_write_stats(&result, stderr, &error), &error);
    if (job->json)
        ok &= succeeded(job->save ? job->save(job->context, &result, job->json, &error)
                                  : ob_result_save(&result, job->json, &error),
                        &error);
    return ok ? ob_result_exit_status(&result) : STATUS_CANNOT_RUN;
}

/*
 * A QEMU is to be gone before we are, and a GDB server to be left with no breakpoints. The
 * simulator is left alone, for the reason at command_exit.
 */
void job_close(struct job *job)
{
    signals_interrupt(NULL);
    if (job->session && !ob_session_is_simulated(job->session)) {
        ob_session *session = job->session;
        job->session = NULL;
        ob_session_free(session);
    }
}
