/* Volumes in memory, and device/fat beside them, on more cases than mtools has time for. */
#include "../random/dice.h"
#include "fat/fat.h"
#include <outboard/fat.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { CLUSTER = 512, MAX_FILE_SIZE = 14 * CLUSTER };

static const char *const paths[] = {
    "a",
    "B.BIN",
    "A long name.txt",
    "A long name too.txt",
    "sub/c",
    "sub/Another long name",
    "sub/deep/d",
    "sub/deep/e",
    "f",
    "g",
    "h",
    "i",
};

static uint8_t noise[2 * MAX_FILE_SIZE];

static ob_volume_item some_item(struct dice *dice, size_t number)
{
    const uint8_t *data = noise + below(dice, MAX_FILE_SIZE);
    return (ob_volume_item){paths[number], data, below(dice, MAX_FILE_SIZE)};
}

static ob_volume *volume_of(uint64_t size, const ob_volume_item *items, size_t count)
{
    ob_volume *volume;
    ob_volume_options format = OB_VOLUME_OPTIONS_INIT;
    format.image_size = size;
    assert_int_equal(ob_volume_create(&volume, &format, items, count, NULL), OB_OK);
    return volume;
}

static size_t clusters_of(const ob_volume_item *item)
{
    return (item->size + CLUSTER - 1) / CLUSTER;
}

static void assert_holds(const ob_volume_contents *contents, const ob_volume_item *item)
{
    ob_fat fat;
    ob_fat_span span;
    assert_int_equal(ob_fat_mount(&fat, contents->image, contents->image_size), OB_FAT_OK);
    assert_int_equal(ob_fat_mmap(&span, &fat, item->path), OB_FAT_OK);
    assert_int_equal(span.size, item->size);
    assert_memory_equal(span.data, item->data, item->size);
    assert_int_equal(((const uint8_t *)span.data - contents->image) % CLUSTER, 0);
}

