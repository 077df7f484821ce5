/* The host's side of `outboard tile`. device/frames is the other. */
#ifndef TILE_TILING_H
#define TILE_TILING_H

#include "base/error.h"
#include "run/session.h"
#include <outboard/frames.h>
#include <outboard/tiling.h>

_Static_assert(OB_MAX_OPERATIONS == OB_TILE_MAX_KERNELS, "a report has room for every kernel");

struct operation {
    const char *text;              /* as the user typed it */
    const struct builtin *builtin; /* NULL for a kernel of the user's */
    const char *file;              /* that kernel's source, or a matrix; else NULL */
    const char *maker, *symbol;    /* in the program; `symbol` is a user's kernel, or NULL */
    int16_t weights[OB_VISION_MAX_SIDE * OB_VISION_MAX_SIDE];
};

struct ob_tiling {
    ob_session *session;
    ob_image *program;
    struct strings texts; /* all that the operations point to */
    struct operation operations[OB_TILE_MAX_KERNELS];
    const char *names[OB_TILE_MAX_KERNELS + 1]; /* their texts and a NULL, for profiles */
    ob_tiling_input inputs[OB_TILE_MAX_IMAGES];
    size_t input_count;
    struct ob_frames_job job; /* its images are the inputs, then the outputs */

    /* As of the last run. */
    uint32_t scratch_size;
    uint32_t unwritten_x, unwritten_y; /* the rim that an undefined border leaves */
};

/* ---- operations.c ---- */

/* Fills in the operations, and what the job's steps need of their parameters. */
ob_status operations_parse(ob_tiling *tiling, const char *list, ob_error *error);

/* What an operation takes and gives, each up to a 0. */
struct signature {
    ob_tile_type inputs[OB_TILE_MAX_OPERANDS + 1], outputs[OB_TILE_MAX_OPERANDS + 1];
};

/* `offered` are the types that are to hand. It completes the step. */
ob_status builtin_signature(struct signature *signature, const struct operation *operation,
                            struct ob_frames_step *step, const ob_tile_type offered[2],
                            ob_error *error);

/* ---- chain.c ---- */

/* Once there is a program: finds each operation in it, and the types of the job's images. */
ob_status chain_resolve(ob_tiling *tiling, ob_error *error);

/* ---- pixels.c ---- */

struct short_text pixel_name(ob_tile_type type);
ob_layout pixel_layout(ob_tile_type type, size_t width, size_t height);

/* Refuses an input that cannot be converted to this type. */
ob_status pixels_check(const ob_tiling_input *input, ob_tile_type type, ob_error *error);

struct conversion {
    bool to_grey, to_8_bits, drops_alpha;
};

/* Writes rows of that type, `stride` apart. Returns what was lost on the way. */
struct conversion pixels_convert(uint8_t *rows, size_t stride, ob_tile_type type,
                                 const ob_array *array);

#endif
