/* The images that `outboard tile` reads and writes. Each complains and returns false if it fails.
 */
#ifndef CLI_TILE_FILES_H
#define CLI_TILE_FILES_H

#include "cli/job.h"

struct pictures {
    struct list inputs, outputs;
    ob_tiling_input *described;
    ob_array *decoded;
};

/* Reads only the inputs' headers. */
bool pictures_peek(struct pictures *pictures);

/* Finds all that can be wrong with the outputs before the run. */
bool pictures_check(const struct pictures *pictures, const ob_tiling *tiling, struct job *job);

bool pictures_write(struct pictures *pictures, ob_tiling *tiling);
bool pictures_save(const struct pictures *pictures, ob_tiling *tiling);

#endif
