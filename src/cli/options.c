/*
 * Reading options. getopt will not do, since those that are not ours go to the compiler as they
 * are.
 */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct list list_for(char **arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    const char **items = (const char **)calloc(count + 2, sizeof *items);
    if (!items)
        abort();
    return (struct list){items, 0};
}

bool take_flag(struct parser *parser, const char *name)
{
    if (!*parser->rest || strcmp(*parser->rest, name) != 0)
        return false;
    parser->rest++;
    return true;
}

bool take_help(struct parser *parser)
{
    return take_flag(parser, "--help") || take_flag(parser, "-h");
}

bool take_value(struct parser *parser, const char *name)
{
    const char *word = *parser->rest;
    size_t length = strlen(name);
    if (word && name[1] == '-' && strncmp(word, name, length) == 0 && word[length] == '=') {
        parser->value = word + length + 1;
        parser->rest++;
    } else if (!take_flag(parser, name)) {
        return false;
    } else if (*parser->rest) {
        parser->value = *parser->rest++;
    } else {
        parser->value = "";
        parser->failed = !complain("%s needs a value", name);
    }
    return true;
}

bool take_positive(struct parser *parser, const char *name, uint64_t *number)
{
    if (!take_value(parser, name))
        return false;
    if (!parser->failed && (!ob_number_parse(number, parser->value) || !*number))
        parser->failed = !complain(
            "%s takes a positive number such as 4096, 0x1000 or 4K, not '%s'", name, parser->value);
    return true;
}

bool take_real(struct parser *parser, const char *name, double *number)
{
    if (!take_value(parser, name))
        return false;
    char *end;
    *number = strtod(parser->value, &end);
    if (!parser->failed && (end == parser->value || *end || !isfinite(*number) || *number < 0))
        parser->failed =
            !complain("%s takes a number such as 0.5 or 1e-6, not '%s'", name, parser->value);
    return true;
}

bool take_machine(struct parser *parser, struct machine_choice *choice)
{
    if (take_value(parser, "-m") || take_value(parser, "--machine"))
        choice->name = parser->value;
    else if (take_value(parser, "--set"))
        list_add(&choice->settings, parser->value);
    else
        return false;
    return true;
}

bool take_build_option(struct parser *parser, ob_build_options *options)
{
    if (!take_flag(parser, "-v"))
        return take_positive(parser, "--stack", &options->stack_size) ||
               take_positive(parser, "--heap", &options->heap_size);
    options->verbose = true;
    return true;
}

void take_compiler_argument(struct parser *parser, struct list *arguments)
{
    /* ORDER: toolchain/request.c */
    static const char *const with_values[] = {
        "-D",          "-U",       "-I",      "-L",         "-l",     "-T",      "-x",
        "-e",          "-u",       "-z",      "-MF",        "-MT",    "-MQ",     "-include",
        "-imacros",    "-isystem", "-iquote", "-idirafter", "-mllvm", "-Xclang", "-Xpreprocessor",
        "-Xassembler", "-Xlinker",
    };
    const char *word = *parser->rest++;
    list_add(arguments, word);
    for (size_t i = 0; i < sizeof with_values / sizeof *with_values; i++)
        if (strcmp(word, with_values[i]) == 0 && *parser->rest)
            list_add(arguments, *parser->rest++);
}
