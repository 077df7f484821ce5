/* 8-bit pictures as u8 arrays: HEIGHTxWIDTH for grey, HEIGHTxWIDTHxCHANNELS otherwise. */
#include "array/formats.h"

#include "base/error.h"
#include <png.h>
#include <stdlib.h>

static ob_status refused(const png_image *picture, ob_error *error)
{
    return FAIL(error, OB_ERROR_FORMAT, "%s", picture->message);
}

ob_status png_decode(ob_array *array, const struct bytes *file, ob_error *error)
{
    png_image picture = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&picture, file->data, file->size))
        return refused(&picture, error);

    bool deep = picture.format & PNG_FORMAT_FLAG_LINEAR;
    picture.format &= PNG_FORMAT_RGBA;
    size_t channels = PNG_IMAGE_SAMPLE_CHANNELS(picture.format);
    ob_layout layout = {OB_U8, channels == 1 ? 2 : 3, {picture.height, picture.width, channels}};
    ob_status status =
        deep ? FAIL(error, OB_ERROR_FORMAT, "it has 16 bits per sample; use 8, or a .npy file")
             : ob_array_create(array, &layout, error);
    if (status == OB_OK && !png_image_finish_read(&picture, NULL, array->data, 0, NULL)) {
        ob_array_free(array);
        status = refused(&picture, error);
    }
    png_image_free(&picture);
    return status;
}

ob_status png_accepts(const ob_layout *layout, ob_error *error)
{
    if (layout->type == OB_U8 &&
        (layout->rank == 2 || (layout->rank == 3 && layout->shape[2] <= 4)))
        return OB_OK;
    return FAIL(error, OB_ERROR_ARGUMENT,
                "a picture needs the layout u8:HEIGHTxWIDTH or u8:HEIGHTxWIDTHxCHANNELS");
}

ob_status png_encode(struct bytes *file, const ob_array *array, ob_error *error)
{
    const ob_layout *layout = &array->layout;
    TRY(png_accepts(layout, error));
    png_image picture = {
        .version = PNG_IMAGE_VERSION,
        .height = (png_uint_32)layout->shape[0],
        .width = (png_uint_32)layout->shape[1],
        /* The formats are numbered grey, grey and alpha, RGB, RGBA. */
        .format = layout->rank == 3 ? (png_uint_32)layout->shape[2] - 1 : PNG_FORMAT_GRAY,
    };
    file->size = PNG_IMAGE_PNG_SIZE_MAX(picture);
    file->data = malloc(file->size);
    if (!file->data)
        return OUT_OF_MEMORY(error);
    if (png_image_write_to_memory(&picture, file->data, &file->size, 0, array->data, 0, NULL))
        return OB_OK;
    free(file->data);
    return refused(&picture, error);
}
