#include "sim/timing/tally.h"

#include "base/arena.h"
#include <stdlib.h>

/* Past these a scope is partial: it leaves new calls out, and new sums lose their pc or chain. */
enum { MAX_LINKS = 1 << 17, MAX_DEPTH = 256, MAX_SUMS = 1 << 19, BUCKET_COUNT = 1 << 16 };

/* The last is for all the values that come after it. */
enum { MAX_TASKS = SCOPE_CHAIN / SCOPE_TASK };

/* A chain: a shorter one, and one more call. */
struct link {
    ob_call call;
    uint64_t thread;
    uint32_t from, depth;
    uint32_t older; /* in its bucket */
};

struct sum {
    _Alignas(16) ob_usage usage; /* as the arena has it */
    uint64_t pc;
    scope where;
    struct sum *chain, *older;
};

struct tally {
    bool keeps_chains;
    uint32_t link_count, sum_count, task_count;
    uint64_t tasks[MAX_TASKS];
    uint32_t link_buckets[BUCKET_COUNT];
    struct link links[MAX_LINKS]; /* the first is the empty chain */
    struct arena arena;
    struct sum *sums[BUCKET_COUNT], *newest;
};

struct tally *tally_open(bool keeps_chains)
{
    size_t size = (2 * MAX_SUMS + SCOPE_CHAIN) * sizeof(struct sum);
    struct tally *tally = pages_map(0, sizeof *tally);
    if (!tally || !arena_open(&tally->arena, size)) {
        pages_unmap(tally, sizeof *tally);
        return NULL;
    }
    tally->keeps_chains = keeps_chains;
    tally->link_count = 1;
    return tally;
}

void tally_close(struct tally *tally)
{
    if (tally)
        arena_close(&tally->arena);
    pages_unmap(tally, sizeof *tally);
}

static struct sum **bucket_of_sum(struct tally *tally, scope where, uint64_t pc)
{
    return &tally->sums[hash_mix(where, pc << 20 | pc >> 44) % BUCKET_COUNT];
}

/* Each command buffer starts with this, so it costs only as much as has been tallied. */
void tally_reset(struct tally *tally)
{
    for (; tally->newest; tally->newest = tally->newest->older)
        *bucket_of_sum(tally, tally->newest->where, tally->newest->pc) = NULL;
    arena_clear(&tally->arena);
    tally->sum_count = 0;
}

/* ---- Scopes ---- */

static scope scope_with_chain(scope flags, scope chain)
{
    return chain - chain % SCOPE_CHAIN + flags % SCOPE_CHAIN;
}

static scope link_to(struct tally *tally, scope from, ob_call call, uint64_t thread)
{
    struct link *links = tally->links;
    uint32_t chain = from / SCOPE_CHAIN;
    uint64_t hash = hash_mix(chain + thread, call.site << 24 ^ call.callee);
    uint32_t *bucket = &tally->link_buckets[hash % BUCKET_COUNT];
    for (uint32_t at = *bucket; at; at = links[at].older)
        if (links[at].from == chain && links[at].thread == thread &&
            links[at].call.site == call.site && links[at].call.callee == call.callee)
            return scope_with_chain(from, at * SCOPE_CHAIN);
    for (uint32_t at = chain; at; at = links[at].from)
        if (links[at].call.callee == call.callee)
            return from;
    if (tally->link_count == MAX_LINKS || links[chain].depth == MAX_DEPTH)
        return from | SCOPE_PARTIAL;
    links[tally->link_count] = (struct link){call, thread, chain, links[chain].depth + 1, *bucket};
    *bucket = tally->link_count++;
    return scope_with_chain(from, *bucket * SCOPE_CHAIN);
}

static scope extend(struct tally *tally, scope from, ob_call call, uint64_t thread)
{
    if (!tally->keeps_chains)
        return from;
    return (link_to(tally, from, call, thread) & ~(scope)SCOPE_TAIL) | SCOPE_ENTERED;
}

