/*
 * Decides what to compile and when. A hot site gets quick code at once. Where that goes on burning
 * fuel, or where there can be none, the site queues for LLVM.
 */
#include "sim/jit/internal.h"

#include "base/error.h"
#include "sim/board.h"
#include <stdlib.h>

enum {
    WARM_UP = 300000,    /* instructions: a shorter program is over before LLVM has loaded */
    HOT = 200,           /* visits to a block */
    HOT_AGAIN = 2000,    /* ... if LLVM's code covers it already */
    POLL_INTERVAL = 500, /* ... after which a queued block looks in again */
    MIN_FUEL = 200000,
    FUEL_PER_STEP = 4000, /* LLVM's time grows with a region, and so should the case for it */
    TANK_HEAT = 5000,     /* what burning a tank counts for, in visits */
    FIRST_EXIT_LIMIT = 64,
    STUBBORN_EXITS = 1024, /* that no change of profile explains */
    EXIT_HEAT = 8,         /* a side exit costs about as much as this many interpreted blocks */
    DEFAULT_CODE_LIMIT = 64 << 20,
};

static bool is_eager(const struct jit *jit)
{
    return jit->options.engine == OB_ENGINE_JIT;
}

/* `usual`, unless a test has asked for everything to happen early and at random. */
static uint32_t patience(struct jit *jit, uint32_t usual, uint32_t most_in_tests)
{
    jit->random = hash_mix(jit->random, 1);
    return jit->options.jitter ? (uint32_t)(jit->random % (most_in_tests + 1)) : usual;
}

static void give_notice(const struct sim_options *options, ob_error *reason)
{
    error_prefix(reason, "no JIT, so the interpreter runs alone: ");
    if (options->notice)
        options->notice(options->context, reason->message);
}

/* ---- The queue ---- */

static uint32_t warmth(const struct site *site)
{
    return site->heat - site->cooled_at;
}

static void enqueue(struct jit *jit, struct site *site)
{
    site->wanted = true;
    if (!site->queued && jit->queued < QUEUE_CAPACITY) {
        site->queued = true;
        jit->queue[jit->queued++] = site;
    }
}

/* The warmest site, or NULL. Those that have cooled since they were queued are dropped. */
static struct site *dequeue(struct jit *jit)
{
    struct site *best = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < jit->queued; i++) {
        struct site *site = jit->queue[i];
        site->queued = site->wanted;
        if (!site->queued)
            continue;
        if (!best || warmth(site) > warmth(best)) {
            struct site *beaten = best;
            best = site;
            site = beaten;
        }
        if (site)
            jit->queue[kept++] = site;
    }
    jit->queued = kept;
    if (best)
        best->queued = false;
    return best;
}

/* Code can only be freed once no frame of it is left on the stack. */
static bool has_room(struct jit *jit)
{
    bool room = translations_have_room(jit);
    jit->engine->hart->unwinding |= !room;
    return room;
}

/* ---- The quick tier ---- */

/* Where most of the work would go back to the interpreter's routines, it may as well stay there. */
static bool is_worth_it(const struct plan *plan)
{
    uint32_t left_out = 0;
    for (uint32_t i = 0; i < plan->step_count; i++)
        left_out += plan->steps[i].fallback == FALLBACK_FIRST_TIER;
    return 8 * left_out < plan->step_count;
}

static bool compile_quickly(struct jit *jit, struct site *site)
{
    struct plan *plan = plan_around(jit->engine->hart, site, FOR_QUICK_TIER);
    bool ok =
        plan && is_worth_it(plan) && plan_analyse(plan) && translation_begin(jit, plan) &&
        quick_compile(&jit->quick_pages, plan, &plan->translation->fuel, &plan->translation->code);
    if (ok) {
        struct translation *translation = plan->translation;
        translation->fuel = translation->tank =
            100 + (int32_t)patience(jit, MIN_FUEL + FUEL_PER_STEP * plan->step_count, 600);
        translation->exit_limit = 2U << MIN(translation->root->rebuilds / 2, 24);
        translation_install(jit, plan);
        for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++)
            if (!step->site->translation)
                step->site->hot_at = step->site->heat + patience(jit, HOT, 8);
    } else if (plan) {
        free(plan->translation);
    }
    plan_free(plan);
    return ok;
}

