/*
 * Region discovery. It walks the sites, hottest edge first, and makes a node for each version of an
 * instruction: one per inlined call that leads to it, and per state of the vector unit that it is
 * reached with. Runs of nodes then become the plan's blocks.
 */
#include "sim/jit/planner.h"

#include "sim/board.h"
#include "sim/interp/interp.h"
#include "sim/timing/pipeline.h"
#include "sim/timing/timing.h"
#include <stdlib.h>

/* Sizes are in instructions, and a vector one counts once more for each 32 bytes that it moves. */
enum {
    REGION_SIZE = 1200,
    EAGER_REGION_SIZE = 250,
    INLINE_SIZE = 48,
    INLINE_DEPTH = 3,
    INLINE_MIN_CALLS = 8,
    UNROLLED_SIZE = 48,
    UNROLL_MIN_TRIPS = 7,
    LOOKAHEAD = 160,
    MAX_NODES = 4 * REGION_SIZE,
    MAX_EDGES = MAX_NODES + 4 * MAX_JUMP_TARGETS,
    MAX_FRAMES = 256,
    BUCKET_COUNT = 4096,
    NONE = -1,
};

struct version {
    struct site *site;
    struct knowledge known;
    uint16_t frame; /* the inlined call that it is in; 0 for none */
    bool rotated;   /* the copy of a loop's top that only its own back edge reaches */
    uint8_t trip;   /* which copy of an unrolled loop */
};

struct node {
    struct version version;
    struct step step;
    bool has_step, expanded;
    enum ending ending;
    native_fn **callee;
    uint32_t first_edge, edge_count;
    uint32_t weight, predecessors;
    int chain, block;
};

/* An inlined call. */
struct frame {
    uint64_t callee, return_pc;
    uint16_t parent, depth;
};

struct walk {
    struct hart *hart;
    struct site *root;
    bool eager, quick;
    uint32_t size, limit;
    struct node nodes[MAX_NODES];
    struct edge edges[MAX_EDGES]; /* `block` is a node's number, for now */
    struct frame frames[MAX_FRAMES];
    uint32_t waiting[MAX_NODES];
    int buckets[BUCKET_COUNT];
    uint32_t node_count, edge_count, waiting_count;
    uint16_t frame_count;
};

static const struct knowledge nothing_known = {.vtype = UNKNOWN, .vxrm = UNKNOWN};

static struct site *site_at(struct walk *walk, uint64_t pc)
{
    return code_site(walk->hart->sim, pc);
}

static struct site *site_after(struct walk *walk, const struct site *site)
{
    return site_at(walk, site_next_pc(site, walk->hart->isa.xlen));
}

static struct site *site_targeted(struct walk *walk, const struct site *site)
{
    return site_at(walk, site_target_pc(site, walk->hart->isa.xlen));
}

static bool follows(const struct walk *walk, const struct site *site, bool outcome)
{
    return walk->eager || site->profile.went[outcome];
}

/* ---- Looking ahead ---- */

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
    if (insn->kind == KIND_ILLEGAL || insn->function == FN_MRET)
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

/* Whether something may be needed before it is set again. If not, versions can merge. */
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

