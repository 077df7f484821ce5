/*
 * The second step of a change: clusters. A new file takes the place of the one that it replaces, or
 * else the first gap that holds it. If there is none, clusters slide down until gaps have merged.
 * Sliding keeps their order, so a file that was in one piece still is.
 */
#include "fat/fat.h"

#include <stdlib.h>

struct room {
    struct tree *tree;
    uint32_t lowest; /* no cluster below it is free */
};

static uint32_t clusters_wanted(const struct tree *tree, const struct node *node)
{
    if (has_fixed_place(tree, node))
        return 0;
    return MAX(node->length, MAX(clusters_for(&tree->geometry, node->size), node->is_folder));
}

static ob_status check_folder(const struct tree *tree, const struct node *folder, ob_error *error)
{
    bool is_fixed = has_fixed_place(tree, folder);
    uint32_t most = is_fixed ? tree->geometry.root_size / ENTRY_SIZE : MAX_FOLDER_ENTRIES;
    if (folder->size / ENTRY_SIZE <= most)
        return OB_OK;
    return FAIL(
        error, OB_ERROR_UNSUPPORTED,
        "the folder /%.300s is full: its names need %s entries and it has %s. Put some of the "
        "files in another folder",
        folder->path, grouped(folder->size / ENTRY_SIZE).text, grouped(most).text);
}

static ob_status check_room(const struct tree *tree, ob_error *error)
{
    uint64_t needed = 0, available = 0, unit = tree->geometry.cluster_size;
    for (const struct node *node = tree->root; node; node = node->next) {
        if (node->is_folder)
            TRY(check_folder(tree, node, error));
        needed += unit * (clusters_wanted(tree, node) - node->length);
    }
    for (uint32_t cluster = FIRST_CLUSTER; cluster < tree->geometry.end; cluster++)
        available += unit * is_free(&tree->slots[cluster]);
    if (needed <= available)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT,
                "the volume is full: this needs %s bytes, in clusters of %s, and there is room for "
                "%s. Delete some files, or make a larger image",
                grouped(needed).text, grouped(unit).text, grouped(available).text);
}

static void take(struct tree *tree, struct node *node, uint32_t first, uint32_t count)
{
    for (uint32_t cluster = first; cluster < first + count; cluster++) {
        tree->slots[cluster] = (struct slot){node, node->length};
        node->chain[node->length++] = cluster;
    }
}

/* The first run of `count` free clusters within [from, end); 0 if there is none. */
static uint32_t find_gap(const struct tree *tree, uint32_t from, uint32_t end, uint32_t count)
{
    uint32_t run = 0;
    for (uint32_t cluster = from; cluster < MIN(end, tree->geometry.end); cluster++) {
        run = is_free(&tree->slots[cluster]) ? run + 1 : 0;
        if (run == count)
            return cluster + 1 - count;
    }
    return 0;
}

struct stretch {
    uint32_t first, end;
};

/* The shortest with `count` free clusters and no stuck one, which leaves the least to move. */
static struct stretch find_stretch(const struct tree *tree, uint32_t from, uint32_t count)
{
    struct stretch best = {0, UINT32_MAX};
    uint32_t first = from, found = 0;
    for (uint32_t last = from; last < tree->geometry.end; last++) {
        if (tree->slots[last].is_stuck) {
            first = last + 1;
            found = 0;
        } else if (is_free(&tree->slots[last]) && ++found == count) {
            while (!is_free(&tree->slots[first]))
                first++;
            if (last + 1 - first < best.end - best.first)
                best = (struct stretch){first, last + 1};
            first++;
            found--;
        }
    }
    return best;
}

/* Returns the start of the gap that this leaves at the stretch's end. */
static uint32_t slide_down(struct tree *tree, struct stretch stretch)
{
    uint32_t to = stretch.first;
    for (uint32_t from = stretch.first; from < stretch.end; from++) {
        struct slot slot = tree->slots[from];
        if (!slot.node)
            continue;
        tree->slots[from] = (struct slot){0};
        tree->slots[to] = slot;
        slot.node->chain[slot.index] = to++;
    }
    return to;
}

static ob_status extend(struct room *room, struct node *node, uint32_t count, ob_error *error)
{
    struct tree *tree = room->tree;
    while (!is_free(&tree->slots[room->lowest]))
        room->lowest++;
    uint32_t first = find_gap(tree, room->lowest, UINT32_MAX, count);
    if (!first) {
        struct stretch stretch = find_stretch(tree, room->lowest, count);
        if (!stretch.first)
            return FAIL(
                error, OB_ERROR_FIT,
                "/%.300s cannot be in one piece: bad or lost clusters divide the free space. "
                "fsck.fat reclaims lost ones",
                node->path);
        first = slide_down(tree, stretch);
    }
    take(tree, node, first, count);
    return OB_OK;
}

/* Files before folders, which can do with any clusters, and large before small. */
static int compare_turns(const void *a, const void *b)
{
    const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
    if (x->is_folder != y->is_folder)
        return x->is_folder - y->is_folder;
    return x->size != y->size ? (x->size < y->size ? 1 : -1) : strcmp(x->path, y->path);
}

static ob_status allocate(struct tree *tree, struct node **waiting, ob_error *error)
{
    size_t count = 0;
    for (struct node *node = tree->root; node; node = node->next) {
        uint32_t wanted = clusters_wanted(tree, node);
        if (wanted <= node->length)
            continue;
        uint32_t *chain = realloc(node->chain, wanted * sizeof *chain);
        if (!chain)
            return OUT_OF_MEMORY(error);
        node->chain = chain;
        if (node->was_at && find_gap(tree, node->was_at, node->was_at + wanted, wanted))
            take(tree, node, node->was_at, wanted);
        else
            waiting[count++] = node;
    }
    qsort(waiting, count, sizeof *waiting, compare_turns);

    struct room room = {tree, FIRST_CLUSTER};
    for (size_t i = 0; i < count; i++) {
        uint32_t wanted = clusters_wanted(tree, waiting[i]);
        while (waiting[i]->length < wanted)
            TRY(extend(&room, waiting[i], waiting[i]->is_folder ? 1 : wanted, error));
    }
    return OB_OK;
}

ob_status tree_allocate(struct tree *tree, ob_error *error)
{
    TRY(check_room(tree, error));
    struct node **waiting = calloc(tree->node_count + 1, sizeof *waiting);
    ob_status status = waiting ? allocate(tree, waiting, error) : OUT_OF_MEMORY(error);
    free(waiting);
    return status;
}
