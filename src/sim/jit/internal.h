/* Shared by the files that run the JIT: what to compile, the thread that does, and the way in. */
#ifndef SIM_JIT_INTERNAL_H
#define SIM_JIT_INTERNAL_H

#include "sim/jit/jit.h"
#include "sim/jit/planner.h"
#include "sim/jit/worker.h"

/* Native code for one region. */
struct translation {
    struct site *root;
    struct native_code code;
    uint64_t fingerprint;
    uint32_t longest_reach;
    uint32_t exits, exit_limit; /* side exits, and how many call for another look at the profile */
    bool cautious;
    struct translation *next;
};

enum { QUEUE_CAPACITY = 4096 };

struct jit {
    struct sim *sim;
    struct sim_options options;
    struct worker *worker;
    bool broken; /* the plug-in has failed, and the user has been told */

    struct site *queue[QUEUE_CAPACITY]; /* hot, in no order */
    size_t queued;
    struct plan *in_flight;
    bool in_flight_is_stale;
    uint64_t interpreted_before;     /* in earlier runs */
    uint64_t random, visits_to_wait; /* for the tests' jitter */

    struct translation *translations; /* those that have been replaced, too */
    size_t code_bytes;
    struct entry_point entry_points[ENTRY_POINT_COUNT];

    uint64_t fallbacks[FALLBACK_COUNT];
    uint64_t regions_compiled, bytes_compiled;
    double compile_seconds;
};

extern const struct helpers native_helpers;

void jit_note_side_exit(struct jit *jit, struct translation *translation);

#endif
