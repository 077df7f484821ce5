/*
 * Kernels for <outboard/tile.h>, with the arithmetic of OpenVX 1.3.1:
 *
 *     ob_tile_kernel edges[] = {ob_vision_sobel3x3(), ob_vision_magnitude()};
 *
 * They use RVV where the compiler has it, and otherwise portable C with the same results. One that
 * is asked for what it cannot do has no function, which ob_tile_create refuses. Parameters that are
 * passed by address have to outlive the tiler, and may change between frames.
 */
#ifndef OUTBOARD_VISION_H
#define OUTBOARD_VISION_H

#include <outboard/tile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Pixel by pixel. A type is OB_TILE_U8 or OB_TILE_I16. ---- */

typedef enum ob_vision_overflow { OB_VISION_SATURATE, OB_VISION_WRAP } ob_vision_overflow;

/* The result may be U8 only if both inputs are. */
ob_tile_kernel ob_vision_add(ob_tile_type a, ob_tile_type b, ob_tile_type result,
                             ob_vision_overflow overflow);
ob_tile_kernel ob_vision_subtract(ob_tile_type a, ob_tile_type b, ob_tile_type result,
                                  ob_vision_overflow overflow);

/* |a - b|, and no more than 32767. Again the result may be U8 only if both inputs are. */
ob_tile_kernel ob_vision_absdiff(ob_tile_type a, ob_tile_type b, ob_tile_type result);

/* Both bounds are inside. OpenVX's binary threshold t is {t + 1, INT32_MAX, 255, 0}. */
typedef struct ob_vision_range {
    int32_t lowest, highest;
    uint8_t inside, outside;
} ob_vision_range;

/* To U8. */
ob_tile_kernel ob_vision_threshold(ob_tile_type type, const ob_vision_range *range);

/* Two I16 to one: the length of the vector, to the nearest, and no more than 32767. */
ob_tile_kernel ob_vision_magnitude(void);

/* I16 to U8: shifted right by 0 to 7 bits, and saturated. */
ob_tile_kernel ob_vision_narrow(unsigned shift);

/* ---- Neighbourhoods, of U8. Each gives U8 unless it says otherwise. ---- */

ob_tile_kernel ob_vision_box3x3(void);      /* the sum over 9, rounded down */
ob_tile_kernel ob_vision_gaussian3x3(void); /* weights of 1 2 1 both ways, over 16, rounded down */
ob_tile_kernel ob_vision_sobel3x3(void);    /* two of I16: right minus left, lower minus upper */
ob_tile_kernel ob_vision_median3x3(void);
ob_tile_kernel ob_vision_erode3x3(void);
ob_tile_kernel ob_vision_dilate3x3(void);

#define OB_VISION_MAX_SIDE 15

typedef struct ob_vision_matrix {
    const int16_t *weights; /* row by row */
    uint8_t width, height;  /* odd, and fixed once the kernel is made */
    uint8_t shift;          /* the scale is 2 to this, up to 31 */
} ob_vision_matrix;

/*
 * A true convolution, so the matrix is flipped both ways. The sum is divided by the scale, towards
 * zero, and saturated to U8 or I16.
 */
ob_tile_kernel ob_vision_convolve(const ob_vision_matrix *matrix, ob_tile_type result);

#ifdef __cplusplus
}
#endif

#endif
