/*
 * Reading a command's line. getopt will not do, since options that are not ours go to the compiler
 * as they are. A command is a loop:
 *
 *     while (parser_next(parser))
 *         if (!take_flag(parser, "--this", &this) && !take_text(parser, "--that", &that))
 *             take_only_file(parser, &path);
 *
 * Wrong usage ends the process, and so does --help.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/command.h"
#include "cli/memory.h"

struct parser {
    const struct command *command;
    char **rest;
    const char *option, *value; /* the ones just taken */
    bool past_options;          /* -- has been seen */
    struct list tried;          /* the options that the next word has turned out not to be */
};

/* Whether there is another word. */
bool parser_next(struct parser *parser);

/* ---- Options. Each takes the next word, and returns true, if it is that option ---- */

/* `given` may be NULL. */
bool take_flag(struct parser *parser, const char *name, bool *given);

/* "NAME VALUE", "--NAME=VALUE" or "-oVALUE". It leaves the value in the parser. */
bool take_value(struct parser *parser, const char *name);

bool take_text(struct parser *parser, const char *name, const char **text);
bool take_another(struct parser *parser, const char *name, struct list *list);
bool take_input(struct parser *parser, const char *name, const char **path);
bool take_output(struct parser *parser, const char *name, const char **path);
bool take_positive(struct parser *parser, const char *name, uint64_t *number);
bool take_real(struct parser *parser, const char *name, double *number);

/* One of a NULL-terminated list of words. */
bool take_choice(struct parser *parser, const char *name, const char *const *words,
                 unsigned *index);

/* -m and --set. */
struct machine_choice {
    const char *name; /* NULL if none was given */
    struct list settings;
};

#define DEFAULT_MACHINE "virt32"

bool take_machine(struct parser *parser, struct machine_choice *choice);

/* ---- Other words, once every option has been tried ---- */

bool next_is_option(const struct parser *parser);

/* It refuses an option. */
const char *take_word(struct parser *parser);

/* For a command that reads one file. It refuses a second. */
void take_only_file(struct parser *parser, const char **path);

/* ---- Wrong usage. Each complains, and exits with the command's status for that ---- */

_Noreturn void refuse(const struct parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The value just taken. `form` says what it should have been: "a number". */
_Noreturn void refuse_value(const struct parser *parser, const char *form);

/* The next word. If it is an option, the nearest of those that were tried is offered. */
_Noreturn void refuse_next(const struct parser *parser);

/* `what` is missing: "a program". */
_Noreturn void refuse_without(const struct parser *parser, const char *what);

/* ---- Words ---- */

bool asks_for_help(const char *word);

/* The one of a NULL-terminated list that was meant, whatever their dashes; NULL if none is near. */
const char *nearest_word(const char *word, const char *const *candidates);

#endif
