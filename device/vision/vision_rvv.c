/*
 * The kernels for RVV 1.0 with Zve32f or more, at any VLEN. Each goes down the tile in strips as
 * wide as a register group. So vl is set once a strip, and what a filter has made of one row is
 * still in registers for the next two.
 */
#include "vision_tiles.h"

#if VISION_USES_RVV
#include <riscv_vector.h>

#define INLINE static inline __attribute__((always_inline))

/* Defines `x` and `vl` for each strip. The type is that of the bytes, as in e8m2. */
#define FOR_EACH_STRIP(tile, type)                        \
    for (size_t x = 0, vl, width = (size_t)(tile)->width; \
         x < width && (vl = __riscv_vsetvl_##type(width - x), true); x += vl)

/* A strip of one image, and the row of it that is next. */
struct strip {
    uint8_t *at;
    size_t stride;
};

INLINE struct strip strip_of(const ob_tile_image *image, size_t x, int32_t y)
{
    return (struct strip){(uint8_t *)ob_tile_row(image, y) + x * ob_tile_type_size(image->type),
                          image->stride};
}

INLINE void *next_row(struct strip *strip)
{
    uint8_t *row = strip->at;
    strip->at += strip->stride;
    return row;
}

/* ---- Pixel by pixel ---- */

INLINE vuint8m8_t sum_u8(enum vision_sum sum, vuint8m8_t a, vuint8m8_t b, size_t vl)
{
    switch (sum) {
    case VISION_ADD: return __riscv_vsaddu(a, b, vl);
    case VISION_ADD_WRAP: return __riscv_vadd(a, b, vl);
    case VISION_SUBTRACT: return __riscv_vssubu(a, b, vl);
    case VISION_SUBTRACT_WRAP: return __riscv_vsub(a, b, vl);
    default: return __riscv_vsub(__riscv_vmaxu(a, b, vl), __riscv_vminu(a, b, vl), vl);
    }
}

int ob_vision_sum_u8_tile(const ob_tile *tile, void *context)
{
    enum vision_sum sum = (enum vision_sum)(uintptr_t)context;
    FOR_EACH_STRIP (tile, e8m8) {
        struct strip a = strip_of(&tile->in[0], x, 0), b = strip_of(&tile->in[1], x, 0);
        struct strip out = strip_of(&tile->out[0], x, 0);
        for (int32_t rows = tile->height; rows; rows--) {
            vuint8m8_t left = __riscv_vle8_v_u8m8(next_row(&a), vl);
            vuint8m8_t right = __riscv_vle8_v_u8m8(next_row(&b), vl);
            __riscv_vse8((uint8_t *)next_row(&out), sum_u8(sum, left, right, vl), vl);
        }
    }
    return 0;
}

INLINE vint16m8_t load_wide(const void *row, ob_tile_type type, size_t vl)
{
    return type == OB_TILE_I16
               ? __riscv_vle16_v_i16m8(row, vl)
               : __riscv_vreinterpret_i16m8(__riscv_vzext_vf2(__riscv_vle8_v_u8m4(row, vl), vl));
}

INLINE vint16m8_t sum_i16(enum vision_sum sum, vint16m8_t a, vint16m8_t b, size_t vl)
{
    switch (sum) {
    case VISION_ADD: return __riscv_vsadd(a, b, vl);
    case VISION_ADD_WRAP: return __riscv_vadd(a, b, vl);
    case VISION_SUBTRACT: return __riscv_vssub(a, b, vl);
    case VISION_SUBTRACT_WRAP: return __riscv_vsub(a, b, vl);
    default: return __riscv_vssub(__riscv_vmax(a, b, vl), __riscv_vmin(a, b, vl), vl);
    }
}

int ob_vision_sum_i16_tile(const ob_tile *tile, void *context)
{
    enum vision_sum sum = (enum vision_sum)(uintptr_t)context;
    ob_tile_type a_type = tile->in[0].type, b_type = tile->in[1].type;
    FOR_EACH_STRIP (tile, e8m4) {
        struct strip a = strip_of(&tile->in[0], x, 0), b = strip_of(&tile->in[1], x, 0);
        struct strip out = strip_of(&tile->out[0], x, 0);
        for (int32_t rows = tile->height; rows; rows--) {
            vint16m8_t left = load_wide(next_row(&a), a_type, vl);
            vint16m8_t right = load_wide(next_row(&b), b_type, vl);
            __riscv_vse16((int16_t *)next_row(&out), sum_i16(sum, left, right, vl), vl);
        }
    }
    return 0;
}

/* Counted from the lowest and unsigned, a pixel is in the range if it is at most the span. */
int ob_vision_threshold_tile(const ob_tile *tile, void *context)
{
    const ob_vision_range *range = context;
    bool is_wide = tile->in[0].type == OB_TILE_I16;
    int32_t least = is_wide ? INT16_MIN : 0, most = is_wide ? INT16_MAX : UINT8_MAX;
    int32_t lowest = vision_clamp(range->lowest, least, most + 1);
    int32_t span = vision_clamp(range->highest, least - 1, most) - lowest;
    uint8_t inside = span < 0 ? range->outside : range->inside;
    FOR_EACH_STRIP (tile, e8m4) {
        struct strip in = strip_of(&tile->in[0], x, 0), out = strip_of(&tile->out[0], x, 0);
        vuint8m4_t outside = __riscv_vmv_v_x_u8m4(range->outside, vl);
        for (int32_t rows = tile->height; rows; rows--) {
            const void *row = next_row(&in);
            vbool2_t passes = is_wide ? __riscv_vmsleu(__riscv_vsub(__riscv_vle16_v_u16m8(row, vl),
                                                                    (uint16_t)lowest, vl),
                                                       (uint16_t)span, vl)
                                      : __riscv_vmsleu(__riscv_vsub(__riscv_vle8_v_u8m4(row, vl),
                                                                    (uint8_t)lowest, vl),
                                                       (uint8_t)span, vl);
            __riscv_vse8((uint8_t *)next_row(&out), __riscv_vmerge(outside, inside, passes, vl),
                         vl);
        }
    }
    return 0;
}

/* vision_portable.c says why this is exact. */
INLINE vuint16m4_t length_of(vint16m4_t a, vint16m4_t b, size_t vl)
{
    vuint32m8_t square =
        __riscv_vreinterpret_u32m8(__riscv_vwmacc(__riscv_vwmul(a, a, vl), b, b, vl));
    vuint16m4_t root = __riscv_vfncvt_rtz_xu(__riscv_vfsqrt(__riscv_vfcvt_f(square, vl), vl), vl);
    vuint16m4_t next = __riscv_vadd(root, 1, vl);
    vbool4_t is_past = __riscv_vmsgtu(square, __riscv_vwmulu(root, next, vl), vl);
    return __riscv_vminu(__riscv_vmerge(root, next, is_past, vl), INT16_MAX, vl);
}

int ob_vision_magnitude_tile(const ob_tile *tile, void *context)
{
    (void)context;
    FOR_EACH_STRIP (tile, e8m2) {
        struct strip a = strip_of(&tile->in[0], x, 0), b = strip_of(&tile->in[1], x, 0);
        struct strip out = strip_of(&tile->out[0], x, 0);
        for (int32_t rows = tile->height; rows; rows--) {
            vint16m4_t across = __riscv_vle16_v_i16m4(next_row(&a), vl);
            vint16m4_t down = __riscv_vle16_v_i16m4(next_row(&b), vl);
            __riscv_vse16((uint16_t *)next_row(&out), length_of(across, down, vl), vl);
        }
    }
    return 0;
}

int ob_vision_narrow_tile(const ob_tile *tile, void *context)
{
    FOR_EACH_STRIP (tile, e8m4) {
        struct strip in = strip_of(&tile->in[0], x, 0), out = strip_of(&tile->out[0], x, 0);
        for (int32_t rows = tile->height; rows; rows--) {
            vint16m8_t pixels = __riscv_vmax(__riscv_vle16_v_i16m8(next_row(&in), vl), 0, vl);
            vuint8m4_t bytes = __riscv_vnclipu(__riscv_vreinterpret_u16m8(pixels),
                                               (uintptr_t)context, __RISCV_VXRM_RDN, vl);
            __riscv_vse8((uint8_t *)next_row(&out), bytes, vl);
        }
    }
    return 0;
}

/* ---- Weighted sums of 3x3 ---- */

/* Each pixel and its two neighbours, with a weight of 1 or 2 for the middle one. */
INLINE vuint16m4_t sum_across(const uint8_t *row, uint8_t middle, size_t vl)
{
    vuint8m2_t left = __riscv_vle8_v_u8m2(row - 1, vl), right = __riscv_vle8_v_u8m2(row + 1, vl);
    vuint8m2_t centre = __riscv_vle8_v_u8m2(row, vl);
    vuint16m4_t sides = __riscv_vwaddu_vv(left, right, vl);
    return middle == 1 ? __riscv_vwaddu_wv(sides, centre, vl)
                       : __riscv_vwmaccu(sides, middle, centre, vl);
}

int ob_vision_box_tile(const ob_tile *tile, void *context)
{
    enum { NINTH = 65536 / 9 + 1 }; /* near enough for sums up to 32767 */
    (void)context;
    FOR_EACH_STRIP (tile, e8m2) {
        struct strip in = strip_of(&tile->in[0], x, -1), out = strip_of(&tile->out[0], x, 0);
        vuint16m4_t above = sum_across(next_row(&in), 1, vl),
                    level = sum_across(next_row(&in), 1, vl);
        vuint16m4_t pair = __riscv_vadd(above, level, vl);
#pragma GCC unroll 3
        for (int32_t rows = tile->height; rows; rows--) {
            vuint16m4_t below = sum_across(next_row(&in), 1, vl);
            vuint16m4_t mean = __riscv_vmulhu(__riscv_vadd(pair, below, vl), NINTH, vl);
            pair = __riscv_vadd(level, below, vl);
            level = below;
            __riscv_vse8((uint8_t *)next_row(&out), __riscv_vncvt_x(mean, vl), vl);
        }
    }
    return 0;
}

/* Weights of 1 2 1 are the sum of two pairs, and each pair serves two rows. */
int ob_vision_gaussian_tile(const ob_tile *tile, void *context)
{
    (void)context;
    FOR_EACH_STRIP (tile, e8m2) {
        struct strip in = strip_of(&tile->in[0], x, -1), out = strip_of(&tile->out[0], x, 0);
        vuint16m4_t above = sum_across(next_row(&in), 2, vl),
                    level = sum_across(next_row(&in), 2, vl);
        vuint16m4_t upper = __riscv_vadd(above, level, vl);
#pragma GCC unroll 3
        for (int32_t rows = tile->height; rows; rows--) {
            vuint16m4_t below = sum_across(next_row(&in), 2, vl);
            vuint16m4_t lower = __riscv_vadd(level, below, vl),
                        sum = __riscv_vadd(upper, lower, vl);
            __riscv_vse8((uint8_t *)next_row(&out), __riscv_vnsrl(sum, 4, vl), vl);
            level = below, upper = lower;
        }
    }
    return 0;
}

/* Differences wrap, and so are right as signed numbers. */
INLINE vuint16m4_t slope_across(const uint8_t *row, size_t vl)
{
    return __riscv_vwsubu_vv(__riscv_vle8_v_u8m2(row + 1, vl), __riscv_vle8_v_u8m2(row - 1, vl),
                             vl);
}

/*
 * Accesses are served in order, so loads that follow a store leave the ALU with nothing to do. A
 * row's last store is therefore put off until the next row has been loaded.
 */
int ob_vision_sobel_tile(const ob_tile *tile, void *context)
{
    (void)context;
    FOR_EACH_STRIP (tile, e8m2) {
        struct strip in = strip_of(&tile->in[0], x, -1);
        struct strip across = strip_of(&tile->out[0], x, 0), down = strip_of(&tile->out[1], x, 0);
        vuint16m4_t upper = slope_across(in.at, vl), above = sum_across(next_row(&in), 2, vl);
        vuint16m4_t slope = slope_across(in.at, vl), level = sum_across(next_row(&in), 2, vl);
        vuint16m4_t owed = upper = __riscv_vadd(upper, slope, vl);
        uint16_t *owed_to = (uint16_t *)across.at; /* the second store replaces the first */
#pragma GCC unroll 4
        for (int32_t rows = tile->height; rows; rows--) {
            const uint8_t *row = next_row(&in);
            vuint8m2_t left = __riscv_vle8_v_u8m2(row - 1, vl),
                       right = __riscv_vle8_v_u8m2(row + 1, vl);
            vuint8m2_t centre = __riscv_vle8_v_u8m2(row, vl);
            __riscv_vse16(owed_to, owed, vl);
            vuint16m4_t next_slope = __riscv_vwsubu_vv(right, left, vl);
            vuint16m4_t below = __riscv_vwmaccu(__riscv_vwaddu_vv(left, right, vl), 2, centre, vl);
            __riscv_vse16((uint16_t *)next_row(&down), __riscv_vsub(below, above, vl), vl);
            vuint16m4_t lower = __riscv_vadd(slope, next_slope, vl);
            owed = __riscv_vadd(upper, lower, vl), owed_to = next_row(&across);
            slope = next_slope, upper = lower, above = level, level = below;
        }
        __riscv_vse16(owed_to, owed, vl);
    }
    return 0;
}

/* ---- Ranks of 3x3 ---- */

INLINE vuint8m4_t extreme(bool is_most, vuint8m4_t a, vuint8m4_t b, size_t vl)
{
    return is_most ? __riscv_vmaxu(a, b, vl) : __riscv_vminu(a, b, vl);
}

INLINE vuint8m4_t extreme_across(bool is_most, const uint8_t *row, size_t vl)
{
    vuint8m4_t sides =
        extreme(is_most, __riscv_vle8_v_u8m4(row - 1, vl), __riscv_vle8_v_u8m4(row + 1, vl), vl);
    return extreme(is_most, sides, __riscv_vle8_v_u8m4(row, vl), vl);
}

/* The same, with a store between the loads and their use. */
INLINE vuint8m4_t extreme_across_after(bool is_most, const uint8_t *row, uint8_t *to,
                                       vuint8m4_t owed, size_t vl)
{
    vuint8m4_t left = __riscv_vle8_v_u8m4(row - 1, vl), right = __riscv_vle8_v_u8m4(row + 1, vl);
    vuint8m4_t centre = __riscv_vle8_v_u8m4(row, vl);
    __riscv_vse8(to, owed, vl);
    return extreme(is_most, extreme(is_most, left, right, vl), centre, vl);
}

/* Two rows at a time, since their windows have two rows in common. */
INLINE int morph(const ob_tile *tile, bool is_most)
{
    FOR_EACH_STRIP (tile, e8m4) {
        struct strip in = strip_of(&tile->in[0], x, -1), out = strip_of(&tile->out[0], x, 0);
        vuint8m4_t above = extreme_across(is_most, next_row(&in), vl);
        vuint8m4_t level = extreme_across(is_most, next_row(&in), vl);
        vuint8m4_t below = extreme_across(is_most, next_row(&in), vl);
        vuint8m4_t shared = extreme(is_most, level, below, vl);
        vuint8m4_t owed = extreme(is_most, above, shared, vl);
        int32_t rows = tile->height - 1;
#pragma GCC unroll 2
        for (; rows > 1; rows -= 2) {
            above = below;
            level = extreme_across_after(is_most, next_row(&in), next_row(&out), owed, vl);
            owed = extreme(is_most, shared, level, vl);
            below = extreme_across_after(is_most, next_row(&in), next_row(&out), owed, vl);
            shared = extreme(is_most, level, below, vl);
            owed = extreme(is_most, above, shared, vl);
        }
        if (rows) {
            level = extreme_across_after(is_most, next_row(&in), next_row(&out), owed, vl);
            owed = extreme(is_most, shared, level, vl);
        }
        __riscv_vse8(out.at, owed, vl);
    }
    return 0;
}

int ob_vision_erode_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return morph(tile, false);
}

int ob_vision_dilate_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return morph(tile, true);
}

