/* The table of nodes. */
#include "sim/timing/walk.h"

#include "sim/board.h"
#include <stdlib.h>

enum { TABLE_SIZE = 48 << 20, BUCKET_COUNT = 1 << 16 };

struct known_state {
    struct pipeline pipeline;
    struct known_state *chain;
};

struct timing {
    struct arena arena;
    struct known_state **states;
    struct timing_node **nodes;
    struct timing_node *newest; /* node; only listed if the tally has to look at them */
};

static void clear(struct timing *timing)
{
    arena_clear(&timing->arena);
    timing->states = arena_take(&timing->arena, BUCKET_COUNT * sizeof(void *));
    timing->nodes = arena_take(&timing->arena, BUCKET_COUNT * sizeof(void *));
    timing->newest = NULL;
}

struct timing *timing_open(void)
{
    struct timing *timing = calloc(1, sizeof *timing);
    if (!timing || !arena_open(&timing->arena, TABLE_SIZE)) {
        free(timing);
        return NULL;
    }
    clear(timing);
    return timing;
}

void timing_close(struct timing *timing)
{
    if (timing)
        arena_close(&timing->arena);
    free(timing);
}

static const struct pipeline *intern_state(struct timing *timing, const struct pipeline *pipeline)
{
    _Static_assert(sizeof *pipeline % 8 == 0, "it is hashed in words");
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof *pipeline; i += 8)
        hash = hash_mix(hash, load_le((const uint8_t *)pipeline + i, 8));
    struct known_state **link = &timing->states[hash % BUCKET_COUNT];
    while (*link && memcmp(&(*link)->pipeline, pipeline, sizeof *pipeline) != 0)
        link = &(*link)->chain;
    if (!*link) {
        *link = arena_take(&timing->arena, sizeof **link);
        (*link)->pipeline = *pipeline;
    }
    return &(*link)->pipeline;
}

static struct timing_node *new_junction(struct hart *hart, uint64_t pc, struct vector_config config)
{
    const struct site *crossing = hart->follows_calls && config.vtype != UINT16_MAX
                                      ? code_find(&hart->engine->code, pc - 1)
                                      : NULL;
    unsigned last_slot = crossing ? crossing_last_slot(&crossing->insn) : (1 << JUNCTION_BITS) - 1;
    struct timing_node *junction =
        arena_take(&hart->timing->arena,
                   offsetof(struct timing_node, after) + (last_slot + 1) * sizeof(void *));
    junction->crossing = crossing;
    return junction;
}

static struct timing_node *new_node(struct hart *hart)
{
    struct timing *timing = hart->timing;
    struct timing_node *node = arena_take(
        &timing->arena, hart->tallied ? offsetof(struct timing_node, older) + sizeof(void *)
                                      : offsetof(struct timing_node, surcharges));
    node->next[PATH_EMPTY] = node;
    if (hart->tallied) {
        node->older = timing->newest;
        timing->newest = node;
    }
    return node;
}

/* `state` has to be in the table. */
static struct timing_node *node_for(struct hart *hart, const struct pipeline *state, uint64_t pc,
                                    struct vector_config config, scope where)
{
    struct timing *timing = hart->timing;
    uint32_t key = config_key(config);
    uint64_t hash = hash_mix(hash_mix((uintptr_t)state, pc), (uint64_t)key << 32 | where);
    struct timing_node **link = &timing->nodes[hash % BUCKET_COUNT], *node;
    for (; (node = *link); link = &node->chain)
        if (node->state == state && node->pc == pc && config_key(node->config) == key &&
            node->scope == where)
            return node;

    node = *link = pc & 1 ? new_junction(hart, pc, config) : new_node(hart);
    node->pc = pc;
    node->config = config;
    node->scope = where;
    node->state = state;
    return node;
}

static struct timing_node *intern(struct hart *hart, const struct position *at)
{
    return node_for(hart, intern_state(hart->timing, &at->state), at->pc, at->config, at->scope);
}

static struct walker walker_at(struct hart *hart, const struct timing_node *node)
{
    return (struct walker){hart, {*node->state, node->pc, node->config, node->scope}};
}

/* ---- The tally ---- */

static void harvest_edge(struct hart *hart, struct timing_node *node, unsigned edge)
{
    if (!hart->tallied || !node->taken[edge] || edge == PATH_EMPTY)
        return;
    struct walker walker = walker_at(hart, node);
    walker.times = node->taken[edge];
    node->taken[edge] = 0;
    if (edge == EDGE_STRAIGHT)
        walk_straight(&walker, node->next[edge]->pc);
    else
        walk_path(&walker, edge);
}

static void add_surcharge(struct hart *hart, scope where, const struct site *site, uint64_t cycles,
                          uint64_t times)
{
    bool accesses = insn_accesses_memory(&site->insn);
    ob_usage *usage = tally_at(hart->tally, where, site->pc);
    usage->by_cause[accesses ? OB_CAUSE_MEMORY : OB_CAUSE_HAZARD] += cycles;
    usage->external += accesses ? times : 0;
}

void timing_harvest(struct hart *hart)
{
    if (!hart->tallied)
        return;
    for (struct timing_node *node = hart->timing->newest; node; node = node->older) {
        for (unsigned edge = 0; edge < EDGE_COUNT; edge++)
            harvest_edge(hart, node, edge);
        if (node->surcharges)
            add_surcharge(hart, node->scope, code_find(&hart->engine->code, node->pc),
                          node->surcharges, node->surcharged);
        node->surcharges = node->surcharged = 0;
    }
}

