#include "cli/options.h"

#include "cli/files.h"
#include "cli/messages.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* ---- Words ---- */

bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static const char *without_dashes(const char *word)
{
    return word + strspn(word, "-");
}

const char *nearest_word(const char *word, const char *const *candidates)
{
    struct list bare = {0};
    for (size_t i = 0; candidates[i]; i++)
        list_add(&bare, without_dashes(candidates[i]));
    word = without_dashes(word);
    /* Any letter is near to any other. */
    const char *nearest = strlen(word) > 1 ? ob_text_nearest(word, bare.items) : NULL;
    free(bare.items);
    while (*candidates && without_dashes(*candidates) != nearest)
        candidates++;
    return *candidates;
}

/* ---- Wrong usage ---- */

void refuse(const struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain("%s", text_of_list(format, arguments));
    va_end(arguments);
    command_exit(parser->command,
                 parser->command->runs_a_program ? STATUS_CANNOT_RUN : STATUS_USAGE);
}

void refuse_value(const struct parser *parser, const char *form)
{
    refuse(parser, "%s takes %s, not '%s'", parser->option, form, parser->value);
}

void refuse_next(const struct parser *parser)
{
    const char *command = parser->command->name, *word = *parser->rest;
    if (!next_is_option(parser))
        refuse(parser, "%s does not take '%s'; see outboard %s --help", command, word, command);
    const char *name = text_of("%.*s", (int)strcspn(word, "="), word);
    if (name[1] != '-' && (strchr(name, '.') || access(word, F_OK) == 0))
        refuse(parser, "%s has no option %s; if that is a file, write ./%s", command, word, word);
    const char *meant = nearest_word(name, parser->tried.items);
    if (meant)
        refuse(parser, "%s has no option %s; did you mean %s?", command, name, meant);
    refuse(parser, "%s has no option %s; see outboard %s --help", command, name, command);
}

void refuse_without(const struct parser *parser, const char *what)
{
    const char *command = parser->command->name;
    refuse(parser, "%s needs %s; see outboard %s --help", command, what, command);
}

/* ---- Options ---- */

bool parser_next(struct parser *parser)
{
    if (*parser->rest && !parser->past_options && strcmp(*parser->rest, "--") == 0) {
        parser->past_options = true;
        parser->rest++;
    }
    if (!*parser->rest)
        return false;
    if (!parser->past_options && asks_for_help(*parser->rest)) {
        fputs(parser->command->help, stdout);
        command_exit(parser->command, 0);
    }
    parser->tried.count = 0;
    list_add(&parser->tried, "--help");
    return true;
}

/* It leaves in the parser the value that is part of the same word, or NULL. */
static bool take_name(struct parser *parser, const char *name)
{
    const char *word = *parser->rest;
    size_t length = strlen(name);
    list_add(&parser->tried, name);
    if (parser->past_options || strncmp(word, name, length) != 0)
        return false;
    if (!word[length])
        parser->value = NULL;
    else if (name[1] == '-' && word[length] == '=')
        parser->value = word + length + 1;
    else if (strcmp(name, "-o") == 0) /* but not -m, with which many a compiler option starts */
        parser->value = word + length;
    else
        return false;
    parser->option = name;
    parser->rest++;
    return true;
}

bool take_flag(struct parser *parser, const char *name, bool *given)
{
    if (!take_name(parser, name))
        return false;
    if (parser->value)
        refuse_value(parser, "no value");
    if (given)
        *given = true;
    return true;
}

bool take_value(struct parser *parser, const char *name)
{
    if (!take_name(parser, name))
        return false;
    if (parser->value)
        return true;
    if (!*parser->rest || strncmp(*parser->rest, "--", 2) == 0)
        refuse(parser, "%s needs a value; see outboard %s --help", name, parser->command->name);
    parser->value = *parser->rest++;
    return true;
}

bool take_text(struct parser *parser, const char *name, const char **text)
{
    if (!take_value(parser, name))
        return false;
    *text = parser->value;
    return true;
}

bool take_another(struct parser *parser, const char *name, struct list *list)
{
    if (!take_value(parser, name))
        return false;
    list_add(list, parser->value);
    return true;
}

static bool take_path(struct parser *parser, const char *name)
{
    if (!take_value(parser, name))
        return false;
    if (!*parser->value)
        refuse_value(parser, "the name of a file");
    return true;
}

bool take_input(struct parser *parser, const char *name, const char **path)
{
    if (!take_path(parser, name))
        return false;
    *path = input_path(parser->value);
    return true;
}

bool take_output(struct parser *parser, const char *name, const char **path)
{
    if (!take_path(parser, name))
        return false;
    *path = output_path(parser->value);
    return true;
}

bool take_positive(struct parser *parser, const char *name, uint64_t *number)
{
    if (!take_value(parser, name))
        return false;
    if (!ob_number_parse(number, parser->value) || !*number)
        refuse_value(parser, "a positive number such as 4096, 0x1000 or 4K");
    return true;
}

bool take_real(struct parser *parser, const char *name, double *number)
{
    if (!take_value(parser, name))
        return false;
    char *end;
    *number = strtod(parser->value, &end);
    if (end == parser->value || *end || !isfinite(*number) || *number < 0)
        refuse_value(parser, "a number such as 0.5 or 1e-6");
    return true;
}

bool take_choice(struct parser *parser, const char *name, const char *const *words, unsigned *index)
{
    if (!take_value(parser, name))
        return false;
    for (*index = 0; words[*index]; ++*index)
        if (strcasecmp(parser->value, words[*index]) == 0)
            return true;
    const char *form = *words;
    while (*++words)
        form = text_of("%s%s%s", form, words[1] ? ", " : " or ", *words);
    refuse_value(parser, form);
}

bool take_machine(struct parser *parser, struct machine_choice *choice)
{
    if (!take_value(parser, "-m") && !take_value(parser, "--machine"))
        return take_another(parser, "--set", &choice->settings);
    choice->name = input_path(parser->value);
    return true;
}

/* ---- Other words ---- */

bool next_is_option(const struct parser *parser)
{
    const char *word = *parser->rest;
    return !parser->past_options && word[0] == '-' && word[1];
}

const char *take_word(struct parser *parser)
{
    if (next_is_option(parser))
        refuse_next(parser);
    return *parser->rest++;
}

void take_only_file(struct parser *parser, const char **path)
{
    if (*path)
        refuse_next(parser);
    *path = input_path(take_word(parser));
}
