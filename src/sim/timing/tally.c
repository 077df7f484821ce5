#include "sim/timing/tally.h"

#include "base/arena.h"
#include <stdlib.h>

/* Past these, new calls stay in their caller's scope, and new sums go to scope 0 or to pc 0. */
enum { MAX_LINKS = 1 << 17, MAX_DEPTH = 256, SUMS_SIZE = 96 << 20, BUCKET_COUNT = 1 << 16 };

/*
 * A call out of a chain. As a rule it is also the chain that the call leads to. A function is in a
 * chain only once, though, so a recursive call leads back to an earlier one.
 */
struct link {
    ob_call call;
    uint64_t return_pc;
    uint32_t from, to, depth;
    uint32_t older; /* in its bucket, which is by return_pc */
};

struct sum {
    ob_usage usage;
    uint64_t pc;
    scope where;
    struct sum *chain, *older;
};

struct tally {
    bool follows_calls;
    uint32_t link_count;
    uint32_t link_buckets[BUCKET_COUNT];
    struct link links[MAX_LINKS]; /* the first is the empty chain */
    struct arena arena;
    struct sum *sums[BUCKET_COUNT], *newest;
};

struct tally *tally_open(bool follows_calls)
{
    struct tally *tally = pages_map(0, sizeof *tally);
    if (!tally || !arena_open(&tally->arena, SUMS_SIZE)) {
        pages_unmap(tally, sizeof *tally);
        return NULL;
    }
    tally->follows_calls = follows_calls;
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
}

/* ---- Scopes ---- */

static scope with_chain(scope old, uint32_t chain)
{
    return 2 * chain | (old & SCOPE_MARKED);
}

static size_t bucket_of(uint64_t return_pc)
{
    return hash_mix(0, return_pc) % BUCKET_COUNT;
}

#define FOR_EACH_LINK(link, tally, pc)                                                    \
    for (const struct link *link = &(tally)->links[(tally)->link_buckets[bucket_of(pc)]]; \
         link != (tally)->links; link = &(tally)->links[link->older])                     \
        if (link->return_pc == (pc))

scope scope_call(struct tally *tally, scope from, ob_call call, uint64_t return_pc)
{
    uint32_t chain = from / 2, depth = tally->links[chain].depth + 1;
    FOR_EACH_LINK (link, tally, return_pc)
        if (link->from == chain && link->call.callee == call.callee)
            return with_chain(from, link->to);
    if (!tally->follows_calls || tally->link_count == MAX_LINKS || depth > MAX_DEPTH)
        return from;

    uint32_t to = chain, added = tally->link_count++;
    uint32_t *bucket = &tally->link_buckets[bucket_of(return_pc)];
    while (to && tally->links[to].call.callee != call.callee)
        to = tally->links[to].from;
    tally->links[added] = (struct link){call, return_pc, chain, to ? to : added, depth, *bucket};
    *bucket = added;
    return with_chain(from, tally->links[added].to);
}

/*
 * The call that is being returned from is, as a rule, the one that made this chain. It may be one
 * further up, or one that was folded; after a longjmp or a change of stacks it is any that fits.
 */
scope scope_return(const struct tally *tally, scope from, uint64_t pc)
{
    for (uint32_t chain = from / 2; chain; chain = tally->links[chain].from)
        if (tally->links[chain].return_pc == pc)
            return with_chain(from, tally->links[chain].from);
    const struct link *best = NULL;
    FOR_EACH_LINK (link, tally, pc)
        if (!best || link->to == from / 2)
            best = link;
    return best ? with_chain(from, best->from) : from;
}

scope scope_leave_trap(const struct tally *tally, scope from)
{
    for (uint32_t chain = from / 2; chain; chain = tally->links[chain].from)
        if (tally->links[chain].call.site == OB_UNKNOWN)
            return with_chain(from, tally->links[chain].from);
    return from;
}

/* ---- Sums ---- */

ob_usage *tally_at(struct tally *tally, scope where, uint64_t pc)
{
    struct sum **link = bucket_of_sum(tally, where, pc);
    while (*link && ((*link)->pc != pc || (*link)->where != where))
        link = &(*link)->chain;
    if (*link)
        return &(*link)->usage;

    size_t room = arena_room(&tally->arena);
    if (room < SUMS_SIZE / 4 && where > SCOPE_MARKED)
        return tally_at(tally, with_chain(where, 0), pc);
    if (room < 4096 && pc)
        return tally_at(tally, where, 0);
    *link = arena_take(&tally->arena, sizeof **link);
    **link = (struct sum){.pc = pc, .where = where, .older = tally->newest};
    tally->newest = *link;
    return &(*link)->usage;
}

void tally_visit(const struct tally *tally, unsigned hart, ob_sample_fn *visit, void *context)
{
    ob_call calls[MAX_DEPTH];
    for (const struct sum *sum = tally->newest; sum; sum = sum->older) {
        ob_sample sample = {hart, sum->pc, calls, 0, sum->where & SCOPE_MARKED, sum->usage};
        for (uint32_t chain = sum->where / 2; chain; chain = tally->links[chain].from)
            calls[sample.depth++] = tally->links[chain].call;
        for (size_t cause = 0; cause < OB_CAUSE_COUNT; cause++)
            sample.usage.cycles += sample.usage.by_cause[cause];
        visit(context, &sample);
    }
}
