/* Saying how a run ended and what went wrong: outcomes, fault reports and findings. */
#ifndef RUN_DIAGNOSIS_DIAGNOSIS_H
#define RUN_DIAGNOSIS_DIAGNOSIS_H

#include "run/session.h"

/* ---- remains.c ---- */

/* On a target without registers, completes a fault's stop from what is in memory. */
void remains_gather(ob_session *session, ob_stop *stop);

/* ---- traps.c ---- */

/* Fills in the stop's trap from the target's record. */
void traps_choose(ob_session *session, ob_stop *stop);

/* Adds the exceptions that did not end the run to the session's result. */
void traps_describe_handled(ob_session *session, const ob_stop *stop);

/* ---- outcome.c ---- */

/* Fails if the stop is none that a run can end with. */
ob_status outcome_check(const ob_session *session, const ob_stop *stop,
                        const ob_run_options *options, ob_error *error);

/* Fills in the session's result from how the target stopped. */
void outcome_describe(ob_session *session, const ob_stop *stop, const ob_run_options *options);

const char *trap_name(uint64_t cause);

/* ---- findings.c: each does nothing unless the session checks ---- */

/* After a load. */
ob_status findings_prepare(ob_session *session, ob_error *error);
void findings_free(ob_session *session);

/* A kernel's buffer, with a margin on either side that nothing should store to. */
struct fence {
    ob_range buffer;
    size_t argument; /* from 1 */
};

enum { BUFFER_MARGIN = 4096 };

void findings_fence(ob_session *session, struct fence fence);
void findings_unfence(ob_session *session);

/* Fills in what the target has to know. */
void findings_plan(const ob_session *session, ob_instruments *instruments);

/* When the session's notes have been freed, before a run or more of one. */
void findings_forget(ob_session *session);

void findings_add(void *context, const ob_finding *finding);

/* For bytes that the program is giving to the host. */
void findings_check_output(ob_session *session, uint64_t address, uint64_t size);

/* Adds them to the session's result, which an exit then no longer is. */
void findings_describe(ob_session *session);

#endif
