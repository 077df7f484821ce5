/*
 * Accesses off one base share a range check, made at the first of them, for as long as the code has
 * one way in. A shared check may fail for an access that was never going to happen; that is only a
 * side exit, and a plan that takes too many is made again as a cautious one.
 */
#include "sim/jit/planner.h"

#include "sim/csr.h"
#include <stdlib.h>

enum { MAX_GROUPS = 64, MAX_SHARED_RANGE = 4096, MAX_OFFSET = 1 << 20 };

struct group {
    struct range_check check;
    struct step *leader;
    int32_t leader_offset;
};

/* What each register holds, in terms of what they all held where the ways last met. */
struct forms {
    struct address_form of[32];
};

static bool is_number(struct address_form form)
{
    return !form.base && !form.index;
}

static struct address_form form_after(const struct plan *plan, const struct forms *forms,
                                      const struct step *step)
{
    const struct insn *insn = &step->insn;
    struct address_form opaque = {.base = (uint16_t)(32 + (step - plan->steps))};
    struct address_form a = forms->of[insn->rs1];
    struct address_form b = insn->rs2_role == ROLE_X ? forms->of[insn->rs2]
                                                     : (struct address_form){.offset = insn->imm};
    if (insn->kind == KIND_CSR && insn->imm == CSR_VLENB)
        return (struct address_form){.offset = (int32_t)plan->isa.vlen / 8};
    if (insn->kind != KIND_INTEGER || insn_has(insn, WORD | UNSIGNED_WORD) ||
        abs(a.offset) > MAX_OFFSET || abs(b.offset) > MAX_OFFSET)
        return opaque;
    if (insn->function == FN_SLL && is_number(a) && is_number(b) && b.offset >= 0 && b.offset < 8)
        return (struct address_form){.offset = a.offset * (1 << b.offset)};

    bool scales = insn->function >= FN_SH1ADD && insn->function <= FN_SH3ADD;
    uint8_t shift = scales ? (uint8_t)(insn->function - FN_SH1ADD + 1) : 0;
    int32_t offset = b.offset + a.offset * (1 << shift);
    if (insn->function != FN_ADD && !scales)
        return opaque;
    if (is_number(a) || (is_number(b) && !scales)) {
        struct address_form sum = is_number(a) ? b : a;
        sum.offset = offset;
        return sum;
    }
    return a.index || b.index ? opaque : (struct address_form){b.base, a.base, shift, offset};
}

/* Widens the check to cover another, if the two differ by no more than a small offset. */
static bool absorb(const struct plan *plan, struct range_check *check,
                   const struct range_check *other)
{
    const struct span *span = &plan->map.spans[check->direction][check->span];
    const struct span *theirs = &plan->map.spans[other->direction][other->span];
    int32_t from = MIN(check->at.offset, other->at.offset);
    int32_t to =
        MAX(check->at.offset + (int32_t)check->size, other->at.offset + (int32_t)other->size);
    if (check->at.base != other->at.base || check->at.index != other->at.index ||
        check->at.shift != other->at.shift || span->base != theirs->base ||
        span->size != theirs->size || to - from > MAX_SHARED_RANGE)
        return false;
    check->at.offset = from;
    check->size = (uint32_t)(to - from);
    return true;
}

/* Returns the new count of groups. */
static size_t join_group(const struct plan *plan, struct step *step, struct address_form address,
                         struct group *groups, size_t count)
{
    const struct insn *insn = &step->insn;
    if (!insn_accesses_memory(insn) || step->fallback || !is_power_of_two(step->spans) ||
        !step_access_size(step))
        return count;
    struct range_check check = {address, step_access_size(step), insn_direction(insn),
                                (uint8_t)(bit_length(step->spans) - 1)};
    check.at.offset += insn->imm;
    for (struct group *group = groups; group < groups + count; group++)
        if (absorb(plan, &group->check, &check)) {
            step->checked = true;
            step->leader = group->leader;
            step->from_leader = check.at.offset - group->leader_offset;
            return count;
        }
    if (count < MAX_GROUPS)
        groups[count++] = (struct group){check, step, check.at.offset};
    return count;
}

/*
 * At the head of a loop, a check that needs only what the registers hold on entry moves onto the
 * edges, where failing it costs the loop nothing: the last trip's temporaries are still at hand,
 * and need not be kept for it.
 */
static void place_check(const struct plan *plan, struct plan_block *block,
                        const struct group *group)
{
    struct range_check widened = group->check, *check = &widened;
    /* With no offset, a span at either end of the address space takes just one comparison. */
    if (check->at.offset > 0 && check->at.offset < MAX_SHARED_RANGE && check->at.base &&
        !check->at.index && !plan->cautious) {
        check->size += (uint32_t)check->at.offset;
        check->at.offset = 0;
    }
    group->leader->check_from = check->at.offset - group->leader_offset;
    group->leader->check_size = check->size;
    group->leader->checked = block->heads_loop && !plan->cautious && !plan->quick &&
                             check->at.base < 32 && check->at.index < 32 &&
                             block->hoisted_count < MAX_HOISTED;
    if (group->leader->checked)
        block->hoisted[block->hoisted_count++] = *check;
}

static void share_from(struct plan *plan, struct plan_block *block, struct forms forms,
                       struct group *groups, size_t inherited)
{
    size_t count = inherited;
    block->checks_are_shared = true;
    for (struct step *step = block->steps; step < block->steps + block->step_count; step++) {
        count = join_group(plan, step, forms.of[step->insn.rs1], groups, count);
        if (step->insn.rd_role == ROLE_X && step->insn.rd)
            forms.of[step->insn.rd] = form_after(plan, &forms, step);
    }
    FOR_EACH_BLOCK_EDGE (edge, block) {
        if (plan->blocks[edge->block].predecessors > 1 || block_hands_over(block) || plan->cautious)
            continue;
        struct forms onward = forms;
        if (block->ending == END_VSET && edge->known.vl_is_lanes &&
            block->steps[block->step_count - 1].insn.rd)
            onward.of[block->steps[block->step_count - 1].insn.rd] =
                (struct address_form){.offset = edge->known.lanes};
        share_from(plan, &plan->blocks[edge->block], onward, groups, count);
    }
    for (size_t i = inherited; i < count; i++)
        place_check(plan, block, &groups[i]);
}

/* A small constant may be a stride. A large one is a base like any other. */
static struct forms forms_at_start(const struct plan_block *block)
{
    struct forms forms;
    for (uint16_t reg = 0; reg < 32; reg++) {
        int64_t value = (int64_t)block->constants.of[reg];
        bool is_small = block->constants.known >> reg & 1 && value > -MAX_SHARED_RANGE &&
                        value < MAX_SHARED_RANGE;
        forms.of[reg] = is_small ? (struct address_form){.offset = (int32_t)value}
                                 : (struct address_form){.base = reg};
    }
    return forms;
}

void plan_share_checks(struct plan *plan)
{
    struct group groups[MAX_GROUPS];
    for (struct plan_block *block = plan->blocks; block < plan->blocks + plan->block_count; block++)
        if (!block->checks_are_shared)
            share_from(plan, block, forms_at_start(block), groups, 0);
}
