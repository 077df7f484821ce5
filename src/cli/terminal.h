/* A run's dealings with the terminal: the program's console, progress, and Ctrl-C. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include "cli/cli.h"

void terminal_attach(ob_session_options *options);

/* From now on, Ctrl-C ends the session's run in good order. */
void catch_signals(ob_session *session);

/* Takes the progress line away, if there is one. */
void progress_clear(void);

/* Ends the process by the signal that was caught, if one was. */
void pass_signal_on(void);

#endif
