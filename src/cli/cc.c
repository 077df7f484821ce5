/* outboard cc */
#include "cli/cli.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
    "example: outboard cc -m coral kernel.c -o kernel.elf\n";

int command_cc(char **arguments)
{
    struct parser parser = {.rest = arguments};
    struct machine_choice choice = {DEFAULT_MACHINE, list_for(arguments)};
    struct list passed = list_for(arguments);
    ob_build_options options = OB_BUILD_OPTIONS_INIT;
    if (isatty(STDERR_FILENO))
        list_add(&passed, "-fcolor-diagnostics");
    while (parser_has_more(&parser)) {
        if (take_help(&parser))
            return fputs(help, stdout) < 0;
        if (strcmp(*parser.rest, "--version") == 0) { /* ours, and then the compiler's */
            puts("outboard " OB_VERSION);
            fflush(stdout);
        }
        if (take_value(&parser, "-o"))
            options.output = parser.value;
        else if (strncmp(*parser.rest, "-o", 2) == 0)
            options.output = *parser.rest++ + 2;
        else if (!take_machine(&parser, &choice) && !take_build_option(&parser, &options) &&
                 !take_positive(&parser, "--sample", &options.sample_period))
            take_compiler_argument(&parser, &passed);
    }
    if (parser.failed)
        return STATUS_USAGE;

    ob_machine *machine;
    ob_error error;
    options.arguments = passed.items;
    options.notice = print_line;
    if (succeeded(ob_machine_open(&machine, choice.name, choice.settings.items, &error), &error) &&
        succeeded(ob_build(machine, &options, &error), &error))
        return 0;
    return error.status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
}
