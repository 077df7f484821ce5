/* Streaming images through a chain of tile kernels on a machine. docs/tiling.md says more. */
#ifndef OUTBOARD_TILING_H
#define OUTBOARD_TILING_H

#include <outboard/build.h>
#include <outboard/session.h>

typedef struct ob_tiling ob_tiling;

#define OB_MAX_OPERATIONS 16

typedef struct ob_tiling_input {
    const char *name; /* for messages; it has to outlive the tiling */
    ob_layout layout; /* HEIGHTxWIDTH, or HEIGHTxWIDTHxCHANNELS */
} ob_tiling_input;

/* ORDER: these two are as in device/tile/outboard/tile.h. */
typedef enum ob_border { OB_BORDER_REPLICATE, OB_BORDER_CONSTANT, OB_BORDER_UNDEFINED } ob_border;
typedef enum ob_buffering {
    OB_BUFFERING_DOUBLE,
    OB_BUFFERING_SINGLE,
    OB_BUFFERING_DIRECT
} ob_buffering;

typedef struct ob_tiling_options {
    size_t size; /* of this struct, so that it can grow */

    ob_border border;
    int32_t constant;
    ob_buffering buffering;
    uint32_t tile_width, tile_height; /* 0 leaves one to the planner */
    uint32_t frames;                  /* how many times to process the images; 0 only plans */
} ob_tiling_options;

#define OB_TILING_OPTIONS_INIT \
    {sizeof(ob_tiling_options), OB_BORDER_REPLICATE, 0, OB_BUFFERING_DOUBLE, 0, 0, 1}

/* All cycles are for one frame. */
typedef struct ob_tiling_report {
    const ob_result *result; /* the session's, so valid until its next run */
    bool is_complete;        /* every frame was done; else only `failure` means anything */
    char failure[256];       /* what the result does not already say, or empty */

    uint32_t width, height, frames;
    ob_buffering buffering;
    uint32_t tile_width, tile_height, columns, rows;
    uint32_t halo_x, halo_y; /* of the whole chain */
    uint32_t scratch_used, scratch_size;

    /* What the planner was told of the engine, and what it expects. */
    uint32_t bandwidth, transfer_cycles, row_cycles;
    double planned_dma, planned_exposed, planned_overhead;

    uint64_t cycles;         /* of the whole process call */
    uint64_t compute_cycles; /* inside tile functions */
    uint64_t dma_cycles;     /* for which the engine was busy */
    struct {
        const char *name; /* NULL past the last. It belongs to the tiling */
        uint64_t cycles;
    } operations[OB_MAX_OPERATIONS];
} ob_tiling_report;

/* A tile's shape, and the cycles that a frame took with it. */
typedef struct ob_tiling_trial {
    uint32_t width, height;
    uint64_t cycles;
    bool is_planned, is_by_ti_rule;
} ob_tiling_trial;

/*
 * Builds a program for `operations`, as in "sobel3x3,magnitude" or "mine.c", and loads it into the
 * session, which has to outlive the tiling. It refuses images that do not suit the chain or fit the
 * machine, by their layouts alone. `build` adds sources and compiler options, and may be NULL.
 */
OB_API ob_status ob_tiling_open(ob_tiling **tiling, ob_session *session, const char *operations,
                                const ob_tiling_input *inputs, size_t input_count,
                                const ob_build_options *build, ob_error *error);
OB_API void ob_tiling_free(ob_tiling *tiling);

OB_API const ob_image *ob_tiling_program(const ob_tiling *tiling);

/* The index-th of the files that the operations name; NULL past the last. */
OB_API const char *ob_tiling_source(const ob_tiling *tiling, size_t index);

/* Describes the index-th output. Returns false past the last. */
OB_API bool ob_tiling_output(ob_layout *layout, const ob_tiling *tiling, size_t index);

/* Where the chain takes other pixels, they are converted and the session gives notice. */
OB_API ob_status ob_tiling_write(ob_tiling *tiling, size_t index, const ob_array *array,
                                 ob_error *error);

/* `data` has room for that output. */
OB_API ob_status ob_tiling_read(ob_tiling *tiling, size_t index, void *data, ob_error *error);

/*
 * A tile that scratch memory cannot hold is OB_ERROR_FIT. A fault, a limit or a kernel's failure is
 * in the report. After an error the report has a result only where ob_session_run would give one.
 * Both kinds of options may be NULL.
 */
OB_API ob_status ob_tiling_run(ob_tiling_report *report, ob_tiling *tiling,
                               const ob_tiling_options *options, const ob_run_options *limits,
                               ob_error *error);

#define OB_MAX_TRIALS 160

/*
 * Runs a frame with each of a grid of shapes, with the planner's, and with that of TI's sample.
 * With `options->frames` 0 the cycles are the planner's score instead. The fastest comes first.
 */
OB_API ob_status ob_tiling_sweep(ob_tiling_trial trials[OB_MAX_TRIALS], size_t *count,
                                 ob_tiling *tiling, const ob_tiling_options *options,
                                 const ob_run_options *limits, ob_error *error);

/* What else has been measured, for ob_tiling_save. */
typedef struct ob_tiling_comparison {
    const ob_tiling_trial *trials;
    size_t trial_count;
    const ob_tiling_report *modes;
    size_t mode_count;
} ob_tiling_comparison;

/* As ob_result_save, with the report's keys. `comparison` may be NULL. */
OB_API ob_status ob_tiling_save(const ob_tiling_report *report,
                                const ob_tiling_comparison *comparison, const char *path,
                                ob_error *error);

/* "double", "single" or "direct". */
OB_API const char *ob_buffering_name(ob_buffering buffering);

#endif
