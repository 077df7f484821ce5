/* A session's server for GDB, in all-stop mode. Harts are its threads. */
#ifndef RUN_DEBUGGER_DEBUGGER_H
#define RUN_DEBUGGER_DEBUGGER_H

#include "run/session.h"

/* In place of session_wait: lets GDB drive the run to its end, and gives the last stop. */
ob_status debugger_attend(ob_session *session, const ob_run_options *options, uint64_t cycle_limit,
                          ob_stop *stop, ob_error *error);

/* At the end of a series. */
void debugger_dismiss(ob_session *session);

#endif
