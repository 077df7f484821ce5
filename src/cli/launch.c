/* outboard launch */
#include "cli/operands.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char help[] =
    "usage: outboard launch [-m MACHINE] PROGRAM KERNEL --global X[,Y[,Z]] --local X[,Y[,Z]]\n"
    "                       [OPTIONS] ARGUMENT...\n"
    "\n"
    "Runs a kernel over a range of work-items. PROGRAM is an ELF file, or sources.\n"
    "\n"
    "  in:FILE                  a buffer with the file's contents\n"
    "  out:FILE:TYPE:SHAPE      a buffer of zeros, which is saved afterwards\n"
    "  inout:FILE               a buffer with the file's contents, which then replaces them\n"
    "  local:BYTES              memory that each work-group has to itself\n"
    "  TYPE:VALUE               a number\n"
    "\n"
    "  --global X[,Y[,Z]]       the work-items in all\n"
    "  --local X[,Y[,Z]]        ... and in each work-group (default 1)\n"
    "  --offset X[,Y[,Z]]       the first one's global id (default 0)\n"
    "  --abi wg|wi|slice        how the kernel is entered (default: as its code suggests)\n"
    "  --threads N              host threads to run the harts on (default 1)\n"
    "  --stack SIZE             each hart's stack (default 512K)\n"
    "  -m MACHINE               (default: the one it was built for, or refsi)\n"
    "\n"
    "It takes --set, --stats, --profile, --json, --check, --gdb, --trace, --timeout and the\n"
    "other options of `outboard run`, and has the same types, data files and exit statuses.\n"
    "\n"
    "example: outboard launch add.c add --global 1024 --local 16 in:a.npy in:b.npy \\\n"
    "             out:sum.npy:f32:1024\n";

struct request {
    struct job job;
    const char *kernel;
    ob_launch launch;
    bool has_range;
    struct list operands;
    uint64_t stack_size;
};

/* ---- Options ---- */

static bool take_sizes(struct parser *parser, const char *name, uint64_t sizes[3],
                       unsigned *dimensions)
{
    if (!take_value(parser, name))
        return false;
    const char *at = parser->value;
    unsigned count = 0;
    for (bool more = true; more && !parser->failed; at += strcspn(at, ",") + more) {
        char word[32];
        int end = 0;
        if (count == 3 || sscanf(at, " %31[^, ] %n", word, &end) != 1 ||
            (at[end] && at[end] != ',') || !ob_number_parse(&sizes[count++], word))
            parser->failed =
                !complain("%s takes one to three numbers, as in 1024 or 32,32, not '%s'", name,
                          parser->value);
        more = at[end] == ',';
    }
    *dimensions = count > *dimensions ? count : *dimensions;
    return true;
}

static bool take_abi(struct parser *parser, ob_abi *abi)
{
    static const char *const names[] = {"auto", "wg", "wi", "slice"}; /* ORDER: ob_abi */
    if (!take_value(parser, "--abi"))
        return false;
    for (*abi = OB_ABI_AUTO; *abi <= OB_ABI_SLICE; (*abi)++)
        if (strcasecmp(parser->value, names[*abi]) == 0)
            return true;
    if (!parser->failed)
        parser->failed = !complain("--abi takes wg, wi or slice, not '%s'", parser->value);
    return true;
}

static bool take_launch_option(struct parser *parser, struct request *request)
{
    ob_launch *launch = &request->launch;
    uint64_t threads;
    if (take_sizes(parser, "--global", launch->global, &launch->dimensions))
        request->has_range = true;
    else if (take_positive(parser, "--threads", &threads))
        request->job.session.threads = threads < UINT16_MAX ? (unsigned)threads : UINT16_MAX;
    else
        return take_sizes(parser, "--local", launch->local, &launch->dimensions) ||
               take_sizes(parser, "--offset", launch->offset, &launch->dimensions) ||
               take_abi(parser, &launch->abi) ||
               take_positive(parser, "--stack", &request->stack_size);
    return true;
}

static void take_word(struct parser *parser, struct request *request)
{
    struct job *job = &request->job;
    const char *word = *parser->rest;
    if (job->program && is_operand(word))
        list_add(&request->operands, *parser->rest++);
    else if (!job->program || *word == '-' || ob_build_recognises(word))
        take_job_input(parser, job, "launch");
    else if (!request->kernel)
        request->kernel = *parser->rest++;
    else
        parser->failed = !complain("'%s' needs a prefix to be an argument, as in in:a.npy, "
                                   "out:b.npy:f32:1024, inout:c.npy, local:256 or i32:7",
                                   word);
}

