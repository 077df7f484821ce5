/*
 * Ctrl-C, SIGTERM, SIGHUP and a closed pipe. Mostly they end the process at once, which leaves
 * nothing behind. A build has tools to stop and files to remove, and a run has a report to make, so
 * those hold the signal back until they have.
 */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <outboard/outboard.h>
#include <signal.h>

/* Returns a flag that a signal sets. Holds nest, and the last release passes the signal on. */
const volatile sig_atomic_t *signals_hold(void);
void signals_release(void);

/* Names the session that a signal which is held back interrupts; NULL for none. */
void signals_interrupt(ob_session *session);

/* The signal that is being held back, or 0. */
int signals_caught(void);

/* Ends the process by that signal, if there is one. */
void signals_pass_on(void);

#endif
