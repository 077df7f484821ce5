/*
 * What the code generator would not work out for itself, or only slowly: which registers are worth
 * keeping in the host's, and how far it is to the next deadline check. Blocks are in reverse
 * postorder, so an edge that does not go forward closes a loop.
 */
#include "sim/jit/planner.h"

#include "sim/csr.h"
#include <assert.h>
#include <stdlib.h>

enum { WHOLE_REGISTER = UINT8_MAX, TRIPS_PER_LOOP = 8 };

/* One block's effect on the registers. */
struct summary {
    regset reads; /* before it writes them */
    regset uses, writes, as_single, as_other;
    regset exposed;                 /* read, or seen by a side exit, before `overwritten` grew */
    uint8_t overwritten[REG_COUNT]; /* leading bytes */
};

static void find_loop_heads(struct plan *plan)
{
    plan->blocks[0].frequency = 1;
    for (uint32_t i = 0; i < plan->block_count; i++)
        FOR_EACH_BLOCK_EDGE (edge, &plan->blocks[i])
            plan->blocks[edge->block].heads_loop |= edge->block <= i;

    for (uint32_t i = 0; i < plan->block_count; i++) {
        struct plan_block *block = &plan->blocks[i];
        float total = 0;
        block->frequency *= block->heads_loop ? TRIPS_PER_LOOP : 1;
        for (uint32_t e = 0; e < block->edge_count; e++)
            total += (float)block->edges[e].weight;
        FOR_EACH_BLOCK_EDGE (edge, block)
            if (edge->block > i)
                plan->blocks[edge->block].frequency +=
                    block->frequency * (float)edge->weight / total;
    }
}

/* ---- Side exits ---- */

static bool ending_has_guard(const struct plan_block *block)
{
    if (block->ending == END_BRANCH)
        return block->edges[0].kind == EDGE_EXIT || block->edges[1].kind == EDGE_EXIT;
    return block->ending != END_FALL && block->ending != END_FALLBACK;
}

static void mark_exits(struct plan *plan, struct plan_block *block)
{
    for (struct step *step = block->steps; step < block->steps + block->step_count; step++) {
        const struct insn *insn = &step->insn;
        if (step->fallback)
            continue;
        step->may_exit = step_has_guard(step) || (insn_accesses_memory(insn) && !step->checked);
        bool float_csr = insn->kind == KIND_CSR && insn->imm <= CSR_FCSR;
        if (insn_is_float(insn) || float_csr)
            plan->needs |= READY_FLOAT;
        if (insn_is_vector(insn) || insn->kind == KIND_VSET ||
            (insn->kind == KIND_CSR && !float_csr))
            plan->needs |= READY_VECTOR;
    }
    /* A vset whose edges cover every vl cannot fail. */
    bool total = block->ending == END_VSET && block_takes_any_vl(block) &&
                 block->steps[block->step_count - 1].insn.rs2_role != ROLE_X;
    if (block->step_count && block->ending < END_CONFIG && ending_has_guard(block) && !total)
        block->steps[block->step_count - 1].may_exit = true;
    plan->calls |= block_hands_over(block);
}

/* ---- Registers ---- */

static void overwrite(struct summary *summary, unsigned reg, unsigned bytes)
{
    if (!(summary->exposed & reg_bit(reg)))
        summary->overwritten[reg] = (uint8_t)MAX(summary->overwritten[reg], bytes);
}

static void summarise(const struct plan *plan, const struct plan_block *block,
                      struct summary *summary)
{
    unsigned vlenb = plan->isa.vlen / 8;
    for (const struct step *step = block->steps; step < block->steps + block->step_count; step++) {
        struct effects effects = step_effects(plan, step);
        summary->reads |= effects.reads & ~summary->writes;
        summary->as_single |= effects.as_single & ~summary->writes;
        summary->as_other |= effects.as_other & ~summary->writes;
        summary->uses |= effects.reads | effects.writes;
        summary->writes |= effects.writes;

        summary->exposed |= step->may_exit ? ~(regset)0 : effects.reads;
        FOR_EACH_REG (reg, effects.writes & SCALAR_REGS)
            overwrite(summary, reg, WHOLE_REGISTER);
        for (const struct vector_use *use = effects.uses; use < effects.uses + effects.use_count;
             use++)
            for (unsigned done = 0; use->writes && done < use->bytes; done += vlenb)
                overwrite(summary, REG_V + use->reg + done / vlenb, MIN(use->bytes - done, vlenb));
    }
    regset more = plan_walks_nodes(plan) ? reg_bit(REG_NODE) : 0;
    summary->writes |= more;
    if (block->ending == END_CONFIG)
        more |= (reg_bit(REG_VL) | reg_bit(REG_VTYPE)) & ~summary->writes;
    else if (block->ending == END_VXRM)
        more |= reg_bit(REG_VXRM) & ~summary->writes;
    else if (block->ending == END_CALLEE)
        more |= reg_bit(REG_X + block->callee_register) & ~summary->writes;
    summary->reads |= more;
    summary->uses |= more;
    if (block->ending >= END_CONFIG || block_hands_over(block) || !block->edge_count)
        summary->exposed = ~(regset)0;
}

