/*
 * The life cycle, and the pipeline that takes a frame through scratch memory. What the core does
 * between kernels is pure loss. But most tiles are just like the one that had their buffers before,
 * so what was worked out for that one is only shifted.
 */
#include "tiler.h"

#include "outboard/tile_signals.h"

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline))

/* Tiles of one kind differ only in their place. Those at a side of the frame count up from 1. */
enum { KIND_UNIQUE = -1, KIND_INNER };

struct cut {
    ob_tile_box box;
    int32_t column; /* where its column of the plan's grid starts */
    int32_t kind;
};

struct border {
    ob_tile_image image;
    ob_tile_box beyond;
};

/* A set of buffers, the tile that is in them, and what has been worked out for it. */
struct side {
    unsigned number;
    ob_dma_channel *channel;
    struct cut cut;
    bool is_alike;            /* to the tile that had these buffers before */
    int32_t shift_x, shift_y; /* from that tile's place */

    ob_dma_transfer moves[OB_TILE_MAX_IMAGES]; /* for each port */
    ob_tile tile;                              /* this and the borders are the last kernel's */
    struct border borders[OB_TILE_MAX_OPERANDS], *borders_end;
};

/* One of the chain's images, and the plane that it passes through. */
struct port {
    const struct ob_tile_plane *plane;
    const ob_tile_image *image;
};

struct frame {
    ob_tiler *tiler;
    const ob_tile_image *images;
    ob_tile_box area;       /* that is to be computed */
    int32_t thin_x, thin_y; /* the tiles along its edges end this far in, unless that is 0 */
    struct cut last;        /* to have been handed out */
    bool is_regular;        /* its row is of full height, and clear of the top and the bottom */
    int32_t first_column;
    int32_t reach; /* the most that is loaded to each side of a tile */
    unsigned inputs, port_count;
    struct port ports[OB_TILE_MAX_IMAGES]; /* the inputs come first */
};

/* ---- Cutting the frame up ---- */

/* Where a tile that starts at `from` has to end, at the latest. */
HOT int32_t next_stop(int32_t from, int32_t start, int32_t end, int32_t thin)
{
    return from < start + thin ? tile_min(start + thin, end) : from < end - thin ? end - thin : end;
}

HOT void next_row(struct frame *frame)
{
    const ob_tiler *tiler = frame->tiler;
    ob_tile_box *box = &frame->last.box;
    int32_t top = box->bottom, full = top + (int32_t)tiler->plan.height;
    box->top = top;
    box->bottom =
        tile_min(full, next_stop(top, frame->area.top, frame->area.bottom, frame->thin_y));
    frame->is_regular =
        box->bottom == full && top >= tiler->rim_y && full + tiler->rim_y <= tiler->setup.height;
}

/* Hands out the tiles in reading order. Returns NULL after the last. */
HOT const struct cut *next_cut(struct frame *frame)
{
    const ob_tile_box *area = &frame->area;
    struct cut *cut = &frame->last;
    int32_t left = cut->box.right, column = cut->column, width = (int32_t)frame->tiler->plan.width;
    if (left == area->right) {
        if (cut->box.bottom == area->bottom)
            return NULL;
        next_row(frame);
        left = area->left, column = frame->first_column;
    } else if (left == column + width) {
        column = left;
    }
    int32_t right =
        tile_min(column + width, next_stop(left, area->left, area->right, frame->thin_x));
    bool is_inner = right - left == width && left >= frame->reach &&
                    right + frame->reach <= frame->tiler->setup.width;
    cut->box.left = left;
    cut->box.right = right;
    cut->column = column;
    cut->kind = !frame->is_regular ? KIND_UNIQUE : is_inner ? KIND_INNER : left + 1;
    return cut;
}

/* The tile with a margin of x and y, as far as that is in the frame. */
HOT ob_tile_box around(const ob_tiler *tiler, const struct cut *cut, int32_t x, int32_t y)
{
    const ob_tile_box *box = &cut->box;
    return (ob_tile_box){tile_max(box->left - x, 0), tile_max(box->top - y, 0),
                         tile_min(box->right + x, tiler->setup.width),
                         tile_min(box->bottom + y, tiler->setup.height)};
}

