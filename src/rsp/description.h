/* What a server says of its core in XML: the target description and the memory map. */
#ifndef RSP_DESCRIPTION_H
#define RSP_DESCRIPTION_H

#include "rsp/client.h"

enum { MAX_DESCRIBED = 1024, MAX_FLASH_AREAS = 64, MAX_SECTOR_SIZE = 16 << 20 };

struct described_register {
    char name[16];
    unsigned number, bits;
};

/* A run of sectors that are all of one size. */
struct flash_area {
    uint64_t start, size, sector_size;
};

/* All of it is empty for a server that offers neither. */
struct description {
    char architecture[32]; /* as it says, or as the name of its first feature has it */
    struct described_register registers[MAX_DESCRIBED];
    size_t register_count;
    struct flash_area flash[MAX_FLASH_AREAS];
    size_t flash_count;
};

ob_status description_fetch(struct description *description, struct client *client,
                            ob_error *error);

/* Each returns NULL if there is none. */
const struct described_register *description_register(const struct description *description,
                                                      const char *name);
const struct flash_area *description_flash(const struct description *description, uint64_t address,
                                           uint64_t size);

#endif
