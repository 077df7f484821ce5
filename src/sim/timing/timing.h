/*
 * Memoised runs of the pipeline model, shared by both engines.
 *
 * A node is a pipeline state at a place in the program. From there the code runs in a straight line
 * up to a decision: a jump or branch, or a vset that takes vl from a register. A path is up to
 * three decisions' outcomes as bits under a leading one, and a node has an edge for each path:
 *
 *     cycles += node->cost[path];  node = node->next[path];
 *
 * An edge is only a cached run of pipeline_step, so no count depends on where paths are cut.
 *
 * An outcome that one bit cannot tell (a jalr's target, a vl below VLMAX) ends the path at a
 * junction: a node with an odd pc, which has a small cache of the nodes that have followed. A
 * vector division too ends a path, with an edge for each size of dividend, which sets its time.
 *
 * To tell where the cycles went, the engines count how often they take each edge, and the counts
 * are multiplied out afterwards. For that, a machine at one cycle per instruction walks nodes too,
 * along edges that cost nothing. To follow calls as well, each jump that may cross from one
 * function to another ends at a junction. What follows a call is remembered there like any other
 * target. A return takes what is remembered only if the innermost open call agrees with it.
 */
#ifndef SIM_TIMING_TIMING_H
#define SIM_TIMING_TIMING_H

#include "sim/code.h"
#include "sim/hart.h"
#include "sim/timing/stacks.h"

enum {
    MAX_DECISIONS = 3,
    EDGE_COUNT = 2 << MAX_DECISIONS,
    PATH_EMPTY = 1,    /* its edge leads back to the node, for nothing */
    EDGE_STRAIGHT = 0, /* the last run that stopped short of a decision; check where it leads */
    FIRST_DIVISION = 2,
    JUNCTION_BITS = 6,
};

/* Only as much of it is allocated as is used. */
struct timing_node {
    uint64_t pc;
    struct vector_config config;
    scope scope;
    const struct pipeline *state;
    struct timing_node *chain;
    union {
        struct {
            struct timing_node *next[EDGE_COUNT]; /* NULL until it has been worked out */
            uint32_t cost[EDGE_COUNT];
            /* For the tally, since it was last told. */
            uint64_t surcharges, surcharged, taken[EDGE_COUNT];
            struct timing_node *older;
        };
        struct {                         /* a junction's */
            const struct site *crossing; /* the jump, if it may cross */
            struct timing_node *after[1 << JUNCTION_BITS];
        };
    };
};

struct timing *timing_open(void);
void timing_close(struct timing *timing);

/* Zeroes the tally, and restarts. */
void timing_reset(struct hart *hart);

/* Drops every node but the hart's own, which changes no count. */
void timing_forget(struct hart *hart);

/* These work an edge out and return the node that has it, which after a full table is a new one. */
struct timing_node *timing_fill_path(struct hart *hart, struct timing_node *node, unsigned path);
struct timing_node *timing_fill_straight(struct hart *hart, struct timing_node *node, uint64_t pc);

/* Finds the node after a junction, by the pc or the packed vector configuration, for a slot. */
struct timing_node *timing_resolve(struct hart *hart, struct timing_node *junction, uint64_t key,
                                   unsigned slot);

/* In place of timing_resolve, after a jump by a hart that follows calls. */
struct timing_node *timing_cross(struct hart *hart, struct timing_node *junction, uint64_t pc,
                                 unsigned slot, uint64_t sp);

/* Charges for the hart's pending path, and then for the straight run up to `pc`. */
void timing_advance(struct hart *hart, uint64_t pc);

/* Moves the node to the pc and vector configuration that the site (NULL for the host) has set. */
void timing_relocate(struct hart *hart, const struct site *site);

/* After the thread variable has changed. */
void timing_switch_task(struct hart *hart, uint64_t value);

