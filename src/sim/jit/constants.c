/*
 * Finds the integer registers that hold one value whenever a block begins: bases, bounds, return
 * addresses, and strides that come from vlenb. They need no host register, and no check of their
 * own.
 */
#include "sim/jit/planner.h"

#include "sim/csr.h"
#include "sim/isa/integer.h"

static bool is_known(const struct constants *constants, unsigned reg)
{
    return constants->known >> reg & 1;
}

static void note(struct constants *constants, unsigned reg, bool known, uint64_t value)
{
    if (!reg)
        return;
    constants->known = (constants->known & ~(1U << reg)) | (uint32_t)known << reg;
    constants->of[reg] = value;
}

static bool result_of(uint64_t *value, const struct plan *plan, const struct constants *before,
                      const struct step *step)
{
    const struct insn *insn = &step->insn;
    switch (insn->kind) {
    case KIND_LUI: *value = (uint64_t)insn->imm; return true;
    case KIND_AUIPC: *value = step->pc + (uint64_t)insn->imm; return true;
    case KIND_JAL:
    case KIND_JALR: *value = step_next_pc(plan, step); return true;
    case KIND_CSR: *value = plan->isa.vlen / 8; return insn->imm == CSR_VLENB;
    case KIND_INTEGER:
        *value = scalar_result(insn, plan->isa.xlen, before->of);
        return is_known(before, insn->rs1) &&
               (insn->rs2_role != ROLE_X || is_known(before, insn->rs2));
    default: return false;
    }
}

static struct constants after_steps(const struct plan *plan, const struct plan_block *block)
{
    struct constants constants = block->constants;
    for (const struct step *step = block->steps; step < block->steps + block->step_count; step++) {
        uint64_t value = 0;
        bool known = result_of(&value, plan, &constants, step);
        if (step->insn.rd_role == ROLE_X)
            note(&constants, step->insn.rd, known, (uint64_t)sign_extend(value, plan->isa.xlen));
    }
    return constants;
}

/* Keeps what is also true on one more way in. Returns whether that changes anything. */
static bool meet(struct constants *constants, const struct constants *more)
{
    uint32_t before = constants->known;
    if (!before) /* x0 is known in any block that has been reached */
        *constants = *more;
    for (unsigned reg = 1; reg < 32; reg++)
        if (!is_known(more, reg) || more->of[reg] != constants->of[reg])
            constants->known &= ~(1U << reg);
    return constants->known != before;
}

void plan_find_constants(struct plan *plan)
{
    static const struct constants only_zero = {.known = 1};
    plan->blocks[0].constants = only_zero;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct plan_block *block = plan->blocks; block < plan->blocks + plan->block_count;
             block++) {
            struct constants after = block_hands_over(block) ? only_zero : after_steps(plan, block);
            FOR_EACH_BLOCK_EDGE (edge, block) {
                if (block->ending == END_VSET)
                    note(&after, block->steps[block->step_count - 1].insn.rd,
                         edge->known.vl_is_lanes, edge->known.lanes);
                changed |= meet(&plan->blocks[edge->block].constants, &after);
            }
        }
    }
}
