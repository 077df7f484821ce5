/*
 * Stack overflow, and the high-water mark. Only an instruction that works a lower sp out from the
 * old one is looked at, and only if the old one was in the stack. So a switch to another stack,
 * which loads sp or copies it from elsewhere, raises no alarm, then or afterwards.
 */
#ifndef SIM_STACK_H
#define SIM_STACK_H

#include "sim/code.h"
#include "sim/hart.h"

/* For a site that has just been decoded. */
bool site_may_grow_stack(const struct hart *hart, const struct site *site);

/* Whether one that grows the stack does so by a constant, which is then -imm. */
static inline bool insn_pushes_frame(const struct insn *insn)
{
    return insn->function == FN_ADD && insn->rs1 == X_SP && insn->rs2_role != ROLE_X;
}

/* What such an instruction gives sp, before it is cut to XLEN. */
static inline uint64_t sp_after(const struct insn *insn, const uint64_t x[32])
{
    uint64_t a = x[insn->rs1], b = insn->rs2_role == ROLE_X ? x[insn->rs2] : (uint64_t)insn->imm;
    return insn->function == FN_ADD   ? a + b
           : insn->function == FN_SUB ? a - b
           : insn->function == FN_AND ? a & b
                                      : (a << (insn->function - FN_SH1ADD + 1)) + b;
}

/*
 * Whether sp may go from one value to the other. If so, the move is noted. A frame that is larger
 * than sp takes it round past 0.
 */
static inline bool stack_allows(struct stack *stack, uint64_t old, uint64_t new, unsigned xlen)
{
    if (stack->guarded && old - stack->start <= stack->size && new - stack->start > stack->size &&
        (new < old || sign_extend(new - old, xlen) < 0))
        return false;
    stack->room = MIN(stack->room, new - stack->start);
    return true;
}

#endif
