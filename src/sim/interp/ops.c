#include "sim/interp/ops.h"

#include "sim/board.h"
#include "sim/check/observer.h"
#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"

enum { MAX_BLOCK_LENGTH = 64 };

static void choose_integer(struct op *op, const struct insn *insn)
{
    bool immediate = insn->row->format->immediate != IMM_NONE;
    op->code = (uint8_t)(OP_INTEGER + 4 * insn->function + (immediate ? WITH_IMMEDIATE : 0) +
                         (insn_has(insn, WORD) ? IN_A_WORD : 0));
    if (!insn_has(insn, UNSIGNED_WORD))
        return;
    op->code = OP_ADD_UW;
    if (immediate)
        op->rs2 = 0;
    else if (insn->function != FN_ADD)
        op->imm = insn->function - FN_SH1ADD + 1;
}

static enum opcode access_opcode(const struct insn *insn)
{
    unsigned log_size = bit_length(insn->row->size) - 1;
    if (insn_is_float(insn))
        return (insn->kind == KIND_LOAD ? OP_FLW : OP_FSW) + log_size - 2;
    if (insn->kind == KIND_STORE)
        return OP_SB + log_size;
    return (insn_has(insn, SIGNED_A) || log_size == 3 ? OP_LB : OP_LBU) + log_size;
}

static enum opcode branch_opcode(const struct isa *isa, const struct site *site)
{
    if (target_is_misaligned(isa, site_target_pc(site, isa->xlen)))
        return OP_BRANCH_MISALIGNED;
    unsigned funct3 = site->insn.funct3;
    return OP_BEQ + (funct3 < 2 ? funct3 : funct3 - 2);
}

static struct op op_for(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    struct op op = {
        .code = OP_VECTOR,
        .rd = insn->rd || insn->rd_role != ROLE_X ? insn->rd : X_SINK,
        .rs1 = insn->rs1,
        .rs2 = insn->rs2,
        .imm = insn->imm,
        .span = offsetof(struct hart, map.spans[LOADS][0]),
        .site = site,
    };
    switch (insn->kind) {
    case KIND_INTEGER:
        choose_integer(&op, insn);
        if (site->grows_stack)
            op.code = OP_GROW_STACK;
        break;
    case KIND_LUI:
        op.code = OP_INTEGER + 4 * FN_ADD + WITH_IMMEDIATE;
        op.rs1 = 0;
        break;
    case KIND_AUIPC: op.code = OP_AUIPC; break;
    case KIND_LOAD:
    case KIND_STORE: op.code = access_opcode(insn); break;
    case KIND_BRANCH: op.code = branch_opcode(&hart->isa, site); break;
    case KIND_JAL: op.code = OP_JAL; break;
    case KIND_JALR: op.code = OP_JALR; break;
    case KIND_FENCE: op.code = OP_FENCE; break;
    case KIND_FLOAT: op.code = OP_FLOAT; break;
    case KIND_VSET: op.code = OP_VSET; break;
    default: break;
    }
    return op;
}

static void fill(struct block *block, struct hart *hart, struct site *const *sites, uint32_t count)
{
    const struct sim *sim = hart->sim;
    block->count = count;
    block->worst_case = pipeline_backlog(sim->machine);
    for (uint32_t i = 0; i < count; i++) {
        block->ops[i] = op_for(hart, sites[i]);
        block->last = sites[i];
        block->next_pc = site_next_pc(sites[i], hart->isa.xlen);
        block->worst_case += pipeline_worst_case(sim->machine, &sites[i]->insn, hart->isa.vlen);
    }
    block->ops[count] = (struct op){.code = OP_END};
}

static const uint64_t *list_concerns(struct engine *engine, struct site *const *sites,
                                     uint32_t count)
{
    uint64_t *concerns = code_allocate(engine, (count + 1) * sizeof *concerns);
    for (uint32_t i = 0; i < count; i++)
        concerns[i] = insn_concerns(engine->hart, sites[i]);
    return concerns;
}

struct block *block_build(struct hart *hart, struct site *site)
{
    struct site *sites[MAX_BLOCK_LENGTH];
    uint32_t count = 0;
    while (!site_runs_alone(site)) {
        sites[count++] = site;
        if (count == MAX_BLOCK_LENGTH || insn_decides(&site->insn))
            break;
        site = code_site(hart->engine, site_next_pc(site, hart->isa.xlen));
    }
    struct block *block =
        code_allocate(hart->engine, sizeof *block + (count + 1) * sizeof(struct op));
    block->ops = (struct op *)(block + 1);
    fill(block, hart, sites, count);
    if (hart->shadow)
        block->concerns = list_concerns(hart->engine, sites, count);
    return block;
}

void block_of_one(struct block *block, struct op ops[2], struct hart *hart, struct site *site)
{
    static const uint64_t concerns[2] = {UINT64_MAX, 0};
    *block = (struct block){ops, site, site_next_pc(site, hart->isa.xlen), .count = 1,
                            .concerns = concerns};
    ops[0] = op_for(hart, site);
    ops[1] = (struct op){.code = OP_END};
}
