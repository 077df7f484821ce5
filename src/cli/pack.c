/* outboard pack */
#include "cli/build.h"
#include "cli/files.h"

#include <string.h>

static const char help[] =
    "usage: outboard pack [-m MACHINE] SOURCES... -o OUT.obm [OPTIONS] [compiler options]\n"
    "\n"
    "Builds a module: code that firmware loads, and that runs in flash where it lies. What the\n"
    "sources use and do not define is imported. Debug information goes to OUT.obm.debug.\n"
    "\n"
    "  -m MACHINE               a name or a machine file (default " DEFAULT_MACHINE ")\n"
    "  --set SECTION.KEY=VALUE  change one value of the machine\n"
    "  --export NAME[,NAME...]  export these, as well as main and whatever is marked OB_EXPORT.\n"
    "                           If there are none of those, all that is not static is exported\n"
    "  --firmware FILE.elf      check that this firmware has what the module imports\n"
    "  --stack-arguments BYTES  the most that firmware passes on the stack to a variadic function\n"
    "  -lc                      put the C library's functions in the module, and import none\n"
    "  -c                       only compile, to an object for a module\n"
    "  -v                       print the commands, and keep the files that they name\n"
    "\n"
    "Anything else goes to the compiler, after -O2.\n"
    "\n"
    "example: outboard pack -m stm32f4 -Os examples/portable.c -o portable.obm\n";

struct request {
    struct machine_choice choice;
    struct build build;
    ob_pack_options pack;
    struct list exports;
    const char *firmware;
};

static void add_exports(struct list *exports, const char *names)
{
    for (char *rest = text_of("%s", names), *name; (name = strsep(&rest, ", "));)
        if (*name)
            list_add(exports, name);
}

static bool take_option(struct parser *parser, struct request *request)
{
    if (take_value(parser, "--export")) {
        add_exports(&request->exports, parser->value);
    } else if (take_value(parser, "--stack-arguments")) {
        if (!ob_number_parse(&request->pack.stack_arguments, parser->value))
            refuse_value(parser, "a number");
    } else {
        return take_text(parser, "-o", &request->build.options.output) ||
               take_input(parser, "--firmware", &request->firmware) ||
               take_machine(parser, &request->choice) || take_build_option(parser, &request->build);
    }
    return true;
}

static int perform(struct parser *parser)
{
    struct request request = {{DEFAULT_MACHINE}, BUILD_INIT, OB_PACK_OPTIONS_INIT};
    while (parser_next(parser))
        if (!take_option(parser, &request))
            take_compiler_argument(parser, &request.build);

    ob_machine *machine;
    ob_error error;
    if (ob_machine_open(&machine, request.choice.name, request.choice.settings.items, &error) !=
        OB_OK)
        return command_failure(&error);

    struct files files = {0}; /* the library looks after the sources */
    files_add_machine(&files, machine);
    files_add(&files, FILE_INPUT, request.firmware, NULL);
    files_add(&files, FILE_OUTPUT, request.build.options.output, "-o");
    if (!files_are_apart(&files))
        return STATUS_USAGE;

    ob_image *firmware = NULL;
    if (request.firmware && ob_image_open(&firmware, request.firmware, &error) != OB_OK)
        return command_failure(&error);
    request.pack.exports = request.exports.items;
    request.pack.firmware = firmware;
    if (build_end(ob_pack(machine, build_begin(&request.build), &request.pack, &error)) != OB_OK)
        return command_failure(&error);
    return 0;
}

const struct command pack_command = {"pack", "build a module, which runs in flash where it lies",
                                     help, perform};
