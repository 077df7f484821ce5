/* Turns the nodes that discovery has found into a plan's blocks. */
#include "sim/jit/discovery.h"

#include "sim/timing/pipeline.h"
#include <stdlib.h>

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
    block->callee_register = node->version.site->insn.rs1;
    for (; block->edge_count < node->edge_count; block->edge_count++) {
        struct edge *edge = &block->edges[block->edge_count];
        *edge = walk->edges[node->first_edge + block->edge_count];
        if (edge->kind == EDGE_BLOCK)
            edge->block = (uint32_t)walk->nodes[edge->block].block;
    }
    plan->step_count += block->step_count;
    plan->edge_count += block->edge_count;
}

struct plan *plan_from_walk(struct walk *walk)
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
        .threaded = hart->sim->engine_count > 1,
        .stack = hart->stack,
        .quick = walk->quick,
        .backlog = pipeline_backlog(hart->sim->machine),
        .divide_per_bit = (uint32_t)hart->sim->machine->timing.divide_per_bit,
        .bus_bytes = (uint32_t)hart->sim->machine->timing.bus_bytes,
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
        sum += hash_mix(hash_mix(step->pc, hash_mix(step->spans, step->slide)),
                        (uint64_t)step->fallback << 40 | (uint64_t)step->known.vl_is_lanes << 32 |
                            (uint64_t)step->known.lanes << 16 | step->known.vtype);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        sum += hash_mix(edge->pc, (uint64_t)edge->kind << 40 |
                                      (uint64_t)edge->known.vl_is_lanes << 32 |
                                      (uint64_t)edge->known.lanes << 16 | edge->known.vxrm);
    return sum;
}
