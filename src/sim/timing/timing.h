/*
 * Memoised runs of the pipeline model, shared by both engines.
 *
 * A node is a pipeline state at a place in the program. From there the code runs in a straight line
 * up to a decision: a jump or branch, or a vset that takes vl from a register. A path is up to
 * three decisions' outcomes as bits under a leading one, and a node has an edge for each path:
 *
 *     cycles += node->cost[path];  node = node->next[path];
 *
 * An edge is only a cached run of pipeline_step, so where an engine cuts its paths changes no
 * count.
 *
 * An outcome that one bit cannot tell (a jalr's target, a vl below VLMAX) ends the path at a
 * junction: a node with an odd pc, whose edges are a small cache of the nodes that have followed.
 */
#ifndef SIM_TIMING_TIMING_H
#define SIM_TIMING_TIMING_H

#include "sim/hart.h"

enum {
    MAX_DECISIONS = 3,
    EDGE_COUNT = 2 << MAX_DECISIONS,
    PATH_EMPTY = 1,    /* its edge leads back to the node, for nothing */
    EDGE_STRAIGHT = 0, /* the last run that stopped short of a decision; check where it leads */
};

struct timing_node {
    struct timing_node *next[EDGE_COUNT]; /* NULL until it has been worked out */
    uint32_t cost[EDGE_COUNT];
    uint64_t pc;
    struct vector_config config;
    const struct pipeline *state;
    struct timing_node *chain;
};

struct timing *timing_open(const ob_machine *machine);
void timing_close(struct timing *timing);

/* Starts the hart with an empty pipeline. */
void timing_reset(struct hart *hart);

/* Drops every node but the hart's own, which changes no count. */
void timing_forget(struct hart *hart);

/* These work an edge out and return the node that has it, which after a full table is a new one. */
struct timing_node *timing_fill_path(struct hart *hart, struct timing_node *node, unsigned path);
struct timing_node *timing_fill_straight(struct hart *hart, struct timing_node *node, uint64_t pc);

/* The node after a junction. `key` is the pc or the packed vector configuration, as it needs. */
struct timing_node *timing_resolve(struct hart *hart, struct timing_node *junction, uint64_t key);

/* Charges for the hart's pending path, and then for the straight run up to `pc`. */
void timing_advance(struct hart *hart, uint64_t pc);

/* Moves the node to the hart's pc and vector configuration, after an instruction set them. */
void timing_relocate(struct hart *hart);

/* Charges for the flush that a trap causes. The hart's pc is the handler's. */
void timing_trap(struct hart *hart);

/* Whether a junction follows a vset, and not a jalr. */
static inline bool junction_wants_config(const struct timing_node *junction)
{
    return junction->config.vtype == UINT16_MAX;
}

static inline uint32_t config_key(struct vector_config config)
{
    return (uint32_t)config.vl << 16 | config.vtype;
}

#define JUNCTION_MULTIPLIER 0x9e3779b1U

static inline unsigned junction_slot(uint64_t key)
{
    return (uint32_t)key * JUNCTION_MULTIPLIER >> (31 - MAX_DECISIONS);
}

static inline bool insn_decides(const struct insn *insn)
{
    return insn_is_jump(insn) || insn_configures_dynamically(insn);
}

/* A deciding vset's bit is 1 if the code alone then tells the configuration: vl is VLMAX. */
static inline bool vset_outcome(const struct isa *isa, const struct insn *insn,
                                struct vector_config config)
{
    return insn->rs2_role != ROLE_X && config.vl == vtype_vlmax(isa, config.vtype);
}

/* Charges for the run up to and including a decision that the hart has just executed. */
static inline void timing_decide(struct hart *hart, bool outcome)
{
    struct timing_node *node = hart->node;
    unsigned path = 2 | outcome;
    if (UNLIKELY(!node->next[path]))
        node = timing_fill_path(hart, node, path);
    hart->cycles += node->cost[path];
    node = node->next[path];
    if (node->pc & 1)
        node = timing_resolve(hart, node,
                              junction_wants_config(node) ? config_key(hart_vector_config(hart))
                                                          : hart->pc);
    hart->node = node;
}

#endif
