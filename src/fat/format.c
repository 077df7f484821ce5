/* New volumes. They have one table, since a second would only double the wear on flash. */
#include "fat/fat.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_CLUSTER_SIZE = 32768, USUAL_ROOT_SIZE = 512 * ENTRY_SIZE, FIXED_DISK = 0xf8 };
enum { INFO_SECTOR = 1, BACKUP_SECTOR = 6, FAT32_RESERVED = 32 };

/* The boot sector's last fields, which FAT32 has further on. */
enum { TAIL = 36, FAT32_TAIL = 64 };
enum {
    TAIL_DRIVE = 0,
    TAIL_MARK = 2,
    TAIL_SERIAL = 3,
    TAIL_LABEL = 7,
    TAIL_TYPE = 18,
    TAIL_END = 26
};
enum { LABEL_SIZE = ENTRY_ATTRIBUTES };

/* Counts of clusters, short of the limits where drivers disagree on the type. */
static const struct type {
    uint32_t bits, fewest, most;
} types[] = {{12, 1, MAX_FAT12_CLUSTERS}, {16, 4087, 65524}, {32, 65526, 0x0ffffff0}};

struct layout {
    uint32_t bits, sector_size, cluster_size;
    uint32_t root_entries;                   /* at least */
    uint32_t sectors, reserved, table, root; /* in sectors */
};

/* Fills in the rest. Reserved sectors are added until clusters lie at multiples of their size. */
static bool lay_out(struct layout *layout, const struct type *type)
{
    uint32_t sector = layout->sector_size, per_cluster = layout->cluster_size / sector;
    uint32_t values = layout->sectors / per_cluster + FIRST_CLUSTER;
    layout->bits = type->bits;
    layout->table = divide_up((uint64_t)values * type->bits, 8 * sector);
    uint32_t usual_root = MIN(USUAL_ROOT_SIZE / sector, divide_up(layout->sectors, 16));
    uint32_t least_root = divide_up(layout->root_entries * ENTRY_SIZE, sector);
    layout->root = type->bits == 32 ? 0 : MAX(usual_root, least_root);
    uint32_t used = (type->bits == 32 ? FAT32_RESERVED : 1) + layout->table + layout->root;
    uint32_t first = round_up(used, per_cluster);
    layout->reserved = first - layout->table - layout->root;
    uint32_t clusters = layout->sectors > first ? (layout->sectors - first) / per_cluster : 0;
    return clusters >= type->fewest && clusters <= type->most;
}

/* The smallest clusters that will do, since they waste least. */
static ob_status choose(struct layout *layout, const ob_volume_options *format, ob_error *error)
{
    layout->sector_size = format->sector_size ? format->sector_size : MIN_SECTOR_SIZE;
    layout->sectors = format->image_size / layout->sector_size;
    for (uint32_t size = layout->sector_size; size <= MAX_CLUSTER_SIZE; size *= 2) {
        layout->cluster_size = size;
        for (const struct type *type = types; type < types + COUNT_OF(types); type++)
            if ((!format->cluster_size || format->cluster_size == size) &&
                (!format->bits || format->bits == type->bits) && lay_out(layout, type))
                return OB_OK;
    }
    error_set(error, OB_ERROR_FIT, "no FAT%.0" PRIu64 " volume has %s bytes", format->bits,
              grouped(format->image_size).text);
    if (format->cluster_size)
        error_append(error, " in clusters of %s", grouped(format->cluster_size).text);
    for (const struct type *type = types; type < types + COUNT_OF(types); type++)
        if (!format->bits || format->bits == type->bits)
            error_append(error, "; FAT%u takes %s to %s clusters", type->bits,
                         grouped(type->fewest).text, grouped(type->most).text);
    return OB_ERROR_FIT;
}

static bool is_size(uint64_t size, uint64_t least, uint64_t most)
{
    return !size || (is_power_of_two(size) && size >= least && size <= most);
}

static ob_status check(const ob_volume_options *format, ob_error *error)
{
    if (format->image_size > OB_MAX_VOLUME_SIZE)
        return FAIL(error, OB_ERROR_ARGUMENT, "an image may have at most %s bytes",
                    grouped(OB_MAX_VOLUME_SIZE).text);
    if (format->bits && format->bits != 12 && format->bits != 16 && format->bits != 32)
        return FAIL(error, OB_ERROR_ARGUMENT, "there is no FAT%" PRIu64 "; choose 12, 16 or 32",
                    format->bits);
    if (!is_size(format->sector_size, MIN_SECTOR_SIZE, MAX_SECTOR_SIZE))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "a sector has 512, 1,024, 2,048 or 4,096 bytes, not %s",
                    grouped(format->sector_size).text);
    if (!is_size(format->cluster_size, MAX(format->sector_size, MIN_SECTOR_SIZE), MAX_CLUSTER_SIZE))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "a cluster's size is a power of two, from one sector to 32K, not %s",
                    grouped(format->cluster_size).text);
    for (const char *at = format->label; at && *at; at++)
        if (at - format->label == LABEL_SIZE ||
            !(name_is_short_character(*at) || (*at == ' ' && at != format->label)))
            return FAIL(
                error, OB_ERROR_ARGUMENT,
                "'%s' cannot be a label: use up to 11 ASCII letters, digits, spaces, - and _",
                format->label);
    return OB_OK;
}