/* Charges for a vector division that is about to run. `dividends` is all their magnitudes, ORed. */
void timing_divide(struct hart *hart, const struct site *site, uint64_t dividends);

/* For the tally: cycles that have gone straight to the clock, in or just after the instruction. */
void timing_note(struct hart *hart, const struct site *site, uint64_t cycles);

/* For the tally: the instruction that was just charged for has trapped. */
void timing_note_failure(struct hart *hart, const struct site *site);

/* Brings the tally up to date. */
void timing_harvest(struct hart *hart);

/* Starts the hart afresh at its pc, with an empty pipeline and no calls behind it. */
void timing_restart(struct hart *hart);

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
    return (uint32_t)key * JUNCTION_MULTIPLIER >> (32 - JUNCTION_BITS);
}

/* For a jump that may cross. Each scope has a junction of its own, and so few targets at most. */
static inline unsigned crossing_last_slot(const struct insn *insn)
{
    return insn->kind == KIND_JAL ? 0 : insn_is_return(insn) ? 15 : (1 << JUNCTION_BITS) - 1;
}

static inline bool insn_divides_vectors(const struct insn *insn)
{
    return insn->kind == KIND_VINTEGER && function_divides(insn->function);
}

/* A division's edges tell its dividends' significant bits apart in steps of this many. */
static inline unsigned division_step(unsigned sew)
{
    return sew == 8 ? 5 : 3;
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

/* The path of one decision. */
static inline unsigned path_of(bool outcome)
{
    return 2 * PATH_EMPTY + outcome;
}

/* Takes the hart's node along a path. */
static ALWAYS_INLINE void timing_follow(struct hart *hart, unsigned path)
{
    struct timing_node *node = hart->node;
    if (UNLIKELY(!node->next[path]))
        node = timing_fill_path(hart, node, path);
    if (hart->tallied)
        node->taken[path]++;
    hart->cycles += node->cost[path];
    hart->node = node->next[path];
}

/* Mirrors clock_resolve in jit/llvm/clock.c. */
static inline struct timing_node *timing_pass(struct hart *hart, struct timing_node *junction)
{
    const struct insn *insn = &junction->crossing->insn;
    uint64_t pc = hart->pc, sp = hart_x(hart, X_SP);
    unsigned slot = junction_slot(pc) & crossing_last_slot(insn);
    struct timing_node *next = junction->after[slot];
    if (insn_is_call(insn))
        stacks_push(hart, site_next_pc(junction->crossing, hart->isa.xlen), sp, junction->scope);
    if (!next || next->pc != pc)
        return timing_cross(hart, junction, pc, slot, sp);
    if (!insn_is_return(insn))
        return next;
    if (!ends_last_call(hart, insn, pc, sp) ||
        (next->scope ^ hart->call->before) & ~(scope)SCOPE_OF_HART)
        return timing_cross(hart, junction, pc, slot, sp);
    hart->call = hart->call->outer;
    return next;
}

/* Charges for the run up to and including a decision that the hart has just executed. */
static inline void timing_decide(struct hart *hart, bool outcome)
{
    timing_follow(hart, path_of(outcome));
    struct timing_node *junction = hart->node;
    if (!(junction->pc & 1))
        return;
    if (UNLIKELY(junction->crossing)) {
        hart->node = timing_pass(hart, junction);
        return;
    }
    bool by_config = junction_wants_config(junction);
    uint64_t key = by_config ? config_key(hart_vector_config(hart)) : hart->pc;
    hart->node = junction->after[junction_slot(key)];
    if (!hart->node || key != (by_config ? config_key(hart->node->config) : hart->node->pc))
        hart->node = timing_resolve(hart, junction, key, junction_slot(key));
}

static inline void timing_surcharge(struct hart *hart, const struct site *site, uint64_t cycles)
{
    hart->cycles += cycles;
    if (UNLIKELY(hart->tallied) && cycles)
        timing_note(hart, site, cycles);
}

#endif
