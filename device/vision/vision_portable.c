/* The kernels in plain C, in loops that a compiler can vectorise. */
#include "vision_tiles.h"

#if !VISION_USES_RVV
#include <math.h>

static inline int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t most(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

/* ---- Pixel by pixel ---- */

static inline int32_t pixel_at(const void *row, ob_tile_type type, int32_t x)
{
    return type == OB_TILE_U8 ? ((const uint8_t *)row)[x] : ((const int16_t *)row)[x];
}

static inline int32_t sum_of(enum vision_sum sum, int32_t a, int32_t b, int32_t lowest,
                             int32_t highest)
{
    switch (sum) {
    case VISION_ADD: return vision_clamp(a + b, lowest, highest);
    case VISION_ADD_WRAP: return a + b;
    case VISION_SUBTRACT: return vision_clamp(a - b, lowest, highest);
    case VISION_SUBTRACT_WRAP: return a - b;
    default: return least(most(a - b, b - a), highest);
    }
}

static inline void sum_u8(const ob_tile *tile, enum vision_sum sum)
{
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const uint8_t *a = ob_tile_row(&tile->in[0], y), *b = ob_tile_row(&tile->in[1], y);
        uint8_t *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++)
            out[x] = (uint8_t)sum_of(sum, a[x], b[x], 0, UINT8_MAX);
    }
}

/* Each case is a loop of its own. */
int ob_vision_sum_u8_tile(const ob_tile *tile, void *context)
{
    switch ((uintptr_t)context) {
    case VISION_ADD: sum_u8(tile, VISION_ADD); break;
    case VISION_ADD_WRAP: sum_u8(tile, VISION_ADD_WRAP); break;
    case VISION_SUBTRACT: sum_u8(tile, VISION_SUBTRACT); break;
    case VISION_SUBTRACT_WRAP: sum_u8(tile, VISION_SUBTRACT_WRAP); break;
    default: sum_u8(tile, VISION_ABSDIFF); break;
    }
    return 0;
}

int ob_vision_sum_i16_tile(const ob_tile *tile, void *context)
{
    enum vision_sum sum = (enum vision_sum)(uintptr_t)context;
    ob_tile_type a_type = tile->in[0].type, b_type = tile->in[1].type;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const void *a = ob_tile_row(&tile->in[0], y), *b = ob_tile_row(&tile->in[1], y);
        uint16_t *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++)
            out[x] = (uint16_t)sum_of(sum, pixel_at(a, a_type, x), pixel_at(b, b_type, x),
                                      INT16_MIN, INT16_MAX);
    }
    return 0;
}

int ob_vision_threshold_tile(const ob_tile *tile, void *context)
{
    ob_vision_range range = *(const ob_vision_range *)context;
    ob_tile_type type = tile->in[0].type;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const void *in = ob_tile_row(&tile->in[0], y);
        uint8_t *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++) {
            int32_t pixel = pixel_at(in, type, x);
            out[x] = pixel >= range.lowest && pixel <= range.highest ? range.inside : range.outside;
        }
    }
    return 0;
}

/*
 * A float's root is too rough to round, but truncated it is the answer or one below. It is one
 * below exactly if the square is past (root + 1/2)^2.
 */
int ob_vision_magnitude_tile(const ob_tile *tile, void *context)
{
    (void)context;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const int16_t *a = ob_tile_row(&tile->in[0], y), *b = ob_tile_row(&tile->in[1], y);
        int16_t *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++) {
            uint32_t sum = (uint32_t)(a[x] * a[x]) + (uint32_t)(b[x] * b[x]);
            int32_t square = sum < INT16_MAX * INT16_MAX ? (int32_t)sum : INT16_MAX * INT16_MAX;
            int32_t root = (int32_t)sqrtf((float)square);
            out[x] = (int16_t)(root + (square > root * root + root));
        }
    }
    return 0;
}

int ob_vision_narrow_tile(const ob_tile *tile, void *context)
{
    unsigned shift = (unsigned)(uintptr_t)context;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const int16_t *in = ob_tile_row(&tile->in[0], y);
        uint8_t *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++)
            out[x] = (uint8_t)least(most(in[x], 0) >> shift, UINT8_MAX);
    }
    return 0;
}

/* ---- Neighbourhoods ---- */

/* Each argument points at the middle one of three pixels in a row. */
typedef int32_t window_fn(const uint8_t *above, const uint8_t *level, const uint8_t *below);

static inline int filter(const ob_tile *tile, window_fn *window)
{
    size_t stride = tile->in[0].stride;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const uint8_t *in = ob_tile_row(&tile->in[0], y);
        uint8_t *restrict out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++)
            out[x] = (uint8_t)window(in - stride + x, in + x, in + stride + x);
    }
    return 0;
}

