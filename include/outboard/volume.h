/* A volume: the image of a FAT12, FAT16 or FAT32 file system, held in memory. */
#ifndef OUTBOARD_VOLUME_H
#define OUTBOARD_VOLUME_H

#include <outboard/base.h>

#define OB_MAX_VOLUME_SIZE (1 << 30)
#define OB_MAX_VOLUME_ENTRIES 250000 /* files and folders */

typedef struct ob_volume ob_volume;

/* Something to place. Folders on its path are made as needed. */
typedef struct ob_volume_item {
    const char *path; /* in the volume: UTF-8, with '/' after each folder. "logs/" is a folder */
    const void *data;
    size_t size;
    int64_t modified; /* seconds since 1970, stored as UTC. FAT's times start in 1980 */
} ob_volume_item;

/* How a new volume is laid out. What is left at 0 is chosen to suit the rest. */
typedef struct ob_volume_options {
    size_t size; /* of this struct, so that it can grow */

    uint64_t image_size;   /* by default, little more than the items need */
    uint64_t bits;         /* 12, 16 or 32 */
    uint64_t sector_size;  /* 512 by default, up to 4,096 */
    uint64_t cluster_size; /* files start at multiples of it, from the start of the image */
    const char *label;
} ob_volume_options;

#define OB_VOLUME_OPTIONS_INIT OB_INIT(ob_volume_options)

/* Makes a volume that holds these items, each in one piece. `options` may be NULL. */
OB_API ob_status ob_volume_create(ob_volume **volume, const ob_volume_options *options,
                                  const ob_volume_item *items, size_t count, ob_error *error);

/* Reads the whole file, which may start with a partition table, and checks every chain in it. */
OB_API ob_status ob_volume_open(ob_volume **volume, const char *path, ob_error *error);
OB_API void ob_volume_free(ob_volume *volume);

/* Whether a file starts with a boot sector or a partition table, sound or not. */
OB_API bool ob_volume_recognises(const char *path);

/*
 * Puts each file in one piece, in place of any that has its path. Others may move to make room, but
 * none that was in one piece is split. After a failure the volume is as it was.
 */
OB_API ob_status ob_volume_place(ob_volume *volume, const ob_volume_item *items, size_t count,
                                 ob_error *error);

/* Places again each file that is in several pieces. */
OB_API ob_status ob_volume_defragment(ob_volume *volume, ob_error *error);

/* The file is replaced whole or not at all. */
OB_API ob_status ob_volume_save(const ob_volume *volume, const char *path, ob_error *error);

typedef struct ob_volume_entry {
    const char *path;       /* a folder's ends with '/' */
    uint64_t size;          /* 0 for a folder */
    const ob_range *pieces; /* of a file, in order, as offsets in the image */
    size_t piece_count;
} ob_volume_entry;

typedef struct ob_volume_contents {
    const uint8_t *image; /* what goes in flash */
    size_t image_size;
    ob_range extent;    /* of the volume in the image */
    unsigned partition; /* from 1, or 0 if there is no table */
    unsigned bits, sector_size, cluster_size;
    const char *label;                    /* empty if it has none */
    uint64_t capacity, free, largest_gap; /* in bytes */
    const ob_volume_entry *entries;       /* sorted by path */
    size_t entry_count;
} ob_volume_contents;

/* It belongs to the volume, and lasts until that is changed. */
OB_API const ob_volume_contents *ob_volume_describe(const ob_volume *volume);

#endif
