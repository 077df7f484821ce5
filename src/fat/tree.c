/* An image's folders and chains, read into memory. Every cluster has one owner at most. */
#include "fat/fat.h"

#include <search.h>
#include <stdlib.h>

#define DAMAGED(error, node, format, ...)                                                 \
    FAIL(error, OB_ERROR_FORMAT,                                                          \
         "the cluster chain of /%.300s " format "; fsck.fat can repair it", (node)->path, \
         __VA_ARGS__)

/* ---- Nodes ---- */

struct key {
    struct node *node;
    const char *name; /* folded, and stored just after */
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct key *)a)->name, ((const struct key *)b)->name);
}

struct node *tree_find(const struct tree *tree, const struct node *folder, const char *name)
{
    struct name folded = name_folded(&tree->alphabet, name);
    struct key **found = tfind(&(struct key){NULL, folded.text}, &folder->names, compare_keys);
    return found ? (*found)->node : NULL;
}

static bool add_key(const struct tree *tree, struct node *node, const char *name)
{
    struct name folded = name_folded(&tree->alphabet, name);
    size_t size = strlen(folded.text) + 1;
    struct key *key = malloc(sizeof *key + size);
    if (!key)
        return false;
    *key = (struct key){node, memcpy(key + 1, folded.text, size)};
    struct key **found = tsearch(key, &node->parent->names, compare_keys);
    if (!found || *found != key)
        free(key);
    return found; /* NOLINT(clang-analyzer-unix.Malloc): the search tree has the key */
}

ob_status tree_add(struct node **added, struct tree *tree, struct node *folder,
                   const struct record *record, ob_error *error)
{
    if (tree->node_count == OB_MAX_VOLUME_ENTRIES)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "a volume may have at most %s files and folders",
                    grouped(OB_MAX_VOLUME_ENTRIES).text);
    struct node *node = calloc(1, sizeof *node);
    if (!node)
        return OUT_OF_MEMORY(error);
    *added = tree->last = tree->last->next = node;
    tree->node_count++;

    const uint8_t *entry = record->entries[record->count - 1];
    struct name name = name_of_record(&tree->alphabet, record);
    node->parent = folder;
    node->is_label = entry[ENTRY_ATTRIBUTES] & IS_LABEL;
    node->is_folder = !node->is_label && entry[ENTRY_ATTRIBUTES] & IS_FOLDER;
    node->size = node->is_folder ? 2 * ENTRY_SIZE : 0; /* "." and ".." */
    node->record_size = record->count * ENTRY_SIZE;
    folder->size += node->record_size;
    node->record = malloc(node->record_size);
    node->path =
        strdup(path_format("%s%s%s", folder->path, name.text, node->is_folder ? "/" : "").text);
    if (!node->record || !node->path)
        return OUT_OF_MEMORY(error);
    memcpy(node->record, record->entries, node->record_size);
    if (strlen(node->path) > MAX_PATH_LENGTH)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "the path /%.60s... is over the limit of %s bytes",
                    node->path, grouped(MAX_PATH_LENGTH).text);
    if (!node->is_label && (!add_key(tree, node, name.text) ||
                            !add_key(tree, node, name_of_entry(&tree->alphabet, entry).text)))
        return OUT_OF_MEMORY(error);
    return OB_OK;
}

void tree_free(struct tree *tree)
{
    for (struct node *node = tree->root, *next; node; node = next) {
        next = node->next;
        tdestroy(node->names, free);
        free(node->path);
        free(node->record);
        free(node->chain);
        free(node);
    }
    free(tree->slots);
    alphabet_close(&tree->alphabet);
}

/* ---- Reading ---- */

static uint32_t value_of(const struct tree *tree, uint32_t cluster)
{
    return fat_table_get(tree->image.data, &tree->geometry, cluster);
}

