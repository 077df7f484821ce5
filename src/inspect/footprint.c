/* What an image takes of each memory, whether or not there is room for it. */
#include "inspect/inspection.h"

#include "image/sections.h"
#include <stdlib.h>

/* The most that alignment is taken to leave between two sections that were linked as neighbours. */
enum { MAX_PADDING = 256 };

/* As our scripts and Coral's, picolibc's and CMSIS's name them. */
static const struct bounds {
    ob_part_kind kind;
    const char *name, *start, *end;
} known_bounds[] = {
    {OB_PART_STACK, "stack", "__stack_start__", "__stack_end__"},
    {OB_PART_STACK, "stack", "__StackLimit", "__StackTop"},
    {OB_PART_HEAP, "heap", "__heap_start__", "__heap_end__"},
    {OB_PART_HEAP, "heap", "__heap_start", "__heap_end"},
    {OB_PART_HEAP, "heap", "__HeapBase", "__HeapLimit"},
};

static uint64_t end_of(const ob_part *part)
{
    return add_saturating(part->address, part->size);
}

/* ---- The parts ---- */

struct collector {
    const ob_image *image;
    struct footprint footprint;
};

static void count_section(void *count, const struct section *section)
{
    (void)section;
    ++*(size_t *)count;
}

static void add_section(void *context, const struct section *section)
{
    struct collector *collector = context;
    struct footprint *footprint = &collector->footprint;
    ob_part_kind kind = strcmp(section->name, ".stack") == 0  ? OB_PART_STACK
                        : strcmp(section->name, ".heap") == 0 ? OB_PART_HEAP
                        : section->code                       ? OB_PART_CODE
                        : section->bytes                      ? OB_PART_DATA
                                                              : OB_PART_ZEROS;
    ob_part part = {section->name, kind, section->address, section->size, section->address};
    footprint->parts[footprint->count++] = part;

    part.kind = OB_PART_STORED;
    part.address = image_stored_at(collector->image, section->address);
    if (section->bytes && part.address != section->address)
        footprint->parts[footprint->count++] = part;
}

/* A script may give it a section, or a place within one, which must not then count twice. */
static void add_bounded(struct footprint *footprint, const ob_image *image,
                        const struct bounds *bounds)
{
    const struct symbol *start = image_find(image, bounds->start),
                        *end = image_find(image, bounds->end);
    if (!start || !end || start->address >= end->address)
        return;
    uint64_t size = end->address - start->address;
    for (const ob_part *at = footprint->parts; at < footprint->parts + footprint->count; at++)
        if (range_holds(at->address, at->size, start->address, size))
            return;
    footprint->parts[footprint->count++] =
        (ob_part){bounds->name, bounds->kind, start->address, size, start->address};
}

static int by_address(const void *first, const void *second)
{
    const ob_part *a = first, *b = second;
    return a->address != b->address ? (a->address > b->address ? 1 : -1)
                                    : (int)a->kind - (int)b->kind;
}

struct footprint footprint_of(const ob_image *image, struct strings *owned)
{
    size_t sections = 0;
    image_each_section(image, count_section, &sections);
    ob_part *parts =
        strings_adopt(owned, calloc(2 * sections + COUNT_OF(known_bounds), sizeof *parts));
    struct collector collector = {image, {parts, 0}};
    if (!parts)
        return collector.footprint;
    image_each_section(image, add_section, &collector);
    for (size_t i = 0; i < COUNT_OF(known_bounds); i++)
        add_bounded(&collector.footprint, image, &known_bounds[i]);
    qsort(parts, collector.footprint.count, sizeof *parts, by_address);
    return collector.footprint;
}

/* ---- Their places ---- */

/* Where the part before was meant to go. */
struct trail {
    const ob_part *part;
    const struct region *memory; /* NULL for none */
    bool spilled;                /* it is not all in memory */
};

/* What follows on from a memory that is full was meant for that one, wherever it has landed. */
static struct trail follow(struct trail before, const ob_part *part, const ob_machine *machine)
{
    const struct region *memory = machine ? machine_memory_at(machine, part->address) : NULL;
    bool follows = before.memory &&
                   (part->address <= add_saturating(end_of(before.part), MAX_PADDING) ||
                    (!memory && part->kind == OB_PART_STACK && before.part->kind == OB_PART_HEAP));
    if (follows && (before.spilled || !memory))
        return (struct trail){part, before.memory, true};
    if (!memory || machine_memory_run(machine, part->address, part->size) < part->size)
        return (struct trail){part, memory, true};
    return (struct trail){part, machine_memory_at(machine, end_of(part) - 1), false};
}

