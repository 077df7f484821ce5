/* The subcommands. Each is in the file of its name, and uses the public API and nothing else. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <outboard/outboard.h>

enum { STATUS_FAILURE = 1, STATUS_USAGE = 2, STATUS_CANNOT_RUN = 125 };

struct parser;

struct command {
    const char *name, *summary, *help;
    int (*perform)(struct parser *parser); /* returns the exit status */
    bool runs_a_program; /* the low statuses are then the program's, and ours is 125 */
};

extern const struct command run_command, cc_command, launch_command, tile_command, report_command,
    pack_command, place_command, serve_command, inspect_command, machines_command;

/*
 * Ends the process: by a signal if one was held back, and otherwise with this status, or with a
 * failure if stdout could not be written. `command` may be NULL.
 */
_Noreturn void command_exit(const struct command *command, int status);

/* Complains of the error, and returns the status for it of a command that runs no program. */
int command_failure(const ob_error *error);

#endif
