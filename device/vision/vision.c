/* What each kernel takes and gives. */
#include "vision_tiles.h"

static bool is_pixel(ob_tile_type type)
{
    return type == OB_TILE_U8 || type == OB_TILE_I16;
}

static ob_tile_kernel sum_kernel(enum vision_sum sum, ob_tile_type a, ob_tile_type b,
                                 ob_tile_type result)
{
    ob_tile_kernel kernel = {NULL, (void *)(uintptr_t)sum, {a, b}, {result}, 0, 0};
    if (result == OB_TILE_U8 && a == OB_TILE_U8 && b == OB_TILE_U8)
        kernel.run = ob_vision_sum_u8_tile;
    else if (result == OB_TILE_I16 && is_pixel(a) && is_pixel(b))
        kernel.run = ob_vision_sum_i16_tile;
    return kernel;
}

ob_tile_kernel ob_vision_add(ob_tile_type a, ob_tile_type b, ob_tile_type result,
                             ob_vision_overflow overflow)
{
    return sum_kernel(overflow == OB_VISION_WRAP ? VISION_ADD_WRAP : VISION_ADD, a, b, result);
}

ob_tile_kernel ob_vision_subtract(ob_tile_type a, ob_tile_type b, ob_tile_type result,
                                  ob_vision_overflow overflow)
{
    return sum_kernel(overflow == OB_VISION_WRAP ? VISION_SUBTRACT_WRAP : VISION_SUBTRACT, a, b,
                      result);
}

ob_tile_kernel ob_vision_absdiff(ob_tile_type a, ob_tile_type b, ob_tile_type result)
{
    return sum_kernel(VISION_ABSDIFF, a, b, result);
}

ob_tile_kernel ob_vision_threshold(ob_tile_type type, const ob_vision_range *range)
{
    ob_vision_tile_fn *run = range && is_pixel(type) ? ob_vision_threshold_tile : NULL;
    return (ob_tile_kernel){run, (void *)range, {type}, {OB_TILE_U8}, 0, 0};
}

ob_tile_kernel ob_vision_magnitude(void)
{
    return (ob_tile_kernel){
        ob_vision_magnitude_tile, NULL, {OB_TILE_I16, OB_TILE_I16}, {OB_TILE_I16}, 0, 0};
}

ob_tile_kernel ob_vision_narrow(unsigned shift)
{
    ob_vision_tile_fn *run = shift < 8 ? ob_vision_narrow_tile : NULL;
    return (ob_tile_kernel){run, (void *)(uintptr_t)shift, {OB_TILE_I16}, {OB_TILE_U8}, 0, 0};
}

static ob_tile_kernel filter_kernel(ob_vision_tile_fn *run)
{
    return (ob_tile_kernel){run, NULL, {OB_TILE_U8}, {OB_TILE_U8}, 1, 1};
}

ob_tile_kernel ob_vision_box3x3(void)
{
    return filter_kernel(ob_vision_box_tile);
}

ob_tile_kernel ob_vision_gaussian3x3(void)
{
    return filter_kernel(ob_vision_gaussian_tile);
}

ob_tile_kernel ob_vision_sobel3x3(void)
{
    return (ob_tile_kernel){ob_vision_sobel_tile,       NULL, {OB_TILE_U8},
                            {OB_TILE_I16, OB_TILE_I16}, 1,    1};
}

ob_tile_kernel ob_vision_median3x3(void)
{
    return filter_kernel(ob_vision_median_tile);
}

ob_tile_kernel ob_vision_erode3x3(void)
{
    return filter_kernel(ob_vision_erode_tile);
}

ob_tile_kernel ob_vision_dilate3x3(void)
{
    return filter_kernel(ob_vision_dilate_tile);
}

/* With no more weights than this allows, no sum overflows 32 bits. */
static bool is_side(unsigned side)
{
    return side % 2 && side <= OB_VISION_MAX_SIDE;
}

ob_tile_kernel ob_vision_convolve(const ob_vision_matrix *matrix, ob_tile_type result)
{
    ob_tile_kernel kernel = {NULL, (void *)matrix, {OB_TILE_U8}, {result}, 0, 0};
    if (matrix && matrix->weights && is_side(matrix->width) && is_side(matrix->height) &&
        matrix->shift < 32 && is_pixel(result)) {
        kernel.run = ob_vision_convolve_tile;
        kernel.halo_x = matrix->width / 2;
        kernel.halo_y = matrix->height / 2;
    }
    return kernel;
}
