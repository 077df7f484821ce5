/* The command line. It uses the public API and nothing else. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <outboard/outboard.h>

enum { STATUS_FAILURE = 1, STATUS_USAGE = 2, STATUS_CANNOT_RUN = 125 };

/* Each takes the arguments after its name, NULL-terminated, and returns the exit status. */
int command_run(char **arguments);
int command_cc(char **arguments);
int command_launch(char **arguments);
int command_tile(char **arguments);
int command_pack(char **arguments);
int command_report(char **arguments);
int command_place(char **arguments);
int command_serve(char **arguments);
int command_inspect(char **arguments);
int command_machines(char **arguments);

/* Writes a line to stderr, after "outboard: " and after any output so far. Returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes a line to stdout, without the control characters that a name from a file may have. */
void show(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains unless the status is OB_OK. */
bool succeeded(ob_status status, const ob_error *error);

/* An ob_notice_fn each, with and without "outboard: ". */
void print_notice(void *context, const char *text);
void print_line(void *context, const char *text);

/* A NULL-terminated list with room for every argument. */
struct list {
    const char **items;
    size_t count;
};

struct list list_for(char **arguments);

static inline void list_add(struct list *list, const char *item)
{
    list->items[list->count++] = item;
}

/* ---- Options ---- */

struct parser {
    char **rest;
    const char *value; /* of the option just taken */
    bool failed;       /* and the user has been told why */
};

static inline bool parser_has_more(const struct parser *parser)
{
    return *parser->rest && !parser->failed;
}

/* Each consumes the next argument and returns true if it is that option. */
bool take_flag(struct parser *parser, const char *name);
bool take_value(struct parser *parser, const char *name); /* "NAME VALUE" or "--NAME=VALUE" */
bool take_positive(struct parser *parser, const char *name, uint64_t *number);
bool take_real(struct parser *parser, const char *name, double *number);
bool take_help(struct parser *parser);

/* -m and --set. */
struct machine_choice {
    const char *name; /* NULL if none was given */
    struct list settings;
};

bool take_machine(struct parser *parser, struct machine_choice *choice);

/* -v, --stack and --heap. */
bool take_build_option(struct parser *parser, ob_build_options *options);

/* Moves the next argument to the list, with its value if it is a compiler option that has one. */
void take_compiler_argument(struct parser *parser, struct list *arguments);

#define DEFAULT_MACHINE "virt32"

#endif
