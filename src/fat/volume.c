/* The public face of FAT images. */
#include "fat/fat.h"

#include <stdlib.h>

struct listing {
    ob_volume_contents contents;
    struct strings owned;
};

struct ob_volume {
    struct bytes image;
    struct listing listing;
};

/* ---- What is in it ---- */

/* Returns how many pieces a file is in. `pieces` may be NULL. */
static size_t find_pieces(ob_range *pieces, const struct tree *tree, const struct node *file)
{
    size_t count = 0, unit = tree->geometry.cluster_size;
    for (size_t i = 0; !file->is_folder && i * unit < file->size; i++) {
        bool is_start = !i || file->chain[i] != file->chain[i - 1] + 1;
        count += is_start;
        if (pieces && is_start)
            pieces[count - 1] = (ob_range){cluster_offset(&tree->geometry, file->chain[i]), 0};
        if (pieces)
            pieces[count - 1].size += MIN(unit, file->size - i * unit);
    }
    return count;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const ob_volume_entry *)a)->path, ((const ob_volume_entry *)b)->path);
}

static void list_entries(struct listing *listing, const struct tree *tree)
{
    ob_volume_contents *contents = &listing->contents;
    size_t piece_count = 0;
    for (const struct node *node = tree->root->next; node; node = node->next)
        piece_count += find_pieces(NULL, tree, node);
    ob_volume_entry *entries =
        strings_adopt(&listing->owned, calloc(tree->node_count + 1, sizeof *entries));
    ob_range *pieces = strings_adopt(&listing->owned, calloc(piece_count + 1, sizeof *pieces));
    if (!entries || !pieces)
        return;
    for (const struct node *node = tree->root->next; node; node = node->next) {
        const char *path = strings_adopt(&listing->owned, strdup(node->path));
        if (!path)
            return;
        if (node->is_label && node->parent == tree->root)
            contents->label = path;
        if (node->is_label)
            continue;
        size_t count = find_pieces(pieces, tree, node);
        entries[contents->entry_count++] =
            (ob_volume_entry){path, node->is_folder ? 0 : node->size, pieces, count};
        pieces += count;
    }
    qsort(entries, contents->entry_count, sizeof *entries, compare_entries);
    contents->entries = entries;
}

/* Takes the place of the volume's listing, unless it fails. */
static ob_status list(ob_volume *volume, const struct tree *tree, ob_error *error)
{
    const struct geometry *geometry = &tree->geometry;
    struct listing listing = {{.image = volume->image.data,
                               .image_size = volume->image.size,
                               .extent = geometry->extent,
                               .partition = geometry->partition,
                               .bits = geometry->bits,
                               .sector_size = geometry->sector_size,
                               .cluster_size = geometry->cluster_size,
                               .label = ""}};
    ob_volume_contents *contents = &listing.contents;
    uint64_t gap = 0;
    for (uint32_t cluster = FIRST_CLUSTER; cluster < geometry->end; cluster++) {
        uint64_t bytes = is_free(&tree->slots[cluster]) ? geometry->cluster_size : 0;
        gap = bytes ? gap + bytes : 0;
        contents->capacity += geometry->cluster_size;
        contents->free += bytes;
        contents->largest_gap = MAX(contents->largest_gap, gap);
    }
    list_entries(&listing, tree);
    if (!contents->entries) {
        strings_free(&listing.owned);
        return OUT_OF_MEMORY(error);
    }
    strings_free(&volume->listing.owned);
    volume->listing = listing;
    return OB_OK;
}

const ob_volume_contents *ob_volume_describe(const ob_volume *volume)
{
    return &volume->listing.contents;
}

/* ---- Changing it ---- */

static ob_status commit(ob_volume *volume, struct tree *tree, ob_error *error)
{
    TRY(tree_allocate(tree, error));
    TRY(list(volume, tree, error));
    tree_write(tree);
    return OB_OK;
}

ob_status ob_volume_place(ob_volume *volume, const ob_volume_item *items, size_t count,
                          ob_error *error)
{
    struct tree tree;
    ob_status status = tree_read(&tree, volume->image, error);
    for (size_t i = 0; i < count && status == OB_OK; i++)
        status = tree_put(&tree, &items[i], error);
    if (status == OB_OK)
        status = commit(volume, &tree, error);
    tree_free(&tree);
    return status;
}

static ob_status lift_out(struct strings *copies, struct tree *tree, struct node *file,
                          ob_error *error)
{
    size_t unit = tree->geometry.cluster_size;
    uint8_t *copy = strings_adopt(copies, malloc(file->length * unit));
    if (!copy)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < file->length; i++)
        memcpy(copy + i * unit, tree->image.data + cluster_offset(&tree->geometry, file->chain[i]),
               unit);
    tree_renew(tree, file, copy, file->size);
    return OB_OK;
}