static bool parse(struct request *request, char **arguments)
{
    struct job *job = &request->job;
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !job->help)
        if (!take_launch_option(&parser, request) && !take_job_option(&parser, job))
            take_word(&parser, request);
    if (parser.failed || job->help)
        return !parser.failed;
    if (!job_check(job, "launch"))
        return false;
    if (!request->kernel)
        return complain("launch needs the name of a kernel after the program");
    if (!request->has_range)
        return complain("launch needs a range, as in --global 1024 --local 16");
    if (job->session.target_name && strcasecmp(job->session.target_name, "sim") != 0)
        return complain("launch cannot use --target %s: only the simulator has the command "
                        "processor that starts kernels. Leave --target out.",
                        job->session.target_name);
    if (job->build.heap_size)
        return complain("kernels have no heap, so --heap does not apply; give them a buffer");
    if (job->session.threads > 1 && (job->session.check || job->limits.trace)) {
        complain("%s runs the harts on one thread", job->session.check ? "--check" : "--trace");
        job->session.threads = 1;
    }
    return ob_build_recognises(job->program) || job->inputs.count == 1 ||
           complain("%s is not source code, so '%s' cannot go with it", job->program,
                    job->inputs.items[job->inputs.items[0] == job->program]);
}

/* ---- The program and its machine ---- */

/* `image` is NULL if it has yet to be built. */
static bool open_machine(ob_machine **machine, const struct job *job, const ob_image *image,
                         const char *const *settings)
{
    const char *name = job->machine.name;
    ob_error error;
    return succeeded(name || !image
                         ? ob_machine_open(machine, name ? name : "refsi", settings, &error)
                         : ob_machine_for_kernels(machine, image, settings, &error),
                     &error);
}

static bool open_program(struct job *job, ob_machine **machine, ob_image **image)
{
    const char *const *settings = job->machine.settings.items;
    ob_error error;
    if (ob_build_recognises(job->program))
        return open_machine(machine, job, NULL, settings) &&
               succeeded(ob_machine_check_launch(*machine, &error), &error) &&
               job_build(job, *machine, image);
    return succeeded(ob_image_open(image, job->program, &error), &error) &&
           open_machine(machine, job, *image, settings) &&
           succeeded(ob_machine_check_launch(*machine, &error), &error);
}

/* The new number comes first among the settings, so that one of the user's overrides it. */
static bool add_harts(struct job *job, ob_machine **machine, const ob_image *image, unsigned harts)
{
    struct list *settings = &job->machine.settings;
    char setting[32];
    if (harts <= ob_machine_harts(*machine))
        return true;
    snprintf(setting, sizeof setting, "core.harts=%u", harts);
    memmove(settings->items + 1, settings->items, settings->count * sizeof *settings->items);
    settings->items[0] = setting;
    ob_machine_free(*machine);
    return open_machine(machine, job, image, settings->items);
}

int command_launch(char **arguments)
{
    struct request request = {job_for(arguments), .launch = OB_LAUNCH_INIT,
                              .operands = list_for(arguments)};
    struct job *job = &request.job;
    struct operands operands;
    if (!parse(&request, arguments))
        return STATUS_CANNOT_RUN;
    if (job->help)
        return fputs(help, stdout) < 0;
    if (!operands_read(&operands, &request.operands, job))
        return STATUS_CANNOT_RUN;

    ob_machine *machine;
    ob_image *image;
    ob_kernel kernel;
    unsigned harts;
    ob_error error;
    request.launch.kernel = &kernel;
    request.launch.arguments = operands.arguments;
    request.launch.argument_count = operands.count;
    if (!open_program(job, &machine, &image) ||
        !succeeded(ob_kernel_find(&kernel, image, request.kernel, &error), &error) ||
        !succeeded(ob_launch_check(&harts, &request.launch, &error), &error) ||
        !add_harts(job, &machine, image, harts))
        return STATUS_CANNOT_RUN;

    ob_session *session;
    ob_launcher *launcher;
    const ob_result *result;
    if (!succeeded(ob_session_open(&session, machine, &job->session, &error), &error) ||
        !succeeded(ob_launcher_open(&launcher, session, request.stack_size, &error), &error) ||
        !succeeded(ob_launcher_load(launcher, image, &error), &error) ||
        !operands_place(&operands, launcher) || !job_prepare(job, session, image, machine) ||
        !succeeded(ob_launcher_run(&result, launcher, &request.launch, &job->limits, &error),
                   &error))
        return STATUS_CANNOT_RUN;
    return job_report(job, session, image, result, operands_save(&operands, session, result));
}