static void note_quick_exit(struct jit *jit, struct translation *translation, uint64_t pc)
{
    struct site *root = translation->root, *site = code_find(&jit->engine->code, pc);
    if (translation->fuel < 0) {
        translation->fuel = translation->tank;
        site->heat += TANK_HEAT;
        if (root->translation == translation && !site->optimised)
            enqueue(jit, site);
        else if (!site->translation) /* the interpreter will reach the better code that has come */
            site->hot_at += TANK_HEAT;
    } else if (root->translation == translation &&
               ++translation->exits >= translation->exit_limit) {
        translation_unlink(jit, root); /* it is still hot, so its next visit compiles it again */
        root->rebuilds += root->rebuilds < UINT8_MAX;
    }
}

/* ---- LLVM ---- */

void jit_note_side_exit(struct jit *jit, struct translation *translation, uint64_t pc)
{
    struct site *root = translation->root;
    if (translation->quick) {
        note_quick_exit(jit, translation, pc);
    } else if (root->translation == translation) {
        root->heat += EXIT_HEAT;
        if (++translation->exits >= translation->exit_limit)
            enqueue(jit, root);
    }
}

/* A translation that keeps taking side exits is made again, if that would change anything. */
static struct plan *plan_again(struct jit *jit, struct translation *old)
{
    struct plan *plan =
        plan_discover(jit->engine->hart, old->root, is_eager(jit) ? FOR_LLVM_UNSEEN : FOR_LLVM);
    if (!plan)
        return NULL;
    bool unchanged = plan_fingerprint(plan) == old->fingerprint;
    plan->cautious = old->cautious || unchanged;
    if (unchanged && (old->cautious || old->exits < STUBBORN_EXITS)) {
        plan_free(plan);
        plan = NULL;
    }
    old->exit_limit = (uint32_t)MIN(2 * (uint64_t)old->exits, UINT32_MAX / 4);
    old->exits %= UINT32_MAX / 4;
    return plan;
}

static void submit(struct jit *jit, struct plan *plan)
{
    jit->in_flight = plan;
    jit->in_flight_is_stale = false;
    jit->visits_to_wait = patience(jit, 0, 100);
    worker_submit(jit->worker, plan);
}

static void submit_next(struct jit *jit)
{
    struct site *hot = dequeue(jit);
    struct plan *plan = !hot             ? NULL
                        : hot->optimised ? plan_again(jit, hot->translation)
                                         : plan_around(jit->engine->hart, hot,
                                                       is_eager(jit) ? FOR_LLVM_UNSEEN : FOR_LLVM);
    if (plan && translation_begin(jit, plan))
        submit(jit, plan);
    else
        plan_free(plan);
}

static void install(struct jit *jit, const struct plan *plan)
{
    struct site *root = plan->translation->root;
    /* Each rebuild has to wait twice as long as the one before. */
    plan->translation->exit_limit =
        root->optimised ? root->translation->exit_limit : FIRST_EXIT_LIMIT;
    translation_install(jit, plan);
    site_cool(root, 0);
    for (uint32_t i = 0; i < plan->step_count && !is_eager(jit); i++) {
        /* Quick code would keep the hart out of the new code. A function may have other callers. */
        struct site *site = plan->steps[i].site;
        if (site->translation && !site->optimised && !site->called)
            translation_unlink(jit, site);
        if (!site->optimised)
            site_cool(site, patience(jit, HOT_AGAIN, 50));
    }
}

/* Waits for the worker's job, and installs the result if it is still wanted. */
static void collect(struct jit *jit)
{
    struct plan *plan = jit->in_flight;
    struct compilation *result = worker_collect(jit->worker);
    jit->in_flight = NULL;
    jit->compile_seconds += result->seconds;
    jit->plugin = result->ok ? PLUGIN_OPEN : PLUGIN_BROKEN;
    if (!result->ok)
        give_notice(&jit->options, &result->error);
    if (!plan)
        return;
    plan->translation->code = result->code;
    if (result->ok && !jit->in_flight_is_stale) {
        install(jit, plan);
    } else {
        if (result->ok)
            worker_release(jit->worker, &result->code);
        free(plan->translation);
    }
    plan_free(plan);
}