static ob_status read_chain(struct tree *tree, struct node *node, uint32_t first, ob_error *error)
{
    uint32_t cluster = first;
    do {
        if (cluster < FIRST_CLUSTER || cluster >= tree->geometry.end)
            return DAMAGED(error, node, "leads to cluster %u, which does not exist", cluster);
        struct slot *slot = &tree->slots[cluster];
        if (slot->node == node)
            return DAMAGED(error, node, "loops at cluster %u", cluster);
        if (slot->node)
            return DAMAGED(error, node, "runs into that of /%.300s", slot->node->path);
        *slot = (struct slot){node, node->length++, cluster};
        cluster = value_of(tree, cluster);
    } while (cluster <= tree->geometry.largest - END_MARKS);

    if (!(node->chain = malloc(node->length * sizeof *node->chain)))
        return OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < node->length; i++)
        node->chain[i] = i ? value_of(tree, node->chain[i - 1]) : first;
    return OB_OK;
}

static ob_status read_node(struct tree *tree, struct node *folder, const struct record *record,
                           ob_error *error)
{
    struct node *node;
    TRY(tree_add(&node, tree, folder, record, error));
    if (node->is_label)
        return OB_OK;
    if (memchr(entry_of(node), '\0', ENTRY_ATTRIBUTES)) /* we would take it for a shorter one */
        return FAIL(error, OB_ERROR_FORMAT,
                    "the short name of /%.300s has a NUL in it; fsck.fat can repair it",
                    node->path);
    uint32_t first = fat_first_cluster(entry_of(node), tree->geometry.largest);
    if (first || node->is_folder)
        TRY(read_chain(tree, node, first, error));
    if (!node->is_folder)
        node->size = fat_read32(entry_of(node) + ENTRY_FILE_SIZE);
    if (node->length < clusters_for(&tree->geometry, node->size))
        return DAMAGED(error, node, "is too short for its %s bytes", grouped(node->size).text);
    return OB_OK;
}

/* Whether the parts so far are a whole long name, and are this entry's. */
static bool belong_to(const struct record *parts, const uint8_t *entry)
{
    for (unsigned i = 0; i < parts->count; i++)
        if (parts->entries[i][0] != ((parts->count - i) | (i ? 0 : LAST_PART)) ||
            parts->entries[i][ENTRY_CHECKSUM] != fat_checksum(entry))
            return false;
    return true;
}

static ob_status read_folder(struct tree *tree, struct node *folder, ob_error *error)
{
    const struct geometry *geometry = &tree->geometry;
    bool is_fixed = has_fixed_place(tree, folder);
    size_t size = is_fixed ? geometry->root_size : (size_t)folder->length * geometry->cluster_size;
    struct record record = {.count = 0};
    for (size_t at = 0; at < size; at += ENTRY_SIZE) {
        const uint8_t *entry = tree->image.data + folder_offset(tree, folder, at);
        if (entry[0] == END_OF_FOLDER)
            break;
        if (entry[0] == DELETED || entry[0] == '.') {
            record.count = 0;
            continue;
        }
        bool is_part = entry[ENTRY_ATTRIBUTES] == IS_PART;
        if (is_part ? entry[0] & LAST_PART || record.count == MAX_PARTS
                    : !belong_to(&record, entry))
            record.count = 0;
        memcpy(record.entries[record.count++], entry, ENTRY_SIZE);
        if (!is_part) {
            TRY(read_node(tree, folder, &record, error));
            record.count = 0;
        }
    }
    return OB_OK;
}

ob_status tree_read(struct tree *tree, struct bytes image, ob_error *error)
{
    *tree = (struct tree){.image = image};
    TRY(alphabet_open(&tree->alphabet, error));
    TRY(geometry_read(&tree->geometry, image, error));
    tree->slots = calloc(tree->geometry.end, sizeof *tree->slots);
    tree->root = tree->last = calloc(1, sizeof *tree->root);
    if (!tree->slots || !tree->root || !(tree->root->path = strdup("")))
        return OUT_OF_MEMORY(error);
    tree->root->is_folder = true;
    if (tree->geometry.root_cluster)
        TRY(read_chain(tree, tree->root, tree->geometry.root_cluster, error));

    for (struct node *node = tree->root; node; node = node->next)
        if (node->is_folder)
            TRY(read_folder(tree, node, error));
    for (uint32_t cluster = FIRST_CLUSTER; cluster < tree->geometry.end; cluster++)
        if (value_of(tree, cluster) && !tree->slots[cluster].node)
            tree->slots[cluster].is_stuck = true;
    return OB_OK;
}
