#include "cli/tile_files.h"

#include "cli/messages.h"
#include <string.h>

bool pictures_peek(struct pictures *pictures)
{
    size_t count = pictures->inputs.count;
    pictures->described = allocate(count, sizeof *pictures->described);
    pictures->decoded = allocate(count, sizeof *pictures->decoded);
    for (size_t i = 0; i < count; i++) {
        ob_tiling_input *input = &pictures->described[i];
        ob_error error;
        input->name = pictures->inputs.items[i];
        if (strcmp(input->name, "-") == 0)
            return complain("tile cannot read stdin; name a .png or .npy file");
        if (!has_ending(input->name, ".png") && !has_ending(input->name, ".npy"))
            return complain("%s is not a .png or .npy file; %s", input->name,
                            strchr(input->name, '.')
                                ? "convert it to one"
                                : "if it is an operation, join it to the others with a comma");
        if (!succeeded(ob_array_peek(&input->layout, input->name, &error), &error))
            return false;
    }
    return true;
}

bool pictures_write(struct pictures *pictures, ob_tiling *tiling)
{
    for (size_t i = 0; i < pictures->inputs.count; i++) {
        ob_array *array = &pictures->decoded[i];
        ob_error error;
        if ((!array->data &&
             !succeeded(ob_array_load(array, pictures->inputs.items[i], &error), &error)) ||
            !succeeded(ob_tiling_write(tiling, i, array, &error), &error))
            return false;
    }
    return true;
}

/* ---- Outputs ---- */

static size_t count_outputs(const ob_tiling *tiling)
{
    ob_layout layout;
    size_t count = 0;
    while (ob_tiling_output(&layout, tiling, count))
        count++;
    return count;
}

/* One .npy file may hold several outputs of one type, along a first axis. */
static bool are_stacked(const struct pictures *pictures, const ob_tiling *tiling)
{
    ob_layout first, other;
    if (pictures->outputs.count != 1 || count_outputs(tiling) < 2 ||
        !has_ending(*pictures->outputs.items, ".npy"))
        return false;
    ob_tiling_output(&first, tiling, 0);
    for (size_t i = 1; ob_tiling_output(&other, tiling, i); i++)
        if (other.type != first.type || ob_layout_bytes(&other) != ob_layout_bytes(&first))
            return false;
    return true;
}

/* An RGBA pixel goes through the chain as one u32, and is four channels again in a PNG file. */
static bool is_rgba(const struct pictures *pictures, const char *path, const ob_layout *layout)
{
    const ob_layout *first = &pictures->described->layout;
    return has_ending(path, ".png") && layout->type == OB_U32 && first->type == OB_U8 &&
           first->rank == 3 && first->shape[2] == 4;
}

static bool needs_clamping(const char *path, const ob_layout *layout)
{
    return has_ending(path, ".png") && layout->type != OB_U8 && layout->type != OB_U16;
}

static bool can_be_saved(const struct pictures *pictures, size_t index, const ob_tiling *tiling)
{
    const char *path = pictures->outputs.items[index];
    ob_layout layout;
    ob_error error;
    if (names_another_format(path))
        return complain("%s would hold raw bytes; name a .png or .npy file", path);
    ob_tiling_output(&layout, tiling, index);
    if (needs_clamping(path, &layout))
        layout.type = OB_U8;
    return succeeded(ob_file_check_writable(path, &error), &error) &&
           succeeded(ob_array_check_file(path, &layout, &error), &error);
}

bool pictures_check(const struct pictures *pictures, const ob_tiling *tiling, struct files *files)
{
    size_t count = count_outputs(tiling), named = pictures->outputs.count;
    if (named && !count)
        return complain("the chain gives no image for -o; --out SYMBOL=FILE saves a variable");
    if (named && named != count && !are_stacked(pictures, tiling))
        return complain("the chain gives %zu image%s, so it takes -o %zu time%s, not %zu", count,
                        count == 1 ? "" : "s", count, count == 1 ? "" : "s", named);
    for (size_t i = 0; i < named; i++) {
        if (!can_be_saved(pictures, i, tiling))
            return false;
        files_add(files, FILE_DATA_OUT, pictures->outputs.items[i], "-o");
    }
    for (size_t i = 0; i < pictures->inputs.count; i++)
        files_add(files, FILE_INPUT, pictures->inputs.items[i], NULL);
    for (size_t i = 0; ob_tiling_source(tiling, i); i++)
        files_add(files, FILE_INPUT, ob_tiling_source(tiling, i), NULL);
    return true;
}

static double value_at(const ob_array *array, size_t index)
{
    switch (array->layout.type) {
    case OB_I8: return ((const int8_t *)array->data)[index];
    case OB_I16: return ((const int16_t *)array->data)[index];
    case OB_U32: return ((const uint32_t *)array->data)[index];
    case OB_I32: return ((const int32_t *)array->data)[index];
    default: return ((const float *)array->data)[index];
    }
}

static void clamp_to_bytes(ob_array *array, const char *path)
{
    size_t changed = 0;
    for (size_t i = 0, count = ob_layout_count(&array->layout); i < count; i++) {
        double value = value_at(array, i);
        unsigned halves = value > UINT8_MAX ? 2 * UINT8_MAX : value > 0 ? (unsigned)(2 * value) : 0;
        uint8_t byte = (uint8_t)((halves + 1) / 2);
        changed += byte != value;
        ((uint8_t *)array->data)[i] = byte;
    }
    if (changed)
        complain("%s: %zu pixels of %s are clamped to u8; a .npy file would keep them", path,
                 changed, ob_type_name(array->layout.type));
    array->layout.type = OB_U8;
}

/* Without a path they are only read, which is when --check looks at them. */
static bool save(const struct pictures *pictures, ob_tiling *tiling, size_t first, size_t count)
{
    const char *path = pictures->outputs.count ? pictures->outputs.items[first] : NULL;
    ob_layout layout;
    ob_array array;
    ob_error error;
    ob_tiling_output(&layout, tiling, first);
    size_t size = ob_layout_bytes(&layout);
    if (path && is_rgba(pictures, path, &layout))
        layout = pictures->described->layout;
    if (count > 1) {
        memmove(layout.shape + 1, layout.shape, layout.rank++ * sizeof *layout.shape);
        layout.shape[0] = count;
    }
    ob_status status = ob_array_create(&array, &layout, &error);
    for (size_t i = 0; status == OB_OK && i < count; i++)
        status = ob_tiling_read(tiling, first + i, (char *)array.data + i * size, &error);
    if (status == OB_OK && path && needs_clamping(path, &layout))
        clamp_to_bytes(&array, path);
    if (status == OB_OK && path)
        status = ob_array_save(&array, path, &error);
    ob_array_free(&array);
    return succeeded(status, &error);
}

bool pictures_save(const struct pictures *pictures, ob_tiling *tiling)
{
    if (are_stacked(pictures, tiling))
        return save(pictures, tiling, 0, count_outputs(tiling));
    bool ok = true;
    for (size_t i = 0; i < count_outputs(tiling); i++)
        ok &= save(pictures, tiling, i, 1);
    return ok;
}
