/*
 * Region discovery. It walks the sites, hottest edge first, and makes a node for each version of an
 * instruction: one per inlined call that leads to it, and per state of the vector unit that it is
 * reached with. Runs of nodes then become the plan's blocks.
 */
#include "sim/jit/discovery.h"

#include "sim/interp/interp.h"
#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"
#include <stdlib.h>

static const struct knowledge nothing_known = {.vtype = UNKNOWN, .vxrm = UNKNOWN};

/* ---- Nodes and edges ---- */

static bool same_version(const struct version *a, const struct version *b)
{
    return a->site == b->site && a->frame == b->frame && a->rotated == b->rotated &&
           a->trip == b->trip && a->branch == b->branch && a->sorted == b->sorted &&
           a->callee == b->callee && a->known.vtype == b->known.vtype &&
           a->known.lanes == b->known.lanes && a->known.vl_is_lanes == b->known.vl_is_lanes &&
           a->known.vxrm == b->known.vxrm;
}

static int find_node(struct walk *walk, struct version version, uint32_t weight)
{
    if (version.known.vtype != UNKNOWN && !config_is_needed(walk, version.site))
        version.known = (struct knowledge){.vtype = UNKNOWN, .vxrm = version.known.vxrm};
    if (version.known.vxrm != UNKNOWN && !vxrm_is_needed(walk, version.site))
        version.known.vxrm = UNKNOWN;

    int *bucket = &walk->buckets[version.site->pc / 2 % BUCKET_COUNT];
    for (int i = *bucket; i != NONE; i = walk->nodes[i].chain)
        if (same_version(&walk->nodes[i].version, &version))
            return i;
    if (walk->node_count == MAX_NODES)
        return NONE;
    walk->nodes[walk->node_count] =
        (struct node){.version = version, .weight = weight, .chain = *bucket, .block = NONE};
    walk->waiting[walk->waiting_count++] = walk->node_count;
    return *bucket = (int)walk->node_count++;
}

/* Code that another translation starts with is only copied if this region needs it as its own. */
static bool belongs_elsewhere(const struct walk *walk, const struct version *to)
{
    const struct site *site = to->site;
    return (walk->quick ? site->translation != NULL : site->optimised) && site != walk->root &&
           !to->frame && (site->seam || site->called || site->pc < walk->root->pc);
}

static struct edge *add_link(struct walk *walk, struct node *from, struct site *to)
{
    struct edge *edge = &walk->edges[walk->edge_count++];
    *edge = (struct edge){EDGE_LINK, .pc = to->pc, .native = &to->native, .weight = 1};
    from->edge_count++;
    return edge;
}

static void add_edge(struct walk *walk, struct node *from, struct version to, uint32_t weight)
{
    struct edge *edge = add_link(walk, from, to.site);
    edge->known = to.known;
    edge->weight = MAX(weight, 1);
    int node = to.site != from->version.site && belongs_elsewhere(walk, &to)
                   ? NONE
                   : find_node(walk, to, edge->weight);
    if (node != NONE) {
        edge->kind = EDGE_BLOCK;
        edge->block = (uint32_t)node;
    }
}

/* The same version of another instruction. */
static struct version moved(const struct node *node, struct site *site)
{
    struct version version = node->version;
    version.site = site;
    version.sorted = false;
    version.callee = NULL;
    if (insn_decides(&node->version.site->insn)) {
        version.rotated = false;
        version.trip = 0;
        version.branch = NULL;
    }
    return version;
}

/* The edge by which a call or a fallback comes back, having perhaps changed anything. */
static void add_return_edge(struct walk *walk, struct node *node, bool has_returned)
{
    struct version next = {site_after(walk, node->version.site), nothing_known,
                           .frame = node->version.frame};
    if (has_returned || walk->eager)
        add_edge(walk, node, next, node->weight);
    else
        add_link(walk, node, next.site)->kind = EDGE_EXIT;
}

/* ---- What follows each kind of instruction ---- */

static void expand_branch(struct walk *walk, struct node *node)
{
    struct site *site = node->version.site;
    struct knowledge known = node->version.known;
    node->ending = END_BRANCH;
    for (int taken = 0; taken < 2; taken++) {
        struct version to = moved(node, taken ? site_targeted(walk, site) : site_after(walk, site));
        /* With the vset at its bottom, a loop of full strips is one straight run. */
        to.rotated = taken && site->insn.imm < 0 && known.vtype != UNKNOWN && known.vl_is_lanes &&
                     known.lanes == vtype_vlmax(&walk->hart->isa, known.vtype) &&
                     leads_to_vset(walk, to.site);
        to.trip = trip_after(walk, &node->version, taken);
        /* On a way out that makes no call, what is restored is then known to be what was saved. */
        if (!walk->quick && site->profile.went[taken] && is_epilogue(walk, to.site))
            to.branch = site;
        if (follows(walk, site, taken))
            add_edge(walk, node, to, site->profile.went[taken]);
        else
            add_link(walk, node, to.site)->kind = EDGE_EXIT;
    }
}