ob_status ob_volume_defragment(ob_volume *volume, ob_error *error)
{
    struct tree tree;
    struct strings copies = {0};
    ob_status status = tree_read(&tree, volume->image, error);
    for (struct node *node = tree.root; node && status == OB_OK; node = node->next)
        if (find_pieces(NULL, &tree, node) > 1)
            status = lift_out(&copies, &tree, node, error);
    if (status == OB_OK)
        status = commit(volume, &tree, error);
    strings_free(&copies);
    tree_free(&tree);
    return status;
}

/* ---- Making, opening and saving ---- */

static ob_status create(ob_volume **volume, const ob_volume_options *format,
                        const ob_volume_item *items, size_t count, ob_error *error)
{
    if (!(*volume = calloc(1, sizeof **volume)))
        return OUT_OF_MEMORY(error);
    ob_status status = format_image(&(*volume)->image, format, items, count, error);
    if (status == OB_OK)
        status = ob_volume_place(*volume, items, count, error);
    if (status != OB_OK) {
        ob_volume_free(*volume);
        *volume = NULL;
    }
    return status;
}

/* About what its name takes in a folder. Any name of more than twelve characters is a long one. */
static size_t entries_size(const ob_volume_item *item)
{
    size_t length = item->path ? strlen(basename(item->path)) : 0;
    return ENTRY_SIZE * (1 + (length > 12 ? divide_up(length, UNITS_PER_PART) : 0));
}

ob_status ob_volume_create(ob_volume **volume, const ob_volume_options *wanted,
                           const ob_volume_item *items, size_t count, ob_error *error)
{
    ob_volume_options format = OB_VOLUME_OPTIONS_INIT;
    *volume = NULL;
    TRY(options_adopt(&format, sizeof format, wanted, error));
    if (format.image_size)
        return create(volume, &format, items, count, error);

    /* What tables and names take depends on the size, so that grows until everything fits. */
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += round_up(MIN(items[i].size, OB_MAX_VOLUME_SIZE), MIN_SECTOR_SIZE) +
                entries_size(&items[i]);
    ob_status status;
    do {
        size = ((size + size / 16) | (MAX_SECTOR_SIZE - 1)) + 1;
        format.image_size = MIN(size, OB_MAX_VOLUME_SIZE);
        status = create(volume, &format, items, count, error);
    } while (status == OB_ERROR_FIT && size < OB_MAX_VOLUME_SIZE);
    return status;
}

static ob_status read_volume(ob_volume *volume, const char *path, ob_error *error)
{
    struct tree tree;
    TRY(file_read(&volume->image, path, OB_MAX_VOLUME_SIZE, error));
    ob_status status = tree_read(&tree, volume->image, error);
    if (status == OB_OK)
        status = list(volume, &tree, error);
    else
        error_prefix(error, "%s: ", path);
    tree_free(&tree);
    return status;
}

ob_status ob_volume_open(ob_volume **volume, const char *path, ob_error *error)
{
    if (!(*volume = calloc(1, sizeof **volume)))
        return OUT_OF_MEMORY(error);
    ob_status status = read_volume(*volume, path, error);
    if (status != OB_OK) {
        ob_volume_free(*volume);
        *volume = NULL;
    }
    return status;
}

void ob_volume_free(ob_volume *volume)
{
    if (!volume)
        return;
    strings_free(&volume->listing.owned);
    free(volume->image.data);
    free(volume);
}

/* The signature alone is not enough, since a chequered picture has it. */
static bool starts_image(const uint8_t *sector)
{
    enum { SHORT_JUMP = 0xeb, NEAR_JUMP = 0xe9, ACTIVE = 0x80 };
    bool lists_partitions = true;
    for (unsigned i = 0; i < PARTITION_COUNT; i++)
        lists_partitions &= !(sector[PARTITIONS + i * PARTITION_SIZE] & ~ACTIVE);
    return fat_read16(sector + BOOT_SIGNATURE) == SIGNATURE && memcmp(sector, "\177ELF", 4) != 0 &&
           (sector[0] == SHORT_JUMP || sector[0] == NEAR_JUMP || lists_partitions);
}

bool ob_volume_recognises(const char *path)
{
    uint8_t sector[MIN_SECTOR_SIZE];
    return file_peek(sector, sizeof sector, path) && starts_image(sector);
}

ob_status ob_volume_save(const ob_volume *volume, const char *path, ob_error *error)
{
    return file_write(path, volume->image.data, volume->image.size, 0666, error);
}
