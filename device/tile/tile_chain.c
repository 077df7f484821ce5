/* Turns a list of kernels into planes, and finds how much of each a tile needs. */
#include "tiler.h"

static uint8_t count_operands(const ob_tile_type *types)
{
    uint8_t count = 0;
    while (count < OB_TILE_MAX_OPERANDS && ob_tile_type_size(types[count]))
        count++;
    return count;
}

static bool add_plane(ob_tiler *tiler, ob_tile_type type, enum plane_role role)
{
    if (tiler->plane_count == OB_TILE_MAX_PLANES)
        return false;
    struct ob_tile_plane *plane = &tiler->planes[tiler->plane_count++];
    plane->type = type;
    plane->role = (uint8_t)role;
    if (role == PLANE_INPUT)
        plane->image = (uint8_t)tiler->image_count++;
    return true;
}

/* What the chain so far hands on is always the planes from `first` to the last. */
static ob_tile_status add_stage(ob_tiler *tiler, size_t index, uint32_t first)
{
    struct ob_tile_stage *stage = &tiler->stages[index];
    const ob_tile_kernel *kernel = &tiler->setup.kernels[index];
    uint32_t handed = tiler->plane_count - first;
    stage->kernel = *kernel;
    stage->first = (uint8_t)first;
    stage->inputs = count_operands(kernel->inputs);
    stage->outputs = count_operands(kernel->outputs);
    stage->seen = index && !stage[-1].outputs ? stage[-1].inputs : 0;
    if (!kernel->run || stage->inputs + stage->outputs == 0)
        return tile_fail(tiler, OB_TILE_BAD_SETUP, index, 0);
    if (kernel->halo_x > OB_TILE_MAX_HALO || kernel->halo_y > OB_TILE_MAX_HALO)
        return tile_fail(tiler, OB_TILE_BAD_HALO, index, OB_TILE_MAX_HALO);

    for (uint32_t i = 0; i < handed; i++)
        if (i == stage->inputs || kernel->inputs[i] != tiler->planes[first + i].type)
            return tile_fail(tiler, OB_TILE_BAD_CHAIN, index, handed);
    bool fits = true;
    for (uint32_t i = handed; i < stage->inputs; i++)
        fits &= add_plane(tiler, kernel->inputs[i], PLANE_INPUT);
    for (uint32_t i = 0; i < stage->outputs; i++)
        fits &= add_plane(tiler, kernel->outputs[i], PLANE_BETWEEN);
    return fits ? OB_TILE_OK : tile_fail(tiler, OB_TILE_TOO_LONG, index, 0);
}

static ob_tile_status add_stages(ob_tiler *tiler)
{
    uint32_t first = 0;
    for (size_t i = 0; i < tiler->setup.kernel_count; i++) {
        if (add_stage(tiler, i, first) != OB_TILE_OK)
            return tiler->error.status;
        first += tiler->stages[i].outputs ? tiler->stages[i].inputs : 0;
    }
    tiler->input_count = tiler->image_count;
    for (; first < tiler->plane_count && tiler->planes[first].role == PLANE_BETWEEN; first++) {
        tiler->planes[first].role = PLANE_OUTPUT;
        tiler->planes[first].image = (uint8_t)tiler->image_count++;
    }
    return tiler->image_count <= OB_TILE_MAX_IMAGES ? OB_TILE_OK
                                                    : tile_fail(tiler, OB_TILE_TOO_LONG, 0, 0);
}

static bool holds_constant(ob_tile_type type, int32_t constant)
{
    switch (type) {
    case OB_TILE_I8: return constant >= INT8_MIN && constant <= INT8_MAX;
    case OB_TILE_I16: return constant >= INT16_MIN && constant <= INT16_MAX;
    case OB_TILE_U16: return constant >= 0 && constant <= UINT16_MAX;
    case OB_TILE_U32: return constant >= 0;
    case OB_TILE_I32:
    case OB_TILE_F32: return true;
    default: return constant >= 0 && constant <= UINT8_MAX;
    }
}

/* A kernel has to make all that later ones need, and needs that much and its own halo. */
static ob_tile_status add_margins(ob_tiler *tiler, size_t index)
{
    const struct ob_tile_stage *stage = &tiler->stages[index];
    const ob_tile_kernel *kernel = &stage->kernel;
    struct ob_tile_plane *plane = tiler->planes + stage->first, *made = plane + stage->inputs;
    int32_t x = kernel->halo_x + (stage->outputs ? made->margin_x : 0);
    int32_t y = kernel->halo_y + (stage->outputs ? made->margin_y : 0);
    for (; plane < made; plane++) {
        if (tiler->setup.border == OB_TILE_CONSTANT && (kernel->halo_x || kernel->halo_y) &&
            !holds_constant(plane->type, tiler->setup.constant))
            return tile_fail(tiler, OB_TILE_BAD_CONSTANT, index, plane->type);
        plane->halo_x = (uint8_t)tile_max(plane->halo_x, kernel->halo_x);
        plane->halo_y = (uint8_t)tile_max(plane->halo_y, kernel->halo_y);
        plane->margin_x = (uint16_t)tile_max(plane->margin_x, x);
        plane->margin_y = (uint16_t)tile_max(plane->margin_y, y);
        tiler->rim_x = tile_max(tiler->rim_x, x);
        tiler->rim_y = tile_max(tiler->rim_y, y);
    }
    return OB_TILE_OK;
}

ob_tile_status ob_tile_wire(ob_tiler *tiler)
{
    const ob_tile_setup *setup = &tiler->setup;
    if (setup->width < 1 || setup->width > OB_TILE_MAX_SIDE || setup->height < 1 ||
        setup->height > OB_TILE_MAX_SIDE || setup->tile_width < 0 || setup->tile_height < 0 ||
        !setup->kernels || !setup->kernel_count || !setup->dma ||
        (unsigned)setup->mode > OB_TILE_DIRECT)
        return tile_fail(tiler, OB_TILE_BAD_SETUP, 0, 0);
    if (setup->kernel_count > OB_TILE_MAX_KERNELS)
        return tile_fail(tiler, OB_TILE_TOO_LONG, 0, 0);
    if ((unsigned)setup->border > OB_TILE_UNDEFINED)
        return tile_fail(tiler, OB_TILE_BAD_BORDER, 0, setup->border);

    ob_tile_status status = add_stages(tiler);
    for (size_t i = setup->kernel_count; status == OB_TILE_OK && i-- > 0;)
        status = add_margins(tiler, i);
    return status;
}