static inline int32_t sum3(const uint8_t *at)
{
    return at[-1] + at[0] + at[1];
}

static inline int32_t smooth3(const uint8_t *at)
{
    return sum3(at) + at[0];
}

static inline int32_t least3(const uint8_t *at)
{
    return least(least(at[-1], at[0]), at[1]);
}

static inline int32_t most3(const uint8_t *at)
{
    return most(most(at[-1], at[0]), at[1]);
}

static inline int32_t middle(int32_t a, int32_t b, int32_t c)
{
    return most(least(a, b), least(most(a, b), c));
}

static inline int32_t middle3(const uint8_t *at)
{
    return middle(at[-1], at[0], at[1]);
}

static inline int32_t box(const uint8_t *above, const uint8_t *level, const uint8_t *below)
{
    return (uint16_t)(sum3(above) + sum3(level) + sum3(below)) / 9;
}

static inline int32_t gaussian(const uint8_t *above, const uint8_t *level, const uint8_t *below)
{
    return (smooth3(above) + 2 * smooth3(level) + smooth3(below)) >> 4;
}

static inline int32_t erode(const uint8_t *above, const uint8_t *level, const uint8_t *below)
{
    return least(least(least3(above), least3(level)), least3(below));
}

static inline int32_t dilate(const uint8_t *above, const uint8_t *level, const uint8_t *below)
{
    return most(most(most3(above), most3(level)), most3(below));
}

/* With each row sorted, the median is on the rising diagonal once the columns are too. */
static inline int32_t median(const uint8_t *above, const uint8_t *level, const uint8_t *below)
{
    return middle(most(most(least3(above), least3(level)), least3(below)),
                  middle(middle3(above), middle3(level), middle3(below)),
                  least(least(most3(above), most3(level)), most3(below)));
}

int ob_vision_box_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return filter(tile, box);
}

int ob_vision_gaussian_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return filter(tile, gaussian);
}

int ob_vision_erode_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return filter(tile, erode);
}

int ob_vision_dilate_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return filter(tile, dilate);
}

int ob_vision_median_tile(const ob_tile *tile, void *context)
{
    (void)context;
    return filter(tile, median);
}

static void sobel_row(int16_t *restrict across, int16_t *restrict down, const uint8_t *level,
                      size_t stride, int32_t width)
{
    const uint8_t *above = level - stride, *below = level + stride;
    for (int32_t x = 0; x < width; x++) {
        across[x] = (int16_t)(above[x + 1] - above[x - 1] + 2 * (level[x + 1] - level[x - 1]) +
                              below[x + 1] - below[x - 1]);
        down[x] = (int16_t)(smooth3(below + x) - smooth3(above + x));
    }
}

int ob_vision_sobel_tile(const ob_tile *tile, void *context)
{
    (void)context;
    for (int32_t y = 0; y < tile->height; y++)
        sobel_row(ob_tile_row(&tile->out[0], y), ob_tile_row(&tile->out[1], y),
                  ob_tile_row(&tile->in[0], y), tile->in[0].stride, tile->width);
    return 0;
}

static int32_t weighed(const ob_vision_matrix *matrix, const uint8_t *centre, ptrdiff_t stride)
{
    const int16_t *weight = matrix->weights;
    int32_t sum = 0, halo_x = matrix->width / 2, halo_y = matrix->height / 2;
    for (int32_t y = halo_y; y >= -halo_y; y--)
        for (int32_t x = halo_x; x >= -halo_x; x--)
            sum += *weight++ * centre[y * stride + x];
    return sum < 0 ? -(-sum >> matrix->shift) : sum >> matrix->shift;
}

int ob_vision_convolve_tile(const ob_tile *tile, void *context)
{
    ob_vision_matrix matrix = *(const ob_vision_matrix *)context;
    for (int32_t y = 0, width = tile->width; y < tile->height; y++) {
        const uint8_t *in = ob_tile_row(&tile->in[0], y);
        void *out = ob_tile_row(&tile->out[0], y);
        for (int32_t x = 0; x < width; x++) {
            int32_t sum = weighed(&matrix, in + x, (ptrdiff_t)tile->in[0].stride);
            if (tile->out[0].type == OB_TILE_U8)
                ((uint8_t *)out)[x] = (uint8_t)vision_clamp(sum, 0, UINT8_MAX);
            else
                ((int16_t *)out)[x] = (int16_t)vision_clamp(sum, INT16_MIN, INT16_MAX);
        }
    }
    return 0;
}
#endif
