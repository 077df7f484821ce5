/*
 * Pictures as u8 or u16 arrays: HEIGHTxWIDTH for grey, HEIGHTxWIDTHxCHANNELS otherwise. Samples are
 * data here, so gamma is ignored, which libpng's simpler interface cannot be made to do.
 */
#include "array/formats.h"

#include "base/error.h"
#include <png.h>
#include <stdlib.h>
#include <zlib.h>

/* Less than for other arrays, since a megabyte of PNG can unpack to many gigabytes. */
enum { MAX_PICTURE_BYTES = 1 << 30 };

static void refuse(png_structp png, const char *message)
{
    error_set(png_get_error_ptr(png), OB_ERROR_FORMAT, "%s", message);
    png_longjmp(png, 1);
}

static void ignore(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void read_more(png_structp png, uint8_t *data, size_t size)
{
    if (fread(data, 1, size, png_get_io_ptr(png)) != size)
        png_error(png, "the picture is cut short");
}

/* Palettes and depths under 8 are expanded. */
static ob_status read_picture(ob_array *array, bool with_data, png_structp png, png_infop info,
                              ob_error *error)
{
    if (setjmp(png_jmpbuf(png)))
        return OB_ERROR_FORMAT;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Skips all that is not pixels, such as text, which may be compressed too. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);
    int kind = png_get_color_type(png, info);
    size_t channels = kind == PNG_COLOR_TYPE_PALETTE ? 3 : png_get_channels(png, info);
    channels += channels % 2 && png_get_valid(png, info, PNG_INFO_tRNS);
    ob_layout layout = {
        png_get_bit_depth(png, info) == 16 ? OB_U16 : OB_U8,
        channels == 1 ? 2 : 3,
        {png_get_image_height(png, info), png_get_image_width(png, info), channels},
    };
    array->layout = layout;
    if (ob_layout_bytes(&layout) > MAX_PICTURE_BYTES)
        return FAIL(error, OB_ERROR_FIT, "its pixels pass the limit of 1 GiB; use a .npy file");
    if (!with_data)
        return OB_OK;

    TRY(ob_array_create(array, &layout, error));
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    size_t row = ob_layout_bytes(&layout) / layout.shape[0];
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != row)
        png_error(png, "its transparency does not suit its colours");
    for (size_t i = 0; i < (size_t)passes * layout.shape[0]; i++)
        png_read_row(png, (uint8_t *)array->data + i % layout.shape[0] * row, NULL);
    return OB_OK;
}

static ob_status read_file(ob_array *array, bool with_data, FILE *in, ob_error *error)
{
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, refuse, ignore);
    png_infop info = png_create_info_struct(png);
    array->data = NULL;
    png_set_read_fn(png, in, read_more);
    ob_status status =
        info ? read_picture(array, with_data, png, info, error) : OUT_OF_MEMORY(error);
    png_destroy_read_struct(&png, &info, NULL);
    if (status != OB_OK)
        ob_array_free(array);
    return status;
}

ob_status png_peek(ob_layout *layout, FILE *in, ob_error *error)
{
    ob_array array;
    TRY(read_file(&array, false, in, error));
    *layout = array.layout;
    return OB_OK;
}

ob_status png_decode(ob_array *array, const struct bytes *file, ob_error *error)
{
    FILE *in = fmemopen(file->data, file->size, "r");
    if (!in)
        return OUT_OF_MEMORY(error);
    ob_status status = read_file(array, true, in, error);
    fclose(in);
    return status;
}

ob_status png_accepts(const ob_layout *layout, ob_error *error)
{
    if ((layout->type == OB_U8 || layout->type == OB_U16) && ob_layout_count(layout) &&
        (layout->rank == 2 || (layout->rank == 3 && layout->shape[2] <= 4)))
        return OB_OK;
    return FAIL(error, OB_ERROR_ARGUMENT,
                "a picture needs the layout u8:HEIGHTxWIDTH or u8:HEIGHTxWIDTHxCHANNELS, or u16");
}

/* Searching harder would take ten times as long as the run that made the picture. */
static ob_status write_picture(const ob_array *array, png_structp png, png_infop info)
{
    static const int kinds[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const ob_layout *layout = &array->layout;
    if (setjmp(png_jmpbuf(png)))
        return OB_ERROR_FORMAT;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
    png_set_compression_strategy(png, Z_RLE);
    png_set_IHDR(png, info, (uint32_t)layout->shape[1], (uint32_t)layout->shape[0],
                 8 * (int)ob_type_size(layout->type),
                 kinds[layout->rank == 3 ? layout->shape[2] - 1 : 0], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    png_write_info(png, info);
    png_set_swap(png);
    for (size_t y = 0, row = png_get_rowbytes(png, info); y < layout->shape[0]; y++)
        png_write_row(png, (const uint8_t *)array->data + y * row);
    png_write_end(png, info);
    return OB_OK;
}

ob_status png_encode(struct bytes *file, const ob_array *array, ob_error *error)
{
    TRY(png_accepts(&array->layout, error));
    FILE *out = open_memstream((char **)&file->data, &file->size);
    if (!out)
        return OUT_OF_MEMORY(error);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, refuse, ignore);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, out);
    ob_status status = info ? write_picture(array, png, info) : OUT_OF_MEMORY(error);
    png_destroy_write_struct(&png, &info);
    if (fclose(out) != 0 && status == OB_OK)
        status = OUT_OF_MEMORY(error);
    if (status != OB_OK)
        free(file->data);
    return status;
}
