/* Geometry is checked at mounting and a chain at opening, so that what walks them need not. */
#include "outboard/fat.h"

#include "outboard/fat_format.h"

/* ---- Mounting ---- */

static bool mount_volume(ob_fat *fat, const uint8_t *boot, size_t room)
{
    uint32_t sector = fat_read16(boot + BOOT_SECTOR_SIZE);
    uint32_t cluster_size = sector * boot[BOOT_CLUSTER_SECTORS];
    uint32_t reserved = fat_read16(boot + BOOT_RESERVED);
    uint32_t sectors = fat_read16(boot + BOOT_SECTORS_16);
    uint32_t table_sectors = fat_read16(boot + BOOT_TABLE_SECTORS_16);
    uint32_t root_size = fat_read16(boot + BOOT_ROOT_ENTRIES) * ENTRY_SIZE;
    uint32_t table = 0;
    fat->root_cluster = 0;
    if (!sectors)
        sectors = fat_read32(boot + BOOT_SECTORS_32);
    if (!table_sectors) {
        table_sectors = fat_read32(boot + BOOT_TABLE_SECTORS_32);
        fat->root_cluster = fat_read32(boot + BOOT_ROOT_CLUSTER);
        if (boot[BOOT_MIRRORING] & ONE_TABLE_IN_USE)
            table = boot[BOOT_MIRRORING] & 0xf;
    }
    /* A product is a power of two only if both of its factors are. */
    if (sector < MIN_SECTOR_SIZE || sector > MAX_SECTOR_SIZE || !cluster_size ||
        cluster_size & (cluster_size - 1) || !reserved || table >= boot[BOOT_TABLES] ||
        !root_size == !fat->root_cluster)
        return false;

    /* With these two, every offset in the volume fits 32 bits and lies in flash. */
    root_size = (root_size + sector - 1) & -sector;
    uint64_t first = (uint64_t)table_sectors * boot[BOOT_TABLES] + (reserved + root_size / sector);
    if (sectors > (room < UINT32_MAX ? room : UINT32_MAX) / sector || first >= sectors)
        return false;

    uint32_t table_size = table_sectors * sector;
    fat->table = boot + (reserved * sector + table * table_size);
    fat->data = boot + (uint32_t)first * sector;
    fat->root_size = root_size;
    fat->cluster_size = cluster_size;
    fat->clusters = (sectors - (uint32_t)first) / boot[BOOT_CLUSTER_SECTORS];
    fat->bits = fat_bits(boot, fat->clusters, table_size);
    fat->largest = fat_largest_value(fat->bits);
    /* Each cluster needs a place in the table, and a number that is not a mark. */
    uint32_t values = fat->clusters + FIRST_CLUSTER;
    return (values * fat->bits + 7) / 8 <= table_size && values <= fat->largest - BAD_MARK;
}

ob_fat_status ob_fat_mount(ob_fat *fat, const void *flash, size_t size)
{
    const uint8_t *start = flash;
    if (size < MIN_SECTOR_SIZE || fat_read16(start + BOOT_SIGNATURE) != SIGNATURE)
        return OB_FAT_NO_VOLUME;
    if (mount_volume(fat, start, size))
        return OB_FAT_OK;
    for (size_t sector = MIN_SECTOR_SIZE; sector <= MAX_SECTOR_SIZE; sector *= 2) {
        for (unsigned i = 0; i < PARTITION_COUNT; i++) {
            size_t first = fat_read32(start + PARTITIONS + i * PARTITION_SIZE + PARTITION_START);
            if (first < size / sector &&
                mount_volume(fat, start + first * sector, size - first * sector))
                return OB_FAT_OK;
        }
    }
    return OB_FAT_NO_VOLUME;
}

/* ---- Chains ---- */

static uint32_t cluster_after(const ob_fat *fat, uint32_t cluster)
{
    return fat_value(fat->table, fat->bits, fat->largest, cluster);
}

/* Its bytes, or 0 if it is damaged. One that has more clusters than the volume is a loop. */
static uint32_t chain_size(const ob_fat *fat, uint32_t cluster)
{
    for (uint32_t count = 1; count <= fat->clusters && cluster - FIRST_CLUSTER < fat->clusters;
         count++) {
        cluster = cluster_after(fat, cluster);
        if (cluster > fat->largest - END_MARKS)
            return count * fat->cluster_size;
    }
    return 0;
}

bool ob_fat_next(ob_fat_span *piece, ob_fat_file *file)
{
    const ob_fat *fat = file->fat;
    uint32_t cluster = file->cluster;
    size_t size = file->left;
    /* The root folder of FAT12 and FAT16 has no cluster, and lies just before the first. */
    piece->data = fat->data - fat->root_size;
    if (cluster && size) {
        piece->data = fat->data + (cluster - FIRST_CLUSTER) * fat->cluster_size;
        size = 0;
        do {
            size += fat->cluster_size;
            file->cluster = cluster_after(fat, cluster);
        } while (size < file->left && file->cluster == ++cluster);
    }
    piece->size = size < file->left ? size : file->left;
    file->left -= piece->size;
    return piece->size != 0;
}

/* ---- Names ---- */

