/* Where things are in an image. These are the checks of device/fat, each with its reason. */
#include "fat/fat.h"

enum { INFO_LEAD = 0, INFO_MIDDLE = 484, INFO_FREE = 488, INFO_NEXT_FREE = 492 };
enum { INFO_LEAD_MARK = 0x41615252, INFO_MIDDLE_MARK = 0x61417272 };
enum { PARTITION_TYPE = 4, GUARDS_GPT = 0xee };

#define IMPOSSIBLE(error, format, ...) \
    FAIL(error, OB_ERROR_FORMAT, "impossible geometry: " format, __VA_ARGS__)

/* A number that is in a 16-bit field or, if that is 0, in a 32-bit one. */
static uint32_t either(const uint8_t *boot, unsigned narrow, unsigned wide)
{
    return fat_read16(boot + narrow) ? fat_read16(boot + narrow) : fat_read32(boot + wide);
}

static ob_status read_sizes(struct geometry *geometry, const uint8_t *boot, ob_error *error)
{
    uint32_t sector = fat_read16(boot + BOOT_SECTOR_SIZE);
    if (!is_power_of_two(sector) || sector < MIN_SECTOR_SIZE || sector > MAX_SECTOR_SIZE)
        return IMPOSSIBLE(error, "sectors of %u bytes", sector);
    if (!is_power_of_two(boot[BOOT_CLUSTER_SECTORS]))
        return IMPOSSIBLE(error, "clusters of %u sectors", boot[BOOT_CLUSTER_SECTORS]);
    geometry->sector_size = sector;
    geometry->cluster_size = sector * boot[BOOT_CLUSTER_SECTORS];
    geometry->extent.size = (uint64_t)either(boot, BOOT_SECTORS_16, BOOT_SECTORS_32) * sector;
    geometry->root_size = fat_read16(boot + BOOT_ROOT_ENTRIES) * ENTRY_SIZE;
    return OB_OK;
}

static ob_status read_volume(struct geometry *geometry, struct bytes image, size_t start,
                             ob_error *error)
{
    const uint8_t *boot = image.data + start;
    *geometry = (struct geometry){.extent.address = start, .table_count = boot[BOOT_TABLES]};
    TRY(read_sizes(geometry, boot, error));
    uint64_t sector = geometry->sector_size, size = geometry->extent.size;
    if (size > image.size - start)
        return IMPOSSIBLE(error, "the volume has %s bytes, and the image ends after %s of them",
                          grouped(size).text, grouped(image.size - start).text);

    uint64_t table = fat_read16(boot + BOOT_RESERVED) * sector;
    uint64_t table_size = either(boot, BOOT_TABLE_SECTORS_16, BOOT_TABLE_SECTORS_32) * sector;
    uint64_t root = table + geometry->table_count * table_size;
    uint64_t data = root + round_up(geometry->root_size, sector);
    if (!table || !geometry->table_count)
        return IMPOSSIBLE(error, "no %s", table ? "allocation table" : "reserved sector");
    if (data >= size)
        return IMPOSSIBLE(error, "the files would start at byte %s of %s", grouped(data).text,
                          grouped(size).text);

    uint32_t clusters = (size - data) / geometry->cluster_size;
    geometry->bits = fat_bits(boot, clusters, table_size);
    geometry->largest = fat_largest_value(geometry->bits);
    geometry->end = clusters + FIRST_CLUSTER;
    if (geometry->end * geometry->bits > table_size * 8 ||
        geometry->end > geometry->largest - BAD_MARK)
        return IMPOSSIBLE(error, "%s clusters, with a FAT%u table of %s bytes",
                          grouped(clusters).text, geometry->bits, grouped(table_size).text);

    if (geometry->bits == 32) {
        geometry->root_cluster = fat_read32(boot + BOOT_ROOT_CLUSTER);
        if (boot[BOOT_MIRRORING] & ONE_TABLE_IN_USE) {
            unsigned in_use = boot[BOOT_MIRRORING] & 0xf;
            if (in_use >= geometry->table_count)
                return IMPOSSIBLE(error, "table %u of %u is in use", in_use + 1,
                                  geometry->table_count);
            table += in_use * table_size;
            geometry->table_count = 1;
        }
    }
    if (!geometry->root_size == !geometry->root_cluster)
        return IMPOSSIBLE(error, "%s", geometry->root_size ? "two root folders" : "no root folder");
    geometry->table_size = table_size;
    geometry->table = start + table;
    geometry->root = start + root;
    geometry->data = start + data;
    return OB_OK;
}