static void write_padded(uint8_t *to, size_t size, const char *text)
{
    for (size_t i = 0; i < size; i++)
        to[i] = *text ? toupper(*text++) : ' ';
}

static void write_boot_sector(uint8_t *boot, const struct layout *layout, const char *label)
{
    /* A PC that is made to boot from it jumps past the fields, and asks for another disk. */
    static const uint8_t next_disk[] = {0xcd, 0x18};
    bool is_fat32 = layout->bits == 32;
    uint8_t *tail = boot + (is_fat32 ? FAT32_TAIL : TAIL);
    store_le(boot, 4, 0x9000eb | (tail + TAIL_END - boot - 2) << 8);
    memcpy(tail + TAIL_END, next_disk, sizeof next_disk);
    write_padded(boot + 3, 8, "OUTBOARD");

    store_le(boot + BOOT_SECTOR_SIZE, 2, layout->sector_size);
    boot[BOOT_CLUSTER_SECTORS] = layout->cluster_size / layout->sector_size;
    store_le(boot + BOOT_RESERVED, 2, layout->reserved);
    boot[BOOT_TABLES] = 1;
    store_le(boot + BOOT_ROOT_ENTRIES, 2, layout->root * layout->sector_size / ENTRY_SIZE);
    if (layout->sectors > UINT16_MAX)
        store_le(boot + BOOT_SECTORS_32, 4, layout->sectors);
    else
        store_le(boot + BOOT_SECTORS_16, 2, layout->sectors);
    boot[BOOT_MEDIA] = FIXED_DISK;
    boot[BOOT_TRACK_SECTORS] = boot[BOOT_HEADS] = 1;
    if (is_fat32) {
        store_le(boot + BOOT_TABLE_SECTORS_32, 4, layout->table);
        boot[BOOT_ROOT_CLUSTER] = FIRST_CLUSTER;
        boot[BOOT_INFO_SECTOR] = INFO_SECTOR;
        boot[BOOT_BACKUP_SECTOR] = BACKUP_SECTOR;
    } else {
        store_le(boot + BOOT_TABLE_SECTORS_16, 2, layout->table);
    }

    tail[TAIL_DRIVE] = 0x80;
    tail[TAIL_MARK] = 0x29;
    /* Not from the clock, so that the same files give the same image. */
    store_le(tail + TAIL_SERIAL, 4, hash_mix(layout->sectors, layout->cluster_size));
    write_padded(tail + TAIL_LABEL, LABEL_SIZE, label ? label : "NO NAME");
    write_padded(tail + TAIL_TYPE, 8, path_format("FAT%u", layout->bits).text);
    store_le(boot + BOOT_SIGNATURE, 2, SIGNATURE);

    if (is_fat32) {
        size_t sector = layout->sector_size;
        fat_info_create(boot + INFO_SECTOR * sector);
        memcpy(boot + BACKUP_SECTOR * sector, boot, 2 * sector);
    }
}

/* An upper bound: a folder is counted again each time that the list comes back to it. */
static uint32_t root_entries_for(const ob_volume_item *items, size_t count)
{
    size_t entries = 1; /* the label */
    const char *previous = "";
    for (size_t i = 0; i < count; i++) {
        const char *path = items[i].path;
        while (*path == '/' || starts_with(path, "./"))
            path++;
        size_t length = strcspn(path, "/");
        if (strncmp(path, previous, length + 1) != 0)
            entries += 1 + divide_up(length, UNITS_PER_PART);
        previous = path;
    }
    return MIN(entries, MAX_FOLDER_ENTRIES - MAX_SECTOR_SIZE / ENTRY_SIZE);
}

ob_status format_image(struct bytes *image, const ob_volume_options *format,
                       const ob_volume_item *items, size_t count, ob_error *error)
{
    struct layout layout = {.root_entries = root_entries_for(items, count)};
    struct geometry geometry;
    TRY(check(format, error));
    TRY(choose(&layout, format, error));
    *image = (struct bytes){calloc(format->image_size, 1), format->image_size};
    if (!image->data)
        return OUT_OF_MEMORY(error);
    const char *label = format->label && *format->label ? format->label : NULL;
    write_boot_sector(image->data, &layout, label);
    TRY(geometry_read(&geometry, *image, error));

    fat_table_set(image->data, &geometry, 0, 0xffffff00 | FIXED_DISK);
    fat_table_set(image->data, &geometry, 1, UINT32_MAX);
    if (geometry.root_cluster)
        fat_table_set(image->data, &geometry, geometry.root_cluster, UINT32_MAX);
    if (label) {
        write_padded(image->data + geometry.root, LABEL_SIZE, label);
        image->data[geometry.root + ENTRY_ATTRIBUTES] = IS_LABEL;
    }
    return OB_OK;
}
