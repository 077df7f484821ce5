/* Within the profiler: a profile in the making, of one run or of a series end to end. */
#ifndef RUN_PROFILER_STATE_H
#define RUN_PROFILER_STATE_H

#include "profile/ring.h"
#include "run/host/host.h"
#include "run/profiler/profiler.h"
#include "run/profiler/side_files.h"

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
    uint64_t tile_start; /* of the tile function that is running */
    size_t tile_step;    /* its place in the chain */

    struct side_files side_files;

    /* If it is sampled. */
    struct ring_reader reader;
    ob_error ring_damage;
};

static inline uint64_t profiler_time(const struct profiler *profiler, uint64_t clock)
{
    return profiler->time + (profiler->is_paused ? 0 : clock - MIN(clock, profiler->clock));
}

/* ---- profiler.c ---- */

/* After a load: finds the variable that tells threads apart. */
ob_status profiler_prepare(ob_session *session, ob_error *error);

/* Gives a thread the name that is in its control block, if there is one. */
void profiler_name_thread(ob_session *session, uint64_t handle);

/* ---- exact.c ---- */

extern const char *const exact_events[];
void exact_count(ob_session *session, const ob_sample *sample);

/* ---- sampled.c ---- */

/* After a load: finds the program's sampler, if the session samples. */
ob_status sampled_prepare(ob_session *session, ob_error *error);

/* Empties the ring for the last time in a run, and returns the profile's time. */
uint64_t sampled_end(ob_session *session);

#endif
