/* outboard run */
#include "cli/flash.h"
#include "cli/job.h"
#include "cli/messages.h"
#include "cli/volume_items.h"

static const char help[] =
    "usage: outboard run [-m MACHINE] PROGRAM [OPTIONS] [-- ARGUMENTS]\n"
    "       outboard run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
    "\n"
    "Runs an ELF file, a module, or sources, which are first compiled as `outboard cc` would.\n"
    "\n"
    "  -m MACHINE                a name or a machine file (default: the one it was built for)\n"
    "  --set SECTION.KEY=VALUE   change one value of the machine\n"
    "  --target TARGET           where to run it: sim, qemu, gdb:HOST:PORT or coral:HOST:PORT\n"
    "  --flash [PATH=]FILE       put a file, a folder or a FAT image in the machine's flash\n"
    "  --in SYMBOL=SOURCE        write a variable: from a FILE, [TYPE:]VALUE,... or &SYMBOL\n"
    "  --out SYMBOL=FILE[:TYPE]  save a variable afterwards\n"
    "  --print SYMBOL[:TYPE]     print a variable afterwards\n"
    "  --dump RANGE              show memory afterwards: a SYMBOL, ADDRESS:LENGTH or FROM..TO\n"
    "  --expect SYMBOL=SOURCE    compare a variable afterwards\n"
    "  --tolerance X             the absolute difference that --expect allows\n"
    "  --max-cycles N            stop after N cycles\n"
    "  --timeout SECONDS         stop after that long on the host\n"
    "  --stats                   report where the cycles went, and how the program was run\n"
    "  --region FUNCTION         the same, for one function and all that it calls\n"
    "  --profile FILE            count every cycle by instruction and call, for outboard report\n"
    "  --thread-symbol SYMBOL    ... and by this variable's value, as with pxCurrentTCB\n"
    "  --sample CYCLES           ... or sample it on any target, by a timer of about that period\n"
    "  --check                   find uses of memory that was never written, and other hidden "
    "bugs\n"
    "  --no-stack-check          let the program run past the end of its stack\n"
    "  --gdb [HOST:]PORT         wait for a debugger before the first instruction\n"
    "  --trace FILE              write a line for each instruction\n"
    "  --trace-function NAME     ... in that function only\n"
    "  --trace-cycles FROM:TO    ... in those cycles only; either may be left out\n"
    "  --json FILE               save the outcome and the counts\n"
    "  --dir FOLDER              let the program use the files in this folder\n"
    "  --engine auto|interp|jit  how to run it; the results are the same\n"
    "  --stack SIZE, --heap SIZE, -v   for sources, as in `outboard cc`\n"
    "\n"
    "TYPE is u8 i8 u16 i16 u32 i32 u64 i64 f32 or f64, and may have a shape, as in f32:32x32.\n"
    "A data file is .npy or .png by its name, and raw bytes otherwise.\n"
    "\n"
    "The exit status is the program's own; 124 at a limit; 125 if it could not be run; 126 after\n"
    "a fault or a mismatch.\n"
    "\n"
    "example: outboard run -m coral examples/scale.c --in input=1,2,3,4,5,6,7,8 --print output\n";

static void parse(struct parser *parser, struct job *job, struct list *flash)
{
    while (parser_next(parser) && !(parser->past_options && job->program))
        if (!take_another(parser, "--flash", flash) && !take_job_option(parser, job))
            take_job_input(parser, job);
    job->run.arguments = (const char *const *)parser->rest;
    for (size_t i = 0; i < flash->count; i++)
        files_add(&job->files, FILE_INPUT, volume_item_source(flash->items[i]), NULL);

    job_check(parser, job);
    if (ob_packed_recognises(job->program))
        files_add(&job->files, FILE_INPUT, text_of("%s" OB_SIDE_FILE_ENDING, job->program), NULL);
    if (ob_build_recognises(job->program) || ob_packed_recognises(job->program))
        return;
    job_check_built(parser, job);
    if (job->build.options.stack_size || job->build.options.heap_size)
        refuse(parser, "%s is linked already; give --stack and --heap to outboard cc",
               job->program);
}

/* An ELF file, or sources. */
static bool open_program(struct job *job, ob_image **image)
{
    const char *const *settings = job->choice.settings.items;
    const char *name = job->choice.name;
    ob_error error;
    if (!ob_build_recognises(job->program))
        return succeeded(ob_image_open(image, job->program, &error), &error) &&
               succeeded(name ? ob_machine_open(&job->machine, name, settings, &error)
                              : ob_machine_for_image(&job->machine, *image, settings, &error),
                         &error);

    return succeeded(
               ob_machine_open(&job->machine, name ? name : DEFAULT_MACHINE, settings, &error),
               &error) &&
           job_build(job, image);
}

/* The image is firmware that loads the module from flash. Any other inputs are built into that. */
static bool open_module(struct job *job, const struct list *flash, ob_image **image)
{
    const char *const *settings = job->choice.settings.items;
    const char *name = job->choice.name;
    ob_packed *packed;
    ob_volume *volume;
    ob_error error;
    if (!succeeded(ob_packed_open(&packed, job->program, &error), &error) ||
        !succeeded(name ? ob_machine_open(&job->machine, name, settings, &error)
                        : ob_machine_for_packed(&job->machine, packed, settings, &error),
                   &error))
        return false;

    struct build runner = {job->build.options};
    for (size_t i = 0; i < job->build.arguments.count; i++)
        if (job->build.arguments.items[i] != job->program)
            list_add(&runner.arguments, job->build.arguments.items[i]);

    /* Its own name may be one that FAT cannot hold. */
    const ob_packed_contents *module = ob_packed_describe(packed);
    ob_volume_item item = {"MAIN.OBM", module->file, module->file_size};
    return flash_make_volume(&volume, flash, &item) &&
           succeeded(build_end(ob_build_runner(image, job->machine, packed, volume, item.path,
                                               build_begin(&runner), &error)),
                     &error);
}

static int perform(struct parser *parser)
{
    struct job job = JOB_INIT;
    struct list flash = {0};
    parse(parser, &job, &flash);

    ob_image *image = NULL;
    const ob_result *result = NULL;
    ob_error error;
    bool is_open =
        ob_packed_recognises(job.program)
            ? open_module(&job, &flash, &image)
            : open_program(&job, &image) && flash_add_to_image(image, job.machine, &flash);
    bool ok = is_open && job_open_session(&job) &&
              succeeded(ob_session_load(job.session, image, &error), &error) &&
              job_prepare(&job, image) &&
              succeeded(ob_session_run(&result, job.session, &job.run, &error), &error);
    int status = result ? job_report(&job, image, result, ok) : STATUS_CANNOT_RUN;
    job_close(&job);
    return status;
}

const struct command run_command = {"run", "run a program, or sources, and move data in and out",
                                    help, perform, .runs_a_program = true};
