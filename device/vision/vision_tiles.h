/* The functions for one tile. Of vision_rvv.c and vision_portable.c, just one defines them. */
#ifndef OB_VISION_TILES_H
#define OB_VISION_TILES_H

#include <outboard/vision.h>
#include <stdbool.h>

#if defined __riscv_zve32f && !defined OB_VISION_PORTABLE
#define VISION_USES_RVV 1
#else
#define VISION_USES_RVV 0
#endif

/* The context of the arithmetic kernels is one of these, and that of `narrow` is its shift. */
enum vision_sum {
    VISION_ADD,
    VISION_ADD_WRAP,
    VISION_SUBTRACT,
    VISION_SUBTRACT_WRAP,
    VISION_ABSDIFF
};

typedef int ob_vision_tile_fn(const ob_tile *tile, void *context);

ob_vision_tile_fn ob_vision_sum_u8_tile, ob_vision_sum_i16_tile, ob_vision_threshold_tile,
    ob_vision_magnitude_tile, ob_vision_narrow_tile, ob_vision_box_tile, ob_vision_gaussian_tile,
    ob_vision_sobel_tile, ob_vision_median_tile, ob_vision_erode_tile, ob_vision_dilate_tile,
    ob_vision_convolve_tile;

static inline int32_t vision_clamp(int32_t value, int32_t least, int32_t most)
{
    return value < least ? least : value > most ? most : value;
}

#endif