static void find_live(struct plan *plan, const struct summary *summaries)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = plan->block_count; i-- > 0;) {
            struct plan_block *block = &plan->blocks[i];
            const struct summary *own = &summaries[i];
            regset live = own->reads, as_single = own->as_single, as_other = own->as_other;
            regset passes = block_hands_over(block) ? 0 : ~own->writes;
            FOR_EACH_BLOCK_EDGE (edge, block) {
                live |= plan->blocks[edge->block].live & passes;
                as_single |= plan->blocks[edge->block].as_single & passes;
                as_other |= plan->blocks[edge->block].as_other & passes;
            }
            changed |=
                live != block->live || as_single != block->as_single || as_other != block->as_other;
            block->live = live;
            block->as_single = as_single;
            block->as_other = as_other;
        }
    }
}

/* Every edge into a loop has a guard, so one backward pass is enough. */
static void find_dead(struct plan *plan, const struct summary *summaries)
{
    for (uint32_t i = plan->block_count; i-- > 0;) {
        struct plan_block *block = &plan->blocks[i];
        for (unsigned reg = 0; reg < REG_COUNT; reg++) {
            unsigned later = summaries[i].exposed & reg_bit(reg) ? 0 : WHOLE_REGISTER;
            for (const struct edge *edge = block->edges;
                 later && edge < block->edges + block->edge_count; edge++) {
                bool unguarded = edge->kind == EDGE_BLOCK && !plan->blocks[edge->block].heads_loop;
                later = unguarded ? MIN(later, plan->blocks[edge->block].dead[reg]) : 0;
            }
            block->dead[reg] = (uint8_t)MAX(summaries[i].overwritten[reg], later);
        }
    }
}

/* ---- Loops ---- */

/* Marks the blocks from `head` on that lead back to it. */
static void find_loop_body(const struct plan *plan, uint32_t head, bool *in_loop)
{
    memset(in_loop, 0, plan->block_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = plan->block_count; i-- > head;)
            FOR_EACH_BLOCK_EDGE (edge, &plan->blocks[i])
                if (!in_loop[i] && (edge->block == head || in_loop[edge->block]))
                    changed = in_loop[i] = true;
    }
}

/* A group that goes round the loop in the shape in which it is read needs no shuffling. */
static void find_shapes(const struct plan *plan, struct plan_block *head,
                        const struct plan_block *block, regset *unshaped)
{
    unsigned vlenb = plan->isa.vlen / 8;
    for (uint32_t i = 0; i < block->step_count && *unshaped; i++) {
        struct effects effects = step_effects(plan, &block->steps[i]);
        for (const struct vector_use *use = effects.uses; use < effects.uses + effects.use_count;
             use++) {
            regset group = (reg_bit((use->bytes + vlenb - 1) / vlenb) - 1) << (REG_V + use->reg);
            if (!use->writes && (*unshaped & group) == group) {
                head->shapes[use->reg] = *use;
                *unshaped &= ~group;
            }
        }
    }
}

static void describe_loop(struct plan *plan, const struct summary *summaries, uint32_t index,
                          bool *in_loop)
{
    struct plan_block *head = &plan->blocks[index];
    regset unshaped = head->live & VECTOR_REGS;
    find_loop_body(plan, index, in_loop);
    for (uint32_t i = 0; i < plan->block_count; i++) {
        if (!in_loop[i]) {
            FOR_EACH_BLOCK_EDGE (edge, &plan->blocks[i])
                head->loop_is_entered_twice |= edge->block != index && in_loop[edge->block];
            continue;
        }
        head->loop_uses |= summaries[i].uses;
        head->loop_writes |= summaries[i].writes;
        head->loop_hands_over |= block_hands_over(&plan->blocks[i]);
        find_shapes(plan, head, &plan->blocks[i], &unshaped);
    }
}

/* ---- The deadline ---- */

/* It is checked on entry, on each edge into a loop's head, and after each call. */
static void measure_reach(struct plan *plan)
{
    for (uint32_t i = plan->block_count; i-- > 0;) {
        struct plan_block *block = &plan->blocks[i];
        block->reach = plan->backlog;
        FOR_EACH_BLOCK_EDGE (edge, block)
            if (!block_hands_over(block) && !plan->blocks[edge->block].heads_loop)
                block->reach = MAX(block->reach, plan->blocks[edge->block].reach);
        for (uint32_t s = 0; s < block->step_count; s++)
            block->reach += block->steps[s].worst_case;
        plan->longest_reach = MAX(plan->longest_reach, block->reach);
    }
}

static bool analyse_registers(struct plan *plan)
{
    assert(plan->block_count);
    struct summary *summaries = calloc(plan->block_count, sizeof *summaries);
    bool *in_loop = calloc(plan->block_count, sizeof *in_loop);
    bool ok = summaries && in_loop;
    if (ok) {
        for (uint32_t i = 0; i < plan->block_count; i++)
            summarise(plan, &plan->blocks[i], &summaries[i]);
        find_live(plan, summaries);
        find_dead(plan, summaries);
        for (uint32_t i = 0; i < plan->block_count; i++)
            if (plan->blocks[i].heads_loop)
                describe_loop(plan, summaries, i, in_loop);
    }
    free(in_loop);
    free(summaries);
    return ok;
}

bool plan_analyse(struct plan *plan)
{
    find_loop_heads(plan);
    if (!plan->quick)
        plan_find_constants(plan);
    plan_share_checks(plan);
    for (uint32_t i = 0; i < plan->block_count; i++)
        mark_exits(plan, &plan->blocks[i]);
    measure_reach(plan);
    return plan->quick || analyse_registers(plan);
}
