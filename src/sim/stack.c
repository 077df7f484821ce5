#include "sim/stack.h"

enum { LOOKBACK_BYTES = 48 };

/*
 * The instructions that lead up to `pc`, oldest first. Which have been decoded depends on the
 * engine, so they are read from memory: from some way back, since lengths soon fall into step.
 */
static size_t read_lead_in(const struct hart *hart, uint64_t pc,
                           uint32_t lead_in[LOOKBACK_BYTES / 2])
{
    bool compressed = isa_has(&hart->isa, EXT_C);
    for (uint64_t back = LOOKBACK_BYTES; back; back -= compressed ? 2 : 4) {
        size_t count = 0;
        uint64_t at = pc - back;
        while (at < pc && code_fetch(hart, at, &lead_in[count]))
            at += (lead_in[count++] & 3) != 3 && compressed ? 2 : 4;
        if (at == pc)
            return count;
    }
    return 0;
}

/* The register that an instruction adjusts or copies; 0 if it does neither. */
static unsigned source_of(const struct insn *insn)
{
    bool scales =
        insn->function >= FN_SH1ADD && insn->function <= FN_SH3ADD; /* for a large frame */
    bool adjusts =
        scales || insn->function == FN_ADD || insn->function == FN_SUB || insn->function == FN_AND;
    if (insn->kind != KIND_INTEGER || !adjusts || insn_has(insn, WORD | UNSIGNED_WORD))
        return 0;
    bool in_second = scales || (!insn->rs1 && insn->rs2_role == ROLE_X); /* as in c.mv */
    return in_second ? insn->rs2 : insn->rs1;
}

/*
 * Follows the new value back. `la sp, top` ends in an addition to sp that grows nothing, and alloca
 * ends in a copy from another register that does.
 */
bool site_may_grow_stack(const struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    unsigned reg = insn->rd == X_SP ? source_of(insn) : 0;
    if (!reg ||
        (reg == X_SP && insn->function == FN_ADD && insn->rs2_role != ROLE_X && insn->imm >= 0))
        return false;

    bool subtracts = reg == X_SP;
    uint32_t lead_in[LOOKBACK_BYTES / 2];
    for (size_t i = read_lead_in(hart, site->pc, lead_in); i-- > 0;) {
        struct insn earlier = decode(&hart->isa, lead_in[i]);
        if (insn_is_jump(&earlier))
            break;
        if (earlier.rd_role != ROLE_X || earlier.rd != reg)
            continue;
        if (reg == X_SP)
            return subtracts && earlier.kind != KIND_AUIPC && earlier.kind != KIND_LUI;
        subtracts |= earlier.function == FN_SUB || (earlier.rs2_role != ROLE_X && earlier.imm < 0);
        if (!(reg = source_of(&earlier)))
            return false;
    }
    return reg == X_SP && subtracts;
}