static void placing_fails_only_when_full_and_then_changes_nothing(void **state)
{
    (void)state;
    enum { SIZE = 48 * 1024, STEPS = 1500 };
    static uint8_t before[SIZE];
    ob_volume_item files[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        files[i] = (ob_volume_item){paths[i], noise, 0};
    ob_volume *volume = volume_of(SIZE, files, COUNT_OF(files));
    unsigned refusals = 0;
    struct dice dice = {1};
    for (unsigned step = 0; step < STEPS; step++) {
        size_t a = below(&dice, COUNT_OF(paths));
        size_t b = (a + 1 + below(&dice, COUNT_OF(paths) - 1)) % COUNT_OF(paths);
        ob_volume_item items[] = {some_item(&dice, a), some_item(&dice, b)};
        const ob_volume_contents *contents = ob_volume_describe(volume);
        size_t room = contents->free / CLUSTER + clusters_of(&files[a]) + clusters_of(&files[b]);
        bool fits = clusters_of(&items[0]) + clusters_of(&items[1]) <= room;
        memcpy(before, contents->image, SIZE);

        assert_int_equal(ob_volume_place(volume, items, 2, NULL), fits ? OB_OK : OB_ERROR_FIT);
        contents = ob_volume_describe(volume);
        if (fits) {
            files[a] = items[0];
            files[b] = items[1];
        } else {
            assert_memory_equal(contents->image, before, SIZE);
            refusals++;
        }
        for (size_t i = 0; i < COUNT_OF(files); i++)
            assert_holds(contents, &files[i]);
    }
    assert_in_range(refusals, STEPS / 20, STEPS / 2);
    ob_volume_free(volume);
}

static void short_names_as_other_systems_write_them(void **state)
{
    (void)state;
    static const struct {
        const char *stored, *name, *other;
    } cases[] = {{"EA DATA SF ", "ea data.sf", "eadata.sf"},
                 {"A       B C", "A.B C", "A.BC"},
                 {"lower   txt", "LOWER.txt", "lower"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ob_volume *volume = volume_of(16 * 1024, &(ob_volume_item){"OLD.BIN", noise, 1}, 1);
        const ob_volume_contents *contents = ob_volume_describe(volume);
        char *entry =
            memmem(contents->image, contents->image_size, "OLD     BIN", ENTRY_ATTRIBUTES);
        assert_non_null(entry);
        memmove(entry, cases[i].stored, ENTRY_ATTRIBUTES);
        assert_holds(contents, &(ob_volume_item){cases[i].name, noise, 1});

        ob_fat fat;
        ob_fat_mount(&fat, contents->image, contents->image_size);
        assert_int_equal(ob_fat_mmap(&(ob_fat_span){0}, &fat, cases[i].other), OB_FAT_NOT_FOUND);
        ob_volume_free(volume);
    }
}

/* Returns how many of the files it could open. */
static unsigned read_on_device(struct bytes image)
{
    ob_fat fat;
    unsigned opened = 0;
    if (ob_fat_mount(&fat, image.data, image.size) != OB_FAT_OK)
        return 0;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        ob_fat_file file;
        if (ob_fat_open(&file, &fat, paths[i]) != OB_FAT_OK)
            continue;
        opened++;
        for (ob_fat_span piece; ob_fat_next(&piece, &file);)
            assert_true(
                range_holds((uintptr_t)image.data, image.size, (uintptr_t)piece.data, piece.size));
        assert_int_equal(file.left, 0);
    }
    return opened;
}

/* Whatever the host agrees to change must be sound afterwards. */
static bool place_on_host(struct bytes image)
{
    const ob_volume_item item = {"sub/new file", noise, 3 * CLUSTER};
    struct tree tree;
    bool placed = tree_read(&tree, image, NULL) == OB_OK && tree_put(&tree, &item, NULL) == OB_OK &&
                  tree_allocate(&tree, NULL) == OB_OK;
    if (placed)
        tree_write(&tree);
    tree_free(&tree);
    if (placed) {
        assert_int_equal(tree_read(&tree, image, NULL), OB_OK);
        tree_free(&tree);
    }
    return placed;
}

static void damage_never_leads_outside_the_image(void **state)
{
    (void)state;
    enum { CASES = 4000 };
    struct dice dice = {2};
    ob_volume_item files[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        files[i] = some_item(&dice, i);
    ob_volume *volume = volume_of(64 * 1024, files, COUNT_OF(files));
    const ob_volume_contents *sound = ob_volume_describe(volume);
    const uint8_t *folder = memmem(sound->image, sound->image_size, ".          ", 11);
    /* The boot sector's fields, the partition table, the table, the root and another folder. */
    const ob_range targets[] = {
        {11, 40}, {446, 66}, {512, 160}, {1024, 480}, {folder - sound->image, 256}};

    unsigned harmed = 0, placed = 0;
    for (unsigned n = 0; n < CASES; n++) {
        size_t size = below(&dice, 20) ? sound->image_size : 1 + below(&dice, sound->image_size);
        struct bytes image = {malloc(size), size};
        if (!image.data)
            abort();
        memcpy(image.data, sound->image, size);
        for (unsigned hits = 1 + below(&dice, 4); hits--;) {
            ob_range target = ONE_OF(&dice, targets);
            size_t at = (target.address + below(&dice, target.size)) % size;
            image.data[at] = below(&dice, 2) ? below(&dice, 256) : below(&dice, 4);
        }
        harmed += read_on_device(image) < COUNT_OF(paths);
        placed += place_on_host(image);
        free(image.data);
    }
    assert_in_range(harmed, CASES / 10, CASES * 9 / 10);
    assert_in_range(placed, CASES / 10, CASES * 9 / 10);
    ob_volume_free(volume);
}

int main(void)
{
    struct dice dice = {3};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = below(&dice, 256);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placing_fails_only_when_full_and_then_changes_nothing),
        cmocka_unit_test(short_names_as_other_systems_write_them),
        cmocka_unit_test(damage_never_leads_outside_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
