/* The life cycle, and the pipeline that takes a frame through scratch memory. */
#include "tiler.h"

/* One tile: the cell of the plan's grid that it is in, its pixels, and which buffers it has. */
struct cut {
    int32_t x, y;
    ob_tile_box box;
    unsigned side;
};

struct frame {
    ob_tiler *tiler;
    const ob_tile_image *images;
    ob_tile_box area; /* that is to be computed */
};

/* ---- Cutting the frame up ---- */

/*
 * Moves `cell` on to the one that holds `from`, and returns where the tile that starts there ends.
 * A `rim` is cut off on both sides of the frame.
 */
static int32_t cut_axis(int32_t *cell, int32_t length, int32_t from, int32_t end, int32_t rim)
{
    while (*cell + length <= from)
        *cell += length;
    return tile_min(*cell + length, from < rim         ? tile_min(rim, end)
                                    : from < end - rim ? end - rim
                                                       : end);
}

/* Goes on to the next tile, in reading order. Returns false after the last. */
static bool next_cut(const struct frame *frame, struct cut *cut)
{
    const ob_tiler *tiler = frame->tiler;
    ob_tile_box *box = &cut->box;
    /* Tiles that need a border cannot be computed in place, so those are kept thin. */
    bool has_rim = tiler->setup.mode == OB_TILE_DIRECT && tiler->setup.border != OB_TILE_UNDEFINED;
    box->left = box->right;
    if (box->left == frame->area.right) {
        cut->x = 0;
        box->left = frame->area.left;
        box->top = box->bottom;
        box->bottom = cut_axis(&cut->y, (int32_t)tiler->plan.height, box->top, frame->area.bottom,
                               has_rim ? tiler->rim_y : 0);
    }
    box->right = cut_axis(&cut->x, (int32_t)tiler->plan.width, box->left, frame->area.right,
                          has_rim ? tiler->rim_x : 0);
    cut->side ^= 1;
    return box->left < box->right && box->top < box->bottom;
}

/* The tile and so much around it, as far as that is in the frame. */
static inline ob_tile_box around(const ob_tiler *tiler, const struct cut *cut, int32_t x, int32_t y)
{
    const ob_tile_box *box = &cut->box;
    return (ob_tile_box){tile_max(box->left - x, 0), tile_max(box->top - y, 0),
                         tile_min(box->right + x, tiler->setup.width),
                         tile_min(box->bottom + y, tiler->setup.height)};
}

/* ---- Where a tile's pixels are ---- */

static inline uint8_t *in_scratch(const ob_tiler *tiler, const struct ob_tile_plane *plane,
                                  const struct cut *cut, const ob_tile_box *box)
{
    return (uint8_t *)tiler->setup.scratch + plane->origins[cut->side] +
           (box->top - cut->y) * (ptrdiff_t)plane->stride +
           (box->left - cut->x) * (ptrdiff_t)ob_tile_type_size(plane->type);
}

static inline uint8_t *in_frame(const ob_tile_image *image, const ob_tile_box *box)
{
    return (uint8_t *)ob_tile_row(image, box->top) + box->left * ob_tile_type_size(image->type);
}

/* In direct mode: whether kernels get the frame's own pixels. */
static bool is_in_place(const struct frame *frame, const struct ob_tile_plane *plane,
                        const struct cut *cut)
{
    const ob_tile_setup *setup = &frame->tiler->setup;
    int32_t x = plane->margin_x, y = plane->margin_y;
    if (plane->role != PLANE_INPUT)
        return plane->role == PLANE_OUTPUT && !x && !y && frame->images[plane->image].pixels;
    return cut->box.left >= x && cut->box.top >= y && cut->box.right + x <= setup->width &&
           cut->box.bottom + y <= setup->height;
}

static inline void view(ob_tile_image *image, const struct frame *frame,
                        const struct ob_tile_plane *plane, const struct cut *cut,
                        const ob_tile_box *box)
{
    *image = (ob_tile_image){in_scratch(frame->tiler, plane, cut, box), plane->type,
                             box->right - box->left, box->bottom - box->top, plane->stride};
    if (frame->tiler->setup.mode == OB_TILE_DIRECT && is_in_place(frame, plane, cut)) {
        image->pixels = in_frame(&frame->images[plane->image], box);
        image->stride = frame->images[plane->image].stride;
    }
}

/* ---- Computing ---- */

