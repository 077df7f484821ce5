/* Decides what to compile and when, and keeps the results. */
#include "sim/jit/internal.h"

#include "base/error.h"
#include "sim/board.h"
#include <stdlib.h>

enum {
    WARM_UP = 300000,     /* instructions: a shorter program is over before LLVM has loaded */
    HOT = 200,            /* visits to a block */
    HOT_AGAIN = 20000,    /* ... if some translation covers it already */
    POLL_INTERVAL = 500,  /* ... after which a queued block looks in again */
    OFTEN = 4,            /* trips or calls that make a loop or a function a better root */
    FUNCTION_SPAN = 8192, /* how far to look for one, in bytes */
    FIRST_EXIT_LIMIT = 64,
    STUBBORN_EXITS = 1024, /* that no change of profile explains */
    EXIT_HEAT = 8,         /* a side exit costs about as much as this many interpreted blocks */
    DEFAULT_CODE_LIMIT = 64 << 20,
};

static bool is_eager(const struct jit *jit)
{
    return jit->options.engine == OB_ENGINE_JIT;
}

static uint32_t jitter(struct jit *jit, uint32_t range)
{
    jit->random = hash_mix(jit->random, 1);
    return (uint32_t)(jit->random % range);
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

static void cool(struct site *site, uint32_t visits)
{
    site->wanted = false;
    site->cooled_at = site->heat;
    site->hot_at = site->translation ? 0 : site->heat + visits;
}

void jit_note_side_exit(struct jit *jit, struct translation *translation)
{
    struct site *root = translation->root;
    if (root->translation != translation)
        return;
    root->heat += EXIT_HEAT;
    if (++translation->exits >= translation->exit_limit)
        enqueue(jit, root);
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

/* ---- Choosing a root. The hottest block is deep in a loop nest, which compiles best from outside.
 * ---- */

static struct site *enclosing_function(const struct code *code, const struct site *site)
{
    for (uint64_t back = 0; back < FUNCTION_SPAN && back <= site->pc; back += 2) {
        struct site *entry = code_find(code, site->pc - back);
        if (entry && entry->called)
            return entry->heat >= OFTEN ? entry : NULL;
    }
    return NULL;
}

static struct site *enclosing_loop(const struct code *code, struct site *site)
{
    struct site *top = site;
    for (uint64_t ahead = 0; ahead < FUNCTION_SPAN; ahead += 2) {
        const struct site *jump = code_find(code, site->pc + ahead);
        if (jump && ahead && jump->called)
            break;
        if (!jump || jump->profile.went[1] < OFTEN || !insn_is_jump(&jump->insn) ||
            jump->insn.kind == KIND_JALR || insn_is_call(&jump->insn))
            continue;
        struct site *target = jump->successor[1];
        if (target->pc < top->pc && !target->called && !target->translation)
            top = target;
    }
    return top;
}

static bool covers(const struct plan *plan, const struct site *site)
{
    for (uint32_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].site == site)
            return true;
    return false;
}

static struct plan *plan_around(struct jit *jit, struct site *site)
{
    struct sim *sim = jit->sim;
    struct site *roots[] = {enclosing_function(&sim->code, site), enclosing_loop(&sim->code, site)};
    for (size_t i = 0; i < COUNT_OF(roots) && !site->seam; i++) {
        if (!roots[i] || roots[i] == site || roots[i]->translation)
            continue;
        struct plan *plan = plan_discover(&sim->hart, roots[i], false);
        if (plan && covers(plan, site))
            return plan;
        plan_free(plan);
    }
    return plan_discover(&sim->hart, site, false);
}

/* A translation that keeps taking side exits is made again, if that would change anything. */
static struct plan *plan_again(struct jit *jit, struct translation *old)
{
    struct plan *plan = plan_discover(&jit->sim->hart, old->root, is_eager(jit));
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

/* ---- Compiling and installing ---- */

static void submit(struct jit *jit, struct plan *plan)
{
    struct translation *translation = plan ? calloc(1, sizeof *translation) : NULL;
    if (!translation) {
        plan_free(plan);
        return;
    }
    translation->root = code_find(&jit->sim->code, plan->blocks[0].pc);
    translation->fingerprint = plan_fingerprint(plan);
    translation->cautious = plan->cautious;
    plan->translation = translation;
    plan->helpers = &native_helpers;
    plan->entry_points = jit->entry_points;
    jit->in_flight = plan;
    jit->in_flight_is_stale = false;
    jit->visits_to_wait = jit->options.jitter ? jitter(jit, 100) : 0;
    worker_submit(jit->worker, plan);
}

static void install(struct jit *jit, const struct plan *plan)
{
    struct translation *translation = plan->translation;
    struct site *root = translation->root;
    const struct translation *old = root->translation;
    /* Each rebuild has to wait twice as long as the one before. */
    translation->exit_limit = old ? old->exit_limit : FIRST_EXIT_LIMIT;
    translation->longest_reach = plan->longest_reach;
    root->translation = translation;
    root->native = translation->code.entry;
    jit->entry_points[entry_point_index(root->pc)] =
        (struct entry_point){root->pc + 1, root->native};

    if (jit->options.compiled) jit->options.compiled(jit->options.context, root->pc, (uintptr_t)root->native, translation->code.length);
 cool(root, 0);
    for (uint32_t i = 0; i < plan->step_count && !is_eager(jit); i++)
        if (!plan->steps[i].site->translation)
            cool(plan->steps[i].site, jit->options.jitter ? jitter(jit, 50) : HOT_AGAIN);
}

/* Waits for the compilation in flight, and installs it if it is still wanted. */
static void collect(struct jit *jit)
{
    struct plan *plan = jit->in_flight;
    struct translation *translation = plan->translation;
    struct compilation *result = worker_collect(jit->worker);
    jit->in_flight = NULL;
    jit->compile_seconds += result->seconds;
    if (result->ok && !jit->in_flight_is_stale) {
        translation->code = result->code;
        translation->next = jit->translations;
        jit->translations = translation;
        jit->code_bytes += result->code.size;
        jit->bytes_compiled += result->code.size;
        jit->regions_compiled++;
        install(jit, plan);
    } else {
        if (result->ok)
            worker_release(jit->worker, &result->code);
        else
            give_notice(&jit->options, &result->error);
        jit->broken = !result->ok;
        free(translation);
    }
    plan_free(plan);
}

static bool is_ready_to_collect(struct jit *jit)
{
    return jit->options.jitter ? jit->visits_to_wait-- == 0 : worker_has_finished(jit->worker);
}

/* Code can only be freed once no frame of it is left on the stack. */
static bool has_room(struct jit *jit)
{
    if (jit->code_bytes >= jit->options.code_limit)
        jit->sim->hart.unwinding = true;
    return jit->code_bytes < jit->options.code_limit;
}

void jit_visit(struct jit *jit, struct site *site)
{
    if (jit->in_flight && is_ready_to_collect(jit))
        collect(jit);
    if (!site->translation && site->heat >= site->hot_at) {
        enqueue(jit, site);
        if (!is_eager(jit) || jit->broken)
            site->hot_at = site->heat + (jit->options.jitter ? 1 + jitter(jit, 4) : POLL_INTERVAL);
    }

    bool warm = is_eager(jit) || jit->options.jitter ||
                jit->interpreted_before + jit->sim->hart.interpreted >= WARM_UP;
    while (jit->queued && !jit->in_flight && warm && !jit->broken && has_room(jit)) {
        struct site *hot = dequeue(jit);
        if (!hot)
            break;
        submit(jit, hot->translation ? plan_again(jit, hot->translation)
                    : is_eager(jit)  ? plan_discover(&jit->sim->hart, hot, true)
                                     : plan_around(jit, hot));
        if (jit->in_flight && is_eager(jit))
            collect(jit);
    }
}

/* ---- Dropping code ---- */

static void drop(struct jit *jit, bool everything)
{
    for (struct translation **link = &jit->translations, *translation; (translation = *link);) {
        struct site *root = translation->root;
        if (root->translation == translation && !everything) {
            link = &translation->next;
            continue;
        }
        if (root->translation == translation) {
            root->translation = NULL;
            root->native = code_not_compiled;
            jit->entry_points[entry_point_index(root->pc)] = (struct entry_point){0};
            cool(root, jit->sim->code.hot_at);
        }
        *link = translation->next;
        jit->code_bytes -= translation->code.size;
        worker_release(jit->worker, &translation->code);
        free(translation);
    }
}

void jit_tidy(struct jit *jit)
{
    bool full = jit->code_bytes >= jit->options.code_limit;
    drop(jit, false);
    if (full && jit->code_bytes > jit->options.code_limit / 2)
        drop(jit, true);
}

void jit_forget(struct jit *jit)
{
    drop(jit, true);
    jit->queued = 0;
    jit->in_flight_is_stale = true;
}

ob_status jit_open(struct jit **result, struct sim *sim, const struct sim_options *options,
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
    jit->sim = sim;
    jit->options = *options;
    jit->random = options->jitter;
    if (!options->code_limit)
        jit->options.code_limit = DEFAULT_CODE_LIMIT;
    sim->code.hot_at = is_eager(jit) ? 0 : options->jitter ? 2 : HOT;
    *result = jit;
    return OB_OK;
}

void jit_close(struct jit *jit)
{
    if (!jit)
        return;
    jit_forget(jit);
    if (jit->in_flight)
        collect(jit);
    worker_close(jit->worker);
    pages_unmap(jit, sizeof *jit);
}

void jit_reset_counts(struct jit *jit)
{
    jit->interpreted_before += jit->sim->hart.interpreted;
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
    size_t listed = 0;
    for (size_t reason = 0; reason < FALLBACK_COUNT; reason++) {
        if (!jit->fallbacks[reason])
            continue;
        counters->fallbacks += jit->fallbacks[reason];
        counters->fallback_reasons[listed].name = names[reason];
        counters->fallback_reasons[listed++].count = jit->fallbacks[reason];
    }
    counters->regions = jit->regions_compiled;
    counters->code_bytes = jit->bytes_compiled;
    counters->compile_seconds = jit->compile_seconds;
}
