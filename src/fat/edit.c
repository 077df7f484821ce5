/* The first step of a change: names and entries. */
#include "fat/fat.h"

#include <stdlib.h>

#define YEAR_1980 315532800
#define YEAR_2108 4354819200

static void stamp(uint8_t *entry, int64_t seconds)
{
    struct tm time;
    gmtime_r(&(time_t){MIN(MAX(seconds, YEAR_1980), YEAR_2108 - 1)}, &time);
    uint32_t date = (time.tm_year - 80) << 9 | (time.tm_mon + 1) << 5 | time.tm_mday;
    uint32_t both = date << 16 | time.tm_hour << 11 | time.tm_min << 5 | time.tm_sec / 2;
    store_le(entry + ENTRY_CREATED, 4, both);
    store_le(entry + ENTRY_ACCESSED, 2, date);
    store_le(entry + ENTRY_MODIFIED, 4, both);
}

static ob_status create(struct node **node, struct tree *tree, struct node *folder,
                        const char *name, bool is_folder, int64_t modified, ob_error *error)
{
    struct record plain, record;
    bool settled;
    TRY(record_create(&plain, &settled, &tree->alphabet, name, error));
    uint8_t *entry = plain.entries[plain.count - 1];
    entry[ENTRY_ATTRIBUTES] = is_folder ? IS_FOLDER : IS_CHANGED;
    stamp(entry, modified);
    /* Past the first few, numbers go on from the last one given, or many like names would crawl. */
    record = plain;
    for (unsigned tries = 1; !settled; tries++) {
        record = plain;
        record_number(&record, tries < 5 ? tries : ++folder->last_number);
        settled = !tree_find(tree, folder,
                             name_of_entry(&tree->alphabet, record.entries[record.count - 1]).text);
    }
    return tree_add(node, tree, folder, &record, error);
}

/* Its long name, if it has one. */
static struct path name_of(const struct node *node)
{
    struct path name = path_format("%s", node->path + strlen(node->parent->path));
    name.text[strcspn(name.text, "/")] = '\0';
    return name;
}

/* Others may store "café" as a short name alone, in a code page that the device does not know. */
static ob_status spell_out(struct tree *tree, struct node *node, ob_error *error)
{
    struct record record;
    bool exact;
    if (node->record_size > ENTRY_SIZE ||
        record_create(&record, &exact, &tree->alphabet, name_of(node).text, NULL) != OB_OK || exact)
        return OB_OK;
    memcpy(record.entries[record.count - 1], node->record, ENTRY_SIZE);
    record_tie(&record);
    uint32_t size = record.count * ENTRY_SIZE;
    uint8_t *longer = realloc(node->record, size);
    if (!longer)
        return OUT_OF_MEMORY(error);
    node->record = memcpy(longer, record.entries, size);
    node->record_size = size;
    node->parent->size += size - ENTRY_SIZE;
    return OB_OK;
}

/* Goes from a folder to what has this name in it, which is made if there is none. */
static ob_status enter(struct node **at, struct tree *tree, const char *name, bool is_folder,
                       int64_t modified, ob_error *error)
{
    struct node *node = tree_find(tree, *at, name);
    if (!node)
        return create(at, tree, *at, name, is_folder, modified, error);
    if (strcmp(name_folded(&tree->alphabet, name_of(node).text).text,
               name_folded(&tree->alphabet, name).text) != 0)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "%s is the short name of /%s; choose another",
                    name, node->path);
    if (node->is_folder != is_folder)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "/%s is a %s; choose another name", node->path,
                    is_folder ? "file" : "folder");
    *at = node;
    return spell_out(tree, node, error);
}

void tree_renew(struct tree *tree, struct node *file, const void *data, uint32_t size)
{
    for (uint32_t i = 0; i < file->length; i++)
        tree->slots[file->chain[i]] = (struct slot){0};
    file->was_at = file->length ? file->chain[0] : 0;
    file->length = 0;
    file->is_new = true;
    file->data = data;
    file->size = size;
}

static ob_status put(struct tree *tree, const ob_volume_item *item, ob_error *error)
{
    if (strlen(item->path) > MAX_PATH_LENGTH)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "a path may have at most %s bytes",
                    grouped(MAX_PATH_LENGTH).text);
    if (item->size > OB_MAX_VOLUME_SIZE)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "it is larger than any image may be");
    struct path path = path_format("%s", item->path);
    struct node *node = tree->root;
    for (char *rest = path.text; rest;) {
        const char *name = strsep(&rest, "/");
        if (*name && strcmp(name, ".") != 0)
            TRY(enter(&node, tree, name, rest != NULL, item->modified, error));
    }
    if (node->is_folder)
        return item->size ? FAIL(error, OB_ERROR_UNSUPPORTED, "the file needs a name") : OB_OK;
    if (node->is_new)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "/%s is being placed too, and to FAT they are the same name", node->path);
    tree_renew(tree, node, item->data, item->size);
    stamp(entry_of(node), item->modified);
    return OB_OK;
}

ob_status tree_put(struct tree *tree, const ob_volume_item *item, ob_error *error)
{
    ob_status status = put(tree, item, error);
    if (status != OB_OK)
        error_prefix(error, "cannot place %.300s: ", item->path);
    return status;
}
