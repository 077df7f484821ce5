/* Arrays of numbers, and the files that hold them: .npy, .png and raw bytes. */
#ifndef OUTBOARD_ARRAY_H
#define OUTBOARD_ARRAY_H

#include <outboard/base.h>

typedef enum ob_type {
    OB_U8,
    OB_I8,
    OB_U16,
    OB_I16,
    OB_U32,
    OB_I32,
    OB_U64,
    OB_I64,
    OB_F32,
    OB_F64
} ob_type;

#define OB_MAX_RANK 32

typedef struct ob_layout {
    ob_type type;
    size_t rank; /* 0 for a single number */
    size_t shape[OB_MAX_RANK];
} ob_layout;

typedef struct ob_array {
    ob_layout layout;
    void *data; /* row-major, in the host's byte order */
} ob_array;

OB_API const char *ob_type_name(ob_type type);
OB_API size_t ob_type_size(ob_type type);

/* Reads "f32" (rank 0), "f32:1024" or "f32:32x32". */
OB_API ob_status ob_layout_parse(ob_layout *layout, const char *text, ob_error *error);

/* Both saturate at SIZE_MAX. */
OB_API size_t ob_layout_count(const ob_layout *layout);
OB_API size_t ob_layout_bytes(const ob_layout *layout);

/* Makes an array of zeros. */
OB_API ob_status ob_array_create(ob_array *array, const ob_layout *layout, ob_error *error);

/* Makes an array from "TYPE:VALUE", "TYPE:VALUE,VALUE,..." or "TYPE:SHAPE:VALUE,VALUE,...". */
OB_API ob_status ob_array_parse(ob_array *array, const char *text, ob_error *error);

/* The name's ending chooses the format. A raw file is read as u8. */
OB_API ob_status ob_array_load(ob_array *array, const char *path, ob_error *error);

/* The layout that loading would give, from a header or a size alone. A pipe is refused. */
OB_API ob_status ob_array_peek(ob_layout *layout, const char *path, ob_error *error);

/* The file appears whole or not at all. */
OB_API ob_status ob_array_save(const ob_array *array, const char *path, ob_error *error);

OB_API void ob_array_free(ob_array *array);

/* Whether files of this name carry their own type and shape. */
OB_API bool ob_array_file_is_typed(const char *path);

/* Checks that a file of this name can hold such an array. */
OB_API ob_status ob_array_check_file(const char *path, const ob_layout *layout, ob_error *error);

#define OB_MAX_ELEMENT_TEXT 32

/* Spells one element, in the fewest digits that read back exactly. Returns `text`. */
OB_API const char *ob_array_format(char text[OB_MAX_ELEMENT_TEXT], const ob_array *array,
                                   size_t index);

/* Whether two arrays of one type agree at `index` within an absolute tolerance. NaNs agree. */
OB_API bool ob_array_agrees(const ob_array *a, const ob_array *b, size_t index, double tolerance);

#endif
