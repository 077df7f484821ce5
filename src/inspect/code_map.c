#include "inspect/code_map.h"

#include "base/error.h"
#include <stdlib.h>

/* Mapping symbols come in no order, so each is noted at its byte before any is acted on. */
enum { STARTS_CODE = MARK_INSIDE + 1, STARTS_DATA };

static struct code_area *area_at(const struct code_map *map, uint64_t address)
{
    for (struct code_area *area = map->areas; area < map->areas + map->area_count; area++)
        if (range_holds(area->section.address, area->section.size, address, 1))
            return area;
    return NULL;
}

enum mark code_map_mark(const struct code_map *map, uint64_t address)
{
    const struct code_area *area = area_at(map, address);
    return area ? area->marks[address - area->section.address] : MARK_UNKNOWN;
}

static void add_area(void *context, const struct section *section)
{
    struct code_map *map = context;
    if (!section->code || map->failed)
        return;
    struct code_area *areas = reallocarray(map->areas, map->area_count + 1, sizeof *areas);
    uint8_t *marks = areas ? calloc(section->size, 1) : NULL;
    map->areas = areas ? areas : map->areas;
    map->failed = !marks;
    if (marks)
        areas[map->area_count++] = (struct code_area){*section, marks};
}

static void add_pending(struct code_map *map, uint64_t address)
{
    if (map->pending_count == map->pending_capacity) {
        size_t capacity = 2 * map->pending_capacity + 64;
        uint64_t *pending = reallocarray(map->pending, capacity, sizeof *pending);
        map->failed |= !pending;
        if (!pending)
            return;
        map->pending = pending;
        map->pending_capacity = capacity;
    }
    map->pending[map->pending_count++] = address & low_mask(map->image->xlen);
}

/* ---- Data ---- */

static void note_mapping(void *context, uint64_t address, bool code)
{
    struct code_area *area = area_at(context, address);
    uint8_t *mark = area ? &area->marks[address - area->section.address] : NULL;
    if (mark && *mark != STARTS_CODE) /* with both at one address, the data is empty */
        *mark = code ? STARTS_CODE : STARTS_DATA;
    if (code)
        add_pending(context, address);
}

/* Older assemblers leave out $x, so a function ends the data before it too. */
static void mark_mapped_data(struct code_map *map)
{
    const ob_image *image = map->image;
    image_each_mapping(image, note_mapping, map);
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->code && at->size && code_map_mark(map, at->address) == MARK_UNKNOWN)
            note_mapping(map, at->address, true);

    for (struct code_area *area = map->areas; area < map->areas + map->area_count; area++) {
        bool is_data = false;
        for (uint8_t *mark = area->marks; mark < area->marks + area->section.size; mark++) {
            is_data = *mark == MARK_UNKNOWN ? is_data : *mark == STARTS_DATA;
            *mark = is_data ? MARK_DATA : MARK_UNKNOWN;
        }
    }
}

static void mark_variables(struct code_map *map)
{
    const ob_image *image = map->image;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count;
         at++) {
        struct code_area *area = at->code || !at->section_end ? NULL : area_at(map, at->address);
        uint64_t offset = area ? at->address - area->section.address : 0;
        if (area)
            memset(area->marks + offset, MARK_DATA, MIN(at->size, area->section.size - offset));
    }
}

ob_status code_map_open(struct code_map *map, const ob_image *image, ob_error *error)
{
    *map = (struct code_map){image, image_may_be_compressed(image) ? 2 : 4};
    image_each_section(image, add_area, map);
    mark_mapped_data(map);
    mark_variables(map);
    return map->failed ? OUT_OF_MEMORY(error) : OB_OK;
}

void code_map_close(struct code_map *map)
{
    for (size_t i = 0; i < map->area_count; i++)
        free(map->areas[i].marks);
    free(map->areas);
    free(map->pending);
    *map = (struct code_map){0};
}

/* ---- Instructions ---- */

struct insn code_map_decode(const struct code_map *map, const struct code_area *area,
                            uint64_t offset)
{
    struct isa isa = isa_with_everything(map->image->xlen);
    if (map->alignment == 4) /* a vendor may then use the compressed encodings for its own */
        isa.extensions &= ~(unsigned)EXT_C;
    uint64_t room = area->section.size - offset;
    uint32_t bits = 0;
    memcpy(&bits, area->section.bytes + offset, MIN(room, sizeof bits));
    struct insn insn = decode(&isa, bits);
    if (insn.length > room)
        return decode(&isa, 0);
    isa.quirks = 0; /* Coral lacks some instructions as well as adding some */
    return insn.kind == KIND_ILLEGAL ? decode(&isa, bits) : insn;
}

