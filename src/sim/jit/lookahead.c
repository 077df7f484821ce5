/* The questions that discovery asks about code that it has yet to reach. */
#include "sim/jit/discovery.h"

#include "sim/interp/interp.h"
#include "sim/timing/timing.h"

/* A bounded search of the code that can follow a site, within its function. */
struct search {
    struct site *seen[LOOKAHEAD];
    uint32_t count, next;
    bool overflowed;
};

static void search_add(struct search *search, struct site *site)
{
    for (uint32_t i = 0; i < search->count; i++)
        if (search->seen[i] == site)
            return;
    if (search->count == LOOKAHEAD)
        search->overflowed = true;
    else
        search->seen[search->count++] = site;
}

static void search_successors(struct walk *walk, struct search *search, const struct site *site)
{
    const struct insn *insn = &site->insn;
    if (insn->kind == KIND_ILLEGAL || insn->function == FN_MRET || !may_decode_more(walk))
        return;
    if (!insn_is_jump(insn) || insn_is_call(insn) ||
        (insn->kind == KIND_BRANCH && follows(walk, site, false)))
        search_add(search, site_after(walk, site));
    if (insn_is_call(insn))
        return;
    if (insn->kind == KIND_JAL || (insn->kind == KIND_BRANCH && follows(walk, site, true)))
        search_add(search, site_targeted(walk, site));
    for (const struct jump_target *target = site->profile.targets; target; target = target->next)
        search_add(search, target->site);
}

static bool sets_config(const struct insn *insn)
{
    return insn->kind == KIND_VSET;
}

static bool sets_vxrm(const struct insn *insn)
{
    return vxrm_after(insn, UNKNOWN - 1) != UNKNOWN - 1;
}

static bool is_needed(struct walk *walk, struct site *from, bool (*needs)(const struct insn *),
                      bool (*sets)(const struct insn *))
{
    struct search search = {.seen = {from}, .count = 1};
    while (search.next < search.count) {
        const struct site *site = search.seen[search.next++];
        if (needs(&site->insn))
            return true;
        if (!sets(&site->insn) && !insn_is_call(&site->insn))
            search_successors(walk, &search, site);
    }
    return search.overflowed;
}

bool config_is_needed(struct walk *walk, struct site *from)
{
    return is_needed(walk, from, insn_needs_config, sets_config);
}

bool vxrm_is_needed(struct walk *walk, struct site *from)
{
    return is_needed(walk, from, insn_needs_vxrm, sets_vxrm);
}

bool is_small_leaf(struct walk *walk, struct site *function)
{
    struct search search = {.seen = {function}, .count = 1};
    while (search.next < search.count && search.count <= LEAF_SIZE) {
        const struct site *site = search.seen[search.next++];
        if (site->insn.kind == KIND_JALR ? !insn_is_return(&site->insn) : insn_is_call(&site->insn))
            return false;
        search_successors(walk, &search, site);
    }
    return search.count <= LEAF_SIZE;
}

bool should_inline(struct walk *walk, const struct version *call, struct site *callee)
{
    const struct frame *frame = &walk->frames[call->frame];
    bool millicode = call->site->insn.rd == X_T0; /* it saves registers, and returns at once */
    if (walk->quick || walk->frame_count == MAX_FRAMES || frame->depth > INLINE_DEPTH)
        return false;
    if (millicode)
        return true;
    if (frame->depth == INLINE_DEPTH || walk->size > walk->limit * 3 / 4 ||
        (!walk->eager && call->site->profile.went[1] < INLINE_MIN_CALLS))
        return false;
    for (; frame->depth; frame = &walk->frames[frame->parent])
        if (frame->callee == callee->pc)
            return false;

    struct search search = {.seen = {callee}, .count = 1};
    while (search.next < search.count && search.count <= INLINE_SIZE)
        search_successors(walk, &search, search.seen[search.next++]);
    return search.count <= INLINE_SIZE;
}

bool leads_to_vset(struct walk *walk, struct site *site)
{
    for (int i = 0; i < 8 && !insn_decides(&site->insn); i++)
        site = site_after(walk, site);
    return insn_configures_dynamically(&site->insn);
}

bool is_epilogue(struct walk *walk, struct site *site)
{
    bool restores = false;
    for (int i = 0; i < EPILOGUE_SIZE && !insn_is_jump(&site->insn); i++) {
        restores |= site->insn.kind == KIND_LOAD && site->insn.rs1 == X_SP;
        site = site_after(walk, site);
    }
    return restores && insn_is_return(&site->insn);
}

unsigned copies_of_loop(struct walk *walk, const struct site *branch)
{
    const uint32_t *went = branch->profile.went;
    const struct site *site = site_targeted(walk, branch);
    unsigned size = 1;
    if (walk->quick || branch->insn.imm >= 0 ||
        (!walk->eager && went[1] < UNROLL_MIN_TRIPS * (uint64_t)went[0]))
        return 1;
    for (; site != branch && size <= UNROLLED_SIZE; site = site_after(walk, site)) {
        if (insn_decides(&site->insn) || site_runs_alone(site))
            return 1;
        size += 1 + insn_is_vector(&site->insn) * site->layout.vlmax * site->layout.width / 32;
    }
    return 4 * size <= UNROLLED_SIZE ? 4 : 2 * size <= UNROLLED_SIZE ? 2 : 1;
}
