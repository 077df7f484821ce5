/* A run's dealings with the terminal: the program's console, and progress. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <outboard/outboard.h>

/*
 * Fills in the callbacks. If `*session` is not NULL when stdout fails, its run is interrupted,
 * since a program may print for ever. `session` may be NULL.
 */
void terminal_attach(ob_session_options *options, ob_session **session);

/* Keeps stdout for a file. From here on, whatever would be printed there goes to stderr. */
void terminal_leave_stdout(void);

#endif
