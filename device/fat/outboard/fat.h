/*
 * Files of a FAT12, FAT16 or FAT32 volume, read where they lie in memory-mapped flash:
 *
 *     ob_fat fat;
 *     ob_fat_span font;
 *     if (ob_fat_mount(&fat, flash, flash_size) == OB_FAT_OK &&
 *         ob_fat_mmap(&font, &fat, "fonts/Small Sans.bin") == OB_FAT_OK)
 *         draw_text(font.data, "hello");
 *
 * Nothing is copied, written or to be closed. What these functions give holds until the volume is
 * next written; mount it again after that. This is C99, and needs no heap, no sector buffer and no
 * C library. docs/fat.md says more.
 */
#ifndef OUTBOARD_FAT_H
#define OUTBOARD_FAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ob_fat_status {
    OB_FAT_OK,
    OB_FAT_NO_VOLUME,  /* no boot sector, or one whose geometry is impossible or overruns flash */
    OB_FAT_NOT_FOUND,  /* nothing has that path */
    OB_FAT_IS_FOLDER,  /* the path is not a file's */
    OB_FAT_FRAGMENTED, /* the file is in several pieces, which ob_fat_next gives */
    OB_FAT_DAMAGED     /* a cluster chain loops, leaves the volume or is shorter than its file */
} ob_fat_status;

typedef struct ob_fat_span {
    const void *data;
    size_t size;
} ob_fat_span;

/* Its fields are the library's. */
typedef struct ob_fat {
    const uint8_t *table, *data;
    uint32_t bits, largest; /* of a value in the table */
    uint32_t clusters, cluster_size;
    uint32_t root_size, root_cluster; /* one of them is 0 */
} ob_fat;

typedef struct ob_fat_file {
    size_t left; /* the bytes that ob_fat_next has yet to give: at first, the file's size */
    const ob_fat *fat;
    uint32_t cluster;
} ob_fat_file;

/* Flash starts with the volume, or with an MBR partition table, whose first FAT volume is taken. */
ob_fat_status ob_fat_mount(ob_fat *fat, const void *flash, size_t size);

/*
 * Finds a file that is in one piece. The path is UTF-8, from the root, with '/' after each folder.
 * Long and short names both match, and ASCII letters match in either case.
 */
ob_fat_status ob_fat_mmap(ob_fat_span *span, const ob_fat *fat, const char *path);

/* Finds a file in any number of pieces, and checks them all. Copy `file` to read it twice. */
ob_fat_status ob_fat_open(ob_fat_file *file, const ob_fat *fat, const char *path);

/* Gives the next piece, which is as long as it can be. After the last: false, and an empty span. */
bool ob_fat_next(ob_fat_span *piece, ob_fat_file *file);

/* A few words for a message. */
static inline const char *ob_fat_explain(ob_fat_status status)
{
    switch (status) {
    case OB_FAT_OK: return "no error";
    case OB_FAT_NO_VOLUME: return "no FAT volume fits in this flash";
    case OB_FAT_NOT_FOUND: return "no such file";
    case OB_FAT_IS_FOLDER: return "it is a folder";
    case OB_FAT_FRAGMENTED: return "the file is not in one piece";
    default: return "a cluster chain is damaged";
    }
}

#ifdef __cplusplus
}
#endif

#endif
