/* The machine, in the terms that a HAL asks for. */
#include "refsidrv/driver.h"

#include <ctype.h>
#include <string.h>

static refsi_memory_map_kind kind_of(const ob_region *region)
{
    static const struct {
        const char *name, *type;
        refsi_memory_map_kind kind;
    } kinds[] = {{"tcdm", "memory", TCDM},
                 {"dram", "memory", DRAM},
                 {"tcim", "memory", TCIM},
                 {NULL, "refsi-dma", KERNEL_DMA_PRIVATE},
                 {NULL, "refsi-counters", PERF_COUNTERS}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(region->type, kinds[i].type) == 0 &&
            (!kinds[i].name || strcmp(region->name, kinds[i].name) == 0))
            return kinds[i].kind;
    return UNKNOWN;
}

/* In RefSi's own order, whatever that of the machine file is. */
static void list_regions(refsi_device_t device)
{
    static const refsi_memory_map_kind order[] = {TCDM,          DRAM, KERNEL_DMA_PRIVATE,
                                                  PERF_COUNTERS, TCIM, UNKNOWN};
    unsigned *count = &device->info.num_memory_map_entries;
    ob_region region;
    for (size_t place = 0; place < COUNT_OF(order); place++)
        for (size_t i = 0; ob_machine_region(&region, device->machine, i); i++)
            if (kind_of(&region) == order[place] && *count < MAX_MAP_ENTRIES)
                device->map[(*count)++] =
                    (refsi_memory_map_entry){order[place], region.base, region.size};
}

static bool skip(const char **text, const char *prefix)
{
    bool is_there = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* "RV64GCVZbb_Zbc". A HAL gives up at an extension that it does not know, such as Zicsr. */
static void spell_isa(char *to, const char *from)
{
    for (bool first_word = true; *from;) {
        if (skip(&from, "imafd")) {
            *to++ = 'G';
        } else if (skip(&from, "_zicsr") || skip(&from, "_zifencei")) {
            continue;
        } else if (skip(&from, "_z")) {
            to = stpcpy(to, first_word ? "Z" : "_Z");
            first_word = false;
        } else {
            *to++ = (char)(first_word ? toupper(*from) : *from);
            from++;
        }
    }
    *to = '\0';
}

bool device_describe(refsi_device_t device)
{
    const ob_machine *machine = device->machine;
    const char *isa = ob_machine_isa(machine);
    unsigned vlen = ob_machine_vlen(machine);
    unsigned elen = strstr(isa, "_zve32") ? 32 : 64;
    ob_error error;
    if (!(device->isa = strdup(isa))) /* its other spelling is no longer */
        return complain("out of memory");
    device->info = (refsi_device_info_t){
        REFSI_M, 1, ob_machine_harts(machine), 0, device->isa, vlen, vlen ? elen : 0};
    spell_isa(device->isa, isa);
    list_regions(device);
    for (const refsi_memory_map_entry *at = device->map; at < device->map + MAX_MAP_ENTRIES; at++)
        if (at->kind == DRAM)
            return succeeded(
                "refsiOpenDevice",
                ob_allocator_open(&device->allocator, (ob_range){at->start_addr, at->size}, &error),
                &error);
    return complain("OUTBOARD_MACHINE: %s has no memory called dram; start from `extends = refsi`",
                    ob_machine_name(machine));
}
