/* outboard cc */
#include "cli/build.h"
#include "cli/files.h"
#include "cli/messages.h"

#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: outboard cc [-m MACHINE] SOURCES... -o OUT.elf [compiler options]\n"
    "\n"
    "Compiles C, C++ and assembly with clang, and links them with start-up code, picolibc and a\n"
    "linker script made from the machine file.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default " DEFAULT_MACHINE ")\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --stack SIZE             the stack's size\n"
    "  --heap SIZE              the heap's size (default: all that is left)\n"
    "  --sample CYCLES          link the sampler in, and start it before main\n"
    "  -v                       print the commands, and keep the files that they name\n"
    "\n"
    "Anything else goes to clang, after -O2 -g. With -T your linker script is used, with\n"
    "-nostartfiles your start-up code, and with -nostdlib nothing of ours at all.\n"
    "\n"
    "example: outboard cc -m coral examples/dot.c -o dot.elf\n";

static int perform(struct parser *parser)
{
    struct machine_choice choice = {DEFAULT_MACHINE};
    struct build build = BUILD_INIT;
    while (parser_next(parser)) {
        if (strcmp(*parser->rest, "--version") == 0) { /* ours, and then the compiler's */
            puts("outboard " OB_VERSION);
            flush_stdout();
        }
        if (!take_text(parser, "-o", &build.options.output) && !take_machine(parser, &choice) &&
            !take_build_option(parser, &build) &&
            !take_positive(parser, "--sample", &build.options.sample_period))
            take_compiler_argument(parser, &build);
    }

    ob_machine *machine;
    ob_error error;
    if (ob_machine_open(&machine, choice.name, choice.settings.items, &error) != OB_OK)
        return command_failure(&error);

    struct files files = {0}; /* the library looks after the sources */
    files_add_machine(&files, machine);
    files_add(&files, FILE_OUTPUT, build.options.output, "-o");
    if (!files_are_apart(&files))
        return STATUS_USAGE;
    if (build_end(ob_build(machine, build_begin(&build), &error)) != OB_OK)
        return command_failure(&error);
    return 0;
}

const struct command cc_command = {"cc", "compile and link for a machine", help, perform};
