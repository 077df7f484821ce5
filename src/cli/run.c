/* outboard run */
#include "cli/data.h"
#include "cli/dump.h"
#include "cli/stats.h"
#include "cli/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "usage: outboard run [-m MACHINE] PROGRAM [OPTIONS] [-- ARGUMENTS]\n"
    "\n"
    "Runs an ELF file, or sources, which are first compiled as `outboard cc` would.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default: the one it was built for)\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --target TARGET          where to run it: sim, gdb:HOST:PORT or coral:HOST:PORT\n"
    "  --in SYMBOL=SOURCE       write a variable: from a FILE, [TYPE:]VALUE,... or &SYMBOL\n"
    "  --out SYMBOL=FILE[:TYPE] save a variable afterwards\n"
    "  --print SYMBOL[:TYPE]    print a variable afterwards\n"
    "  --dump RANGE             show memory afterwards: a SYMBOL, ADDRESS:LENGTH or FROM..TO\n"
    "  --expect SYMBOL=FILE     compare a variable afterwards\n"
    "  --tolerance X            the absolute difference that --expect allows\n"
    "  --max-cycles N           stop after N cycles\n"
    "  --timeout SECONDS        stop after that long on the host\n"
    "  --stats                  report where the cycles went, and how the program was run\n"
    "  --region FUNCTION        the same, for one function and all that it calls\n"
    "  --check                  find uses of memory that was never written, and other hidden bugs\n"
    "  --no-stack-check         let the program run past the end of its stack\n"
    "  --gdb [HOST:]PORT        wait for a debugger before the first instruction\n"
    "  --trace FILE             write a line for each instruction\n"
    "  --trace-function NAME    ... in that function only\n"
    "  --trace-cycles FROM:TO   ... in those cycles only; either may be left out\n"
    "  --json FILE              save the outcome and the counts\n"
    "  --dir FOLDER             let the program use the files in this folder\n"
    "  --engine auto|interp|jit how to run it; the results are the same\n"
    "\n"
    "TYPE is u8 i8 u16 i16 u32 i32 u64 i64 f32 or f64, and may have a shape, as in f32:32x32.\n"
    "A data file is .npy or .png by its name, and raw bytes otherwise.\n"
    "\n"
    "The exit status is the program's own; 124 at a limit; 125 if it could not be run; 126 after\n"
    "a fault or a mismatch.\n"
    "\n"
    "example: outboard run -m coral kernel.c --in input=in.npy --out output=out.npy --stats\n";

struct run {
    struct machine_choice machine;
    struct list inputs; /* the program, or what to build it from */
    const char *program;
    ob_build_options build;
    ob_session_options session;
    ob_run_options limits;
    struct data_options data;
    struct list dumps;
    const char *json;
    bool help;
};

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
    bool ok = colon && (!*from || ob_parse_number(&options->trace_from, from)) &&
              (!colon[1] || (ob_parse_number(&options->trace_to, colon + 1) && options->trace_to &&
                             options->trace_to >= options->trace_from));
    if (!ok && !parser->failed)
        parser->failed = !complain("--trace-cycles takes FROM:TO, as in 1000:2000 or 1M:, not '%s'",
                                   parser->value);
    return true;
}

static bool take_debug_option(struct parser *parser, struct run *run)
{
    if (take_flag(parser, "--check"))
        run->session.check = true;
    else if (take_flag(parser, "--no-stack-check"))
        run->session.unguarded_stack = true;
    else if (take_value(parser, "--gdb"))
        run->limits.gdb = parser->value;
    else if (take_value(parser, "--trace"))
        run->limits.trace = parser->value;
    else if (take_value(parser, "--trace-function"))
        run->limits.trace_function = parser->value;
    else
        return take_cycle_range(parser, &run->limits);
    return true;
}

static bool take_own_option(struct parser *parser, struct run *run)
{
    if (take_help(parser))
        run->help = true;
    else if (take_flag(parser, "--stats"))
        run->session.usage = true;
    else if (take_value(parser, "--region"))
        run->session.usage = (run->session.region = parser->value);
    else if (take_value(parser, "--json"))
        run->json = parser->value;
    else if (take_value(parser, "--dump"))
        list_add(&run->dumps, parser->value);
    else if (take_value(parser, "--dir"))
        run->session.directory = parser->value;
    else if (take_value(parser, "--target"))
        run->session.target_name = parser->value;
    else if (take_real(parser, "--timeout", &run->limits.timeout))
        parser->failed |= !parser->failed && run->limits.timeout == 0 &&
                          !complain("--timeout must be more than 0");
    else
        return take_positive(parser, "--max-cycles", &run->limits.max_cycles) ||
               take_engine(parser, &run->session.engine);
    return true;
}

static bool parse(struct run *run, char **arguments)
{
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !run->help) {
        if (take_flag(&parser, "--")) {
            run->limits.arguments = (const char *const *)parser.rest;
            break;
        }
        if (take_own_option(&parser, run) || take_debug_option(&parser, run) ||
            take_machine(&parser, &run->machine) || take_data_option(&parser, &run->data) ||
            take_build_option(&parser, &run->build))
            continue;
        if (strncmp(*parser.rest, "--", 2) == 0 || strcmp(*parser.rest, "-o") == 0)
            return complain("run has no option %s; see outboard run --help", *parser.rest);
        if (!run->program && **parser.rest != '-')
            run->program = *parser.rest;
        take_compiler_argument(&parser, &run->inputs);
    }
    if (parser.failed || run->help)
        return !parser.failed;
    if (!run->program)
        return complain("run needs a program; see outboard run --help");
    if (!run->limits.trace &&
        (run->limits.trace_function || run->limits.trace_from || run->limits.trace_to))
        return complain("there is no trace to limit; add --trace FILE");
    if (ob_build_takes(run->program))
        return true;
    if (run->inputs.count > 1)
        return complain("%s is not source code, so '%s' cannot go with it; the program's own "
                        "arguments go after --",
                        run->program, run->inputs.items[run->inputs.items[0] == run->program]);
    return (!run->build.stack_size && !run->build.heap_size) ||
           complain("%s is linked already; give --stack and --heap to outboard cc", run->program);
}

