/* OpenVX's definitions, a pixel at a time, on whole images. It knows nothing of tiles. */
#include "trial.h"

#include <stdlib.h>
#include <string.h>

struct place {
    const ob_tile_setup *setup;
    const struct step *step;
    const ob_tile_image *in;
    int32_t x, y;
};

static int32_t clamp(int32_t value, int32_t least, int32_t most)
{
    return value < least ? least : value > most ? most : value;
}

static int32_t saturate(int32_t value, ob_tile_type type)
{
    return type == OB_TILE_U8 ? clamp(value, 0, 255) : clamp(value, -32768, 32767);
}

static int32_t constant_as(ob_tile_type type, int32_t constant)
{
    float real = (float)constant;
    if (type == OB_TILE_F32)
        memcpy(&constant, &real, sizeof real);
    return type == 3 ? constant * 0x010101 : constant;
}

static int32_t near(const struct place *place, size_t input, int32_t right, int32_t down)
{
    const ob_tile_image *image = &place->in[input];
    int32_t x = clamp(place->x + right, 0, image->width - 1);
    int32_t y = clamp(place->y + down, 0, image->height - 1);
    if (place->setup->border == OB_TILE_CONSTANT && (x != place->x + right || y != place->y + down))
        return constant_as(image->type, place->setup->constant);
    return load_pixel(image, x, y);
}

static int32_t weighed(const struct place *place, const int16_t *weights, int32_t width,
                       int32_t height)
{
    int32_t sum = 0;
    for (int32_t y = 0; y < height; y++)
        for (int32_t x = 0; x < width; x++)
            sum += *weights++ * near(place, 0, width / 2 - x, height / 2 - y);
    return sum;
}

static int32_t ranked(const struct place *place, int32_t rank)
{
    int32_t sorted[9];
    for (int32_t i = 0; i < 9; i++) {
        int32_t pixel = near(place, 0, i % 3 - 1, i / 3 - 1), at = i;
        for (; at && sorted[at - 1] > pixel; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = pixel;
    }
    return sorted[rank];
}

/* The greatest n up to 32767 with n - 1/2 <= the root. */
static int32_t length_of(int64_t a, int64_t b)
{
    int64_t length = 0;
    for (int64_t bit = 1 << 14; bit; bit /= 2)
        if ((2 * (length + bit) - 1) * (2 * (length + bit) - 1) <= 4 * (a * a + b * b))
            length += bit;
    return (int32_t)length;
}

static uint32_t mixed(const struct place *place)
{
    const ob_tile_kernel *kernel = &place->step->kernel;
    uint32_t hash = stir((uint32_t)place->x, place->y);
    for (size_t i = 0; i < count_of(kernel->inputs); i++)
        for (int32_t down = -1; down <= 1; down += 2)
            for (int32_t right = -1; right <= 1; right += 2)
                hash = stir(hash, near(place, i, right * kernel->halo_x, down * kernel->halo_y));
    return hash;
}

static int32_t pixel_of(const struct place *place, size_t output)
{
    static const int16_t box[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    static const int16_t gaussian[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
    static const int16_t sobel[][9] = {{1, 0, -1, 2, 0, -2, 1, 0, -1},
                                       {1, 2, 1, 0, 0, 0, -1, -2, -1}};
    const struct step *step = place->step;
    const ob_vision_matrix *matrix = &step->matrix;
    const ob_vision_range *range = &step->range;
    ob_tile_type type = step->kernel.outputs[output];
    int32_t a = step->kernel.inputs[0] ? near(place, 0, 0, 0) : 0;
    int32_t b = step->kernel.inputs[1] ? near(place, 1, 0, 0) : 0;
    switch (step->operation) {
    case ADD: return step->overflow == OB_VISION_WRAP ? a + b : saturate(a + b, type);
    case SUBTRACT: return step->overflow == OB_VISION_WRAP ? a - b : saturate(a - b, type);
    case ABSDIFF: return saturate(abs(a - b), type);
    case THRESHOLD: return a < range->lowest || a > range->highest ? range->outside : range->inside;
    case MAGNITUDE: return length_of(a, b);
    case NARROW: return saturate(a / (1 << matrix->shift), type);
    case BOX: return weighed(place, box, 3, 3) / 9;
    case GAUSSIAN: return weighed(place, gaussian, 3, 3) / 16;
    case SOBEL: return weighed(place, sobel[output], 3, 3);
    case MEDIAN: return ranked(place, 4);
    case ERODE: return ranked(place, 0);
    case DILATE: return ranked(place, 8);
    case CONVOLVE:
        return saturate((int32_t)(weighed(place, matrix->weights, matrix->width, matrix->height) /
                                  ((int64_t)1 << matrix->shift)),
                        type);
    default: return (int32_t)(stir(mixed(place), 0) >> output);
    }
}

/* The pixels for which no kernel has to look beyond the frame. */
static ob_tile_box defined_part(const struct trial *trial)
{
    int32_t x = 0, y = 0;
    for (size_t i = trial->setup.kernel_count; i--;) {
        const ob_tile_kernel *kernel = &trial->steps[i].kernel;
        x = *kernel->outputs ? x + kernel->halo_x : clamp(x, kernel->halo_x, INT32_MAX);
        y = *kernel->outputs ? y + kernel->halo_y : clamp(y, kernel->halo_y, INT32_MAX);
    }
    return (ob_tile_box){x, y, trial->setup.width - x, trial->setup.height - y};
}

static void fill(const ob_tile_image *image, struct place place, size_t output)
{
    for (place.y = 0; place.y < image->height; place.y++)
        for (place.x = 0; place.x < image->width; place.x++)
            store_pixel(image, place.x, place.y, pixel_of(&place, output));
}

static uint32_t total_of(struct place place, ob_tile_box box)
{
    uint32_t total = 0;
    for (place.y = box.top; place.y < box.bottom; place.y++)
        for (place.x = box.left; place.x < box.right; place.x++)
            total += mixed(&place);
    return total;
}

struct answer reference(const struct trial *trial)
{
    static uint32_t planes[2][OB_TILE_MAX_OPERANDS][MAX_PIXELS];
    const ob_tile_setup *setup = &trial->setup;
    const ob_tile_image *unused = trial->images;
    struct answer answer = {{0, 0, setup->width, setup->height}};
    ob_tile_image in[OB_TILE_MAX_OPERANDS] = {{0}};
    size_t handed = 0, turn = 0;
    if (setup->border == OB_TILE_UNDEFINED)
        answer.written = defined_part(trial);
    for (size_t i = 0; i < setup->kernel_count; i++) {
        const ob_tile_kernel *kernel = &trial->steps[i].kernel;
        struct place place = {setup, &trial->steps[i], in};
        while (handed < count_of(kernel->inputs))
            in[handed++] = *unused++;
        if (place.step->operation == MIX)
            answer.totals[i] = total_of(place, answer.written);
        if (!*kernel->outputs)
            continue;
        for (handed = 0, turn ^= 1; handed < count_of(kernel->outputs); handed++) {
            answer.outputs[handed] =
                (ob_tile_image){planes[turn][handed], kernel->outputs[handed], setup->width,
                                setup->height, sizeof(uint32_t) * (size_t)setup->width};
            fill(&answer.outputs[handed], place, handed);
        }
        memcpy(in, answer.outputs, sizeof in);
    }
    return answer;
}
