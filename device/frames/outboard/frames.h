/*
 * What `outboard tile` and its program on the device tell each other. The program is only ever
 * linked, never generated: the host names the operations to keep, and passes their addresses. Each
 * field has the same place on every core.
 */
#ifndef OUTBOARD_FRAMES_H
#define OUTBOARD_FRAMES_H

#include <outboard/vision.h>

struct ob_frames_step {
    uint64_t maker; /* one of the ob_frames_ functions */
    uint64_t data;  /* the user's kernel, or a matrix's weights */
    ob_vision_range range;
    ob_tile_type inputs[2], result;
    uint8_t width, height, shift, overflow;
};

struct ob_frames_image {
    uint64_t address;
    uint32_t stride, type;
};

struct ob_frames_job {
    int32_t width, height, constant, tile_width, tile_height;
    uint32_t border, mode;
    uint32_t frames; /* 0 only plans */
    uint32_t step_count, image_count;
    struct ob_frames_step steps[OB_TILE_MAX_KERNELS];
    struct ob_frames_image images[OB_TILE_MAX_IMAGES];
};

/* Cycles are those of all frames together. */
struct ob_frames_report {
    uint64_t cycles, kernel_cycles[OB_TILE_MAX_KERNELS];
    uint32_t is_done, scratch_size, rim_x, rim_y;
    ob_dma_costs costs;
    ob_tile_plan plan;
    ob_tile_error error;
};

#endif
