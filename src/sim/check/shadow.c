/* The shadow of memory. */
#include "sim/check/shadow.h"

enum { SLACK = 8 }; /* for shadow_defined_run */

static size_t origin_bytes(uint64_t size)
{
    return divide_up(size, GRANULE) * sizeof(struct origin);
}

bool shadow_memory_open(struct shadow_memory *memory, const struct region *region,
                        const uint8_t *host, bool has_dma)
{
    *memory = (struct shadow_memory){
        region->base,
        region->size,
        host,
        {pages_map(0, region->size + SLACK), pages_map(0, origin_bytes(region->size))},
        has_dma ? pages_map(0, region->size + SLACK) : NULL,
    };
    return memory->shadow.defined && memory->shadow.origins && (memory->marks || !has_dma);
}

void shadow_memory_close(struct shadow_memory *memory)
{
    pages_unmap(memory->shadow.defined, memory->size + SLACK);
    pages_unmap(memory->marks, memory->size + SLACK);
    pages_unmap(memory->shadow.origins, origin_bytes(memory->size));
}

struct shadow_memory shadow_memory_view(const struct shadow_memory *memory, uint64_t base,
                                        ob_range part)
{
    size_t offset = part.address - memory->base;
    return (struct shadow_memory){
        base,
        part.size,
        memory->host + offset,
        {memory->shadow.defined + offset, memory->shadow.origins + offset / GRANULE},
        memory->marks ? memory->marks + offset : NULL};
}

/* Most ranges are one function's frame, and too small to ask the system about. */
static void clear(void *bytes, size_t size)
{
    enum { SMALL = 64 * 1024 };
    if (size < SMALL)
        memset(bytes, 0, size);
    else
        pages_zero(bytes, size);
}

void shadow_memory_set(const struct shadow_memory *memory, ob_range range, bool written)
{
    size_t offset = range.address - memory->base;
    if (written) {
        memset(memory->shadow.defined + offset, 0xff, range.size);
        return;
    }
    clear(memory->shadow.defined + offset, range.size);
    clear(memory->shadow.origins + offset / GRANULE, origin_bytes(offset % GRANULE + range.size));
}

const struct shadow_memory *shadow_memory_find(const struct hart_shadow *shadow, uint64_t address,
                                               uint64_t size)
{
    for (const struct shadow_memory *at = shadow->views; at < shadow->views + shadow->view_count;
         at++)
        if (range_holds(at->base, at->size, address, size))
            return at;
    return NULL;
}

/* An access may straddle two memories. */
static struct doubt load_bytes(struct hart *hart, const struct site *site, uint64_t address,
                               size_t size)
{
    struct doubt all = NO_DOUBT;
    for (size_t i = size; i-- > 0;) {
        struct doubt byte = shadow_load(hart, site, hart_wrap(hart, address + i), 1);
        all = (struct doubt){all.undefined << 8 | byte.undefined, either_doubt(byte, all).origin};
    }
    return all;
}

struct doubt shadow_load(struct hart *hart, const struct site *site, uint64_t address, size_t size)
{
    const struct shadow_memory *memory = memory_holding(hart->shadow, address, size);
    if (!memory)
        return size > 1 ? load_bytes(hart, site, address, size) : NO_DOUBT;
    check_load(hart, site, address, size);
    struct doubt doubt = shadow_get(memory->shadow, address - memory->base, size);
    if (doubt.undefined && !doubt.origin.pc && !doubt.origin.detail)
        doubt.origin = (struct origin){
            (uint32_t)site->pc, (uint32_t)address + (unsigned)__builtin_ctzll(doubt.undefined) / 8};
    return doubt;
}

void shadow_store(struct hart *hart, uint64_t address, size_t size, struct doubt doubt)
{
    const struct shadow_memory *memory = memory_holding(hart->shadow, address, size);
    if (memory)
        shadow_set(memory->shadow, address - memory->base, size, doubt);
    else if (size > 1)
        for (size_t i = 0; i < size; i++, doubt.undefined >>= 8)
            shadow_store(hart, hart_wrap(hart, address + i), 1, doubt);
}