static void expand_call(struct walk *walk, struct node *node)
{
    struct site *site = node->version.site, *back = site_after(walk, site);
    bool direct = site->insn.kind == KIND_JAL;
    struct site *callee = direct                            ? site_targeted(walk, site)
                          : site->profile.target_count == 1 ? site->profile.targets->site
                                                            : node->version.callee;
    if (callee && should_inline(walk, &node->version, callee)) {
        uint16_t parent = node->version.frame;
        struct version inside = moved(node, callee);
        /* Versions of one call share their frame, so that they can merge inside it. */
        for (inside.frame = 1; inside.frame < walk->frame_count; inside.frame++)
            if (walk->frames[inside.frame].parent == parent &&
                walk->frames[inside.frame].return_pc == back->pc)
                break;
        walk->frames[inside.frame] = (struct frame){callee->pc, back->pc, parent,
                                                    (uint16_t)(walk->frames[parent].depth + 1)};
        walk->frame_count += inside.frame == walk->frame_count;
        node->ending = direct ? END_FALL : END_SWITCH;
        add_edge(walk, node, inside, node->weight);
        return;
    }
    node->ending = END_CALL;
    node->callee = direct ? &callee->native : NULL;
    add_return_edge(walk, node, back->heat > 0);
}

/* Where a call has a few targets, those that cost less than calling them get a version each. */
static bool sort_callees(struct walk *walk, struct node *node)
{
    struct site *site = node->version.site;
    struct version version = node->version;
    if (version.sorted || !insn_is_call(&site->insn) || site->insn.imm ||
        site->profile.target_count < 2 || site->profile.target_count > MAX_SORTED_CALLEES)
        return false;
    version.sorted = true;
    for (const struct jump_target *target = site->profile.targets; target; target = target->next)
        if (is_small_leaf(walk, target->site) && should_inline(walk, &version, target->site)) {
            version.callee = target->site;
            add_edge(walk, node, version, node->weight);
            walk->edges[walk->edge_count - 1].callee = target->site->pc;
        }
    if (!node->edge_count)
        return false;
    version.callee = NULL;
    add_edge(walk, node, version, node->weight);
    node->ending = END_CALLEE;
    return true;
}

static void expand_jump(struct walk *walk, struct node *node)
{
    struct site *site = node->version.site;
    const struct frame *frame = &walk->frames[node->version.frame];
    if (site->insn.kind == KIND_JAL) {
        struct version to = moved(node, site_targeted(walk, site));
        to.trip = trip_after(walk, &node->version, true);
        add_edge(walk, node, to, node->weight);
    } else if (insn_is_return(&site->insn) && frame->depth) {
        struct version back = moved(node, site_at(walk, frame->return_pc));
        back.frame = frame->parent;
        node->ending = END_SWITCH;
        add_edge(walk, node, back, node->weight);
    } else if (site->profile.targets && site->profile.target_count < MAX_JUMP_TARGETS) {
        node->ending = END_SWITCH;
        for (const struct jump_target *target = site->profile.targets; target;
             target = target->next)
            add_edge(walk, node, moved(node, target->site), target->site->heat);
    } else {
        node->ending = END_LEAVE;
    }
}

/* An edge for each class of vl that the profile has seen. */
static void add_config_edges(struct walk *walk, struct node *node, struct version to,
                             struct config_profile seen)
{
    const uint32_t *went = node->version.site->profile.went;
    bool counted = node->ending == END_VSET;
    unsigned vlmax = vtype_vlmax(&walk->hart->isa, seen.vtype);
    to.known.vtype = seen.vtype;
    if (seen.full) {
        know_vl(&to.known, vlmax, true);
        add_edge(walk, node, to, counted ? went[1] : node->weight);
    }
    if (seen.partial) {
        know_vl(&to.known, MIN(seen.partial_vl, vlmax),
                !seen.partial_varies && seen.partial_vl < vlmax);
        add_edge(walk, node, to, counted ? went[0] : node->weight);
    }
}

static bool is_unseen(struct config_profile seen)
{
    return !seen.full && !seen.partial;
}

