/*
 * A plan: a region of guest code, and everything that native code for it may assume.
 *
 * It is all that the code generator sees, and it is a copy, so compiling needs no lock. Each
 * assumption is guarded. A guard that fails takes a side exit: it leaves the hart exactly as it was
 * at some earlier instruction, and the interpreter goes on from there, adding to the profile what
 * the plan had not foreseen. So native code never traps, and never needs to be right about anything
 * but the common case.
 */
#ifndef SIM_JIT_PLAN_H
#define SIM_JIT_PLAN_H

#include "sim/code.h"
#include "sim/hart.h"
#include "sim/stack.h"

/* ---- Registers: whatever of the hart's state native code may keep in the host's ---- */

enum reg {
    REG_X = 0,
    REG_F = 32,
    REG_VL = 64,
    REG_VTYPE,
    REG_VXRM,
    REG_VXSAT,
    REG_NODE, /* the timing model's */
    REG_V,
    REG_COUNT = REG_V + 32,
};

typedef uint128_t regset;

static inline regset reg_bit(unsigned reg)
{
    return (regset)1 << reg;
}

/* The lowest register of the set that is not below `from`; REG_COUNT if there is none. */
static inline unsigned regset_next(regset set, unsigned from)
{
    set = set >> from << from;
    return (uint64_t)set ? (unsigned)__builtin_ctzll((uint64_t)set)
           : set         ? 64 + (unsigned)__builtin_ctzll((uint64_t)(set >> 64))
                         : REG_COUNT;
}

#define FOR_EACH_REG(reg, set) \
    for (unsigned reg = regset_next(set, 0); reg < REG_COUNT; reg = regset_next(set, reg + 1))

#define SCALAR_REGS (reg_bit(REG_V) - 1)
#define VECTOR_REGS (reg_bit(REG_COUNT) - reg_bit(REG_V))

/* The first `bytes` of a vector register group, as elements of `size`. */
struct vector_use {
    uint8_t reg, size;
    uint16_t bytes;
    bool writes; /* all of those bytes, without looking at them; otherwise it reads them */
};

enum { MAX_VECTOR_USES = 20 };

/* ---- Steps ---- */

/* Why an instruction is left to the interpreter's routine. --stats counts them by these names. */
#define FALLBACKS(X)                          \
    X(DEVICE, "device access")                \
    X(CSR, "CSR access")                      \
    X(SYSTEM, "system instruction")           \
    X(ATOMIC, "atomic")                       \
    X(ROUNDING, "fixed rounding mode")        \
    X(AWKWARD_FLOAT, "NaN or float overflow") \
    X(VARYING_VTYPE, "varying vtype")         \
    X(RARE, "rare operation")                 \
    X(TRACED, "traced")                       \
    X(FIRST_TIER, "left out of the first tier")

enum fallback {
    FALLBACK_NONE,
#define X(id, name) FALLBACK_##id,
    FALLBACKS(X)
#undef X
        FALLBACK_COUNT
};

/* What is known of the vector unit. Code is compiled once for each value that reaches it. */
enum { UNKNOWN = UINT16_MAX };
struct knowledge {
    uint16_t vtype;
    uint16_t lanes; /* a power of two, since LLVM takes other vectors apart; vl is at most this */
    bool vl_is_lanes;
    uint16_t vxrm;
};

/* That vl is `vl` or, unless `exactly`, no more than that. */
static inline void know_vl(struct knowledge *known, unsigned vl, bool exactly)
{
    known->lanes = (uint16_t)(vl ? 1U << bit_length(vl - 1) : 1);
    known->vl_is_lanes = exactly && vl == known->lanes;
}

/* An address as base + (index << shift) + offset, where base and index are registers. */
struct address_form {
    uint16_t base, index; /* from 32 on, the results of earlier steps */
    uint8_t shift;
    int32_t offset;
};

/* That the `size` bytes at an address lie in one span. */
struct range_check {
    struct address_form at;
    uint32_t size;
    uint8_t direction, span;
};

