/* The passes that make a plan. */
#ifndef SIM_JIT_PLANNER_H
#define SIM_JIT_PLANNER_H

#include "sim/jit/plan.h"

enum purpose {
    FOR_QUICK_TIER, /* the code that has been seen to run, as it stands */
    FOR_LLVM,       /* ... with calls inlined and loops unrolled */
    FOR_LLVM_UNSEEN /* all the code that could run */
};

/* It reads the profile, so it belongs on the hart's thread. NULL if memory runs out. */
struct plan *plan_discover(struct hart *hart, struct site *root, enum purpose purpose);

/* Fills in the fields that are "from the analysis". It needs nothing but the plan. */
bool plan_analyse(struct plan *plan);

/* Two parts of that. The second spares accesses a range check of their own. */
void plan_find_constants(struct plan *plan);
void plan_share_checks(struct plan *plan);

void plan_free(struct plan *plan);

/* Equal for two plans that assume the same things. */
uint64_t plan_fingerprint(const struct plan *plan);

#define FOR_EACH_BLOCK_EDGE(edge, from)                                                      \
    for (const struct edge *edge = (from)->edges; edge < (from)->edges + (from)->edge_count; \
         edge++)                                                                             \
        if (edge->kind == EDGE_BLOCK)

/* ---- What the passes ask about one instruction ---- */

/* `layout` is for vector instructions. */
enum fallback fallback_for(const struct isa *isa, const struct site *site,
                           const struct vector_layout *layout);

bool insn_needs_config(const struct insn *insn);
bool insn_needs_vxrm(const struct insn *insn);

/* The vxrm that the instruction sets: a mode, UNKNOWN, or `old` if it leaves it alone. */
uint16_t vxrm_after(const struct insn *insn, uint16_t old);

struct effects {
    regset reads, writes;       /* a register that is only partly written counts as written */
    regset as_single, as_other; /* the float registers among `reads` */
    struct vector_use uses[MAX_VECTOR_USES]; /* reads first */
    size_t use_count;
};

struct effects step_effects(const struct plan *plan, const struct step *step);

/* Whether it has a guard of its own, besides any range check. */
bool step_has_guard(const struct step *step);

/* The bytes that it accesses from its address on, or 0 if that is not a constant. */
uint32_t step_access_size(const struct step *step);

#endif
