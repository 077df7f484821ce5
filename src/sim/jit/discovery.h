/* What region discovery works with: a graph of versions of instructions. */
#ifndef SIM_JIT_DISCOVERY_H
#define SIM_JIT_DISCOVERY_H

#include "sim/board.h"
#include "sim/jit/planner.h"

/* Sizes are in instructions, and a vector one counts once more for each 32 bytes that it moves. */
enum {
    REGION_SIZE = 1200,
    EAGER_REGION_SIZE = 250,
    INLINE_SIZE = 48,
    INLINE_DEPTH = 3,
    INLINE_MIN_CALLS = 8,
    LEAF_SIZE = 24,
    MAX_SORTED_CALLEES = 6,
    EPILOGUE_SIZE = 20,
    UNROLLED_SIZE = 48,
    UNROLL_MIN_TRIPS = 4,
    LOOKAHEAD = 160,
    MAX_NODES = 4 * REGION_SIZE,
    MAX_EDGES = MAX_NODES + 4 * MAX_JUMP_TARGETS,
    MAX_FRAMES = 256,
    BUCKET_COUNT = 4096,
    NONE = -1,
};

struct version {
    struct site *site;
    struct knowledge known;
    uint16_t frame;      /* the inlined call that it is in; 0 for none */
    bool rotated;        /* the copy of a loop's top that only its own back edge reaches */
    uint8_t trip;        /* which copy of an unrolled loop */
    struct site *branch; /* whose own copy of an epilogue this is */
    bool sorted;         /* it is an indirect call whose target has been looked at, */
    struct site *callee; /* and found to be this, or none that is worth inlining */
};

struct node {
    struct version version;
    struct step step;
    bool has_step, expanded;
    enum ending ending;
    native_fn **callee;
    uint32_t first_edge, edge_count;
    uint32_t weight, predecessors;
    int chain, block;
};

/* An inlined call. */
struct frame {
    uint64_t callee, return_pc;
    uint16_t parent, depth;
};

struct walk {
    struct hart *hart;
    struct site *root;
    bool eager, quick;
    uint32_t size, limit;
    struct node nodes[MAX_NODES];
    struct edge edges[MAX_EDGES]; /* `block` is a node's number, for now */
    struct frame frames[MAX_FRAMES];
    uint32_t waiting[MAX_NODES];
    int buckets[BUCKET_COUNT];
    uint32_t node_count, edge_count, waiting_count;
    uint16_t frame_count;
};

/* Once the code is doomed so is the plan, which must not use up the little room that is left. */
static inline bool may_decode_more(const struct walk *walk)
{
    return !walk->hart->engine->code.doomed;
}

static inline struct site *site_at(struct walk *walk, uint64_t pc)
{
    return code_site(walk->hart->engine, pc);
}

static inline struct site *site_after(struct walk *walk, const struct site *site)
{
    return site_at(walk, site_next_pc(site, walk->hart->isa.xlen));
}

static inline struct site *site_targeted(struct walk *walk, const struct site *site)
{
    return site_at(walk, site_target_pc(site, walk->hart->isa.xlen));
}

static inline bool follows(const struct walk *walk, const struct site *site, bool outcome)
{
    return walk->eager || site->profile.went[outcome];
}

/* ---- lookahead.c ---- */

/* Whether it may be needed, from there on, before it is set again. If not, versions can merge. */
bool config_is_needed(struct walk *walk, struct site *from);
bool vxrm_is_needed(struct walk *walk, struct site *from);

bool should_inline(struct walk *walk, const struct version *call, struct site *callee);
bool is_small_leaf(struct walk *walk, struct site *function);

/* Whether a loop's top soon takes vl from a register, as one that strip-mines does. */
bool leads_to_vset(struct walk *walk, struct site *site);

/* Whether a short, straight run from there restores some registers and returns. */
bool is_epilogue(struct walk *walk, struct site *site);

/*
 * Which copy of a loop a branch or a jal leads to. Only a loop's usual path is unrolled, so that
 * the copies can share their guards, and any other way leads to the first.
 */
uint8_t trip_after(struct walk *walk, const struct version *jump, bool taken);

/* ---- plan.c ---- */

/* NULL if memory runs out. */
struct plan *plan_from_walk(struct walk *walk);

#endif
