/* outboard machines */
#include "cli/options.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "usage: outboard machines [MACHINE] [--set SECTION.KEY=VALUE]...\n"
    "\n"
    "Lists the built-in machines. Given a name or a file, checks that machine and prints it as\n"
    "one complete machine file, which is a good start for your own.\n"
    "\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "\n"
    "example: outboard machines coral --set dtcm.size=64K > mine.ini\n";

static void print_memory(const ob_region *region)
{
    if (region->size % (1U << 20) == 0)
        printf(", %s %" PRIu64 "M", region->name, region->size >> 20);
    else if (region->size % (1U << 10) == 0)
        printf(", %s %" PRIu64 "K", region->name, region->size >> 10);
    else
        printf(", %s %" PRIu64, region->name, region->size);
}

static void print_summary(void *context, const ob_machine *machine)
{
    (void)context;
    printf("%-15s%s\n%15s%s", ob_machine_name(machine), ob_machine_description(machine), "",
           ob_machine_isa(machine));
    ob_region region;
    for (size_t i = 0; ob_machine_region(&region, machine, i); i++)
        if (strcmp(region.type, "memory") == 0)
            print_memory(&region);
    putchar('\n');
}

static int perform(struct parser *parser)
{
    struct machine_choice choice = {0};
    while (parser_next(parser))
        if (!take_machine(parser, &choice))
            take_only_file(parser, &choice.name);
    if (!choice.name && choice.settings.count)
        refuse(parser, "--set needs a machine to change");

    ob_machine *machine;
    ob_error error;
    if (!choice.name)
        return ob_machine_each(print_summary, NULL, &error) == OB_OK ? 0 : command_failure(&error);
    if (ob_machine_open(&machine, choice.name, choice.settings.items, &error) != OB_OK)
        return command_failure(&error);
    fputs(ob_machine_text(machine), stdout);
    return 0;
}

const struct command machines_command = {"machines", "list the machines, or show one", help,
                                         perform};
