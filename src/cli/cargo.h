/* The host's files and folders that `place` is to copy. Each function complains of its failure. */
#ifndef CLI_CARGO_H
#define CLI_CARGO_H

#include "cli/cli.h"
#include <sys/stat.h>

struct cargo {
    struct stat image; /* which is left out of any folder that it is in */
    ob_volume_item *items;
    char **sources; /* of each item */
    size_t count;
    uint64_t bytes;
};

/* Adds [PATH=]FILE, under the folder `into`. */
bool cargo_add(struct cargo *cargo, const char *into, const char *argument);

/* Gives the items their data. */
bool cargo_read(struct cargo *cargo);

#endif