static void add_border(const struct frame *frame, const struct ob_tile_plane *plane,
                       const struct cut *cut)
{
    const ob_tile_box *own = &cut->box;
    int32_t x = plane->margin_x, y = plane->margin_y;
    ob_tile_box box = around(frame->tiler, cut, x, y);
    ob_tile_box sides = {tile_min(box.left - (own->left - x), plane->halo_x),
                         tile_min(box.top - (own->top - y), plane->halo_y),
                         tile_min(own->right + x - box.right, plane->halo_x),
                         tile_min(own->bottom + y - box.bottom, plane->halo_y)};
    if (sides.left | sides.top | sides.right | sides.bottom) {
        ob_tile_image image = {in_scratch(frame->tiler, plane, cut, &box), plane->type,
                               box.right - box.left, box.bottom - box.top, plane->stride};
        ob_tile_extend(&frame->tiler->setup, &image, &sides);
    }
}

static int run_stage(const struct frame *frame, const struct ob_tile_stage *stage,
                     const struct cut *cut)
{
    const struct ob_tile_plane *in = frame->tiler->planes + stage->first, *out = in + stage->inputs;
    const ob_tile_box *own = &cut->box;
    ob_tile_box box =
        stage->outputs ? around(frame->tiler, cut, out->margin_x, out->margin_y) : *own;
    ob_tile tile;
    tile.width = box.right - box.left;
    tile.height = box.bottom - box.top;
    tile.x = box.left;
    tile.y = box.top;
    tile.own = (ob_tile_box){own->left - box.left, own->top - box.top, own->right - box.left,
                             own->bottom - box.top};
    for (unsigned i = 0, count = stage->inputs + stage->outputs; i < count; i++)
        view(i < stage->inputs ? &tile.in[i] : &tile.out[i - stage->inputs], frame, in + i, cut,
             &box);
    return stage->kernel.run(&tile, stage->kernel.context);
}

static void compute(const struct frame *frame, const struct cut *cut)
{
    ob_tiler *tiler = frame->tiler;
    const struct ob_tile_plane *bare = tiler->planes; /* the first that has no border yet */
    for (size_t i = 0; i < tiler->setup.kernel_count; i++) {
        const struct ob_tile_stage *stage = &tiler->stages[i];
        for (; bare < tiler->planes + stage->first + stage->inputs; bare++)
            if (bare->halo_x | bare->halo_y)
                add_border(frame, bare, cut);
        int result = run_stage(frame, stage, cut);
        if (result) {
            tiler->error = (ob_tile_error){OB_TILE_KERNEL_FAILED, (int32_t)i, result, cut->box.left,
                                           cut->box.top};
            return;
        }
    }
}

/* ---- The pipeline ---- */

/* Returns false if this plane of the tile does not have to move. */
static inline bool describe_move(ob_dma_transfer *move, const struct frame *frame,
                                 const struct ob_tile_plane *plane, const struct cut *cut)
{
    const ob_tiler *tiler = frame->tiler;
    const ob_tile_image *image = &frame->images[plane->image];
    if (!image->pixels || (tiler->setup.mode == OB_TILE_DIRECT && is_in_place(frame, plane, cut)))
        return false;
    bool loads = plane->role == PLANE_INPUT;
    ob_tile_box box = loads ? around(tiler, cut, plane->reach, plane->margin_y) : cut->box;
    uint8_t *near = in_scratch(tiler, plane, cut, &box), *far = in_frame(image, &box);
    *move = ob_dma_2d(loads ? near : far, loads ? plane->stride : image->stride, loads ? far : near,
                      loads ? image->stride : plane->stride,
                      (size_t)(box.right - box.left) * ob_tile_type_size(plane->type),
                      (size_t)(box.bottom - box.top));
    return true;
}

/*
 * Computes one tile while another is loaded and a third is stored. Any may be NULL. The transfers
 * go as one list, since some engines cannot add to one that has started.
 */
static bool take_turn(const struct frame *frame, const struct cut *loaded,
                      const struct cut *computed, const struct cut *stored)
{
    ob_tiler *tiler = frame->tiler;
    ob_dma_transfer moves[OB_TILE_MAX_IMAGES];
    size_t count = 0;
    for (const struct ob_tile_plane *plane = tiler->planes, *end = plane + tiler->plane_count;
         plane < end; plane++) {
        const struct cut *cut = plane->role == PLANE_INPUT    ? loaded
                                : plane->role == PLANE_OUTPUT ? stored
                                                              : NULL;
        count += cut && describe_move(&moves[count], frame, plane, cut);
    }
    while (tiler->setup.mode == OB_TILE_DIRECT && count)
        ob_dma_copy(&moves[--count]);

    ob_dma_status status = ob_dma_start(&tiler->channel, moves, count);
    if (status == OB_DMA_OK) {
        if (computed)
            compute(frame, computed);
        status = ob_dma_wait(&tiler->channel);
    }
    if (status != OB_DMA_OK && tiler->error.status == OB_TILE_OK)
        tile_fail(tiler, OB_TILE_DMA_FAILED, 0, status);
    return tiler->error.status == OB_TILE_OK;
}