/* One instruction. */
struct step {
    uint64_t pc;
    struct insn insn;
    struct site *site; /* only to be handed back to a helper */
    struct knowledge known;
    struct vector_layout layout;
    span_set spans; /* where it is expected to access: at least one, if it accesses anything */
    uint32_t slide; /* the amount that a register is expected to give, plus one; or 0 */
    bool grows_stack;
    bool crosses;    /* see jump_may_cross */
    bool surcharged; /* it may add to the clock for its data or its address */
    enum fallback fallback;
    uint32_t worst_case; /* in cycles */

    /* From the analysis. */
    bool may_exit;
    const struct step *leader; /* an earlier access in the same checked range, if there is one */
    int32_t from_leader;
    bool checked;        /* an earlier check covers its access */
    int32_t check_from;  /* otherwise its own check starts this far from its address, */
    uint32_t check_size; /* and covers this much if that is not 0 */
};

/* ---- Blocks ---- */

enum ending {
    END_FALL,     /* one edge; the last step may be a jal */
    END_BRANCH,   /* not taken, taken */
    END_SWITCH,   /* a jalr with an edge for each known target; any other is a side exit */
    END_LEAVE,    /* a jalr that leaves the region: a return, as a rule */
    END_CALL,     /* a host call; the one edge is where it comes back */
    END_FALLBACK, /* a call to the interpreter; no edge if it does not come back */
    END_VSET,     /* an edge for a full vl and one for a shorter, as expected */
    END_CONFIG,   /* no instruction: an edge for each expected vtype and vl */
    END_VXRM,     /* no instruction: an edge for each expected rounding mode */
    END_CALLEE,   /* no instruction: an edge for each inlined callee, and one for the rest */
};

enum edge_kind {
    EDGE_BLOCK,
    EDGE_LINK, /* on to whatever native code there is for `pc` */
    EDGE_EXIT, /* never seen taken: a side exit */
};

struct edge {
    enum edge_kind kind;
    uint32_t block;
    uint64_t pc;
    native_fn **native;
    struct knowledge known;
    uint64_t callee; /* what an END_CALLEE finds in its register */
    uint32_t weight;
};

enum { MAX_HOISTED = 12 };

/* The integer registers whose values are known, each sign-extended. */
struct constants {
    uint32_t known;
    uint64_t of[32];
};

struct plan_block {
    uint64_t pc;
    uint64_t end_pc; /* of the instruction that its ending belongs to */
    struct step *steps;
    struct edge *edges;
    uint32_t step_count, edge_count;
    enum ending ending;
    native_fn **callee;      /* of a direct call */
    uint8_t callee_register; /* of an END_CALLEE */

    /* From the analysis. */
    uint32_t predecessors;
    bool checks_are_shared;
    float frequency;
    struct constants constants; /* as it begins; none for the quick tier */
    uint32_t reach;             /* the most cycles from here to the next look at the deadline */
    regset live;                /* read before they are written, on some path */
    regset as_single, as_other; /* how the live float registers are read */
    uint8_t dead[REG_COUNT]; /* leading bytes that are overwritten before anything can see them */

    /* For a loop's head. Each edge into one checks the deadline, and the hoisted ranges. */
    bool heads_loop;
    bool loop_hands_over;       /* it has a call or a fallback */
    bool loop_is_entered_twice; /* there is a way in that does not pass its head */
    regset loop_uses, loop_writes;
    struct vector_use shapes[32]; /* in which the loop first reads each vector register group */
    struct range_check hoisted[MAX_HOISTED];
    uint32_t hoisted_count;
};

/* Whether a vset's or a discovery's edges leave no vl out. */
static inline bool block_takes_any_vl(const struct plan_block *block)
{
    const struct edge *edges = block->edges;
    return block->edge_count == 2 && !edges[1].known.vl_is_lanes &&
           edges[1].known.lanes == edges[0].known.lanes;
}

/* Whether the registers are all back in the hart, and may be changed there, before the edges. */
static inline bool block_hands_over(const struct plan_block *block)
{
    return block->ending == END_CALL || block->ending == END_FALLBACK;
}

enum decision { DECIDED_NOT_TAKEN, DECIDED_TAKEN, UNDECIDED };

