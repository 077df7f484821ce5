#include "sim/stack.h"

enum { LOOKBACK = 12 };

/* The instruction that falls through to this one, if that has been decoded. */
static const struct site *site_before(const struct code *code, const struct site *site)
{
    for (unsigned length = 2; length <= 4; length += 2) {
        const struct site *before = code_find(code, site->pc - length);
        if (before && before->insn.length == length && !insn_is_jump(&before->insn))
            return before;
    }
    return NULL;
}

/* The register that an instruction adjusts or copies; 0 if it does neither. */
static unsigned source_of(const struct insn *insn)
{
    bool adjusts = insn->function == FN_ADD || insn->function == FN_SUB || insn->function == FN_AND;
    if (insn->kind != KIND_INTEGER || !adjusts || insn_has(insn, WORD | UNSIGNED_WORD))
        return 0;
    return insn->rs1 || insn->rs2_role != ROLE_X ? insn->rs1 : insn->rs2; /* c.mv has it in rs2 */
}

/*
 * Follows the new value back. `la sp, top` ends in an addition to sp that grows nothing, and alloca
 * ends in a copy from another register that does.
 */
bool site_may_grow_stack(const struct code *code, const struct site *site)
{
    const struct insn *insn = &site->insn;
    unsigned reg = insn->rd == X_SP ? source_of(insn) : 0;
    if (!reg ||
        (reg == X_SP && insn->function == FN_ADD && insn->rs2_role != ROLE_X && insn->imm >= 0))
        return false;

    bool subtracts = reg == X_SP;
    for (int i = 0; i < LOOKBACK && (site = site_before(code, site)); i++) {
        insn = &site->insn;
        if (insn->rd_role != ROLE_X || insn->rd != reg)
            continue;
        if (reg == X_SP)
            return subtracts && insn->kind != KIND_AUIPC && insn->kind != KIND_LUI;
        subtracts |= insn->function == FN_SUB || (insn->rs2_role != ROLE_X && insn->imm < 0);
        if (!(reg = source_of(insn)))
            return false;
    }
    return reg == X_SP && subtracts;
}
