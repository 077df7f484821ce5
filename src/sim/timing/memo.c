#include "sim/timing/timing.h"

#include "sim/board.h"
#include "sim/timing/pipeline.h"
#include <assert.h>
#include <stdlib.h>

enum { TABLE_SIZE = 48 << 20, BUCKET_COUNT = 1 << 16 };

struct known_state {
    struct pipeline pipeline;
    struct known_state *chain;
};

struct timing {
    const ob_machine *machine;
    struct arena arena;
    struct known_state **states;
    struct timing_node **nodes;
};

/* A node's identity, away from the table. */
struct position {
    struct pipeline state;
    uint64_t pc;
    struct vector_config config;
};

static void clear(struct timing *timing)
{
    arena_clear(&timing->arena);
    timing->states = arena_take(&timing->arena, BUCKET_COUNT * sizeof(void *));
    timing->nodes = arena_take(&timing->arena, BUCKET_COUNT * sizeof(void *));
}

struct timing *timing_open(const ob_machine *machine)
{
    struct timing *timing = calloc(1, sizeof *timing);
    if (!timing || !arena_open(&timing->arena, TABLE_SIZE)) {
        free(timing);
        return NULL;
    }
    timing->machine = machine;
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

static struct timing_node *intern_node(struct timing *timing, const struct pipeline *state,
                                       uint64_t pc, struct vector_config config)
{
    uint64_t hash = hash_mix((uintptr_t)state, pc ^ (uint64_t)config_key(config) << 32);
    struct timing_node **link = &timing->nodes[hash % BUCKET_COUNT], *node;
    for (; (node = *link); link = &node->chain)
        if (node->state == state && node->pc == pc &&
            config_key(node->config) == config_key(config))
            return node;
    node = *link = arena_take(&timing->arena, sizeof *node);
    node->state = state;
    node->pc = pc;
    node->config = config;
    node->next[PATH_EMPTY] = pc & 1 ? NULL : node;
    return node;
}

static struct position position_of(const struct timing_node *node)
{
    return (struct position){*node->state, node->pc, node->config};
}

static struct timing_node *intern(struct timing *timing, const struct position *position)
{
    return intern_node(timing, intern_state(timing, &position->state), position->pc,
                       position->config);
}

/* Starts a new table that holds nothing but this node. */
static struct timing_node *transplant(struct timing *timing, const struct timing_node *node)
{
    struct position position = position_of(node);
    clear(timing);
    return intern(timing, &position);
}

/* Makes sure that one more node and state fit. Only the node given survives that for certain. */
static struct timing_node *with_room(struct timing *timing, struct timing_node *node)
{
    return arena_room(&timing->arena) < 4096 ? transplant(timing, node) : node;
}

void timing_reset(struct hart *hart)
{
    struct timing *timing = hart->sim->timing;
    if (hart->node)
        with_room(timing, hart->node);
    hart->node =
        intern(timing, &(struct position){.pc = hart->pc, .config = hart_vector_config(hart)});
    hart->path = PATH_EMPTY;
}

void timing_forget(struct hart *hart)
{
    hart->node = transplant(hart->sim->timing, hart->node);
}

/* Runs one instruction through the model, and moves past it. `outcome` is for decisions. */
static unsigned pass(const ob_machine *machine, struct position *at, const struct site *site,
                     bool outcome)
{
    const struct insn *insn = &site->insn;
    const struct isa *isa = &machine->isa;
    unsigned cost = pipeline_step(machine, &at->state, insn, site->pc, at->config, outcome, NULL);
    at->pc = site_next_pc(site, isa->xlen);
    if (insn->kind == KIND_JALR) {
        at->pc = site->pc | 1;
    } else if (insn_is_jump(insn) && outcome) {
        at->pc = site_target_pc(site, isa->xlen);
    } else if (insn_configures_dynamically(insn) && !outcome) {
        at->pc |= 1;
        at->config = (struct vector_config){UINT16_MAX, 0};
    } else if (insn->kind == KIND_VSET) {
        at->config = vector_configure(isa, insn, at->config, UINT64_MAX, 0);
    }
    return cost;
}

struct timing_node *timing_fill_path(struct hart *hart, struct timing_node *node, unsigned path)
{
    struct timing *timing = hart->sim->timing;
    node = with_room(timing, node);
    struct position at = position_of(node);
    uint32_t cost = 0;
    for (unsigned left = bit_length(path) - 1; left > 0;) {
        const struct site *site = code_find(&hart->sim->code, at.pc);
        assert(site);
        bool outcome = insn_decides(&site->insn) && path >> --left & 1;
        cost += pass(timing->machine, &at, site, outcome);
    }
    node->cost[path] = cost;
    node->next[path] = intern(timing, &at);
    return node;
}

struct timing_node *timing_fill_straight(struct hart *hart, struct timing_node *node, uint64_t pc)
{
    struct timing *timing = hart->sim->timing;
    node = with_room(timing, node);
    struct position at = position_of(node);
    uint32_t cost = 0;
    while (at.pc != pc) {
        const struct site *site = code_find(&hart->sim->code, at.pc);
        assert(site && !insn_decides(&site->insn));
        cost += pass(timing->machine, &at, site, false);
    }
    node->cost[EDGE_STRAIGHT] = cost;
    node->next[EDGE_STRAIGHT] = intern(timing, &at);
    return node;
}

struct timing_node *timing_resolve(struct hart *hart, struct timing_node *junction, uint64_t key)
{
    bool by_config = junction_wants_config(junction);
    struct timing_node *node = junction->next[junction_slot(key)];
    if (node && key == (by_config ? config_key(node->config) : node->pc))
        return node;

    struct timing *timing = hart->sim->timing;
    junction = with_room(timing, junction);
    struct vector_config config = {(uint16_t)key, (uint16_t)(key >> 16)};
    node = by_config ? intern_node(timing, junction->state, junction->pc - 1, config)
                     : intern_node(timing, junction->state, key, junction->config);
    return junction->next[junction_slot(key)] = node;
}

void timing_advance(struct hart *hart, uint64_t pc)
{
    struct timing_node *node = hart->node;
    if (!node->next[hart->path])
        node = timing_fill_path(hart, node, hart->path);
    hart->cycles += node->cost[hart->path];
    node = node->next[hart->path];
    hart->path = PATH_EMPTY;

    if (node->pc != pc) {
        if (!node->next[EDGE_STRAIGHT] || node->next[EDGE_STRAIGHT]->pc != pc)
            node = timing_fill_straight(hart, node, pc);
        hart->cycles += node->cost[EDGE_STRAIGHT];
        node = node->next[EDGE_STRAIGHT];
    }
    hart->node = node;
}

void timing_relocate(struct hart *hart)
{
    struct timing *timing = hart->sim->timing;
    struct vector_config config = hart_vector_config(hart);
    if (hart->node->pc != hart->pc || config_key(hart->node->config) != config_key(config))
        hart->node = intern_node(timing, with_room(timing, hart->node)->state, hart->pc, config);
}

void timing_trap(struct hart *hart)
{
    struct timing *timing = hart->sim->timing;
    struct position at = {*with_room(timing, hart->node)->state, hart->pc,
                          hart_vector_config(hart)};
    hart->cycles += pipeline_flush(timing->machine, &at.state, NULL);
    hart->node = intern(timing, &at);
}
