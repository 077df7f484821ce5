/*
 * Streams images through scratch memory. You write a function for one tile; this cuts the frame up,
 * brings one tile in and takes another out while a third is computed, and sees to the edges.
 *
 *     ob_tile_create(&tiler, &setup);        once
 *     ob_tile_process(&tiler, images, 2);    for each frame
 *     ob_tile_delete(&tiler);
 *
 * This is C99 and needs no heap. docs/tiling.md says more.
 */
#ifndef OUTBOARD_TILE_H
#define OUTBOARD_TILE_H

#include <outboard/dma.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OB_TILE_MAX_SIDE (1 << 24) /* of a frame, in pixels */
#define OB_TILE_MAX_HALO 255       /* of a kernel, to each side */
#define OB_TILE_MAX_KERNELS 16     /* in a chain */
#define OB_TILE_MAX_OPERANDS 4     /* a kernel's inputs; and its outputs */
#define OB_TILE_MAX_IMAGES 12      /* a chain's inputs and outputs together */
#define OB_TILE_MAX_PLANES 32      /* those, and the images that pass between its kernels */

/* ---- Images ---- */

/* The low byte is a pixel's size, and any other size is a type too: 3 will do for RGB. */
typedef uint16_t ob_tile_type;

enum {
    OB_TILE_U8 = 1,
    OB_TILE_U16 = 2,
    OB_TILE_U32 = 4,
    OB_TILE_I8 = 0x101,
    OB_TILE_I16 = 0x102,
    OB_TILE_I32 = 0x104,
    OB_TILE_F32 = 0x204
};

static inline size_t ob_tile_type_size(ob_tile_type type)
{
    return type & 0xff;
}

/* A whole frame, or the part of one that a kernel is given. */
typedef struct ob_tile_image {
    void *pixels;
    ob_tile_type type;
    int32_t width, height;
    size_t stride; /* bytes from one row to the next */
} ob_tile_image;

static inline void *ob_tile_row(const ob_tile_image *image, int32_t y)
{
    return (uint8_t *)image->pixels + y * (ptrdiff_t)image->stride;
}

/* ---- Kernels ---- */

typedef struct ob_tile_box {
    int32_t left, top, right, bottom; /* the last two are just outside it */
} ob_tile_box;

/*
 * A kernel writes `width` by `height` pixels of each output. It may read each input from -halo to
 * width + halo - 1, and the same in y, even at the edge of the frame. It must not write to one.
 */
typedef struct ob_tile {
    int32_t width, height;
    ob_tile_image in[OB_TILE_MAX_OPERANDS], out[OB_TILE_MAX_OPERANDS];

    int32_t x, y; /* where its first pixel is in the frame */
    /*
     * Tiles overlap if a later kernel has a halo. This is the part, counted from that first pixel,
     * that no other tile owns. For a kernel with no outputs it is always the whole.
     */
    ob_tile_box own;
} ob_tile;

/*
 * In a chain, a kernel's inputs are the outputs of the one before, and then as many of the chain's
 * inputs as it still needs. The last outputs are the chain's. A kernel with no outputs only looks,
 * as a histogram does, and hands its inputs on.
 */
typedef struct ob_tile_kernel {
    int (*run)(const ob_tile *tile, void *context); /* anything but 0 ends the frame */
    void *context;
    ob_tile_type inputs[OB_TILE_MAX_OPERANDS], outputs[OB_TILE_MAX_OPERANDS]; /* up to a 0 */
    uint16_t halo_x, halo_y; /* how far it reads to each side: 1 and 1 for 3x3 */
} ob_tile_kernel;

#ifdef __cplusplus
#define OB_TILE_EXPORT_ extern "C"
#else
#define OB_TILE_EXPORT_ extern
#endif

/*
 * Defines the kernel `name`, and begins its function, which has `tile` and `context`:
 *
 *     OB_TILE_KERNEL(blur, .inputs = {OB_TILE_U8}, .outputs = {OB_TILE_U8}, .halo_x = 1) { ... }
 */
