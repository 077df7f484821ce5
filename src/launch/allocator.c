#include <outboard/allocator.h>

#include "base/error.h"
#include "base/text.h"
#include <inttypes.h>
#include <stdlib.h>

struct ob_allocator {
    ob_range whole;
    struct block {
        ob_range range;
        struct block *next;
    } *blocks; /* those in use, lowest first */
};

ob_status ob_allocator_open(ob_allocator **allocator, ob_range range, ob_error *error)
{
    *allocator = calloc(1, sizeof **allocator);
    if (!*allocator)
        return OUT_OF_MEMORY(error);
    (*allocator)->whole = range;
    return OB_OK;
}

void ob_allocator_free(ob_allocator *allocator)
{
    while (allocator && allocator->blocks)
        ob_allocator_release(allocator, allocator->blocks->range.address, NULL);
    free(allocator);
}

static ob_status insert(struct block **above, ob_range range, ob_error *error)
{
    struct block *block = malloc(sizeof *block);
    if (!block)
        return OUT_OF_MEMORY(error);
    *block = (struct block){range, *above};
    *above = block;
    return OB_OK;
}

ob_status ob_allocator_allocate(uint64_t *address, ob_allocator *allocator, uint64_t size,
                                uint64_t alignment, ob_error *error)
{
    if (!is_power_of_two(alignment))
        return FAIL(error, OB_ERROR_ARGUMENT, "an alignment of %" PRIu64 " is not a power of two",
                    alignment);
    size = MAX(size, 1);
    uint64_t start = allocator->whole.address, largest = 0;
    for (struct block **above = &allocator->blocks;; above = &(*above)->next) {
        uint64_t end =
            *above ? (*above)->range.address : allocator->whole.address + allocator->whole.size;
        *address = (end - size) & -alignment;
        /* What the alignment leaves over goes with the block, as in RefSi's driver. */
        if (size <= end - start && *address >= start)
            return insert(above, (ob_range){*address, end - *address}, error);
        largest = MAX(largest, end - start);
        if (!*above)
            return FAIL(error, OB_ERROR_FIT,
                        "the device has no room for %s bytes; its largest gap has %s",
                        grouped(size).text, grouped(largest).text);
        start = end + (*above)->range.size;
    }
}

ob_status ob_allocator_claim(ob_allocator *allocator, ob_range range, ob_error *error)
{
    struct block **above = &allocator->blocks;
    range.size = MAX(range.size, 1);
    while (*above && (*above)->range.address + (*above)->range.size <= range.address)
        above = &(*above)->next;
    if (!range_holds(allocator->whole.address, allocator->whole.size, range.address, range.size) ||
        (*above && (*above)->range.address < range.address + range.size))
        return FAIL(error, OB_ERROR_FIT, "the %s bytes at 0x%" PRIx64 " are not free",
                    grouped(range.size).text, range.address);
    return insert(above, range, error);
}

ob_status ob_allocator_release(ob_allocator *allocator, uint64_t address, ob_error *error)
{
    for (struct block **link = &allocator->blocks, *block; (block = *link); link = &block->next)
        if (block->range.address == address) {
            *link = block->next;
            free(block);
            return OB_OK;
        }
    return FAIL(error, OB_ERROR_ARGUMENT, "nothing has been allocated at 0x%" PRIx64, address);
}