static bool worker_is_busy(const struct jit *jit)
{
    return jit->in_flight || jit->plugin == PLUGIN_OPENING;
}

static bool is_ready_to_collect(struct jit *jit)
{
    return is_eager(jit) ||
           (jit->options.jitter ? jit->visits_to_wait-- == 0 : worker_has_finished(jit->worker));
}

/* Plans are made only once the plug-in is open, by when the profile has had time to fill in. */
static void keep_worker_busy(struct jit *jit)
{
    for (;;) {
        if (worker_is_busy(jit) && is_ready_to_collect(jit))
            collect(jit);
        if (worker_is_busy(jit) || !jit->queued || jit->plugin == PLUGIN_BROKEN || !has_room(jit))
            return;
        if (jit->plugin == PLUGIN_OPEN) {
            submit_next(jit);
        } else if (is_eager(jit) ||
                   jit->retired_before + jit->engine->hart->retired >= patience(jit, WARM_UP, 0)) {
            jit->plugin = PLUGIN_OPENING;
            submit(jit, NULL);
        } else {
            return;
        }
    }
}

void jit_visit(struct jit *jit, struct site *site)
{
    if (!site->translation && site->heat >= site->hot_at) {
        bool broken = jit->plugin == PLUGIN_BROKEN;
        if (!is_eager(jit) || broken)
            site->hot_at = site->heat + 1 + patience(jit, POLL_INTERVAL, 3);
        /* Once refused, a site is not planned again at every poll. */
        bool tries_quick = HAS_QUICK_TIER && !is_eager(jit) && !broken && !site->refused;
        if (!tries_quick || !has_room(jit) || !compile_quickly(jit, site)) {
            site->refused = !jit->engine->hart->unwinding;
            enqueue(jit, site);
        }
    }
    if (jit->queued || worker_is_busy(jit))
        keep_worker_busy(jit);
}

ob_status jit_open(struct jit **result, struct engine *engine, const struct sim_options *options,
                   ob_error *error)
{
    struct jit *jit = pages_map(0, sizeof *jit);
    if (!jit)
        return OUT_OF_MEMORY(error);
    ob_error reason;
    if (worker_open(&jit->worker, &reason) != OB_OK) {
        give_notice(options, &reason);
        pages_unmap(jit, sizeof *jit);
        return OB_OK;
    }
    jit->engine = engine;
    jit->options = *options;
    jit->random = options->jitter;
    if (!options->code_limit)
        jit->options.code_limit = DEFAULT_CODE_LIMIT;
    engine->code.hot_at = is_eager(jit) ? 0 : options->jitter ? 2 : HOT;
    *result = jit;
    return OB_OK;
}

void jit_close(struct jit *jit)
{
    if (!jit)
        return;
    jit_forget(jit);
    if (worker_is_busy(jit))
        collect(jit);
    worker_close(jit->worker);
    pages_unmap(jit, sizeof *jit);
}

void jit_note_reset(struct jit *jit, const struct hart *hart)
{
    jit->retired_before += hart->retired;
}

void jit_reset_counts(struct jit *jit)
{
    memset(jit->fallbacks, 0, sizeof jit->fallbacks);
}

void jit_count(const struct jit *jit, ob_counters *counters)
{
    static const char *const names[] = {
#define X(id, name) [FALLBACK_##id] = (name),
        FALLBACKS(X)
#undef X
    };
    _Static_assert(FALLBACK_COUNT - 1 <= OB_MAX_FALLBACKS, "there is room for every reason");
    for (size_t reason = 0; reason < FALLBACK_COUNT; reason++) {
        size_t listed = 0;
        if (!jit->fallbacks[reason])
            continue;
        while (counters->fallback_reasons[listed].name &&
               counters->fallback_reasons[listed].name != names[reason])
            listed++;
        counters->fallbacks += jit->fallbacks[reason];
        counters->fallback_reasons[listed].name = names[reason];
        counters->fallback_reasons[listed].count += jit->fallbacks[reason];
    }
    counters->regions += jit->regions_compiled;
    counters->code_bytes += jit->bytes_compiled;
    counters->compile_seconds += jit->compile_seconds;
}