INLINE vuint8m2_t middle(vuint8m2_t a, vuint8m2_t b, vuint8m2_t c, size_t vl)
{
    return __riscv_vmaxu(__riscv_vminu(a, b, vl), __riscv_vminu(__riscv_vmaxu(a, b, vl), c, vl),
                         vl);
}

INLINE void sort_across(vuint8m2_t *low, vuint8m2_t *mid, vuint8m2_t *high, const uint8_t *row,
                        size_t vl)
{
    vuint8m2_t a = __riscv_vle8_v_u8m2(row - 1, vl), b = __riscv_vle8_v_u8m2(row, vl);
    vuint8m2_t c = __riscv_vle8_v_u8m2(row + 1, vl);
    *low = __riscv_vminu(__riscv_vminu(a, b, vl), c, vl);
    *mid = middle(a, b, c, vl);
    *high = __riscv_vmaxu(__riscv_vmaxu(a, b, vl), c, vl);
}

/* As in vision_portable.c. */
int ob_vision_median_tile(const ob_tile *tile, void *context)
{
    (void)context;
    FOR_EACH_STRIP (tile, e8m2) {
        struct strip in = strip_of(&tile->in[0], x, -1), out = strip_of(&tile->out[0], x, 0);
        vuint8m2_t low0, mid0, high0, low1, mid1, high1, low2, mid2, high2;
        sort_across(&low0, &mid0, &high0, next_row(&in), vl);
        sort_across(&low1, &mid1, &high1, next_row(&in), vl);
#pragma GCC unroll 3
        for (int32_t rows = tile->height; rows; rows--) {
            sort_across(&low2, &mid2, &high2, next_row(&in), vl);
            vuint8m2_t low = __riscv_vmaxu(__riscv_vmaxu(low0, low1, vl), low2, vl);
            vuint8m2_t high = __riscv_vminu(__riscv_vminu(high0, high1, vl), high2, vl);
            vuint8m2_t median = middle(low, high, middle(mid0, mid1, mid2, vl), vl);
            __riscv_vse8((uint8_t *)next_row(&out), median, vl);
            low0 = low1, mid0 = mid1, high0 = high1;
            low1 = low2, mid1 = mid2, high1 = high2;
        }
    }
    return 0;
}

