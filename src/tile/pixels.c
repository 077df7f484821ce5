/* From the pixels that files have to those that kernels take. */
#include "tile/tiling.h"

static const struct {
    ob_tile_type pixel;
    ob_type element;
} numbers[] = {{OB_TILE_U8, OB_U8},   {OB_TILE_I8, OB_I8},   {OB_TILE_U16, OB_U16},
               {OB_TILE_I16, OB_I16}, {OB_TILE_U32, OB_U32}, {OB_TILE_I32, OB_I32},
               {OB_TILE_F32, OB_F32}};

/* A pixel that is not a number has a channel for each byte. */
ob_layout pixel_layout(ob_tile_type type, size_t width, size_t height)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].pixel == type)
            return (ob_layout){numbers[i].element, 2, {height, width}};
    return (ob_layout){OB_U8, 3, {height, width, ob_tile_type_size(type)}};
}

struct short_text pixel_name(ob_tile_type type)
{
    struct short_text name;
    ob_layout layout = pixel_layout(type, 1, 1);
    if (layout.rank == 2)
        snprintf(name.text, sizeof name.text, "%s", ob_type_name(layout.type));
    else
        snprintf(name.text, sizeof name.text, "%zu channels of u8", ob_tile_type_size(type));
    return name;
}

static size_t channels_of(const ob_layout *layout)
{
    return layout->rank == 3 ? layout->shape[2] : 1;
}

/* Four channels of bytes will do for a u32. */
static bool is_as_wanted(const ob_layout *layout, ob_tile_type type)
{
    ob_layout wanted = pixel_layout(type, 1, 1);
    return (layout->type == wanted.type && channels_of(layout) == channels_of(&wanted)) ||
           (type == OB_TILE_U32 && layout->type == OB_U8 && channels_of(layout) == 4);
}

ob_status pixels_check(const ob_tiling_input *input, ob_tile_type type, ob_error *error)
{
    const ob_layout *layout = &input->layout;
    ob_layout wanted = pixel_layout(type, 1, 1);
    bool is_picture = (layout->type == OB_U8 || layout->type == OB_U16) && channels_of(layout) <= 4;
    if (is_as_wanted(layout, type) ||
        (is_picture && type != OB_TILE_I8 && (wanted.rank == 2 || channels_of(&wanted) == 3)))
        return OB_OK;
    if (channels_of(layout) > 4 && layout->shape[0] <= 4)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "%s is %zux%zux%zu, and its channels have to come last; save each plane by "
                    "itself, or use NumPy's transpose(1, 2, 0)",
                    input->name, layout->shape[0], layout->shape[1], layout->shape[2]);
    error_set(error, OB_ERROR_ARGUMENT, "%s has ", input->name);
    if (channels_of(layout) > 1)
        error_append(error, "%zu channels of ", channels_of(layout));
    error_append(error, "%s, and the chain takes %s; convert it, as with NumPy's astype",
                 ob_type_name(layout->type), pixel_name(type).text);
    return OB_ERROR_ARGUMENT;
}

static void put_number(uint8_t *to, ob_tile_type type, uint32_t value)
{
    float real = (float)value;
    if (type == OB_TILE_F32)
        memcpy(to, &real, sizeof real);
    else
        store_le(to, ob_tile_type_size(type), value);
}

static uint32_t to_8_bits(uint32_t sample)
{
    return (sample + 128) / 257;
}

/* Grey is the luma of ITU-R BT.601. */
static void convert_row(uint8_t *to, ob_tile_type type, const uint8_t *from,
                        const ob_layout *layout, bool narrows)
{
    size_t size = ob_type_size(layout->type), channels = channels_of(layout);
    size_t apart = channels < 3 ? 0 : size, pixel = ob_tile_type_size(type);
    for (size_t x = 0; x < layout->shape[1]; x++, from += channels * size, to += pixel) {
        uint32_t rgb[3];
        for (size_t i = 0; i < 3; i++)
            rgb[i] = (uint32_t)load_le(from + i * apart, size);
        uint32_t grey = (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000;
        if (pixel != 3)
            put_number(to, type, narrows ? to_8_bits(grey) : grey);
        for (size_t i = 0; pixel == 3 && i < 3; i++)
            to[i] = (uint8_t)(narrows ? to_8_bits(rgb[i]) : rgb[i]);
    }
}

/* A picture with a palette has three channels, even if all its colours are grey. */
static bool is_all_grey(const ob_array *array)
{
    size_t size = ob_type_size(array->layout.type), pixel = channels_of(&array->layout) * size;
    const uint8_t *at = array->data, *end = at + ob_layout_bytes(&array->layout);
    while (at < end && memcmp(at, at + size, 2 * size) == 0)
        at += pixel;
    return at == end;
}

/* Most screenshots have an alpha channel, and make no use of it. */
static bool is_all_opaque(const ob_array *array)
{
    size_t size = ob_type_size(array->layout.type), pixel = channels_of(&array->layout) * size;
    const uint8_t *at = array->data, *end = at + ob_layout_bytes(&array->layout);
    while (at < end && load_le(at + pixel - size, size) == low_mask(8 * (unsigned)size))
        at += pixel;
    return at == end;
}

struct conversion pixels_convert(uint8_t *rows, size_t stride, ob_tile_type type,
                                 const ob_array *array)
{
    const ob_layout *layout = &array->layout;
    size_t channels = channels_of(layout), pixel = ob_tile_type_size(type);
    size_t row = layout->shape[1] * channels * ob_type_size(layout->type);
    bool is_same = is_as_wanted(layout, type);
    struct conversion done = {0};
    if (!is_same)
        done = (struct conversion){
            .to_grey = channels > 2 && pixel != 3 && !is_all_grey(array),
            .to_8_bits = layout->type == OB_U16 && pixel != 4 && type != OB_TILE_U16,
            .drops_alpha = channels % 2 == 0 && !is_all_opaque(array),
        };
    for (size_t y = 0; y < layout->shape[0]; y++) {
        const uint8_t *from = (const uint8_t *)array->data + y * row;
        if (is_same)
            memcpy(rows + y * stride, from, row);
        else
            convert_row(rows + y * stride, type, from, layout, done.to_8_bits);
    }
    return done;
}
