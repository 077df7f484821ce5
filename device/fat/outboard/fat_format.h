/*
 * FAT as it is stored, by version 1.03 of Microsoft's specification. The host's writer shares this.
 * Numbers are little-endian, at any alignment. Fields are byte offsets, with widths in comments.
 */
#ifndef OUTBOARD_FAT_FORMAT_H
#define OUTBOARD_FAT_FORMAT_H

#include <stdint.h>

enum {
    BOOT_SECTOR_SIZE = 11,      /* 2 */
    BOOT_CLUSTER_SECTORS = 13,  /* 1 */
    BOOT_RESERVED = 14,         /* 2: sectors before the first table */
    BOOT_TABLES = 16,           /* 1 */
    BOOT_ROOT_ENTRIES = 17,     /* 2 */
    BOOT_SECTORS_16 = 19,       /* 2, or 0 */
    BOOT_MEDIA = 21,            /* 1 */
    BOOT_TABLE_SECTORS_16 = 22, /* 2; 0 means FAT32 */
    BOOT_TRACK_SECTORS = 24,    /* 2 */
    BOOT_HEADS = 26,            /* 2 */
    BOOT_SECTORS_32 = 32,       /* 4 */
    BOOT_TABLE_SECTORS_32 = 36, /* 4; from here on, FAT32 alone */
    BOOT_MIRRORING = 40,        /* 1: with ONE_TABLE_IN_USE, the low four bits say which */
    BOOT_ROOT_CLUSTER = 44,     /* 4 */
    BOOT_INFO_SECTOR = 48,      /* 2 */
    BOOT_BACKUP_SECTOR = 50,    /* 2 */
    BOOT_SIGNATURE = 510,       /* 2, in a partition table too */

    ONE_TABLE_IN_USE = 0x80,
    SIGNATURE = 0xaa55,
    MIN_SECTOR_SIZE = 512,
    MAX_SECTOR_SIZE = 4096,

    PARTITIONS = 446,
    PARTITION_COUNT = 4,
    PARTITION_SIZE = 16,
    PARTITION_START = 8,    /* 4, in sectors of a size that the table does not state */
    PARTITION_SECTORS = 12, /* 4 */
};

enum {
    ENTRY_SIZE = 32,
    ENTRY_EXTENSION = 8,
    ENTRY_ATTRIBUTES = 11,   /* 1; the short name is all that comes before */
    ENTRY_CASE = 12,         /* 1 */
    ENTRY_CHECKSUM = 13,     /* 1, in a part of a long name */
    ENTRY_CREATED = 14,      /* 4: time, then date */
    ENTRY_ACCESSED = 18,     /* 2 */
    ENTRY_CLUSTER_HIGH = 20, /* 2, on FAT32 */
    ENTRY_MODIFIED = 22,     /* 4 */
    ENTRY_CLUSTER = 26,      /* 2 */
    ENTRY_FILE_SIZE = 28,    /* 4 */

    /* An entry's first byte. */
    END_OF_FOLDER = 0,
    DELETED = 0xe5,
    LAST_PART = 0x40, /* with the part's number, from 1. The last part is stored first */

    IS_LABEL = 0x08,
    IS_FOLDER = 0x10,
    IS_CHANGED = 0x20,
    IS_PART = 0x0f, /* of a long name */

    UNITS_PER_PART = 13,
};

enum {
    FIRST_CLUSTER = 2,
    MAX_FAT12_CLUSTERS = 4084,
    /* Table values, counted down from the largest. */
    END_MARKS = 8,
    BAD_MARK = 8,
};

static inline uint32_t fat_read16(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8;
}

/* On many cores this is one load, which GCC at -Os finds out too late to inline it. */
#ifdef __GNUC__
__attribute__((always_inline))
#endif
static inline uint32_t
fat_read32(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

/*
 * The width of a table's values. FatFs makes FAT12 volumes of one cluster more than the
 * specification allows, and those are known by a table that is too short for FAT16.
 */
static inline uint32_t fat_bits(const uint8_t *boot, uint32_t clusters, uint32_t table_size)
{
    if (!fat_read16(boot + BOOT_TABLE_SECTORS_16))
        return 32;
    return clusters <= MAX_FAT12_CLUSTERS + (table_size / 2 < clusters + FIRST_CLUSTER) ? 12 : 16;
}

static inline uint32_t fat_largest_value(uint32_t bits)
{
    return UINT32_MAX >> (32 - bits) & 0x0fffffff;
}

/*
 * What the table says of a cluster: the next in its chain, a mark, or 0 if it is free. This may
 * read two bytes past the table, where the volume always has more.
 */
static inline uint32_t fat_value(const uint8_t *table, uint32_t bits, uint32_t largest,
                                 uint32_t cluster)
{
    uint32_t bit = cluster * bits;
    return fat_read32(table + bit / 8) >> bit % 8 & largest;
}

static inline uint32_t fat_first_cluster(const uint8_t *entry, uint32_t largest)
{
    return fat_read16(entry + ENTRY_CLUSTER) |
           (fat_read16(entry + ENTRY_CLUSTER_HIGH) & largest >> 16) << 16;
}

/* Where a part of a long name keeps each of its UTF-16 units. */
static inline unsigned fat_unit_offset(unsigned unit)
{
    return 2 * unit + (unit < 5 ? 1 : unit < 11 ? 4 : 6);
}

/* Ties the parts of a long name to the entry that follows them. */
static inline uint8_t fat_checksum(const uint8_t *entry)
{
    uint8_t sum = 0;
    for (unsigned i = 0; i < ENTRY_ATTRIBUTES; i++)
        sum = (uint8_t)((sum << 7 | sum >> 1) + entry[i]);
    return sum;
}

#endif
