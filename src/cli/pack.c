/* outboard pack */
#include "cli/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    "example: outboard pack -m stm32f4 -Os game.c -o game.obm --firmware badge.elf\n";

struct request {
    struct machine_choice machine;
    struct list passed;
    const char **exports;
    size_t export_count;
    const char *firmware;
    ob_build_options build;
    ob_pack_options pack;
};

static void add_exports(struct request *request, const char *names)
{
    for (size_t length; (length = strcspn(names += strspn(names, ", "), ", ")); names += length) {
        const char *name = strndup(names, length);
        request->exports =
            reallocarray(request->exports, request->export_count + 2, sizeof *request->exports);
        if (!request->exports || !name)
            abort();
        request->exports[request->export_count++] = name;
        request->exports[request->export_count] = NULL;
    }
}

static bool take_own_option(struct parser *parser, struct request *request)
{
    if (take_value(parser, "-o"))
        request->build.output = parser->value;
    else if (strncmp(*parser->rest, "-o", 2) == 0)
        request->build.output = *parser->rest++ + 2;
    else if (take_value(parser, "--export"))
        add_exports(request, parser->value);
    else if (take_value(parser, "--firmware"))
        request->firmware = parser->value;
    else if (take_value(parser, "--stack-arguments"))
        parser->failed |= !parser->failed &&
                          !ob_number_parse(&request->pack.stack_arguments, parser->value) &&
                          !complain("--stack-arguments takes a number, not '%s'", parser->value);
    else
        return take_machine(parser, &request->machine) ||
               take_build_option(parser, &request->build);
    return true;
}

int command_pack(char **arguments)
{
    struct parser parser = {.rest = arguments};
    struct request request = {.machine = {DEFAULT_MACHINE, list_for(arguments)},
                              .passed = list_for(arguments),
                              .build = OB_BUILD_OPTIONS_INIT,
                              .pack = OB_PACK_OPTIONS_INIT};
    if (isatty(STDERR_FILENO))
        list_add(&request.passed, "-fdiagnostics-color");
    while (parser_has_more(&parser)) {
        if (take_help(&parser))
            return fputs(help, stdout) < 0;
        if (!take_own_option(&parser, &request))
            take_compiler_argument(&parser, &request.passed);
    }
    if (!parser.failed && request.firmware && request.build.output &&
        is_same_file(request.firmware, request.build.output))
        parser.failed = !complain("%s is the firmware, and would be overwritten", request.firmware);
    if (parser.failed)
        return STATUS_USAGE;

    ob_machine *machine;
    ob_image *firmware = NULL;
    ob_error error;
    if (request.firmware && !succeeded(ob_image_open(&firmware, request.firmware, &error), &error))
        return STATUS_FAILURE;
    request.build.arguments = request.passed.items;
    request.build.notice = print_line;
    request.pack.exports = request.exports;
    request.pack.firmware = firmware;
    if (succeeded(
            ob_machine_open(&machine, request.machine.name, request.machine.settings.items, &error),
            &error) &&
        succeeded(ob_pack(machine, &request.build, &request.pack, &error), &error))
        return 0;
    return error.status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
}