#define OB_TILE_KERNEL(name, ...)                                  \
    static int name##_tile(const ob_tile *tile, void *context);    \
    OB_TILE_EXPORT_ const ob_tile_kernel name;                     \
    const ob_tile_kernel name = {.run = name##_tile, __VA_ARGS__}; \
    static int name##_tile(const ob_tile *tile, void *context __attribute__((unused)))

/* ---- Setting up ---- */

/* What each kernel of a chain finds beyond the frame, just as if it ran alone. */
typedef enum ob_tile_border {
    OB_TILE_REPLICATE, /* the nearest pixel */
    OB_TILE_CONSTANT,
    OB_TILE_UNDEFINED /* nothing: a rim as wide as all the halos together is left unwritten */
} ob_tile_border;

typedef enum ob_tile_mode {
    OB_TILE_DOUBLE, /* transfers overlap with computing */
    OB_TILE_SINGLE, /* they take turns, in half the buffers */
    OB_TILE_DIRECT  /* no DMA: kernels work on the frames, but for a rim that the core copies */
} ob_tile_mode;

/* From `border` on, zeros are good defaults. */
typedef struct ob_tile_setup {
    int32_t width, height;
    const ob_tile_kernel *kernels;
    size_t kernel_count;

    ob_dma *dma;
    /* It holds nothing between frames, so tilers that take turns may be given the same. */
    void *scratch;
    size_t scratch_size;

    ob_tile_border border;
    int32_t constant;
    ob_tile_mode mode;
    int32_t tile_width, tile_height; /* 0 leaves one to the planner */
} ob_tile_setup;

/* The tile's shape, and the estimates in cycles a frame that it was chosen by. */
typedef struct ob_tile_plan {
    uint32_t width, height, columns, rows;
    uint32_t lead;    /* the height of a thin first and last row, which `rows` counts; or 0 */
    uint32_t scratch; /* bytes */
    float dma;        /* for which the engine is busy */
    float exposed;    /* of those, the ones that no computing can hide */
    float overhead;   /* of the core: for each tile, each row, and each pixel computed twice */
} ob_tile_plan;

/* ---- Errors ---- */

typedef enum ob_tile_status {
    OB_TILE_OK,
    OB_TILE_BAD_SETUP,
    OB_TILE_TOO_LONG,
    OB_TILE_BAD_CHAIN,
    OB_TILE_BAD_HALO,
    OB_TILE_BAD_BORDER,
    OB_TILE_BAD_CONSTANT,
    OB_TILE_NO_SCRATCH,
    OB_TILE_NO_CHANNEL,
    OB_TILE_NOT_CREATED,
    OB_TILE_BAD_COUNT,
    OB_TILE_BAD_SIZE,
    OB_TILE_BAD_TYPE,
    OB_TILE_BAD_STRIDE,
    OB_TILE_IN_PLACE,
    OB_TILE_DMA_FAILED,
    OB_TILE_KERNEL_FAILED
} ob_tile_status;

typedef struct ob_tile_error {
    ob_tile_status status;
    int32_t index; /* of the kernel or the image at fault */
    int32_t value; /* what the kernel returned; or the bytes, type or count that is needed */
    int32_t x, y;  /* the tile's place; or the size that is needed */
} ob_tile_error;

#define OB_TILE_ERROR_TEXT 160

/* Says what went wrong and what is needed. Returns `text`. */
const char *ob_tile_explain(char text[OB_TILE_ERROR_TEXT], const ob_tile_error *error);

/* ---- The life cycle ---- */

/* An image as it passes through scratch memory. */
struct ob_tile_plane {
    ob_tile_type type;
    uint8_t halo_x, halo_y;      /* the most that a kernel reads of it beyond the frame */
    uint16_t margin_x, margin_y; /* how much of it is needed around a tile */
    uint16_t reach;              /* margin_x, rounded up for the engine */
    uint8_t role, image;
    uint32_t stride;
    uintptr_t origins[2]; /* where in each buffer the tile's first pixel is */
};

/* A kernel, and where its inputs start among the planes. Its outputs follow them. */
struct ob_tile_stage {
    ob_tile_kernel kernel;
    uint8_t first, inputs, outputs;
    uint8_t seen; /* of its inputs, by a kernel before it that only looks */
};

typedef struct ob_tiler {
    ob_tile_plan plan;
    ob_tile_error error; /* of the last call */

    /* The rest is private. */
    ob_tile_setup setup;
    ob_dma_channel channels[2];
    uint8_t is_created;
    uint32_t plane_count, input_count, image_count;
    int32_t rim_x, rim_y; /* the widest margins */
    struct ob_tile_stage stages[OB_TILE_MAX_KERNELS];
    struct ob_tile_plane planes[OB_TILE_MAX_PLANES];
} ob_tiler;

/*
 * Plans the tiles, lays their buffers out in scratch memory and opens channels. It copies the
 * set-up and the kernels, but not what their contexts point to. After a failure it holds nothing.
 */
ob_tile_status ob_tile_create(ob_tiler *tiler, const ob_tile_setup *setup);

/*
 * Runs one frame. The images are the chain's inputs and then its outputs. An output whose pixels
 * are NULL is dropped. One may be the very image that an input with no halo is, and is refused if
 * it overlaps another in any other way. However it ends, nothing is left in flight and the next
 * frame may follow.
 */
ob_tile_status ob_tile_process(ob_tiler *tiler, const ob_tile_image *images, size_t count);

/* It is harmless after a create that failed, and after another delete. */
void ob_tile_delete(ob_tiler *tiler);

/* Only plans. With `scratch` NULL it tells how much to allocate, at an alignment of 64. */
ob_tile_status ob_tile_make_plan(ob_tiler *tiler, const ob_tile_setup *setup);

#ifdef __cplusplus
}
#endif

#endif