static enum fallback expand_vset(struct walk *walk, struct node *node)
{
    const struct isa *isa = &walk->hart->isa;
    struct site *site = node->version.site;
    const struct insn *insn = &site->insn;
    struct config_profile seen = site->profile.config;
    struct version next = moved(node, site_after(walk, site));
    if (insn->rs2_role == ROLE_X && (is_unseen(seen) || seen.vtype_varies))
        return FALLBACK_VARYING_VTYPE;
    unsigned vtype = insn->rs2_role == ROLE_X ? seen.vtype : vtype_accept(isa, (uint64_t)insn->imm);
    if (vtype & VTYPE_ILLEGAL)
        return FALLBACK_SYSTEM;

    if (insn_configures_dynamically(insn) ||
        (insn_needs_config(insn) && next.known.vtype == UNKNOWN)) {
        node->ending = END_VSET;
        if (is_unseen(seen))
            seen =
                (struct config_profile){(uint16_t)vtype, UINT16_MAX, .full = true, .partial = true};
        add_config_edges(walk, node, next, seen);
        return FALLBACK_NONE;
    }
    struct vector_config config =
        vector_configure(isa, insn, (struct vector_config){0, next.known.lanes}, 0, 0);
    next.known.vtype = config.vtype;
    know_vl(&next.known, config.vl, !insn_needs_config(insn) || next.known.vl_is_lanes);
    add_edge(walk, node, next, node->weight);
    return FALLBACK_NONE;
}

/*
 * An instruction that depends on vector state which is not known here gets a node that only finds
 * it out. With no profile to go by, it can be read off the hart at the root; elsewhere the region
 * ends, and that instruction will be the root of another.
 */
static void expand_discovery(struct walk *walk, struct node *node, enum ending ending)
{
    struct hart *hart = walk->hart;
    struct site *site = node->version.site;
    struct version known = node->version;
    struct config_profile seen = site->profile.config;
    unsigned modes = site->profile.vxrms;
    if (site->pc == hart->pc && is_unseen(seen) && !(hart->vtype & VTYPE_ILLEGAL)) {
        bool full = hart->vl == vtype_vlmax(&hart->isa, hart->vtype);
        seen = (struct config_profile){
            (uint16_t)hart->vtype, (uint16_t)hart->vl, full, !full, false, false};
    }
    if (!modes)
        modes = 1U << hart->vxrm;

    node->ending = ending;
    if (ending == END_CONFIG)
        add_config_edges(walk, node, known, seen);
    for (known.known.vxrm = 0; ending == END_VXRM && known.known.vxrm < 4; known.known.vxrm++)
        if (modes >> known.known.vxrm & 1)
            add_edge(walk, node, known, node->weight);
    if (!node->edge_count && site != walk->root) {
        node->ending = END_FALL;
        add_link(walk, node, site);
    }
}

static span_set expected_spans(const struct hart *hart, const struct site *site)
{
    if (site->profile.spans || !insn_accesses_memory(&site->insn))
        return site->profile.spans;
    span_set spans = 0;
    for (unsigned i = 1; i < MAX_SPANS; i++)
        spans |= (span_set)span_is_plain(&hart->map.spans[insn_direction(&site->insn)][i]) << i;
    return spans;
}

/* A slide by a known amount is a shuffle; any other goes through memory. */
static uint32_t expected_slide(const struct site *site, const struct step *step)
{
    bool slides = site->insn.function == FN_SLIDEUP || site->insn.function == FN_SLIDEDOWN;
    bool full = step->known.vl_is_lanes && step->known.lanes == step->layout.vlmax;
    return slides && full && site->insn.rs1_role == ROLE_X && site->profile.slide != SLIDE_VARIES
               ? site->profile.slide
               : 0;
}

static bool is_surcharged(const struct hart *hart, const struct step *step)
{
    const struct insn *insn = &step->insn;
    if (!insn_accesses_memory(insn))
        return hart->timed && insn->kind == KIND_INTEGER && function_divides(insn->function);
    /* An indexed access pays for its base, wherever its elements are. */
    for (unsigned i = 1; i < MAX_SPANS; i++)
        if (insn->function == FN_INDEXED
                ? hart->map.spans[LOADS][i].latency
                : step->spans >> i & 1 && hart->map.spans[insn_direction(insn)][i].latency)
            return true;
    return false;
}

/* A `vsetvli x0, x0` needs only vl, and forks on that itself. */
static bool must_discover_config(const struct node *node)
{
    const struct insn *insn = &node->version.site->insn;
    return insn_needs_config(insn) && insn->kind != KIND_VSET &&
           node->version.known.vtype == UNKNOWN;
}

static bool suits_quick_tier(const struct hart *hart, const struct step *step)
{
    const struct insn *insn = &step->insn;
    return !insn_is_vector(insn) && insn->kind != KIND_VSET && insn->kind != KIND_CSR &&
           !(step->surcharged && hart->tallied) && (!step->grows_stack || insn_pushes_frame(insn));
}