/* Whether the instruction after it is only ever reached from elsewhere. */
static bool never_falls_through(const struct insn *insn)
{
    return ((insn->kind == KIND_JAL || insn->kind == KIND_JALR) && insn->rd == 0) ||
           (insn->kind == KIND_SYSTEM &&
            (insn->function == FN_MRET || insn->function == FN_MPAUSE));
}

static bool is_unmarked(const struct code_area *area, uint64_t offset, unsigned length)
{
    static const uint8_t unknown[4] = {MARK_UNKNOWN};
    return range_holds(0, area->section.size, offset, length) &&
           memcmp(area->marks + offset, unknown, length) == 0;
}

/* Marks instructions from `offset` up to `end`, and after that for as long as each leads on. */
static void walk(struct code_map *map, struct code_area *area, uint64_t offset, uint64_t end)
{
    struct insn previous = {.kind = KIND_ILLEGAL};
    for (bool leads_on = true; offset < area->section.size && (leads_on || offset < end);) {
        struct insn insn = code_map_decode(map, area, offset);
        if (!insn.bits || !is_unmarked(area, offset, insn.length)) { /* zeros are padding */
            leads_on = false;
            offset += map->alignment;
            continue;
        }
        memset(area->marks + offset, MARK_INSIDE, insn.length);
        area->marks[offset] = MARK_INSTRUCTION;

        uint64_t target = area->section.address + offset + (uint64_t)insn.imm;
        if (insn.kind == KIND_BRANCH || insn.kind == KIND_JAL)
            add_pending(map, target);
        else if (insn.kind == KIND_JALR && previous.kind == KIND_AUIPC && previous.rd == insn.rs1)
            add_pending(map, target - previous.length + (uint64_t)previous.imm);
        offset += insn.length;
        /* A function may end with a call that never returns. */
        leads_on = !never_falls_through(&insn) && offset != end;
        previous = insn;
    }
}

static void walk_from(struct code_map *map, uint64_t address, uint64_t size)
{
    struct code_area *area = area_at(map, address);
    uint64_t offset = area ? address - area->section.address : 0;
    if (area && address % 2 == 0)
        walk(map, area, offset, add_saturating(offset, size));
}

static void follow_pending(struct code_map *map)
{
    while (map->pending_count)
        walk_from(map, map->pending[--map->pending_count], 0);
}

/*
 * Whether it ends a routine in a way that data seldom imitates. One halfword in 32 is a compressed
 * jump, so a jump only counts if what follows is padding, or is accounted for.
 */
static bool ends_routine(const struct code_map *map, const struct code_area *area, uint64_t offset,
                         const struct insn *insn)
{
    uint64_t next = offset + insn->length;
    if (insn->kind == KIND_SYSTEM || !never_falls_through(insn))
        return insn->kind == KIND_SYSTEM;
    if (insn->kind == KIND_JALR)
        return insn->length == 4 || insn->rs1 == 1;
    return area_at(map, area->section.address + offset + (uint64_t)insn->imm) &&
           (!is_unmarked(area, next, 2) || !load_le(area->section.bytes + next, 2));
}

/* Code that only a pointer leads to shows as legal instructions that end as a routine does. */
static void find_unreached(struct code_map *map, struct code_area *area)
{
    for (uint64_t start = 0, offset = 0; offset < area->section.size;) {
        struct insn insn = {.kind = KIND_ILLEGAL};
        if (area->marks[offset] == MARK_UNKNOWN)
            insn = code_map_decode(map, area, offset);
        if (insn.kind == KIND_ILLEGAL || !is_unmarked(area, offset, insn.length)) {
            start = offset += map->alignment;
        } else if (ends_routine(map, area, offset, &insn)) {
            walk(map, area, start, offset + insn.length);
            follow_pending(map);
            start = offset += insn.length;
        } else {
            offset += insn.length;
        }
    }
}

ob_status code_map_find_instructions(struct code_map *map, ob_error *error)
{
    const ob_image *image = map->image;
    for (const struct symbol *at = image->symbols; at < image->symbols + image->symbol_count; at++)
        if (at->code && at->size)
            walk_from(map, at->address, at->size);
    add_pending(map, image->entry);
    follow_pending(map);
    for (size_t i = 0; i < map->area_count; i++)
        find_unreached(map, &map->areas[i]);
    return map->failed ? OUT_OF_MEMORY(error) : OB_OK;
}
