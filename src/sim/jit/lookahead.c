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

/* With no profile to tell, a branch is taken if it goes back. */
static bool is_mostly_taken(const struct site *jump)
{
    const uint32_t *went = jump->profile.went;
    return jump->insn.kind == KIND_JAL ||
           (went[0] == went[1] ? jump->insn.imm < 0 : went[1] > went[0]);
}

static float chance_of_usual_way(const struct site *jump)
{
    const uint32_t *went = jump->profile.went;
    return went[0] && went[1] ? (float)MAX(went[0], went[1]) / ((float)went[0] + (float)went[1])
                              : 1;
}

/* How many copies to make of the usual path round the loop that this jump closes. */
static unsigned copies_of_loop(struct walk *walk, const struct site *closer)
{
    const struct site *site = site_targeted(walk, closer);
    float chance = chance_of_usual_way(closer);
    unsigned size = 1;
    while (site != closer && size <= UNROLLED_SIZE && may_decode_more(walk)) {
        const struct insn *insn = &site->insn;
        bool is_direct = insn->kind == KIND_BRANCH || (insn->kind == KIND_JAL && !insn->rd);
        bool jumps = is_direct && is_mostly_taken(site);
        if ((jumps && insn->imm < 0) || (!is_direct && insn_decides(insn)) || site_runs_alone(site))
            return 1;
        chance *= is_direct ? chance_of_usual_way(site) : 1;
        size += 1 + insn_is_vector(insn) * site->layout.vlmax * site->layout.width / 32;
        site = jumps ? site_targeted(walk, site) : site_after(walk, site);
    }
    if (site != closer || (!walk->eager && (1 - chance) * UNROLL_MIN_TRIPS > 1))
        return 1;
    return 4 * size <= UNROLLED_SIZE ? 4 : 2 * size <= UNROLLED_SIZE ? 2 : 1;
}

uint8_t trip_after(struct walk *walk, const struct version *jump, bool taken)
{
    const struct site *site = jump->site;
    if (walk->quick || taken != is_mostly_taken(site))
        return 0;
    return taken && site->insn.imm < 0 ? (uint8_t)((jump->trip + 1U) % copies_of_loop(walk, site))
                                       : jump->trip;
}