static void expand(struct walk *walk, struct node *node)
{
    const struct hart *hart = walk->hart;
    struct site *site = node->version.site;
    const struct insn *insn = &site->insn;
    struct knowledge known = node->version.known;
    struct config_profile seen = site->profile.config;
    struct step *step = &node->step;
    *step = (struct step){site->pc, *insn, site, known, .spans = expected_spans(hart, site)};
    step->surcharged = is_surcharged(hart, step);
    step->grows_stack = site->grows_stack && (hart->stack.guarded || hart->tallied);
    step->crosses = jump_may_cross(hart, site);
    node->expanded = true;
    node->first_edge = walk->edge_count;
    walk->size++;

    if (walk->quick && !suits_quick_tier(hart, step)) {
        step->fallback = insn->kind == KIND_CSR ? FALLBACK_CSR : FALLBACK_FIRST_TIER;
    } else if (must_discover_config(node) && (seen.vtype_varies || seen.vtype & VTYPE_ILLEGAL)) {
        step->fallback = FALLBACK_VARYING_VTYPE;
    } else if (must_discover_config(node) || (insn_needs_vxrm(insn) && known.vxrm == UNKNOWN)) {
        expand_discovery(walk, node, must_discover_config(node) ? END_CONFIG : END_VXRM);
        return;
    } else {
        if (insn_is_vector(insn))
            step->layout =
                vector_layout_of(&hart->isa, insn, insn_ignores_vtype(insn) ? 0 : known.vtype);
        step->slide = expected_slide(site, step);
        step->fallback = fallback_for(&hart->isa, site, &step->layout);
        if (!step->fallback && insn_accesses_memory(insn) && !step->spans)
            step->fallback = FALLBACK_DEVICE;
        if (!step->fallback && sort_callees(walk, node))
            return;
        if (!step->fallback && insn->kind == KIND_VSET)
            step->fallback = expand_vset(walk, node);
    }
    node->has_step = true;
    step->worst_case = pipeline_worst_case(hart->sim->machine, insn,
                                           step->fallback ? hart->isa.vlen : step_lanes(step));

    if (step->fallback) {
        node->ending = END_FALLBACK;
        if (insn->kind != KIND_ILLEGAL && insn->function != FN_MRET && !insn_is_jump(insn))
            add_return_edge(walk, node, true);
    } else if (insn->kind == KIND_BRANCH) {
        expand_branch(walk, node);
    } else if (insn_is_jump(insn)) {
        (insn_is_call(insn) ? expand_call : expand_jump)(walk, node);
    } else if (insn->kind != KIND_VSET) {
        struct version next = moved(node, site_after(walk, site));
        next.known.vxrm = vxrm_after(insn, known.vxrm);
        add_edge(walk, node, next, node->weight);
        walk->size += step_lanes(step) * step->layout.width * insn_segment_fields(insn) / 32;
    }
}

/* The newest of the heaviest, so that a straight run is finished before another is begun. */
static struct node *take_waiting(struct walk *walk)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < walk->waiting_count; i++)
        if (walk->nodes[walk->waiting[i]].weight >= walk->nodes[walk->waiting[best]].weight)
            best = i;
    struct node *node = &walk->nodes[walk->waiting[best]];
    memmove(&walk->waiting[best], &walk->waiting[best + 1],
            (--walk->waiting_count - best) * sizeof *walk->waiting);
    return node;
}

struct plan *plan_discover(struct hart *hart, struct site *root, enum purpose purpose)
{
    struct walk *walk = malloc(sizeof *walk);
    if (!walk)
        return NULL;
    walk->hart = hart;
    walk->root = root;
    walk->eager = purpose == FOR_LLVM_UNSEEN;
    walk->quick = purpose == FOR_QUICK_TIER;
    walk->limit = walk->eager ? EAGER_REGION_SIZE : REGION_SIZE;
    walk->size = walk->node_count = walk->edge_count = walk->waiting_count = 0;
    walk->frames[0] = (struct frame){0};
    walk->frame_count = 1;
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        walk->buckets[i] = NONE;

    find_node(walk, (struct version){.site = root, .known = nothing_known}, MAX(root->heat, 1));
    do
        expand(walk, take_waiting(walk));
    while (walk->waiting_count && walk->size < walk->limit && may_decode_more(walk) &&
           walk->edge_count + MAX_JUMP_TARGETS <= MAX_EDGES);
    struct plan *plan = plan_from_walk(walk);
    free(walk);
    return plan;
}