/* A part may lie across two memories that adjoin. */
static ob_part share_in(const ob_part *part, const struct region *memory)
{
    ob_part share = *part;
    share.address = MAX(part->address, memory->base);
    share.size = MIN(end_of(part), add_saturating(memory->base, memory->size)) - share.address;
    share.runs_at += share.address - part->address;
    return share;
}

/* Overlays share their bytes, which count once. */
static void measure(ob_memory_use *use)
{
    uint64_t counted_to = 0, end = add_saturating(use->base, use->size);
    for (const ob_part *part = use->parts; part < use->parts + use->part_count; part++) {
        if (use->name && end_of(part) > end)
            use->excess = MAX(use->excess, end_of(part) - end);
        if (part->kind != OB_PART_HEAP && end_of(part) > counted_to) {
            use->used += end_of(part) - MAX(part->address, counted_to);
            counted_to = end_of(part);
        }
    }
}

static ob_memory_use use_of(const struct region *memory, const struct footprint *footprint,
                            const ob_machine *machine, struct strings *owned)
{
    ob_part *parts = strings_adopt(owned, calloc(footprint->count + 1, sizeof *parts));
    ob_memory_use use = {0};
    if (memory)
        use = (ob_memory_use){owned_copy(owned, shouted(memory->name).text), memory->base,
                              memory->size};
    use.parts = parts;
    struct trail trail = {0};
    for (size_t i = 0; parts && i < footprint->count; i++) {
        const ob_part *part = &footprint->parts[i];
        trail = follow(trail, part, machine);
        if (trail.spilled && trail.memory == memory)
            parts[use.part_count++] = *part;
        else if (!trail.spilled && memory &&
                 ranges_overlap(part->address, part->size, memory->base, memory->size))
            parts[use.part_count++] = share_in(part, memory);
    }
    if (parts)
        measure(&use);
    return use;
}

void footprint_place(struct placement *placement, const struct footprint *footprint,
                     const ob_machine *machine, struct strings *owned)
{
    placement->count = 0;
    for (size_t i = 0; machine && i < machine->region_count; i++)
        if (machine->regions[i].type == REGION_MEMORY)
            placement->memories[placement->count++] = &machine->regions[i];
    placement->memories[placement->count++] = NULL;
    for (size_t i = 0; i < placement->count; i++)
        placement->uses[i] = use_of(placement->memories[i], footprint, machine, owned);
}

/* ---- The largest symbols ---- */

static bool holds(const ob_memory_use *use, uint64_t address)
{
    for (const ob_part *part = use->parts; part < use->parts + use->part_count; part++)
        if (range_holds(part->runs_at, part->size, address, 1))
            return true;
    return false;
}

static void offer_symbol(ob_memory_use *use, const struct symbol *symbol)
{
    size_t rank = 0;
    for (; rank < use->largest_count && use->largest[rank].size >= symbol->size; rank++)
        if (use->largest[rank].address == symbol->address) /* another name for the same bytes */
            return;
    if (rank == OB_MAX_LARGEST)
        return;
    use->largest_count = MIN(use->largest_count + 1, OB_MAX_LARGEST);
    memmove(&use->largest[rank + 1], &use->largest[rank],
            (use->largest_count - 1 - rank) * sizeof *use->largest);
    use->largest[rank] = (ob_symbol){symbol->name, symbol->address, symbol->size, symbol->size};
}

void find_largest_symbols(ob_memory_use *use, const ob_image *image, struct strings *owned)
{
    /* From the last, so that a global name wins over a local one. */
    for (size_t i = image->symbol_count; i-- > 0;) {
        const struct symbol *symbol = &image->symbols[i];
        if (symbol->size && symbol->section_end && holds(use, symbol->address))
            offer_symbol(use, symbol);
    }
    for (size_t i = 0; i < use->largest_count; i++)
        use->largest[i].name = owned_copy(owned, symbol_source_name(use->largest[i].name).text);
}