/* ---- Convolution ---- */

/* If sums do, a weight takes 3 registers' work for each register of pixels, in place of 7. */
static bool fits_16_bits(const ob_vision_matrix *matrix)
{
    int32_t total = 0;
    for (int32_t i = 0; i < matrix->width * matrix->height; i++)
        total += matrix->weights[i] < 0 ? -matrix->weights[i] : matrix->weights[i];
    return total <= INT8_MAX && matrix->shift < 15;
}

/* The matrix is flipped, so its first weight is for the last pixel of the window. */
#define FOR_EACH_WEIGHT(matrix, row, stride)                                                 \
    for (const int16_t *weight = (matrix).weights,                                           \
                       *end = weight + (matrix).width * (matrix).height;                     \
         weight < end; (row) -= (stride))                                                    \
        for (const uint8_t *pixels = (row), *stop = pixels - (matrix).width; pixels != stop; \
             pixels--, weight++)

INLINE vint16m8_t weigh_narrow(ob_vision_matrix matrix, const uint8_t *last, size_t stride,
                               size_t vl)
{
    vint16m8_t sum = __riscv_vmv_v_x_i16m8(0, vl);
    FOR_EACH_WEIGHT (matrix, last, stride)
        sum = __riscv_vwmaccsu(sum, (int8_t)*weight, __riscv_vle8_v_u8m4(pixels, vl), vl);
    if (!matrix.shift)
        return sum;
    sum = __riscv_vadd_mu(__riscv_vmslt(sum, 0, vl), sum, sum, (int16_t)((1 << matrix.shift) - 1),
                          vl);
    return __riscv_vsra(sum, matrix.shift, vl);
}

