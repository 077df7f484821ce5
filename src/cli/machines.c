/* outboard machines */
#include "cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char help[] = "usage: outboard machines [MACHINE] [--set SECTION.KEY=VALUE]...\n"
                           "\n"
                           "Lists the built-in machines. Given a name or a file, checks that "
                           "machine and prints it as one\n"
                           "complete machine file, which is a good start for your own.\n"
                           "\n"
                           "example: outboard machines coral --set dtcm.size=64K > mine.ini\n";

static void print_summary(void *context, const ob_machine *machine)
{
    (void)context;
    printf("%-15s%s\n%15s%s", ob_machine_name(machine), ob_machine_description(machine), "",
           ob_machine_isa(machine));
    ob_region region;
    for (size_t i = 0; ob_machine_region(&region, machine, i); i++) {
        unsigned shift = region.size % (1U << 20) == 0   ? 20
                         : region.size % (1U << 10) == 0 ? 10
                                                         : 0;
        if (strcmp(region.type, "memory") == 0)
            printf(", %s %" PRIu64 "%s", region.name, region.size >> shift,
                   shift == 20 ? "M"
                   : shift     ? "K"
                               : "");
    }
    putchar('\n');
}

int command_machines(char **arguments)
{
    struct parser parser = {.rest = arguments};
    struct machine_choice choice = {NULL, list_for(arguments)};
    while (parser_has_more(&parser)) {
        if (take_help(&parser))
            return fputs(help, stdout) < 0;
        if (take_machine(&parser, &choice))
            continue;
        if (**parser.rest == '-' || choice.name)
            parser.failed = !complain("machines does not take '%s'; see outboard machines --help",
                                      *parser.rest);
        choice.name = *parser.rest++;
    }
    if (!parser.failed && !choice.name && choice.settings.count)
        parser.failed = !complain("--set needs a machine to change");
    if (parser.failed)
        return STATUS_USAGE;

    ob_machine *machine;
    ob_error error;
    if (!choice.name)
        return succeeded(ob_machine_each(print_summary, NULL, &error), &error) ? 0 : STATUS_FAILURE;
    if (!succeeded(ob_machine_open(&machine, choice.name, choice.settings.items, &error), &error))
        return STATUS_FAILURE;
    fputs(ob_machine_text(machine), stdout);
    return 0;
}
