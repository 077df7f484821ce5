/* The last step of a change: the image is made to agree with the tree. */
#include "fat/fat.h"

/* Going up is safe, since clusters only ever slide down. One that is given up is wiped. */
static void write_clusters(struct tree *tree)
{
    const struct geometry *geometry = &tree->geometry;
    uint8_t *image = tree->image.data;
    size_t unit = geometry->cluster_size;
    uint32_t free_clusters = 0;
    for (uint32_t cluster = FIRST_CLUSTER; cluster < geometry->end; cluster++) {
        const struct slot *slot = &tree->slots[cluster];
        const struct node *node = slot->node;
        uint8_t *to = image + cluster_offset(geometry, cluster);
        free_clusters += is_free(slot);
        if (slot->is_stuck || (!node && !fat_table_get(image, geometry, cluster)))
            continue;

        if (!node || node->is_folder || node->is_new)
            memset(to, 0, unit);
        else if (slot->source != cluster)
            memcpy(to, image + cluster_offset(geometry, slot->source), unit);
        if (node && node->is_new)
            memcpy(to, (const uint8_t *)node->data + slot->index * unit,
                   MIN(unit, node->size - slot->index * unit));

        uint32_t next = slot->index + 1;
        fat_table_set(image, geometry, cluster,
                      !node                 ? 0
                      : next < node->length ? node->chain[next]
                                            : UINT32_MAX);
    }
    fat_info_update(image, geometry, free_clusters);
}

static void point_at(uint8_t *entry, const struct tree *tree, const struct node *node)
{
    uint32_t cluster = node->length && node != tree->root ? node->chain[0] : 0;
    store_le(entry + ENTRY_CLUSTER, 2, cluster);
    if (tree->geometry.bits == 32)
        store_le(entry + ENTRY_CLUSTER_HIGH, 2, cluster >> 16);
}

static void append(struct tree *tree, struct node *folder, const uint8_t *entries, size_t size)
{
    for (size_t at = 0; at < size; at += ENTRY_SIZE, folder->written += ENTRY_SIZE)
        memcpy(tree->image.data + folder_offset(tree, folder, folder->written), entries + at,
               ENTRY_SIZE);
}

static void append_dots(struct tree *tree, struct node *folder)
{
    uint8_t entry[ENTRY_SIZE];
    memcpy(entry, entry_of(folder), ENTRY_SIZE);
    memset(entry, ' ', ENTRY_ATTRIBUTES);
    entry[ENTRY_ATTRIBUTES] = IS_FOLDER;
    entry[ENTRY_CASE] = 0;
    entry[0] = '.';
    append(tree, folder, entry, ENTRY_SIZE);
    entry[1] = '.';
    point_at(entry, tree, folder->parent);
    append(tree, folder, entry, ENTRY_SIZE);
}

/* Folders are written afresh, in their old order, without their deleted entries. */
static void write_folders(struct tree *tree)
{
    memset(tree->image.data + tree->geometry.root, 0, tree->geometry.root_size);
    for (struct node *node = tree->root->next; node; node = node->next) {
        point_at(entry_of(node), tree, node);
        if (node->is_new)
            store_le(entry_of(node) + ENTRY_FILE_SIZE, 4, node->size);
        append(tree, node->parent, node->record, node->record_size);
        if (node->is_folder)
            append_dots(tree, node);
    }
}

/* FAT32's root may have slid like any folder. The boot sector and its backup say where it is. */
static void write_root_cluster(struct tree *tree)
{
    uint8_t *boot = tree->image.data + tree->geometry.extent.address;
    size_t backup = fat_read16(boot + BOOT_BACKUP_SECTOR);
    store_le(boot + BOOT_ROOT_CLUSTER, 4, tree->root->chain[0]);
    if (backup < fat_read16(boot + BOOT_RESERVED))
        store_le(boot + backup * tree->geometry.sector_size + BOOT_ROOT_CLUSTER, 4,
                 tree->root->chain[0]);
}

void tree_write(struct tree *tree)
{
    write_clusters(tree);
    write_folders(tree);
    if (tree->geometry.root_cluster && tree->geometry.root_cluster != tree->root->chain[0])
        write_root_cluster(tree);
}
