/* A session's profile: one run's, or a series' end to end. */
#ifndef RUN_PROFILER_PROFILER_H
#define RUN_PROFILER_PROFILER_H

#include "profile/ring.h"
#include "run/modules.h"
#include "run/session.h"

struct profiler {
    struct recorder *recorder;
    const ob_image *program; /* as the recorder has it loaded */
    bool in_series;
    const char *outcome; /* of the latest run */
    const char *setback; /* of the first in a series that ended without an exit */

    /* The profile's time stands still between runs, and while it is paused. */
    bool is_paused;
    uint64_t time, clock; /* its own and the target's, when it last started or stopped */

    ob_range thread_name; /* in what the thread variable points to */
    struct {
        uint64_t handle;
        thread_id thread;
    } former; /* a thread whose handle has gone to another, while its counts are collected */

    bool in_phase;
    struct event phase;

    struct side_files side_files;

    /* If it is sampled. */
    struct ring_reader reader;
    ob_error ring_damage;
};

static inline uint64_t profiler_time(const struct profiler *profiler, uint64_t clock)
{
    return profiler->time + (profiler->is_paused ? 0 : clock - MIN(clock, profiler->clock));
}

/* ---- profiler.c: each does nothing unless the session's options name a profile ---- */

/* After a load, and before it is undone. */
ob_status profiler_prepare(ob_session *session, ob_error *error);
void profiler_unload(ob_session *session);

/* Around a run, or more of one. Unless that is in a series, the end writes the file. */
ob_status profiler_begin(ob_session *session, bool in_series, ob_error *error);
ob_status profiler_end(ob_session *session, const ob_result *result, ob_error *error);
ob_status profiler_end_series(ob_session *session, ob_error *error);

/* Gives a thread the name that is in its control block, if there is one. */
void profiler_name_thread(ob_session *session, uint64_t handle);

/* ---- exact.c: what the simulator has counted and announced ---- */

extern const char *const exact_events[];
void exact_count(ob_session *session, const ob_sample *sample);

/* Its context is the session. */
event_fn exact_listen;

/* On entry to the loader's ob_image_changed. */
void exact_follow_module(ob_session *session);

/* ---- sampled.c: each but the last does nothing unless the session samples ---- */

/* After a load: finds the program's sampler. Before a start: tells it what is wanted. */
ob_status sampled_prepare(ob_session *session, ob_error *error);
ob_status sampled_request(ob_session *session, ob_error *error);

/* Empties the ring. */
void sampled_collect(ob_session *session);

/* The same, for the last time in a run. Returns the profile's time. */
uint64_t sampled_end(ob_session *session);

#endif
