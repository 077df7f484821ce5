/* Shared by the files that run the JIT: what to compile, where the results go, and the way in. */
#ifndef SIM_JIT_INTERNAL_H
#define SIM_JIT_INTERNAL_H

#include "sim/jit/jit.h"
#include "sim/jit/planner.h"
#include "sim/jit/quick/quick.h"
#include "sim/jit/worker.h"

/* Native code for one region. */
struct translation {
    struct site *root;
    struct native_code code;
    bool quick, cautious;
    int32_t fuel, tank; /* a quick one's: roughly, the instructions until it reports in */
    uint64_t fingerprint;
    uint32_t longest_reach;
    uint32_t exits, exit_limit; /* side exits, and how many call for another look at the profile */
    struct translation *next;
};

enum { QUEUE_CAPACITY = 4096 };

enum plugin_state { PLUGIN_UNOPENED, PLUGIN_OPENING, PLUGIN_OPEN, PLUGIN_BROKEN };

struct jit {
    struct engine *engine;
    struct sim_options options;
    struct worker *worker;
    enum plugin_state plugin;

    struct site *queue[QUEUE_CAPACITY]; /* for LLVM, in no order */
    size_t queued;
    struct plan *in_flight;
    bool in_flight_is_stale;
    uint64_t retired_before;         /* by harts that have since been reset */
    uint64_t random, visits_to_wait; /* for the tests' jitter */

    struct translation *translations; /* including any that have been replaced */
    bool has_garbage;                 /* some may have been replaced */
    struct quick_pages quick_pages;
    size_t optimised_bytes;
    struct entry_point entry_points[ENTRY_POINT_COUNT];

    uint64_t fallbacks[FALLBACK_COUNT];
    uint64_t regions_compiled, bytes_compiled;
    double compile_seconds;
};

/* ---- native.c ---- */

extern const struct helpers native_helpers;

/* ---- jit.c ---- */

void jit_note_side_exit(struct jit *jit, struct translation *translation, uint64_t pc);

/* ---- roots.c ---- */

/* A plan that covers the site, from the best place to start. NULL if memory runs out. */
struct plan *plan_around(struct hart *hart, struct site *site, enum purpose purpose);

/* ---- translations.c ---- */

/* Gives the plan what its code will refer to, with a new translation. False if memory runs out. */
bool translation_begin(struct jit *jit, struct plan *plan);

/* Takes the plan's translation, whose code is there now, and makes it its root's. */
void translation_install(struct jit *jit, const struct plan *plan);

/* Leaves the site to the interpreter. Its code may still be running, so it is freed later. */
void translation_unlink(struct jit *jit, struct site *root);

bool translations_have_room(const struct jit *jit);

/* Lets a site go this many more visits before it counts as hot again. */
static inline void site_cool(struct site *site, uint32_t visits)
{
    site->wanted = false;
    site->cooled_at = site->heat;
    site->hot_at = site->translation ? 0 : site->heat + visits;
}

#endif
