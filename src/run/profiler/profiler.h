/* Where a session's cycles went: its statistics, and the profile of a run or of a series. */
#ifndef RUN_PROFILER_PROFILER_H
#define RUN_PROFILER_PROFILER_H

#include "event/event.h"
#include "run/session.h"

/* ---- usage.c ---- */

/* After a load. It prepares the profile too. */
ob_status usage_prepare(ob_session *session, ob_error *error);
void usage_plan(const ob_session *session, ob_instruments *instruments);

/* Takes the target's samples, for the statistics and the profile. */
void usage_collect(ob_session *session);

/* Adds to the session's result, if its options ask. */
void usage_describe(ob_session *session);

/* ---- profiler.c: each does nothing unless the session's options name a profile ---- */

/* Before a load is undone. */
void profiler_unload(ob_session *session);

/* Around a run, or more of one. Unless that is in a series, the end writes the file. */
ob_status profiler_begin(ob_session *session, bool in_series, ob_error *error);
ob_status profiler_end(ob_session *session, const ob_result *result, ob_error *error);
ob_status profiler_end_series(ob_session *session, ob_error *error);

/* ---- exact.c: what the simulator has counted and announced ---- */

/* Its context is the session. */
event_fn exact_listen;

/* On entry to the loader's ob_image_changed. */
void exact_follow_module(ob_session *session);

/* ---- sampled.c: each does nothing unless the session samples ---- */

/* Before a start: tells the program's sampler what is wanted. */
ob_status sampled_request(ob_session *session, ob_error *error);

/* Empties the ring. */
void sampled_collect(ob_session *session);

#endif
