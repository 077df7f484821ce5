/* The host's files and folders that are to go in a FAT image. */
#ifndef CLI_VOLUME_ITEMS_H
#define CLI_VOLUME_ITEMS_H

#include <outboard/outboard.h>
#include <sys/stat.h>

struct volume_items {
    struct stat image; /* which is left out of any folder that it is in */
    ob_volume_item *items;
    char **sources; /* of each item */
    size_t count;
    uint64_t bytes;
};

/* The FILE of [PATH=]FILE. */
const char *volume_item_source(const char *argument);

/* Adds [PATH=]FILE, under the folder `into`. This and the next complain if they fail. */
bool volume_items_add(struct volume_items *files, const char *into, const char *argument);

/* Gives the items their data. */
bool volume_items_read(struct volume_items *files);

#endif
