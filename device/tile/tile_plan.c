/*
 * The planner. It cannot know whether computing or DMA will be the limit, so it adds up what a
 * shape wastes of both, and takes the least. Small tiles pay for transfers, calls and halos. Large
 * ones pay at both ends of the frame, where there is nothing to overlap with.
 */
#include "tiler.h"

#include <string.h>

/* The core's cycles for each tile, for each kernel on it, and for each row that a kernel makes. */
enum { TILE_CYCLES = 350, KERNEL_CYCLES = 250, ROW_CYCLES = 6 };

/* Widths are multiples of this where they can be, to fill vectors and cache lines. */
enum { GRAIN = 64 };

static uint32_t divided_up(uint32_t dividend, uint32_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static uint32_t rounded_up(uint32_t value, uint32_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/* Places the buffers, and returns the bytes that they take; INT32_MAX if that is more. */
static uint32_t lay_out(ob_tiler *tiler, uint32_t width, uint32_t height)
{
    const ob_tile_setup *setup = &tiler->setup;
    uint32_t alignment = (uint32_t)tile_max((int32_t)setup->dma->costs.alignment, 1);
    uint32_t boundary = (uint32_t)tile_max((int32_t)alignment, 8);
    uintptr_t start = (uintptr_t)setup->scratch;
    uint32_t used = (uint32_t)(-start & (boundary - 1));
    for (uint32_t i = 0; i < tiler->plane_count; i++) {
        struct ob_tile_plane *plane = &tiler->planes[i];
        uint32_t size = (uint32_t)ob_tile_type_size(plane->type);
        plane->reach = (uint16_t)rounded_up(plane->margin_x, alignment);
        uint32_t across = rounded_up(width, alignment) + 2 * plane->reach;
        uint64_t bytes = (uint64_t)across * size * (height + 2 * plane->margin_y);
        uint32_t buffers = plane->role != PLANE_BETWEEN && setup->mode == OB_TILE_DOUBLE ? 2 : 1;
        if (used + (bytes + boundary) * buffers >= INT32_MAX)
            return INT32_MAX;
        uint32_t buffer = rounded_up((uint32_t)bytes, boundary);
        plane->stride = across * size;
        plane->origins[0] = start + used + plane->margin_y * plane->stride + plane->reach * size;
        plane->origins[1] = plane->origins[0] + (buffers - 1) * buffer;
        used += buffers * buffer;
    }
    return used;
}

/* The length of all the pieces of a side together, if each has a margin where it meets another. */
static float with_margins(int32_t side, uint32_t pieces, uint32_t margin)
{
    return (float)side + (float)(pieces - 1) * (float)(2 * margin);
}

/* Returns the least that the engine could take for a pixel. */
static float price_transfers(const ob_tiler *tiler, ob_tile_plan *plan)
{
    const ob_tile_setup *setup = &tiler->setup;
    const ob_dma_costs *costs = &setup->dma->costs;
    float tiles = (float)plan->columns * (float)plan->rows, least = 0, rows_a_tile = 0;
    for (uint32_t i = 0; i < tiler->plane_count; i++) {
        const struct ob_tile_plane *plane = &tiler->planes[i];
        bool is_input = plane->role == PLANE_INPUT;
        if (plane->role == PLANE_BETWEEN)
            continue;
        float pixel =
            (float)ob_tile_type_size(plane->type) / (float)tile_max((int32_t)costs->bandwidth, 1);
        float across = with_margins(setup->width, plan->columns, is_input ? plane->reach : 0);
        float down = with_margins(setup->height, plan->rows, is_input ? plane->margin_y : 0);
        plan->dma += tiles * (float)costs->transfer_cycles +
                     down * ((float)plan->columns * (float)costs->row_cycles + across * pixel);
        rows_a_tile += (float)(plan->height + (is_input ? 2 * plane->margin_y : 0));
        least += pixel;
    }
    if (setup->mode == OB_TILE_DIRECT)
        plan->dma = 0;

    /*
     * All but the first load and the last store are hidden, unless a start has to block. A lead
     * that is too thin cannot hide the load that follows it.
     */
    int32_t both = 2 * (int32_t)plan->lead;
    float ends = (float)tile_max(both, (int32_t)plan->height - both) / (float)setup->height;
    float hidden = setup->mode == OB_TILE_DOUBLE ? 1 - ends / (float)plan->columns : 0;
    if (costs->rows && rows_a_tile > (float)costs->rows)
        hidden *= (float)costs->rows / rows_a_tile / 2;
    plan->exposed = plan->dma * (1 - hidden);
    return least;
}

/* The shape matters most when computing takes about as long as DMA, so that is assumed. */
static void price_computing(const ob_tiler *tiler, ob_tile_plan *plan, float pixel)
{
    const ob_tile_setup *setup = &tiler->setup;
    float tiles = (float)plan->columns * (float)plan->rows;
    plan->overhead = tiles * TILE_CYCLES;
    for (size_t i = 0; i < setup->kernel_count; i++) {
        const struct ob_tile_stage *stage = &tiler->stages[i];
        const struct ob_tile_plane *first = &tiler->planes[stage->first];
        uint32_t spare = rounded_up(first->margin_x - first->halo_x, GRAIN / 2);
        float across = with_margins(setup->width, plan->columns, spare);
        float down = with_margins(setup->height, plan->rows, first->margin_y);
        float again = across * down - (float)setup->width * (float)setup->height;
        plan->overhead +=
            tiles * KERNEL_CYCLES + down * (float)plan->columns * ROW_CYCLES + again * pixel;
    }
}

static float cost_of(const ob_tile_plan *plan)
{
    return plan->dma + plan->exposed + plan->overhead;
}

/* What whole tiles leave over is shared between two thin rows, one at each end of the frame. */
static uint32_t lead_for(const ob_tile_setup *setup, uint32_t height)
{
    uint32_t rest = (uint32_t)setup->height % height;
    return setup->mode == OB_TILE_DOUBLE && rest > 1 ? divided_up(rest, 2) : 0;
}

/* Keeps the plan if it is the best so far. Returns false if no lower tile could be. */
static bool consider(ob_tiler *tiler, ob_tile_plan plan)
{
    uint32_t between = (uint32_t)tiler->setup.height - 2 * plan.lead;
    plan.columns = divided_up((uint32_t)tiler->setup.width, plan.width);
    plan.rows = divided_up(between, plan.height) + (plan.lead ? 2 : 0);
    price_computing(tiler, &plan, price_transfers(tiler, &plan));
    if (!tiler->plan.width || cost_of(&plan) < cost_of(&tiler->plan))
        tiler->plan = plan;
    return plan.dma + plan.overhead < cost_of(&tiler->plan);
}

static void try_heights(ob_tiler *tiler, uint32_t width)
{
    const ob_tile_setup *setup = &tiler->setup;
    uint32_t height =
        (uint32_t)tile_min(setup->height, setup->tile_height ? setup->tile_height : INT32_MAX);
    for (bool goes_on = true; height && goes_on; goes_on &= !setup->tile_height) {
        ob_tile_plan plan = {
            .width = width, .height = height, .scratch = lay_out(tiler, width, height)};
        if (plan.scratch <= setup->scratch_size && plan.scratch != INT32_MAX) {
            goes_on = consider(tiler, plan);
            if ((plan.lead = lead_for(setup, height)))
                consider(tiler, plan);
        } else if (!tiler->plan.width) { /* the error names the last shape, which is the smallest */
            tiler->error = (ob_tile_error){OB_TILE_NO_SCRATCH, 0, (int32_t)plan.scratch,
                                           (int32_t)width, (int32_t)height};
        }
        height -= height / (plan.scratch / 2 > setup->scratch_size ? 3 : 32) + 1;
    }
}

/* The width to try next: somewhat less, and such that the last column is no sliver. */
static uint32_t next_width(uint32_t width, int32_t side)
{
    uint32_t next = width - width / 4 - 1, grain = GRAIN;
    if (!next)
        return 0;
    next = divided_up((uint32_t)side, divided_up((uint32_t)side, next));
    while (grain > 1 && grain >= width)
        grain /= 2;
    return rounded_up(next, grain) < width ? rounded_up(next, grain) : next & ~(grain - 1);
}

static ob_tile_status search(ob_tiler *tiler)
{
    const ob_tile_setup *setup = &tiler->setup;
    uint32_t width =
        (uint32_t)tile_min(setup->width, setup->tile_width ? setup->tile_width : INT32_MAX);
    for (; width; width = setup->tile_width ? 0 : next_width(width, setup->width))
        try_heights(tiler, width);
    if (tiler->plan.width)
        tiler->error = (ob_tile_error){OB_TILE_OK, 0, 0, 0, 0};
    return tiler->error.status;
}

ob_tile_status ob_tile_make_plan(ob_tiler *tiler, const ob_tile_setup *setup)
{
    memset(tiler, 0, sizeof *tiler);
    tiler->setup = *setup;
    if (ob_tile_wire(tiler) == OB_TILE_OK && search(tiler) == OB_TILE_OK)
        lay_out(tiler, tiler->plan.width, tiler->plan.height);
    return tiler->error.status;
}
