/* An image: an ELF executable and its symbols. */
#ifndef OUTBOARD_IMAGE_H
#define OUTBOARD_IMAGE_H

#include <outboard/array.h>

typedef struct ob_image ob_image;

typedef struct ob_symbol {
    const char *name; /* belongs to the image */
    uint64_t address;
    uint64_t size; /* 0 for a bare label */
    uint64_t room; /* the size or, for a bare label, the bytes up to whatever follows it */
} ob_symbol;

/* Reads the whole file, which may then be changed or removed. */
OB_API ob_status ob_image_open(ob_image **image, const char *path, ob_error *error);
OB_API void ob_image_free(ob_image *image);

/* Sets what messages call the image, which is otherwise its path. */
OB_API ob_status ob_image_rename(ob_image *image, const char *name, ob_error *error);

OB_API uint64_t ob_image_entry(const ob_image *image);
OB_API ob_type ob_image_pointer_type(const ob_image *image);

/* Turns an array from the host's byte order to the image's, or back. */
OB_API void ob_image_reorder(const ob_image *image, ob_array *array);

/* Finds a symbol by its name in the symbol table or in the source. A miss suggests the nearest. */
OB_API ob_status ob_image_symbol(ob_symbol *symbol, const ob_image *image, const char *name,
                                 ob_error *error);

/* Gives the type and shape of a number or an array of numbers, if debug information has them. */
OB_API bool ob_image_layout(ob_layout *layout, const ob_image *image, const ob_symbol *symbol);

#endif