static bool ends_name(uint32_t byte)
{
    return !byte || byte == '/';
}

static uint32_t folded(uint32_t unit)
{
    return unit - 'a' < 26 ? unit - 'a' + 'A' : unit;
}

/* The name that starts a path, as UTF-16: one of its units, or 0 past its end. */
static uint32_t unit_of(const uint8_t *path, unsigned index)
{
    while (!ends_name(*path)) {
        uint32_t point = *path++;
        if (point >= 0xc0) {
            /* Each byte that follows moves the lead byte's length mark up by five bits. */
            uint32_t mark = 0x40;
            for (; *path >> 6 == 2; mark <<= 5)
                point = point << 6 | (*path++ & 0x3f);
            point &= mark - 1;
        }
        if (point > 0xffff) {
            if (!index--)
                return 0xd7c0 + (point >> 10);
            point = 0xdc00 | (point & 0x3ff);
        }
        if (!index--)
            return folded(point);
    }
    return 0;
}

static bool part_matches(const uint8_t *entry, const uint8_t *path)
{
    unsigned first = (entry[0] % LAST_PART - 1) * UNITS_PER_PART;
    for (unsigned i = 0; i < UNITS_PER_PART; i++) {
        uint32_t unit = fat_read16(entry + fat_unit_offset(i));
        if (folded(unit) != unit_of(path, first + i))
            return false;
        if (!unit)
            return true;
    }
    return !(entry[0] & LAST_PART) || !unit_of(path, first + UNITS_PER_PART);
}

/* A space that something follows in its field is part of the name. */
static bool is_padding(const uint8_t *entry, unsigned i)
{
    for (; entry[i] == ' '; i++)
        if (i == ENTRY_EXTENSION - 1 || i == ENTRY_ATTRIBUTES - 1)
            return true;
    return false;
}

static bool short_name_matches(const uint8_t *entry, const uint8_t *path)
{
    for (unsigned i = 0; i < ENTRY_ATTRIBUTES; i++) {
        if (is_padding(entry, i))
            continue;
        if ((i == ENTRY_EXTENSION && *path++ != '.') || ends_name(*path) ||
            folded(*path++) != folded(entry[i]))
            return false;
    }
    return ends_name(*path);
}

/* The entry for the name that starts a path. A long name is compared part by part, as it passes. */
static const uint8_t *find(ob_fat_file *folder, const uint8_t *path)
{
    /* While a long name matches: its checksum, and above that the number of the part last seen. */
    uint32_t matched = 0;
    for (ob_fat_span piece; ob_fat_next(&piece, folder);) {
        const uint8_t *entry = piece.data;
        for (const uint8_t *end = entry + piece.size; entry < end; entry += ENTRY_SIZE) {
            uint32_t before = matched;
            matched = 0;
            if (entry[0] == END_OF_FOLDER)
                return NULL;
            if (entry[0] == DELETED)
                continue;
            if (entry[ENTRY_ATTRIBUTES] == IS_PART) {
                uint32_t part = (uint32_t)entry[0] % LAST_PART << 8 | entry[ENTRY_CHECKSUM];
                if ((entry[0] & LAST_PART || before == part + 0x100) && part_matches(entry, path))
                    matched = part;
            } else if (!(entry[ENTRY_ATTRIBUTES] & IS_LABEL) &&
                       (before == 0x100U + fat_checksum(entry) ||
                        short_name_matches(entry, path))) {
                return entry;
            }
        }
    }
    return NULL;
}

/* ---- Files ---- */

ob_fat_status ob_fat_open(ob_fat_file *file, const ob_fat *fat, const char *path)
{
    const uint8_t *rest = (const uint8_t *)path, *entry;
    uint32_t cluster = 0;
    file->fat = fat;
    do {
        /* Cluster 0 means the root, in ".." too. */
        file->cluster = cluster ? cluster : fat->root_cluster;
        file->left = file->cluster ? chain_size(fat, file->cluster) : fat->root_size;
        if (!file->left)
            return OB_FAT_DAMAGED;
        while (*rest == '/' || (*rest == '.' && ends_name(rest[1])))
            rest++;
        if (!*rest)
            return OB_FAT_IS_FOLDER;
        entry = find(file, rest);
        if (!entry)
            return OB_FAT_NOT_FOUND;
        while (!ends_name(*rest))
            rest++;
        cluster = fat_first_cluster(entry, fat->largest);
    } while (entry[ENTRY_ATTRIBUTES] & IS_FOLDER);

    if (*rest)
        return OB_FAT_NOT_FOUND;
    file->left = fat_read32(entry + ENTRY_FILE_SIZE);
    file->cluster = cluster;
    return file->left <= chain_size(fat, cluster) ? OB_FAT_OK : OB_FAT_DAMAGED;
}

ob_fat_status ob_fat_mmap(ob_fat_span *span, const ob_fat *fat, const char *path)
{
    ob_fat_file file;
    ob_fat_status status = ob_fat_open(&file, fat, path);
    if (status != OB_FAT_OK)
        return status;
    ob_fat_next(span, &file);
    return file.left ? OB_FAT_FRAGMENTED : OB_FAT_OK;
}
