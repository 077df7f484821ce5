/* Chooses a data file's format by its name. */
#include "array/formats.h"

#include "base/error.h"
#include "base/text.h"
#include <errno.h>
#include <stdlib.h>

static ob_status naming(const char *path, ob_status status, ob_error *error)
{
    if (status != OB_OK)
        error_prefix(error, "%s: ", path);
    return status;
}

static ob_layout layout_of_bytes(size_t size)
{
    return (ob_layout){.type = OB_U8, .rank = 1, .shape = {size}};
}

bool ob_array_file_is_typed(const char *path)
{
    return ends_with(path, ".npy") || ends_with(path, ".png");
}

ob_status ob_array_check_file(const char *path, const ob_layout *layout, ob_error *error)
{
    return ends_with(path, ".png") ? naming(path, png_accepts(layout, error), error) : OB_OK;
}

ob_status ob_array_peek(ob_layout *layout, const char *path, ob_error *error)
{
    size_t size;
    TRY(file_measure(&size, path, MAX_ARRAY_BYTES, error));
    if (!ob_array_file_is_typed(path)) {
        *layout = layout_of_bytes(size);
        return OB_OK;
    }
    FILE *in = fopen(path, "re");
    if (!in)
        return FAIL(error, OB_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    ob_status status =
        ends_with(path, ".npy") ? npy_peek(layout, in, size, error) : png_peek(layout, in, error);
    fclose(in);
    return naming(path, status, error);
}

ob_status ob_array_load(ob_array *array, const char *path, ob_error *error)
{
    struct bytes file;
    array->data = NULL;
    TRY(file_read(&file, path, MAX_ARRAY_BYTES, error));
    if (!ob_array_file_is_typed(path)) {
        *array = (ob_array){layout_of_bytes(file.size), file.data};
        return OB_OK;
    }
    ob_status status = (ends_with(path, ".npy") ? npy_decode : png_decode)(array, &file, error);
    free(file.data);
    return naming(path, status, error);
}

ob_status ob_array_save(const ob_array *array, const char *path, ob_error *error)
{
    if (!ob_array_file_is_typed(path))
        return file_write(path, array->data, ob_layout_bytes(&array->layout), 0666, error);
    struct bytes file;
    TRY(naming(path, (ends_with(path, ".npy") ? npy_encode : png_encode)(&file, array, error),
               error));
    ob_status status = file_write(path, file.data, file.size, 0666, error);
    free(file.data);
    return status;
}