static void run_overlapped(const struct frame *frame, struct cut *cut)
{
    struct cut others[2], *next = &others[0], *last = &others[1];

    /* Pipe-up: the first tile comes in. */
    bool ok = take_turn(frame, cut, NULL, NULL), has_last = false;

    /*
     * Steady state. The next tile and the last have the same side, one for input, one for output.
     */
    for (bool has_next = true; ok && has_next; has_last = true) {
        *next = *cut;
        has_next = next_cut(frame, next);
        ok = take_turn(frame, has_next ? next : NULL, cut, has_last ? last : NULL);
        struct cut *spare = last;
        last = cut, cut = next, next = spare;
    }

    /* Pipe-down: the last one goes out. */
    if (ok)
        take_turn(frame, NULL, NULL, last);
}

static void run_in_turn(const struct frame *frame, struct cut *cut)
{
    while (take_turn(frame, cut, NULL, NULL) && take_turn(frame, NULL, cut, NULL) &&
           take_turn(frame, NULL, NULL, cut) && next_cut(frame, cut))
        continue;
}

/* ---- The life cycle ---- */

/* With a halo, a tile's input includes pixels that its neighbours have replaced by then. */
static bool overwrites_input(const ob_tiler *tiler, const ob_tile_image *images,
                             const ob_tile_image *output)
{
    for (const struct ob_tile_plane *at = tiler->planes; at < tiler->planes + tiler->plane_count;
         at++) {
        const ob_tile_image *input = &images[at->image];
        if (at->role == PLANE_INPUT && input->pixels == output->pixels &&
            (at->margin_x || at->margin_y || input->stride != output->stride ||
             input->type != output->type))
            return true;
    }
    return false;
}

static ob_tile_status check_image(ob_tiler *tiler, const ob_tile_image *images,
                                  const struct ob_tile_plane *plane)
{
    const ob_tile_image *image = &images[plane->image];
    size_t row = (size_t)tiler->setup.width * ob_tile_type_size(plane->type);
    if (plane->role == PLANE_BETWEEN || (plane->role == PLANE_OUTPUT && !image->pixels))
        return OB_TILE_OK;
    if (!image->pixels || image->width != tiler->setup.width ||
        image->height != tiler->setup.height)
        return tile_fail(tiler, OB_TILE_BAD_SIZE, plane->image, 0);
    if (image->type != plane->type)
        return tile_fail(tiler, OB_TILE_BAD_TYPE, plane->image, plane->type);
    if (image->stride < row)
        return tile_fail(tiler, OB_TILE_BAD_STRIDE, plane->image, row);
    if (plane->role == PLANE_OUTPUT && overwrites_input(tiler, images, image))
        return tile_fail(tiler, OB_TILE_IN_PLACE, plane->image, 0);
    return OB_TILE_OK;
}

ob_tile_status ob_tile_process(ob_tiler *tiler, const ob_tile_image *images, size_t count)
{
    const ob_tile_setup *setup = &tiler->setup;
    tiler->error = (ob_tile_error){OB_TILE_OK, 0, 0, setup->width, setup->height};
    if (!tiler->channel.dma)
        return tile_fail(tiler, OB_TILE_NOT_CREATED, 0, 0);
    if (count != tiler->image_count)
        return tile_fail(tiler, OB_TILE_BAD_COUNT, 0, tiler->image_count);
    for (uint32_t i = 0; i < tiler->plane_count; i++)
        if (check_image(tiler, images, &tiler->planes[i]) != OB_TILE_OK)
            return tiler->error.status;

    int32_t x = setup->border == OB_TILE_UNDEFINED ? tiler->rim_x : 0;
    int32_t y = setup->border == OB_TILE_UNDEFINED ? tiler->rim_y : 0;
    struct frame frame = {tiler, images, {x, y, setup->width - x, setup->height - y}};
    struct cut cut = {.box = {.right = frame.area.right, .bottom = frame.area.top}};
    if (next_cut(&frame, &cut))
        (setup->mode == OB_TILE_DOUBLE ? run_overlapped : run_in_turn)(&frame, &cut);
    return tiler->error.status;
}

ob_tile_status ob_tile_create(ob_tiler *tiler, const ob_tile_setup *setup)
{
    if (ob_tile_make_plan(tiler, setup) != OB_TILE_OK)
        return tiler->error.status;
    if (!setup->scratch)
        return tile_fail(tiler, OB_TILE_BAD_SETUP, 0, 0);
    if (ob_dma_create(&tiler->channel, setup->dma) != OB_DMA_OK)
        return tile_fail(tiler, OB_TILE_NO_CHANNEL, 0, 0);
    return OB_TILE_OK;
}

void ob_tile_delete(ob_tiler *tiler)
{
    ob_dma_delete(&tiler->channel);
}
