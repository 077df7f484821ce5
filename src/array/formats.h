/* The file formats that carry their own type and shape. Their messages do not name the file. */
#ifndef ARRAY_FORMATS_H
#define ARRAY_FORMATS_H

#include "base/file.h"
#include <outboard/array.h>

#define MAX_ARRAY_BYTES ((size_t)4 << 30)

ob_status npy_peek(ob_layout *layout, FILE *in, size_t file_size, ob_error *error);
ob_status npy_decode(ob_array *array, const struct bytes *file, ob_error *error);
ob_status npy_encode(struct bytes *file, const ob_array *array, ob_error *error);

ob_status png_peek(ob_layout *layout, FILE *in, ob_error *error);
ob_status png_decode(ob_array *array, const struct bytes *file, ob_error *error);
ob_status png_accepts(const ob_layout *layout, ob_error *error);
ob_status png_encode(struct bytes *file, const ob_array *array, ob_error *error);

#endif