/* ---- Where a tile's pixels are ---- */

HOT ob_tile_image in_scratch(const struct ob_tile_plane *plane, unsigned side,
                             const struct cut *cut, ob_tile_box box)
{
    ptrdiff_t offset = (box.top - cut->box.top) * (ptrdiff_t)plane->stride +
                       (box.left - cut->column) * (ptrdiff_t)ob_tile_type_size(plane->type);
    return (ob_tile_image){(uint8_t *)plane->origins[side] + offset, plane->type,
                           box.right - box.left, box.bottom - box.top, plane->stride};
}

HOT uint8_t *in_frame(const ob_tile_image *image, ob_tile_box box)
{
    return (uint8_t *)ob_tile_row(image, box.top) + box.left * ob_tile_type_size(image->type);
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

static void point_at_frames(ob_tile *tile, const struct frame *frame,
                            const struct ob_tile_stage *stage, const struct cut *cut)
{
    for (unsigned i = 0; i < (unsigned)stage->inputs + stage->outputs; i++) {
        const struct ob_tile_plane *plane = &frame->tiler->planes[stage->first + i];
        ob_tile_image *view = i < stage->inputs ? &tile->in[i] : &tile->out[i - stage->inputs];
        if (!is_in_place(frame, plane, cut))
            continue;
        view->pixels =
            in_frame(&frame->images[plane->image], (ob_tile_box){tile->x, tile->y, 0, 0});
        view->stride = frame->images[plane->image].stride;
    }
}

/* ---- Computing ---- */

static void plan_border(const ob_tiler *tiler, const struct ob_tile_plane *plane, struct side *side)
{
    const ob_tile_box *own = &side->cut.box;
    int32_t x = plane->margin_x, y = plane->margin_y;
    ob_tile_box box = around(tiler, &side->cut, x, y);
    ob_tile_box beyond = {tile_min(box.left - (own->left - x), plane->halo_x),
                          tile_min(box.top - (own->top - y), plane->halo_y),
                          tile_min(own->right + x - box.right, plane->halo_x),
                          tile_min(own->bottom + y - box.bottom, plane->halo_y)};
    if (beyond.left | beyond.top | beyond.right | beyond.bottom)
        *side->borders_end++ =
            (struct border){in_scratch(plane, side->number, &side->cut, box), beyond};
}

COLD void plan_stage(const struct frame *frame, const struct ob_tile_stage *stage,
                     struct side *side)
{
    const ob_tiler *tiler = frame->tiler;
    const struct ob_tile_plane *in = tiler->planes + stage->first, *out = in + stage->inputs;
    side->borders_end = side->borders;
    for (const struct ob_tile_plane *plane = in + stage->seen; plane < out; plane++)
        if (plane->halo_x | plane->halo_y)
            plan_border(tiler, plane, side);

    const struct cut cut = side->cut;
    ob_tile_box own = cut.box;
    ob_tile_box box = stage->outputs ? around(tiler, &cut, out->margin_x, out->margin_y) : own;
    ob_tile *tile = &side->tile;
    tile->width = box.right - box.left;
    tile->height = box.bottom - box.top;
    tile->x = box.left;
    tile->y = box.top;
    tile->own = (ob_tile_box){own.left - box.left, own.top - box.top, own.right - box.left,
                              own.bottom - box.top};
    for (unsigned i = 0; i < stage->inputs; i++)
        tile->in[i] = in_scratch(&in[i], side->number, &cut, box);
    for (unsigned i = 0; i < stage->outputs; i++)
        tile->out[i] = in_scratch(&out[i], side->number, &cut, box);
    if (tiler->setup.mode == OB_TILE_DIRECT)
        point_at_frames(tile, frame, stage, &side->cut);
}

HOT bool compute(const struct frame *frame, struct side *side)
{
    ob_tiler *tiler = frame->tiler;
    const struct ob_tile_stage *stage = tiler->stages;
    size_t count = tiler->setup.kernel_count;
    for (size_t i = 0; i < count; i++, stage++) {
        if (__builtin_expect(count == 1 && side->is_alike, 1))
            side->tile.x += side->shift_x, side->tile.y += side->shift_y;
        else
            plan_stage(frame, stage, side);
        for (const struct border *at = side->borders; at < side->borders_end; at++)
            ob_tile_extend(&tiler->setup, &at->image, &at->beyond);
        int result = stage->kernel.run(&side->tile, stage->kernel.context);
        if (result) {
            tiler->error = (ob_tile_error){OB_TILE_KERNEL_FAILED, (int32_t)i, result,
                                           side->cut.box.left, side->cut.box.top};
            return false;
        }
    }
    return true;
}

/* ---- Moving ---- */

COLD void plan_loads(const struct frame *frame, struct side *side)
{
    const struct cut cut = side->cut;
    for (unsigned i = 0; i < frame->inputs; i++) {
        struct port port = frame->ports[i];
        ob_tile_box box = around(frame->tiler, &cut, port.plane->reach, port.plane->margin_y);
        ob_tile_image near = in_scratch(port.plane, side->number, &cut, box);
        side->moves[i] =
            ob_dma_2d(near.pixels, near.stride, in_frame(port.image, box), port.image->stride,
                      (size_t)near.width * ob_tile_type_size(near.type), (size_t)near.height);
    }
}

COLD void plan_stores(const struct frame *frame, struct side *side)
{
    const struct cut cut = side->cut;
    for (unsigned i = frame->inputs; i < frame->port_count; i++) {
        struct port port = frame->ports[i];
        ob_tile_image near = in_scratch(port.plane, side->number, &cut, cut.box);
        side->moves[i] =
            ob_dma_2d(in_frame(port.image, cut.box), port.image->stride, near.pixels, near.stride,
                      (size_t)near.width * ob_tile_type_size(near.type), (size_t)near.height);
    }
}

HOT ptrdiff_t shift_in(const ob_tile_image *image, const struct side *side)
{
    return side->shift_y * (ptrdiff_t)image->stride +
           side->shift_x * (ptrdiff_t)ob_tile_type_size(image->type);
}

HOT void prepare_stores(const struct frame *frame, struct side *side)
{
    if (__builtin_expect(!side->is_alike, 0))
        plan_stores(frame, side);
    else
        for (unsigned i = frame->inputs; i < frame->port_count; i++)
            side->moves[i].to =
                (uint8_t *)side->moves[i].to + shift_in(frame->ports[i].image, side);
}

HOT void prepare_loads(const struct frame *frame, struct side *side, const struct cut *next)
{
    side->is_alike = next->kind != KIND_UNIQUE && next->kind == side->cut.kind;
    side->shift_x = next->box.left - side->cut.box.left;
    side->shift_y = next->box.top - side->cut.box.top;
    side->cut = *next;
    if (__builtin_expect(!side->is_alike, 0))
        plan_loads(frame, side);
    else
        for (unsigned i = 0; i < frame->inputs; i++)
            side->moves[i].from =
                (const uint8_t *)side->moves[i].from + shift_in(frame->ports[i].image, side);
}

/* The first failure is the one that is kept. */
HOT bool went_well(const struct frame *frame, ob_dma_status status)
{
    if (__builtin_expect(status != OB_DMA_OK, 0) && frame->tiler->error.status == OB_TILE_OK)
        tile_fail(frame->tiler, OB_TILE_DMA_FAILED, 0, status);
    return status == OB_DMA_OK;
}

/*
 * Starts to load `next` into a side, unless that is NULL, and to store the tile that was there.
 * They go as one list, since some engines cannot add to one that has started.
 */
HOT bool exchange(const struct frame *frame, struct side *side, bool stores, const struct cut *next)
{
    unsigned first = next ? 0 : frame->inputs, end = stores ? frame->port_count : frame->inputs;
    if (stores)
        prepare_stores(frame, side);
    if (next)
        prepare_loads(frame, side, next);
    return went_well(frame, ob_dma_start(side->channel, side->moves + first, end - first));
}

/* ---- The three ways to run a frame ---- */

/* While one side is computed, the other is emptied and filled again. */
COLD void run_double(struct frame *frame, struct side *front, struct side *back)
{
    /* Pipe-up. The first tile has the engine to itself. */
    OB_SIGNAL(OB_SIGNAL_PIPE_UP);
    bool ok = exchange(frame, front, false, next_cut(frame));
    ok = ok && went_well(frame, ob_dma_wait(front->channel));
    const struct cut *next = next_cut(frame);
    ok = ok && exchange(frame, back, false, next);

    /* Steady state. Each start comes before the other side's wait, so the engine never idles. */
    OB_SIGNAL(OB_SIGNAL_STEADY);
    for (bool has_front = true, has_back = next; ok && has_front;) {
        struct side *done = front;
        next = next_cut(frame);
        ok = compute(frame, done) && exchange(frame, done, true, next);
        front = back, has_front = has_back;
        back = done, has_back = next;
        ok &= went_well(frame, ob_dma_wait(front->channel));
    }

    /* Pipe-down. The last tile goes out. */
    OB_SIGNAL(OB_SIGNAL_PIPE_DOWN);
    went_well(frame, ob_dma_wait(back->channel));
    OB_SIGNAL(OB_SIGNAL_DRAINED);
}

static void run_single(struct frame *frame, struct side *side)
{
    for (bool is_full = false;; is_full = true) {
        const struct cut *next = next_cut(frame);
        if (!exchange(frame, side, is_full, next) ||
            !went_well(frame, ob_dma_wait(side->channel)) || !next || !compute(frame, side))
            return;
    }
}

static void copy_ports(const struct frame *frame, const struct side *side, unsigned first,
                       unsigned end)
{
    for (unsigned i = first; i < end; i++)
        if (!is_in_place(frame, frame->ports[i].plane, &side->cut))
            ob_dma_copy(&side->moves[i]);
}

static void run_direct(struct frame *frame, struct side *side)
{
    for (const struct cut *cut; (cut = next_cut(frame));) {
        side->cut = *cut;
        plan_loads(frame, side);
        plan_stores(frame, side);
        copy_ports(frame, side, 0, frame->inputs);
        if (!compute(frame, side))
            return;
        copy_ports(frame, side, frame->inputs, frame->port_count);
    }
}

static void add_ports(struct frame *frame, enum plane_role role)
{
    const ob_tiler *tiler = frame->tiler;
    for (const struct ob_tile_plane *at = tiler->planes; at < tiler->planes + tiler->plane_count;
         at++) {
        frame->reach = tile_max(frame->reach, at->reach);
        if (at->role == role && frame->images[at->image].pixels)
            frame->ports[frame->port_count++] = (struct port){at, &frame->images[at->image]};
    }
}

static void run_frame(ob_tiler *tiler, const ob_tile_image *images)
{
    const ob_tile_setup *setup = &tiler->setup;
    bool has_border = setup->border != OB_TILE_UNDEFINED;
    int32_t x = has_border ? 0 : tiler->rim_x, y = has_border ? 0 : tiler->rim_y;
    if (setup->width <= 2 * x || setup->height <= 2 * y)
        return;

    struct frame frame;
    frame.tiler = tiler;
    frame.images = images;
    frame.area = (ob_tile_box){x, y, setup->width - x, setup->height - y};
    /* Tiles that need a border cannot be computed in place, so direct mode keeps those thin. */
    frame.thin_x = setup->mode == OB_TILE_DIRECT ? tiler->rim_x - x : 0;
    frame.thin_y = setup->mode == OB_TILE_DIRECT ? tiler->rim_y - y : (int32_t)tiler->plan.lead;
    frame.last = (struct cut){{0, 0, frame.area.right, frame.area.top}, 0, KIND_UNIQUE};
    frame.first_column = x - x % (int32_t)tiler->plan.width;
    frame.reach = 0;
    frame.port_count = 0;
    add_ports(&frame, PLANE_INPUT);
    frame.inputs = frame.port_count;
    add_ports(&frame, PLANE_OUTPUT);

    struct side sides[2];
    for (unsigned i = 0; i < 2; i++) {
        sides[i].number = i;
        sides[i].cut = frame.last;
        sides[i].is_alike = false;
        sides[i].channel = &tiler->channels[i];
    }
    if (setup->mode == OB_TILE_DOUBLE)
        run_double(&frame, &sides[0], &sides[1]);
    else if (setup->mode == OB_TILE_SINGLE)
        run_single(&frame, sides);
    else
        run_direct(&frame, sides);
}

/* ---- The life cycle ---- */

/* Spans that meet may yet share nothing, as with two windows side by side in one picture. */
static bool share_bytes(const ob_tile_image *a, const ob_tile_image *b)
{
    bool is_first = (uintptr_t)a->pixels < (uintptr_t)b->pixels;
    const ob_tile_image *low = is_first ? a : b, *high = is_first ? b : a;
    size_t low_row = (size_t)low->width * ob_tile_type_size(low->type);
    size_t high_row = (size_t)high->width * ob_tile_type_size(high->type);
    size_t span = (size_t)(low->height - 1) * low->stride + low_row;
    size_t at = (uintptr_t)high->pixels - (uintptr_t)low->pixels;
    /* If the strides are equal, each row falls as the first does. */
    for (int32_t rows = low->stride == high->stride ? 1 : high->height; rows && at < span;
         rows--, at += high->stride)
        if (at % low->stride < low_row || at % low->stride + high_row > low->stride)
            return true;
    return false;
}

/* With a halo, a tile's input includes pixels that its neighbours have replaced by then. */
static bool may_be_replaced(const struct ob_tile_plane *plane, const ob_tile_image *image,
                            const ob_tile_image *by)
{
    return plane->role == PLANE_INPUT && !plane->margin_x && !plane->margin_y &&
           image->pixels == by->pixels && image->stride == by->stride && image->type == by->type;
}

static bool overwrites_another(const ob_tiler *tiler, const ob_tile_image *images,
                               const ob_tile_image *own)
{
    for (const struct ob_tile_plane *at = tiler->planes; at < tiler->planes + tiler->plane_count;
         at++) {
        const ob_tile_image *other = &images[at->image];
        if (at->role != PLANE_BETWEEN && other < own && other->pixels && share_bytes(other, own) &&
            !may_be_replaced(at, other, own))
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
    return OB_TILE_OK;
}

ob_tile_status ob_tile_process(ob_tiler *tiler, const ob_tile_image *images, size_t count)
{
    const ob_tile_setup *setup = &tiler->setup;
    tiler->error = (ob_tile_error){OB_TILE_OK, 0, 0, setup->width, setup->height};
    if (!tiler->is_created)
        return tile_fail(tiler, OB_TILE_NOT_CREATED, 0, 0);
    if (count != tiler->image_count)
        return tile_fail(tiler, OB_TILE_BAD_COUNT, 0, tiler->image_count);
    for (uint32_t i = 0; i < tiler->plane_count; i++)
        if (check_image(tiler, images, &tiler->planes[i]) != OB_TILE_OK)
            return tiler->error.status;
    for (uint32_t i = tiler->input_count; i < count; i++)
        if (images[i].pixels && overwrites_another(tiler, images, &images[i]))
            return tile_fail(tiler, OB_TILE_IN_PLACE, i, 0);
    run_frame(tiler, images);
    return tiler->error.status;
}

ob_tile_status ob_tile_create(ob_tiler *tiler, const ob_tile_setup *setup)
{
    if (ob_tile_make_plan(tiler, setup) != OB_TILE_OK)
        return tiler->error.status;
    if (!setup->scratch)
        return tile_fail(tiler, OB_TILE_BAD_SETUP, 0, 0);
    unsigned needed = setup->mode == OB_TILE_DOUBLE ? 2 : setup->mode == OB_TILE_SINGLE;
    for (unsigned i = 0; i < needed; i++)
        if (ob_dma_create(&tiler->channels[i], setup->dma) != OB_DMA_OK) {
            ob_tile_delete(tiler);
            return tile_fail(tiler, OB_TILE_NO_CHANNEL, 0, needed);
        }
    ob_dma_follow(&tiler->channels[1], &tiler->channels[0]);
    tiler->is_created = true;
    return OB_TILE_OK;
}

void ob_tile_delete(ob_tiler *tiler)
{
    ob_dma_delete(&tiler->channels[0]);
    ob_dma_delete(&tiler->channels[1]);
    tiler->is_created = false;
}
