/*
 * FAT images, in the host's reader and writer and in the device's mapper. A file that the host
 * agrees to place has to be there for the device.
 *
 * An image is mostly zeros, so an input has only its size and the patches that are not.
 */
#include "../fuzz.h"

#include "fat/fat.h"
#include <outboard/fat.h>

enum { MAX_IMAGE_SIZE = 3 << 20 };

struct patch {
    uint32_t offset;
    uint8_t bytes[ENTRY_SIZE];
};

static const uint8_t zeros[1200];
static const ob_volume_item items[] = {{"A.BIN", zeros, sizeof zeros},
                                       {"sub/A long näme.txt", zeros, 10},
                                       {"sub/deep/empty", zeros, 0}};

/* ---- Seeds ---- */

static void add_image(const uint8_t *image, uint32_t size)
{
    struct packer seed = {0};
    pack_bytes(&seed, &size, sizeof size);
    for (struct patch patch = {0}; patch.offset < size; patch.offset += ENTRY_SIZE)
        if (memcmp(memcpy(patch.bytes, image + patch.offset, ENTRY_SIZE), zeros, ENTRY_SIZE) != 0)
            pack_bytes(&seed, &patch, sizeof patch);
    add_packed_seed(&seed);
}

/* It is cut down to `size`, since the host makes no FAT32 volume of less than 32 MiB. */
static void add_volume(unsigned bits, uint64_t made_size, uint32_t size, bool partitioned)
{
    ob_volume *volume;
    ob_volume_options format = {sizeof format, made_size, bits, 512, 512, "LABEL"};
    MUST(ob_volume_create, &volume, &format, items, COUNT_OF(items));
    uint32_t start = partitioned ? MIN_SECTOR_SIZE : 0;
    uint8_t *image = calloc(1, start + size);
    assert(image);
    memcpy(image + start, ob_volume_describe(volume)->image, size);
    if (size < made_size)
        store_le(image + start + BOOT_SECTORS_32, 4, size / MIN_SECTOR_SIZE);
    if (partitioned) {
        store_le(image + PARTITIONS + PARTITION_START, 4, 1);
        store_le(image + PARTITIONS + PARTITION_SECTORS, 4, size / MIN_SECTOR_SIZE);
        store_le(image + BOOT_SIGNATURE, 2, SIGNATURE);
    }
    add_image(image, start + size);
    free(image);
    ob_volume_free(volume);
}

static void prepare(void)
{
    add_volume(12, 12 << 10, 12 << 10, false);
    add_volume(12, 16 << 10, 16 << 10, true);
    add_volume(16, 2200 << 10, 2200 << 10, false);
    add_volume(32, 34 << 20, 600 << 10, false);
}

/* ---- Runs ---- */

static struct bytes image_from(const uint8_t *data, size_t size)
{
    struct bytes image = {NULL, size < 4 ? 0 : load_le(data, 4) % MAX_IMAGE_SIZE};
    image.data = calloc(1, image.size + !image.size);
    assert(image.data);
    struct patch patch;
    for (size_t at = 4; at + sizeof patch <= size; at += sizeof patch) {
        memcpy(&patch, data + at, sizeof patch);
        if (patch.offset < image.size)
            memcpy(image.data + patch.offset, patch.bytes,
                   MIN(ENTRY_SIZE, image.size - patch.offset));
    }
    return image;
}

static void read_on_device(struct bytes image, const char *path)
{
    ob_fat fat;
    ob_fat_file file;
    if (ob_fat_mount(&fat, image.data, image.size) != OB_FAT_OK ||
        ob_fat_open(&file, &fat, path) != OB_FAT_OK)
        return;
    for (ob_fat_span piece; ob_fat_next(&piece, &file);)
        assert(range_holds((uintptr_t)image.data, image.size, (uintptr_t)piece.data, piece.size));
    assert(!file.left);
}

static void place_on_host(ob_volume *volume)
{
    static const uint8_t text[1500] = "in three clusters";
    const ob_volume_item item = {"sub/A new file", text, sizeof text};
    ob_error error = {0};
    if (!succeeded(ob_volume_place(volume, &item, 1, &error), &error))
        return;
    /* This reads the image anew. */
    ob_status status = ob_volume_defragment(volume, &error);
    assert(status == OB_OK || status == OB_ERROR_FIT);

    const ob_volume_contents *contents = ob_volume_describe(volume);
    ob_fat fat;
    ob_fat_span span;
    assert(ob_fat_mount(&fat, contents->image, contents->image_size) == OB_FAT_OK);
    assert(ob_fat_mmap(&span, &fat, item.path) == OB_FAT_OK);
    assert(span.size == sizeof text && memcmp(span.data, text, sizeof text) == 0);
}

static bool run(const uint8_t *data, size_t size)
{
    struct bytes image = image_from(data, size);
    for (size_t i = 0; i < COUNT_OF(items); i++)
        read_on_device(image, items[i].path);

    ob_volume *volume;
    ob_error error = {0};
    bool accepted =
        succeeded(ob_volume_open(&volume, file_with(image.data, image.size), &error), &error);
    if (accepted) {
        const ob_volume_contents *contents = ob_volume_describe(volume);
        for (size_t i = 0; i < contents->entry_count; i++)
            read_on_device(image, contents->entries[i].path);
        place_on_host(volume);
    }
    ob_volume_free(volume);
    free(image.data);
    return accepted;
}

const struct fuzzer fuzz_fat = {prepare, run, 400};