static bool open_program(struct run *run, ob_machine **machine, ob_image **image)
{
    const char *const *settings = run->machine.settings.items;
    const char *name = run->machine.name;
    ob_error error;
    if (!ob_build_takes(run->program))
        return succeeded(ob_image_open(image, run->program, &error), &error) &&
               succeeded(name ? ob_machine_open(machine, name, settings, &error)
                              : ob_machine_for_image(machine, *image, settings, &error),
                         &error);

    if (isatty(STDERR_FILENO))
        list_add(&run->inputs, "-fcolor-diagnostics");
    run->build.arguments = run->inputs.items;
    run->build.notice = print_line;
    return succeeded(ob_machine_open(machine, name ? name : DEFAULT_MACHINE, settings, &error),
                     &error) &&
           succeeded(ob_build_image(image, *machine, &run->build, &error), &error) &&
           succeeded(ob_image_rename(*image, run->program, &error), &error);
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat one, two;
    return stat(path, &one) == 0 && S_ISREG(one.st_mode) && stat(other, &two) == 0 &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

/* `output` may be NULL. */
static bool spares_inputs(const struct run *run, const char *option, const char *output)
{
    for (size_t i = 0; output && i < run->inputs.count; i++)
        if (is_same_file(output, run->inputs.items[i]))
            return complain(
                "%s would overwrite %s, which the program comes from; name another file", option,
                run->inputs.items[i]);
    return true;
}

/* It is one slip of the shell's completion to name the program where an output was meant. */
static bool outputs_spare_inputs(const struct run *run)
{
    for (const struct data_option *at = run->data.items; at < run->data.items + run->data.count;
         at++)
        if (at->role == DATA_OUT && !spares_inputs(run, "--out", at->file))
            return false;
    return spares_inputs(run, "--json", run->json) &&
           spares_inputs(run, "--trace", run->limits.trace);
}

static void print_fault(const struct run *run, const ob_result *result)
{
    if (!*result->summary)
        return;
    complain(result->fault.cause ? "%s faulted: %s" : "%s %s", run->program, result->summary);
    fputs(result->fault.report ? result->fault.report : "", stderr);
}

static void print_findings(const struct run *run, const ob_result *result)
{
    for (size_t i = 0; i < result->finding_count; i++) {
        const ob_fault *finding = &result->findings[i];
        if (finding->file)
            complain("%s:%u: %s", finding->file, finding->line, finding->cause);
        else
            complain("%s: %s", run->program, finding->cause);
        fputs(finding->report ? finding->report : "", stderr);
    }
}

static int report(struct run *run, ob_session *session, const ob_image *image, const ob_result *own)
{
    ob_error error;
    bool matched = true;
    progress_clear();
    bool ok = data_collect(&run->data, session, own, &matched);
    ok &= dumps_print(&run->dumps, image, session);
    ob_result result = *own;
    if (!matched)
        result.outcome = OB_OUTCOME_CHECK;
    print_findings(run, &result);
    print_fault(run, &result);
    if (run->session.usage)
        print_stats(&result);
    fflush(stdout);
    if (run->json)
        ok &= succeeded(ob_result_save(&result, run->json, &error), &error);
    pass_signal_on();
    return ok ? ob_result_exit_status(&result) : STATUS_CANNOT_RUN;
}

int command_run(char **arguments)
{
    struct run run = {
        .machine = {NULL, list_for(arguments)},
        .inputs = list_for(arguments),
        .dumps = list_for(arguments),
        .build = OB_BUILD_OPTIONS_INIT,
        .session = OB_SESSION_OPTIONS_INIT,
        .limits = OB_RUN_OPTIONS_INIT,
        .data = data_options_for(arguments),
    };
    terminal_attach(&run.session);
    run.session.perf_map = getenv("PERF_BUILDID_DIR"); /* perf sets it for what it starts */
    if (!parse(&run, arguments))
        return STATUS_CANNOT_RUN;
    if (run.help)
        return fputs(help, stdout) < 0;
    run.session.patience = run.limits.timeout;
    if (run.limits.gdb)
        setvbuf(stdout, NULL, _IONBF, 0); /* at a stop, all that was printed has to be there */

    ob_machine *machine;
    ob_image *image;
    ob_session *session;
    const ob_result *result;
    ob_error error;
    if ((run.json && !succeeded(ob_check_writable(run.json, &error), &error)) ||
        !open_program(&run, &machine, &image) ||
        !succeeded(ob_session_open(&session, machine, &run.session, &error), &error) ||
        !succeeded(ob_session_load(session, image, &error), &error) ||
        !data_prepare(&run.data, session, image) || !dumps_check(&run.dumps, image, machine) ||
        !outputs_spare_inputs(&run))
        return STATUS_CANNOT_RUN;
    catch_signals(session);
    if (!succeeded(ob_session_run(&result, session, &run.limits, &error), &error))
        return STATUS_CANNOT_RUN;
    return report(&run, session, image, result);
}
