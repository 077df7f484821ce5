/* What an image's sections say of the memory that they take. */
#ifndef IMAGE_SECTIONS_H
#define IMAGE_SECTIONS_H

#include "image/image.h"

/* The sections of code and read-only data, in an array that the caller frees. */
ob_status image_constant_ranges(ob_range **ranges, size_t *count, const ob_image *image,
                                ob_error *error);

#endif