INLINE vint16m8_t weigh_wide(ob_vision_matrix matrix, const uint8_t *last, size_t stride, size_t vl)
{
    vint32m8_t sum = __riscv_vmv_v_x_i32m8(0, vl);
    FOR_EACH_WEIGHT (matrix, last, stride)
        sum = __riscv_vwmaccsu(sum, *weight, __riscv_vzext_vf2(__riscv_vle8_v_u8m2(pixels, vl), vl),
                               vl);
    sum = __riscv_vadd_mu(__riscv_vmslt(sum, 0, vl), sum, sum, (int32_t)((1U << matrix.shift) - 1),
                          vl);
    return __riscv_vlmul_ext_i16m8(__riscv_vnclip(sum, matrix.shift, __RISCV_VXRM_RDN, vl));
}

int ob_vision_convolve_tile(const ob_tile *tile, void *context)
{
    ob_vision_matrix matrix = *(const ob_vision_matrix *)context;
    bool is_narrow = fits_16_bits(&matrix), gives_bytes = tile->out[0].type == OB_TILE_U8;
    for (size_t x = 0, vl, width = (size_t)tile->width; x < width; x += vl) {
        vl = is_narrow ? __riscv_vsetvl_e8m4(width - x) : __riscv_vsetvl_e8m2(width - x);
        struct strip in = strip_of(&tile->in[0], x + matrix.width / 2, matrix.height / 2);
        struct strip out = strip_of(&tile->out[0], x, 0);
        for (int32_t rows = tile->height; rows; rows--) {
            const uint8_t *last = next_row(&in);
            vint16m8_t sum = is_narrow ? weigh_narrow(matrix, last, in.stride, vl)
                                       : weigh_wide(matrix, last, in.stride, vl);
            if (gives_bytes) {
                vuint16m8_t positive = __riscv_vreinterpret_u16m8(__riscv_vmax(sum, 0, vl));
                __riscv_vse8((uint8_t *)next_row(&out),
                             __riscv_vnclipu(positive, 0, __RISCV_VXRM_RDN, vl), vl);
            } else {
                __riscv_vse16((int16_t *)next_row(&out), sum, vl);
            }
        }
    }
    return 0;
}
#endif