/* What native code calls. */
struct helpers {
    /* After a callee stopped at `pc`, runs the hart until it comes back to `until`. */
    struct native_result (*resume)(struct hart *hart, uint64_t cycles, uint64_t pc, uint64_t until);
    /* Runs the site's instruction in the interpreter and, if `resumes`, whatever that leads to. */
    struct native_result (*fall_back)(struct hart *hart, uint64_t cycles, struct site *site,
                                      uint32_t reason, uint32_t resumes);
    /* Sets fflags or frm to (old & keep) | set. Returns the old value. */
    uint32_t (*float_csr)(struct hart *hart, uint32_t number, uint32_t keep, uint32_t set);
    /* For the quick tier: does the site's arithmetic; and charges for the run up to `pc`. */
    struct native_result (*compute)(struct hart *hart, uint64_t cycles, struct site *site);
    struct native_result (*settle)(struct hart *hart, uint64_t cycles, uint64_t pc,
                                   enum decision decision);
    native_fn *not_compiled;
    struct timing_node *(*fill_path)(struct hart *hart, struct timing_node *node, unsigned path);
    struct timing_node *(*fill_straight)(struct hart *hart, struct timing_node *node, uint64_t pc);
    struct timing_node *(*resolve)(struct hart *hart, struct timing_node *junction, uint64_t key,
                                   unsigned slot);
    struct timing_node *(*cross)(struct hart *hart, struct timing_node *junction, uint64_t pc,
                                 unsigned slot, uint64_t sp);
    struct call_frame *(*grow_stacks)(struct hart *hart);
};

/* Indirect calls find native code in a direct-mapped table of these. */
struct entry_point {
    uint64_t tag; /* the pc plus one */
    native_fn *native;
};

enum { ENTRY_POINT_COUNT = 1 << 12 };

static inline size_t entry_point_index(uint64_t pc)
{
    return pc >> 2 & (ENTRY_POINT_COUNT - 1);
}

struct plan {
    struct isa isa;
    struct address_map map;
    bool timed, tallied; /* as the hart is */
    bool threaded;       /* other harts run at the same time */
    struct stack stack;
    uint32_t divide_per_bit, bus_bytes;
    uint32_t backlog; /* the most cycles that earlier instructions can yet cost */
    bool quick;       /* it is for the quick tier */
    bool cautious;    /* an earlier translation kept failing: assume less at the heads of loops */

    struct plan_block *blocks; /* in reverse postorder, so the entry is the first */
    struct step *steps;
    struct edge *edges;
    uint32_t block_count, step_count, edge_count;

    const struct helpers *helpers;
    const struct entry_point *entry_points;
    struct translation *translation; /* what side exits name as theirs */

    /* From the analysis. */
    unsigned needs; /* enum readiness */
    bool calls;
    uint32_t longest_reach;
};

/* Where in the hart to find a per-hart span's host address. */
static inline int64_t plan_host_field(const struct plan *plan, const struct span *span)
{
    return (int64_t)offsetof(struct hart, map) +
           ((const char *)&span->host - (const char *)&plan->map);
}

static inline bool plan_walks_nodes(const struct plan *plan)
{
    return plan->timed || plan->tallied;
}

static inline uint64_t step_next_pc(const struct plan *plan, const struct step *step)
{
    return (step->pc + step->insn.length) & low_mask(plan->isa.xlen);
}

static inline uint64_t step_target_pc(const struct plan *plan, const struct step *step)
{
    return (step->pc + (uint64_t)step->insn.imm) & low_mask(plan->isa.xlen);
}

/* The elements that a vector step computes. */
static inline unsigned step_lanes(const struct step *step)
{
    return insn_ignores_vtype(&step->insn) ? step->layout.vlmax : step->known.lanes;
}

/* Whether vl may end before they do. */
static inline bool step_has_tail(const struct step *step)
{
    return !insn_ignores_vtype(&step->insn) && !step->known.vl_is_lanes;
}

/* Whether some of those elements may be inactive. */
static inline bool step_is_partial(const struct step *step)
{
    return step_has_tail(step) || insn_is_masked(&step->insn);
}

static inline enum direction insn_direction(const struct insn *insn)
{
    return insn->kind == KIND_STORE || insn->kind == KIND_VSTORE ? STORES : LOADS;
}

/* What either compiler makes of a plan. */
struct native_code {
    native_fn *entry;
    size_t length, size; /* of the code, roughly; and of the memory that it takes up */
    void *handle;
};

#endif