static bool should_inline(struct walk *walk, const struct version *call, struct site *callee)
{
    const struct frame *frame = &walk->frames[call->frame];
    bool millicode = call->site->insn.rd == X_T0; /* it saves registers, and returns at once */
    if (walk->quick || walk->frame_count == MAX_FRAMES || callee == walk->root ||
        frame->depth > INLINE_DEPTH)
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

/* Whether a loop's top soon takes vl from a register, as one that strip-mines does. */
static bool leads_to_vset(struct walk *walk, struct site *site)
{
    for (int i = 0; i < 8 && !insn_decides(&site->insn); i++)
        site = site_after(walk, site);
    return insn_configures_dynamically(&site->insn);
}

/* How many copies to make of the loop that this branch closes. They share their guards. */
static unsigned copies_of_loop(struct walk *walk, const struct site *branch)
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

/* ---- Nodes and edges ---- */

static bool same_version(const struct version *a, const struct version *b)
{
    return a->site == b->site && a->frame == b->frame && a->rotated == b->rotated &&
           a->trip == b->trip && a->known.vtype == b->known.vtype &&
           a->known.lanes == b->known.lanes && a->known.vl_is_lanes == b->known.vl_is_lanes &&
           a->known.vxrm == b->known.vxrm;
}

static int find_node(struct walk *walk, struct version version, uint32_t weight)
{
    if (version.known.vtype != UNKNOWN &&
        !is_needed(walk, version.site, insn_needs_config, sets_config))
        version.known = (struct knowledge){.vtype = UNKNOWN, .vxrm = version.known.vxrm};
    if (version.known.vxrm != UNKNOWN && !is_needed(walk, version.site, insn_needs_vxrm, sets_vxrm))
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
    if (insn_decides(&node->version.site->insn)) {
        version.rotated = false;
        version.trip = 0;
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
        to.trip = taken ? (uint8_t)((node->version.trip + 1U) % copies_of_loop(walk, site)) : 0;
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
                                                            : NULL;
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

static void expand_jump(struct walk *walk, struct node *node)
{
    struct site *site = node->version.site;
    const struct frame *frame = &walk->frames[node->version.frame];
    if (site->insn.kind == KIND_JAL) {
        add_edge(walk, node, moved(node, site_targeted(walk, site)), node->weight);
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

static uint32_t expected_spans(const struct hart *hart, const struct site *site)
{
    if (site->profile.spans || !insn_accesses_memory(&site->insn))
        return site->profile.spans;
    uint32_t spans = 0;
    for (unsigned i = 1; i < MAX_SPANS; i++)
        spans |= (uint32_t)span_is_plain(&hart->map.spans[insn_direction(&site->insn)][i]) << i;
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

/* ---- From nodes to blocks ---- */

/* Edges to what was never expanded leave the region. */
static void close_region(struct walk *walk)
{
    walk->nodes[0].predecessors = 1;
    for (struct edge *edge = walk->edges; edge < walk->edges + walk->edge_count; edge++) {
        if (edge->kind != EDGE_BLOCK)
            continue;
        struct node *to = &walk->nodes[edge->block];
        to->predecessors++;
        if (!to->expanded) {
            edge->kind = EDGE_LINK;
            to->version.site->seam = true;
        }
    }
}

/* The node that continues this one's block, if any does. */
static struct node *continuation(struct walk *walk, const struct node *node)
{
    const struct edge *edge = &walk->edges[node->first_edge];
    if (node->ending != END_FALL || edge->kind != EDGE_BLOCK ||
        (node->has_step && insn_is_jump(&node->step.insn)))
        return NULL;
    return walk->nodes[edge->block].predecessors == 1 ? &walk->nodes[edge->block] : NULL;
}

/* Lists the blocks' first nodes in postorder, in `waiting`. The heaviest edge's ends up nearest. */
static void order_blocks(struct walk *walk, struct node *first)
{
    struct node *last = first;
    first->block = 0;
    for (struct node *next; (next = continuation(walk, last));)
        last = next;
    const struct edge *edges = &walk->edges[last->first_edge];
    bool reversed = last->edge_count == 2 && edges[0].weight > edges[1].weight;
    for (uint32_t i = 0; i < last->edge_count; i++) {
        const struct edge *edge = &edges[reversed ? 1 - i : i];
        if (edge->kind == EDGE_BLOCK && walk->nodes[edge->block].block == NONE)
            order_blocks(walk, &walk->nodes[edge->block]);
    }
    walk->waiting[walk->waiting_count++] = (uint32_t)(first - walk->nodes);
}

static void copy_block(struct walk *walk, struct plan *plan, struct node *node)
{
    struct plan_block *block = &plan->blocks[node->block];
    *block = (struct plan_block){.pc = node->version.site->pc,
                                 .steps = plan->steps + plan->step_count,
                                 .edges = plan->edges + plan->edge_count,
                                 .predecessors = node->predecessors};
    for (struct node *next = node; next; next = continuation(walk, node)) {
        node = next;
        if (node->has_step)
            block->steps[block->step_count++] = node->step;
    }
    block->end_pc = node->version.site->pc;
    block->ending = node->ending;
    block->callee = node->callee;
    for (; block->edge_count < node->edge_count; block->edge_count++) {
        struct edge *edge = &block->edges[block->edge_count];
        *edge = walk->edges[node->first_edge + block->edge_count];
        if (edge->kind == EDGE_BLOCK)
            edge->block = (uint32_t)walk->nodes[edge->block].block;
    }
    plan->step_count += block->step_count;
    plan->edge_count += block->edge_count;
}

static struct plan *make_plan(struct walk *walk)
{
    const struct hart *hart = walk->hart;
    close_region(walk);
    walk->waiting_count = 0;
    order_blocks(walk, walk->nodes);

    struct plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (struct plan){
        .isa = hart->isa,
        .map = hart->map,
        .timed = hart->timed,
        .tallied = hart->tallied,
        .stack = hart->stack,
        .quick = walk->quick,
        .backlog = pipeline_backlog(hart->sim->machine),
        .divide_per_bit = (uint32_t)hart->sim->machine->timing.divide_per_bit,
        .blocks = calloc(walk->waiting_count, sizeof *plan->blocks),
        .steps = calloc(walk->node_count, sizeof *plan->steps),
        .edges = calloc(walk->edge_count + 1, sizeof *plan->edges),
        .block_count = walk->waiting_count,
    };
    if (!plan->blocks || !plan->steps || !plan->edges) {
        plan_free(plan);
        return NULL;
    }
    for (uint32_t i = 0; i < plan->block_count; i++)
        walk->nodes[walk->waiting[i]].block = (int)(plan->block_count - 1 - i);
    for (uint32_t i = plan->block_count; i-- > 0;)
        copy_block(walk, plan, &walk->nodes[walk->waiting[i]]);
    return plan;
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
    while (walk->waiting_count && walk->size < walk->limit &&
           walk->edge_count + MAX_JUMP_TARGETS <= MAX_EDGES)
        expand(walk, take_waiting(walk));
    struct plan *plan = make_plan(walk);
    free(walk);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    free(plan->blocks);
    free(plan->steps);
    free(plan->edges);
    free(plan);
}

/* A sum, so that the order of the blocks, which follows the weights, does not matter. */
uint64_t plan_fingerprint(const struct plan *plan)
{
    uint64_t sum = 0;
    for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        sum += hash_mix(hash_mix(step->pc, (uint64_t)step->spans << 32 | step->slide),
                        (uint64_t)step->fallback << 40 | (uint64_t)step->known.vl_is_lanes << 32 |
                            (uint64_t)step->known.lanes << 16 | step->known.vtype);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        sum += hash_mix(edge->pc, (uint64_t)edge->kind << 40 |
                                      (uint64_t)edge->known.vl_is_lanes << 32 |
                                      (uint64_t)edge->known.lanes << 16 | edge->known.vxrm);
    return sum;
}