static bool is_signed(struct bytes image, uint64_t start)
{
    return range_holds(0, image.size, start, MIN_SECTOR_SIZE) &&
           fat_read16(image.data + start + BOOT_SIGNATURE) == SIGNATURE;
}

/* Of several reasons for failure, the last one given is about a partition, if there is one. */
ob_status geometry_read(struct geometry *geometry, struct bytes image, ob_error *error)
{
    if (!is_signed(image, 0))
        return FAIL(error, OB_ERROR_FORMAT,
                    "it starts with neither a FAT boot sector nor a partition table");
    if (read_volume(geometry, image, 0, error) == OB_OK)
        return OB_OK;
    if (image.data[PARTITIONS + PARTITION_TYPE] == GUARDS_GPT)
        return FAIL(error, OB_ERROR_FORMAT, "its partition table is GPT, and only MBR is read");
    for (uint64_t sector = MIN_SECTOR_SIZE; sector <= MAX_SECTOR_SIZE; sector *= 2) {
        for (unsigned i = 0; i < PARTITION_COUNT; i++) {
            const uint8_t *partition = image.data + PARTITIONS + i * PARTITION_SIZE;
            uint64_t start = fat_read32(partition + PARTITION_START) * sector;
            if (!start || !is_signed(image, start))
                continue;
            uint64_t room = fat_read32(partition + PARTITION_SECTORS) * sector;
            struct bytes within = {image.data, MIN(image.size, start + room)};
            if (read_volume(geometry, within, start, error) == OB_OK) {
                geometry->partition = i + 1;
                return OB_OK;
            }
            error_prefix(error, "partition %u: ", i + 1);
        }
    }
    return OB_ERROR_FORMAT;
}

void fat_table_set(uint8_t *image, const struct geometry *geometry, uint32_t cluster,
                   uint32_t value)
{
    size_t bit = (size_t)cluster * geometry->bits, width = geometry->bits == 32 ? 4 : 2;
    uint32_t mask = geometry->largest << bit % 8;
    for (size_t copy = 0; copy < geometry->table_count; copy++) {
        uint8_t *at = image + geometry->table + copy * geometry->table_size + bit / 8;
        store_le(at, width, (load_le(at, width) & ~mask) | (value << bit % 8 & mask));
    }
}

void fat_info_create(uint8_t *sector)
{
    store_le(sector + INFO_LEAD, 4, INFO_LEAD_MARK);
    store_le(sector + INFO_MIDDLE, 4, INFO_MIDDLE_MARK);
    store_le(sector + INFO_FREE, 4, UINT32_MAX);
    store_le(sector + INFO_NEXT_FREE, 4, UINT32_MAX);
    store_le(sector + BOOT_SIGNATURE, 2, SIGNATURE);
}

void fat_info_update(uint8_t *image, const struct geometry *geometry, uint32_t free_clusters)
{
    uint8_t *boot = image + geometry->extent.address;
    size_t sector = fat_read16(boot + BOOT_INFO_SECTOR);
    if (geometry->bits != 32 || sector >= fat_read16(boot + BOOT_RESERVED))
        return;
    uint8_t *info = boot + sector * geometry->sector_size;
    if (fat_read32(info + INFO_LEAD) == INFO_LEAD_MARK &&
        fat_read32(info + INFO_MIDDLE) == INFO_MIDDLE_MARK)
        store_le(info + INFO_FREE, 4, free_clusters);
}