scope scope_call(struct tally *tally, scope from, ob_call call)
{
    return extend(tally, from, call, tally->links[from / SCOPE_CHAIN].thread);
}

/* It takes the place of the one before it, or a threaded interpreter's would pile up. */
scope scope_tail_call(struct tally *tally, scope from, ob_call call)
{
    if (from & SCOPE_TAIL)
        from = scope_with_chain(from, tally->links[from / SCOPE_CHAIN].from * SCOPE_CHAIN);
    scope to = scope_call(tally, from, call);
    return to / SCOPE_CHAIN == from / SCOPE_CHAIN ? to : to | SCOPE_TAIL;
}

scope scope_interrupt(struct tally *tally, scope from, uint64_t pc)
{
    return extend(tally, from & SCOPE_OF_HART, (ob_call){OB_INTERRUPT, pc},
                  tally->links[from / SCOPE_CHAIN].thread);
}

scope scope_thread(struct tally *tally, scope from, uint64_t pc, uint64_t sp)
{
    return extend(tally, from & SCOPE_OF_HART, (ob_call){OB_UNKNOWN, pc}, sp);
}

scope scope_task(struct tally *tally, scope from, uint64_t value)
{
    uint32_t task = 0;
    tally->task_count = MAX(tally->task_count, 1);
    while (task < tally->task_count && tally->tasks[task] != value)
        task++;
    if (task >= MAX_TASKS - 1) {
        task = MAX_TASKS - 1;
        value = OB_UNKNOWN;
    }
    tally->tasks[task] = value;
    tally->task_count = MAX(tally->task_count, task + 1);
    return (from & ~(scope)(SCOPE_CHAIN - SCOPE_TASK)) | task * SCOPE_TASK;
}

/* ---- Sums ---- */

ob_usage *tally_at(struct tally *tally, scope where, uint64_t pc)
{
    where &= ~(scope)(SCOPE_TAIL | SCOPE_ENTERED);
    struct sum **link = bucket_of_sum(tally, where, pc);
    while (*link && ((*link)->pc != pc || (*link)->where != where))
        link = &(*link)->chain;
    if (*link)
        return &(*link)->usage;

    if (tally->sum_count >= 2 * MAX_SUMS && where >= SCOPE_CHAIN)
        return tally_at(tally, where % SCOPE_CHAIN, pc);
    uint64_t entry = tally->links[where / SCOPE_CHAIN].call.callee;
    if (tally->sum_count >= MAX_SUMS && (pc != entry || !(where & SCOPE_PARTIAL)))
        return tally_at(tally, where | SCOPE_PARTIAL, entry);
    tally->sum_count++;
    *link = arena_take(&tally->arena, sizeof **link);
    **link = (struct sum){.pc = pc, .where = where, .older = tally->newest};
    tally->newest = *link;
    return &(*link)->usage;
}

void tally_visit(const struct tally *tally, unsigned hart, ob_sample_fn *visit, void *context)
{
    ob_call calls[MAX_DEPTH];
    for (const struct sum *sum = tally->newest; sum; sum = sum->older) {
        uint32_t chain = sum->where / SCOPE_CHAIN;
        ob_sample sample = {hart,
                            sum->pc,
                            calls,
                            .marked = sum->where & SCOPE_MARKED,
                            .usage = sum->usage,
                            .thread = tally->task_count
                                          ? tally->tasks[sum->where % SCOPE_CHAIN / SCOPE_TASK]
                                          : tally->links[chain].thread,
                            .beneath = sum->where & SCOPE_BENEATH,
                            .partial = sum->where & SCOPE_PARTIAL};
        for (; chain; chain = tally->links[chain].from)
            calls[sample.depth++] = tally->links[chain].call;
        for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
            sample.usage.cycles += sample.usage.by_cause[cause];
        visit(context, &sample);
    }
}
