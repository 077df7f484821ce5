/*
 * FAT images. A change reads the image into a tree, and is worked out there in full: names first,
 * then clusters. Only then is the image written, by a step that cannot fail.
 */
#ifndef FAT_FAT_H
#define FAT_FAT_H

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include <iconv.h>
#include <locale.h>
#include <outboard/fat_format.h>
#include <outboard/volume.h>

enum {
    MAX_NAME_LENGTH = 255, /* UTF-16 units */
    MAX_PARTS = 20,
    MAX_PATH_LENGTH = 1023, /* bytes */
    MAX_FOLDER_ENTRIES = 65536,
};

/* ---- geometry.c ---- */

struct geometry {
    ob_range extent;
    unsigned partition;
    uint32_t bits, largest; /* of a value in the table */
    uint32_t sector_size, cluster_size;
    uint32_t end;                     /* one more than the last cluster's number */
    uint32_t table_size, table_count; /* the copies that are in use */
    uint32_t root_size, root_cluster; /* one of them is 0 */
    size_t table, root, data;         /* offsets in the image */
};

ob_status geometry_read(struct geometry *geometry, struct bytes image, ob_error *error);

static inline size_t cluster_offset(const struct geometry *geometry, uint32_t cluster)
{
    return geometry->data + (size_t)(cluster - FIRST_CLUSTER) * geometry->cluster_size;
}

static inline uint64_t clusters_for(const struct geometry *geometry, uint64_t size)
{
    return divide_up(size, geometry->cluster_size);
}

static inline uint32_t fat_table_get(const uint8_t *image, const struct geometry *geometry,
                                     uint32_t cluster)
{
    return fat_value(image + geometry->table, geometry->bits, geometry->largest, cluster);
}

/* Sets a cluster's value in every copy of the table. */
void fat_table_set(uint8_t *image, const struct geometry *geometry, uint32_t cluster,
                   uint32_t value);

/* Brings FAT32's count of free clusters up to date, where the volume keeps one. */
void fat_info_update(uint8_t *image, const struct geometry *geometry, uint32_t free_clusters);
void fat_info_create(uint8_t *sector);

/* ---- format.c ---- */

/* An empty volume, with room in its root for the items. OB_ERROR_FIT asks for another size. */
ob_status format_image(struct bytes *image, const ob_volume_options *format,
                       const ob_volume_item *items, size_t count, ob_error *error);

/* ---- names.c ---- */

struct alphabet {
    iconv_t from_long, to_long, from_short;
    locale_t cases;
};

ob_status alphabet_open(struct alphabet *alphabet, ob_error *error);
void alphabet_close(struct alphabet *alphabet);

/* UTF-8. */
struct name {
    char text[3 * MAX_PARTS * UNITS_PER_PART + 1];
};

/* All that a folder stores of one file: the parts of its long name, then its own entry. */
struct record {
    uint8_t entries[MAX_PARTS + 1][ENTRY_SIZE];
    unsigned count;
};

struct name name_of_entry(const struct alphabet *alphabet, const uint8_t *entry);
struct name name_of_record(const struct alphabet *alphabet, const struct record *record);

/* The same for all names that differ only in letter case. */
struct name name_folded(const struct alphabet *alphabet, const char *name);

bool name_is_short_character(char character);

/* Makes a record's names, or says why FAT cannot. False in `exact` asks for record_number. */
ob_status record_create(struct record *record, bool *exact, const struct alphabet *alphabet,
                        const char *name, ob_error *error);

/* Ends the short name with "~number". */
void record_number(struct record *record, unsigned number);

/* Gives the parts the checksum of the short name. */
void record_tie(struct record *record);

/* ---- tree.c ---- */

/* A file, a folder or the volume's label. */
struct node {
    char *path;
    struct node *parent, *next; /* `next` goes through the whole tree, parents first */
    uint8_t *record;            /* NULL for the root */
    uint32_t record_size;
    bool is_folder, is_label;
    uint32_t size; /* a folder's is that of its entries */
    uint32_t *chain, length;

    void *names;          /* in a folder: a search tree of long and short ones */
    unsigned last_number; /* that ended a short name there */
    uint32_t written;     /* bytes of its entries, so far */

    bool is_new; /* a file whose contents are `data`, and which is yet to get its clusters */
    const void *data;
    uint32_t was_at; /* the first cluster of the file that it replaces */
};

struct slot {
    struct node *node; /* NULL if the cluster is free or stuck */
    uint32_t index;    /* in the node's chain */
    uint32_t source;   /* the cluster whose bytes belong here, or 0 */
    bool is_stuck;     /* marked bad, or in use by no file */
};

struct tree {
    struct bytes image;
    struct geometry geometry;
    struct alphabet alphabet;
    struct node *root, *last;
    size_t node_count;
    struct slot *slots; /* by cluster */
};

/* After a failure too, the tree is to be freed. The image stays the caller's. */
ob_status tree_read(struct tree *tree, struct bytes image, ob_error *error);
void tree_free(struct tree *tree);

ob_status tree_add(struct node **node, struct tree *tree, struct node *folder,
                   const struct record *record, ob_error *error);
struct node *tree_find(const struct tree *tree, const struct node *folder, const char *name);

static inline uint8_t *entry_of(const struct node *node)
{
    return node->record + node->record_size - ENTRY_SIZE;
}

static inline bool is_free(const struct slot *slot)
{
    return !slot->node && !slot->is_stuck;
}

static inline bool has_fixed_place(const struct tree *tree, const struct node *node)
{
    return node == tree->root && tree->geometry.root_size;
}

/* Where a byte of a folder's entries is in the image. */
static inline size_t folder_offset(const struct tree *tree, const struct node *folder, size_t byte)
{
    const struct geometry *geometry = &tree->geometry;
    if (has_fixed_place(tree, folder))
        return geometry->root + byte;
    return cluster_offset(geometry, folder->chain[byte / geometry->cluster_size]) +
           byte % geometry->cluster_size;
}

/* ---- A change, step by step: edit.c, allocate.c, write.c ---- */

ob_status tree_put(struct tree *tree, const ob_volume_item *item, ob_error *error);

/* Frees a file's clusters, and gives it these contents. */
void tree_renew(struct tree *tree, struct node *file, const void *data, uint32_t size);

ob_status tree_allocate(struct tree *tree, ob_error *error);
void tree_write(struct tree *tree);

#endif