void timing_note(struct hart *hart, const struct site *site, uint64_t cycles)
{
    /* An atomic has been charged for already. Any other may be the first after a marker. */
    if (site->insn.kind != KIND_ATOMIC)
        timing_advance(hart, site->pc);
    add_surcharge(hart, hart->node->scope, site, cycles, 1);
}

void timing_note_failure(struct hart *hart, const struct site *site)
{
    ob_usage *usage = tally_at(hart->tally, hart->node->scope, site->pc);
    usage->instructions--;
    usage->by_cause[OB_CAUSE_DISPATCH] -= !hart->timed;
}

/* ---- Edges ---- */

/* Starts a new table that holds nothing but this node. */
static struct timing_node *transplant(struct hart *hart, const struct timing_node *node)
{
    struct walker walker = walker_at(hart, node);
    timing_harvest(hart);
    clear(hart->timing);
    return intern(hart, &walker.at);
}

/* Makes sure that one more node and state fit. Only the node given survives that for certain. */
static struct timing_node *with_room(struct hart *hart, struct timing_node *node)
{
    return arena_room(&hart->timing->arena) < 4096 ? transplant(hart, node) : node;
}

void timing_restart(struct hart *hart)
{
    struct position start = {.pc = hart->pc, .config = hart_vector_config(hart)};
    if (hart->node)
        start.scope = with_room(hart, hart->node)->scope & (SCOPE_OF_HART - SCOPE_MARKED);
    hart->node = intern(hart, &start);
    if (hart->stacks)
        stacks_clear(hart);
    hart->path = PATH_EMPTY;
}

void timing_reset(struct hart *hart)
{
    if (hart->tallied) {
        timing_harvest(hart);
        tally_reset(hart->tally);
    }
    timing_restart(hart);
}

void timing_forget(struct hart *hart)
{
    hart->node = transplant(hart, hart->node);
}

struct timing_node *timing_fill_path(struct hart *hart, struct timing_node *node, unsigned path)
{
    node = with_room(hart, node);
    struct walker walker = walker_at(hart, node);
    walk_path(&walker, path);
    node->cost[path] = walker.cost;
    node->next[path] = intern(hart, &walker.at);
    return node;
}

struct timing_node *timing_fill_straight(struct hart *hart, struct timing_node *node, uint64_t pc)
{
    node = with_room(hart, node);
    harvest_edge(hart, node, EDGE_STRAIGHT);
    struct walker walker = walker_at(hart, node);
    walk_straight(&walker, pc);
    node->cost[EDGE_STRAIGHT] = walker.cost;
    node->next[EDGE_STRAIGHT] = intern(hart, &walker.at);
    return node;
}

struct timing_node *timing_resolve(struct hart *hart, struct timing_node *junction, uint64_t key,
                                   unsigned slot)
{
    junction = with_room(hart, junction);
    bool by_config = junction_wants_config(junction);
    struct vector_config config = {(uint16_t)key, (uint16_t)(key >> 16)};
    return junction->after[slot] =
               node_for(hart, junction->state, by_config ? junction->pc - 1 : key,
                        by_config ? config : junction->config, junction->scope);
}

struct timing_node *timing_cross(struct hart *hart, struct timing_node *junction, uint64_t pc,
                                 unsigned slot, uint64_t sp)
{
    junction = with_room(hart, junction);
    const struct crossing jump = {junction->crossing, pc, sp};
    struct timing_node *next = node_for(hart, junction->state, pc, junction->config,
                                        stacks_cross(hart, junction->scope, &jump));
    if (insn_is_return(&jump.site->insn) || !jump_may_return(hart, &jump))
        junction->after[slot] = next;
    return next;
}

void timing_advance(struct hart *hart, uint64_t pc)
{
    timing_follow(hart, hart->path);
    hart->path = PATH_EMPTY;
    struct timing_node *node = hart->node;
    if (node->pc == pc)
        return;
    if (!node->next[EDGE_STRAIGHT] || node->next[EDGE_STRAIGHT]->pc != pc)
        hart->node = timing_fill_straight(hart, node, pc);
    timing_follow(hart, EDGE_STRAIGHT);
}

void timing_divide(struct hart *hart, const struct site *site, uint64_t dividends)
{
    unsigned step = division_step(site->layout.sew);
    timing_advance(hart, site->pc);
    timing_follow(hart, FIRST_DIVISION + (bit_length(dividends) + step - 1) / step);
}

void timing_relocate(struct hart *hart, const struct site *site)
{
    struct vector_config config = hart_vector_config(hart);
    bool leaves_trap = hart->follows_calls && site && site->insn.function == FN_MRET;
    if (hart->node->pc == hart->pc && config_key(hart->node->config) == config_key(config) &&
        !leaves_trap)
        return;
    struct timing_node *node = with_room(hart, hart->node);
    scope where = node->scope;
    if (leaves_trap)
        where = stacks_cross(hart, where, &(struct crossing){site, hart->pc, hart_x(hart, X_SP)});
    hart->node = node_for(hart, node->state, hart->pc, config, where);
}

void timing_switch_task(struct hart *hart, uint64_t value)
{
    const struct timing_node *node = with_room(hart, hart->node);
    hart->node = node_for(hart, node->state, node->pc, node->config,
                          scope_task(hart->tally, node->scope, value));
}

void timing_trap(struct hart *hart)
{
    struct walker walker = walker_at(hart, with_room(hart, hart->node));
    walker.at.config = hart_vector_config(hart);
    walker.times = 1;
    if (hart->follows_calls)
        walker.at.scope = stacks_trap(hart, walker.at.scope);
    walk_trap(&walker, hart->pc);
    hart->cycles += walker.cost;
    hart->node = intern(hart, &walker.at);
}
