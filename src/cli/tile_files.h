/* The images that `tile` reads and writes. Each function complains if it fails. */
#ifndef CLI_TILE_FILES_H
#define CLI_TILE_FILES_H

#include "cli/files.h"
#include "cli/memory.h"
#include <outboard/outboard.h>

struct pictures {
    struct list inputs, outputs;
    ob_tiling_input *described;
    ob_array *decoded;
};

/* Reads only the inputs' headers. */
bool pictures_peek(struct pictures *pictures);

/* Finds all that can be wrong with the outputs before the run, and lists every file. */
bool pictures_check(const struct pictures *pictures, const ob_tiling *tiling, struct files *files);

/* Puts the inputs on the device. */
bool pictures_write(struct pictures *pictures, ob_tiling *tiling);
bool pictures_save(const struct pictures *pictures, ob_tiling *tiling);

#endif
