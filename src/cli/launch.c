/* outboard launch */
#include "cli/job.h"
#include "cli/launch_arguments.h"
#include "cli/messages.h"

#include <stdio.h>
#include <stdlib.h>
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
    "  --abi auto|wg|wi|slice   how the kernel is entered; auto goes by its code\n"
    "  --threads N              host threads to run the harts on (default 1)\n"
    "  --stack SIZE             each hart's stack (default 512K)\n"
    "  -m MACHINE               (default: the one it was built for, or refsi)\n"
    "\n"
    "It takes --set, --stats, --profile, --json, --check, --gdb, --trace, --timeout and the\n"
    "other options of `outboard run`, and has the same types, data files and exit statuses.\n"
    "\n"
    "example: outboard launch examples/kernels/hello.c hello --global 8 --local 2\n";

struct request {
    struct job job;
    const char *kernel;
    ob_launch launch;
    unsigned global_count, local_count, offset_count; /* how many numbers each was given */
    struct list operands;
    uint64_t stack_size;
};

/* ---- Options ---- */

/* The dimensions that are left out get `usual`. */
static bool take_sizes(struct parser *parser, const char *name, uint64_t sizes[3], uint64_t usual,
                       unsigned *count)
{
    if (!take_value(parser, name))
        return false;
    sizes[1] = sizes[2] = usual;
    *count = 0;
    for (char *rest = text_of("%s", parser->value); rest;) {
        char word[32], more;
        if (*count == 3 || sscanf(strsep(&rest, ","), "%31s %c", word, &more) != 1 ||
            !ob_number_parse(&sizes[(*count)++], word))
            refuse_value(parser, "one to three numbers, as in 1024 or 32,32");
    }
    return true;
}

static bool take_launch_option(struct parser *parser, struct request *request)
{
    static const char *const abis[] = {"auto", "wg", "wi", "slice", NULL}; /* ORDER: ob_abi */
    ob_launch *launch = &request->launch;
    uint64_t threads;
    unsigned abi;
    if (take_choice(parser, "--abi", abis, &abi))
        launch->abi = (ob_abi)abi;
    else if (take_positive(parser, "--threads", &threads))
        request->job.options.threads = threads < UINT16_MAX ? (unsigned)threads : UINT16_MAX;
    else
        return take_sizes(parser, "--global", launch->global, 1, &request->global_count) ||
               take_sizes(parser, "--local", launch->local, 1, &request->local_count) ||
               take_sizes(parser, "--offset", launch->offset, 0, &request->offset_count) ||
               take_positive(parser, "--stack", &request->stack_size);
    return true;
}

static void take_other_word(struct parser *parser, struct request *request)
{
    struct job *job = &request->job;
    const char *word = *parser->rest;
    if (job->program && is_operand(word))
        list_add(&request->operands, take_word(parser));
    else if (!job->program || next_is_option(parser) || ob_build_recognises(word))
        take_job_input(parser, job);
    else if (!request->kernel)
        request->kernel = take_word(parser);
    else
        refuse(parser,
               "'%s' needs a prefix to be an argument, as in in:a.npy, "
               "out:b.npy:f32:1024, inout:c.npy, local:256 or i32:7",
               word);
}

static unsigned larger(unsigned a, unsigned b)
{
    return a > b ? a : b;
}

static void parse(struct parser *parser, struct request *request)
{
    struct job *job = &request->job;
    while (parser_next(parser))
        if (!take_launch_option(parser, request) && !take_job_option(parser, job))
            take_other_word(parser, request);
    request->launch.dimensions =
        larger(request->global_count, larger(request->local_count, request->offset_count));

    job_check(parser, job);
    if (!request->kernel)
        refuse_without(parser, "the name of a kernel after the program");
    if (!request->global_count)
        refuse_without(parser, "a range, as in --global 1024 --local 16");
    if (job->options.target_name && strcasecmp(job->options.target_name, "sim") != 0)
        refuse(parser,
               "launch cannot use --target %s: only the simulator has the command "
               "processor that starts kernels. Leave --target out.",
               job->options.target_name);
    if (job->build.options.heap_size)
        refuse(parser, "kernels have no heap, so --heap does not apply; give them a buffer");
    if (!ob_build_recognises(job->program))
        job_check_built(parser, job);
    if (job->options.threads > 1 && (job->options.check || job->run.trace)) {
        complain("%s runs the harts on one thread", job->options.check ? "--check" : "--trace");
        job->options.threads = 1;
    }
}

/* ---- The program and its machine ---- */

/* `image` is NULL if it has yet to be built. */
static bool open_machine(struct job *job, const ob_image *image)
{
    const char *const *settings = job->choice.settings.items;
    const char *name = job->choice.name;
    ob_error error;
    return succeeded(name || !image
                         ? ob_machine_open(&job->machine, name ? name : "refsi", settings, &error)
                         : ob_machine_for_kernels(&job->machine, image, settings, &error),
                     &error) &&
           succeeded(ob_machine_check_launch(job->machine, &error), &error);
}

static bool open_program(struct job *job, ob_image **image)
{
    ob_error error;
    if (ob_build_recognises(job->program))
        return open_machine(job, NULL) && job_build(job, image);
    return succeeded(ob_image_open(image, job->program, &error), &error) &&
           open_machine(job, *image);
}

/* The new number comes first among the settings, so that one of the user's overrides it. */
static bool add_harts(struct job *job, unsigned harts)
{
    if (harts <= ob_machine_harts(job->machine))
        return true;
    struct list settings = {0};
    list_add(&settings, text_of("core.harts=%u", harts));
    list_add_all(&settings, &job->choice.settings);
    ob_machine *smaller = job->machine;
    ob_error error;
    ob_status status = ob_machine_vary(&job->machine, smaller, settings.items, &error);
    ob_machine_free(smaller);
    free(settings.items);
    return succeeded(status, &error);
}

static int perform(struct parser *parser)
{
    struct request request = {JOB_INIT, .launch = OB_LAUNCH_INIT};
    struct job *job = &request.job;
    struct operands operands;
    parse(parser, &request);
    if (!operands_read(&operands, &request.operands, &job->files))
        return STATUS_CANNOT_RUN;

    ob_image *image;
    ob_kernel kernel;
    unsigned harts;
    ob_error error;
    request.launch.kernel = &kernel;
    request.launch.arguments = operands.arguments;
    request.launch.argument_count = operands.count;
    if (!open_program(job, &image) ||
        !succeeded(ob_kernel_find(&kernel, image, request.kernel, &error), &error) ||
        !succeeded(ob_launch_check(&harts, &request.launch, &error), &error) ||
        !operands_check(&operands, &kernel) || !add_harts(job, harts))
        return STATUS_CANNOT_RUN;

    ob_launcher *launcher;
    const ob_result *result;
    if (!job_open_session(job) ||
        !succeeded(ob_launcher_open(&launcher, job->session, request.stack_size, &error), &error) ||
        !succeeded(ob_launcher_load(launcher, image, &error), &error) ||
        !operands_place(&operands, launcher) || !job_prepare(job, image))
        return STATUS_CANNOT_RUN;
    bool ok =
        succeeded(ob_launcher_run(&result, launcher, &request.launch, &job->run, &error), &error);
    if (!result)
        return STATUS_CANNOT_RUN;
    ok &= operands_save(&operands, job->session, result);
    return job_report(job, image, result, ok);
}

const struct command launch_command = {"launch", "run a kernel over a range of work-items", help,
                                       perform, .runs_a_program = true};
