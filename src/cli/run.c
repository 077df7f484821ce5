/* outboard run */
#include "cli/packed.h"

#include "cli/terminal.h"
#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: outboard run [-m MACHINE] PROGRAM [OPTIONS] [-- ARGUMENTS]\n"
    "       outboard run [OPTIONS] -- PROGRAM [ARGUMENTS]\n"
    "\n"
    "Runs an ELF file, a module, or sources, which are first compiled as `outboard cc` would.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default: the one it was built for)\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --target TARGET          where to run it: sim, qemu, gdb:HOST:PORT or coral:HOST:PORT\n"
    "  --flash [PATH=]FILE      put a file, a folder or a FAT image in the machine's flash\n"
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
    "  --profile FILE           count every cycle by instruction and call, for outboard report\n"
    "  --thread-symbol SYMBOL   ... and by this variable's value, as with pxCurrentTCB\n"
    "  --sample CYCLES          ... or sample it on any target, by a timer of about that period\n"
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

static bool parse(struct job *job, struct list *flash, char **arguments)
{
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !job->help) {
        if (take_flag(&parser, "--")) {
            if (!job->program && *parser.rest) /* as CTest calls an emulator */
                list_add(&job->inputs, job->program = *parser.rest++);
            job->limits.arguments = (const char *const *)parser.rest;
            break;
        }
        if (take_value(&parser, "--flash"))
            list_add(flash, parser.value);
        else if (!take_job_option(&parser, job))
            take_job_input(&parser, job, "run");
    }
    if (parser.failed || job->help)
        return !parser.failed;
    if (!job_check(job, "run"))
        return false;
    if (ob_build_recognises(job->program) || ob_packed_recognises(job->program))
        return true;
    if (job->inputs.count > 1)
        return complain("%s is not source code, so '%s' cannot go with it; the program's own "
                        "arguments go after --",
                        job->program, job->inputs.items[job->inputs.items[0] == job->program]);
    return (!job->build.stack_size && !job->build.heap_size) ||
           complain("%s is linked already; give --stack and --heap to outboard cc", job->program);
}

static bool open_program(struct job *job, ob_machine **machine, ob_image **image)
{
    const char *const *settings = job->machine.settings.items;
    const char *name = job->machine.name;
    ob_error error;
    if (!ob_build_recognises(job->program))
        return succeeded(ob_image_open(image, job->program, &error), &error) &&
               succeeded(name ? ob_machine_open(machine, name, settings, &error)
                              : ob_machine_for_image(machine, *image, settings, &error),
                         &error);

    return succeeded(ob_machine_open(machine, name ? name : DEFAULT_MACHINE, settings, &error),
                     &error) &&
           job_build(job, *machine, image);
}

int command_run(char **arguments)
{
    struct job job = job_for(arguments);
    struct list flash = list_for(arguments);
    if (!parse(&job, &flash, arguments))
        return STATUS_CANNOT_RUN;
    if (job.help)
        return fputs(help, stdout) < 0;
    job.session.patience = job.limits.timeout;

    ob_machine *machine;
    ob_image *image;
    ob_session *session;
    const ob_result *result;
    ob_error error;
    bool is_open = ob_packed_recognises(job.program)
                       ? open_module(&job, &flash, &machine, &image)
                       : open_program(&job, &machine, &image) && add_flash(&flash, machine, image);
    if (!is_open || !succeeded(ob_session_open(&session, machine, &job.session, &error), &error))
        return STATUS_CANNOT_RUN;
    bool has_run = succeeded(ob_session_load(session, image, &error), &error) &&
                   job_prepare(&job, session, image, machine) &&
                   succeeded(ob_session_run(&result, session, &job.limits, &error), &error);
    int status = has_run ? job_report(&job, session, image, result, true) : STATUS_CANNOT_RUN;
    /* A QEMU is to be gone before we are, and a server to be left with no breakpoints. */
    if (job.session.target_name || strncmp(ob_machine_isa(machine), "rv", 2) != 0) {
        catch_signals(NULL);
        ob_session_free(session);
    }
    return status;
}
