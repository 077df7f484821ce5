/* Random chains of device/vision's kernels and one of our own. */
#include "trial.h"

size_t count_of(const ob_tile_type types[OB_TILE_MAX_OPERANDS])
{
    size_t count = 0;
    while (count < OB_TILE_MAX_OPERANDS && types[count])
        count++;
    return count;
}

int32_t load_pixel(const ob_tile_image *image, int32_t x, int32_t y)
{
    ptrdiff_t size = (ptrdiff_t)ob_tile_type_size(image->type);
    const uint8_t *bytes = (uint8_t *)ob_tile_row(image, y) + x * size;
    uint32_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return image->type == OB_TILE_I16 ? (int16_t)value : (int32_t)value;
}

void store_pixel(const ob_tile_image *image, int32_t x, int32_t y, int32_t value)
{
    ptrdiff_t size = (ptrdiff_t)ob_tile_type_size(image->type);
    uint8_t *bytes = (uint8_t *)ob_tile_row(image, y) + x * size;
    for (ptrdiff_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((uint32_t)value >> 8 * i);
}

/* Hashes a pixel's place and the corners of its window, and adds up the hashes that it owns. */
static int mix_tile(const ob_tile *tile, void *context)
{
    struct step *step = context;
    const ob_tile_kernel *kernel = &step->kernel;
    size_t inputs = count_of(kernel->inputs), outputs = count_of(kernel->outputs);
    for (int32_t y = 0; y < tile->height; y++)
        for (int32_t x = 0; x < tile->width; x++) {
            uint32_t hash = stir((uint32_t)(tile->x + x), tile->y + y);
            for (size_t i = 0; i < 4 * inputs; i++)
                hash = stir(hash, load_pixel(&tile->in[i / 4],
                                             i & 1 ? x + kernel->halo_x : x - kernel->halo_x,
                                             i & 2 ? y + kernel->halo_y : y - kernel->halo_y));
            for (size_t i = 0; i < outputs; i++)
                store_pixel(&tile->out[i], x, y, (int32_t)(stir(hash, 0) >> i));
            if (x >= tile->own.left && x < tile->own.right && y >= tile->own.top &&
                y < tile->own.bottom)
                step->total += hash;
        }
    return 0;
}

static ob_tile_type any_type(void)
{
    static const ob_tile_type others[] = {OB_TILE_I16, OB_TILE_U16, OB_TILE_I32, OB_TILE_F32, 3};
    return one_in(2) ? OB_TILE_U8 : others[between(0, 4)];
}

static ob_tile_kernel any_mix(struct step *step, const ob_tile_type *handed, size_t count)
{
    ob_tile_kernel kernel = {mix_tile, step};
    size_t inputs = count + (one_in(2) ? 0 : (size_t)between(0, 2));
    size_t outputs = one_in(4) && inputs ? 0 : (size_t)any_scale(OB_TILE_MAX_OPERANDS);
    for (size_t i = 0; i < OB_TILE_MAX_OPERANDS; i++) {
        kernel.inputs[i] = i < count ? handed[i] : i < inputs ? any_type() : 0;
        kernel.outputs[i] = i < outputs ? any_type() : 0;
    }
    kernel.halo_x = inputs ? (uint8_t)(any_scale(7) - 1) : 0;
    kernel.halo_y = inputs ? (uint8_t)(any_scale(7) - 1) : 0;
    return kernel;
}

static uint8_t any_side(void)
{
    return (uint8_t)(one_in(8) ? 2 * between(0, 7) + 1 : 2 * between(0, 2) + 1);
}

static void choose_parameters(struct step *step)
{
    int32_t heaviest = any_scale(INT16_MAX), reach = one_in(2) ? 300 : 40000;
    step->overflow = one_in(2) ? OB_VISION_WRAP : OB_VISION_SATURATE;
    step->range.lowest = between(-reach, reach / 2);
    step->range.highest = one_in(4) ? INT32_MAX : between(-reach / 2, reach);
    step->range.inside = (uint8_t)roll();
    step->range.outside = (uint8_t)roll();
    step->matrix.weights = step->weights;
    step->matrix.width = any_side();
    step->matrix.height = any_side();
    step->matrix.shift = (uint8_t)(step->operation == NARROW ? between(0, 7) : any_scale(32) - 1);
    for (int32_t i = 0; i < step->matrix.width * step->matrix.height; i++)
        step->weights[i] = (int16_t)between(-heaviest - 1, heaviest);
}

static ob_tile_kernel any_kernel(struct step *step, const ob_tile_type *handed, size_t count)
{
    ob_tile_type a = count > 0 ? handed[0] : one_in(3) ? OB_TILE_I16 : OB_TILE_U8;
    ob_tile_type b = count > 1 ? handed[1] : one_in(3) ? OB_TILE_I16 : OB_TILE_U8;
    ob_tile_type result = one_in(2) ? OB_TILE_I16 : OB_TILE_U8;
    step->operation = one_in(8) ? MIX : (enum operation)between(0, OPERATION_COUNT - 1);
    choose_parameters(step);
    switch (step->operation) {
    case ADD: return ob_vision_add(a, b, result, step->overflow);
    case SUBTRACT: return ob_vision_subtract(a, b, result, step->overflow);
    case ABSDIFF: return ob_vision_absdiff(a, b, result);
    case THRESHOLD: return ob_vision_threshold(a, &step->range);
    case MAGNITUDE: return ob_vision_magnitude();
    case NARROW: return ob_vision_narrow(step->matrix.shift);
    case BOX: return ob_vision_box3x3();
    case GAUSSIAN: return ob_vision_gaussian3x3();
    case SOBEL: return ob_vision_sobel3x3();
    case MEDIAN: return ob_vision_median3x3();
    case ERODE: return ob_vision_erode3x3();
    case DILATE: return ob_vision_dilate3x3();
    case CONVOLVE: return ob_vision_convolve(&step->matrix, result);
    default: return any_mix(step, handed, count);
    }
}

static bool takes(const ob_tile_kernel *kernel, const ob_tile_type *handed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (kernel->inputs[i] != handed[i])
            return false;
    return kernel->run;
}

void choose_chain(struct trial *trial)
{
    const ob_tile_type *handed = NULL, *made = NULL;
    size_t count = 0;
    trial->setup.kernel_count = (size_t)any_scale(MAX_STEPS);
    trial->image_count = 0;
    for (struct step *step = trial->steps; step < trial->steps + trial->setup.kernel_count;
         step++) {
        const ob_tile_kernel *kernel = &step->kernel;
        do
            step->kernel = any_kernel(step, handed, count);
        while (!takes(kernel, handed, count));
        for (size_t i = count; i < count_of(kernel->inputs); i++)
            trial->images[trial->image_count++].type = kernel->inputs[i];
        made = *kernel->outputs ? kernel->outputs : made;
        handed = *kernel->outputs ? kernel->outputs : kernel->inputs;
        count = count_of(handed);
    }
    trial->input_count = trial->image_count;
    for (size_t i = 0; made && i < count_of(made); i++)
        trial->images[trial->image_count++].type = made[i];
}
