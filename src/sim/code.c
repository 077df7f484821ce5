#include "sim/board.h"

#include "sim/stack.h"
#include <stdlib.h>

enum {
    ARENA_SIZE = 96 << 20, /* about 400,000 instructions */
    ARENA_RESERVE = 8 << 20,
    BUCKET_COUNT = 1 << 16,
};

bool code_open(struct code *code)
{
    if (!arena_open(&code->arena, ARENA_SIZE))
        return false;
    code->hot_at = UINT32_MAX;
    code_clear(code);
    return true;
}

void code_close(struct code *code)
{
    arena_close(&code->arena);
    free(code->traced);
}

void code_clear(struct code *code)
{
    arena_clear(&code->arena);
    code->buckets = arena_take(&code->arena, BUCKET_COUNT * sizeof(struct site *));
    code->newest = NULL;
    memset(code->extents, 0, sizeof code->extents);
    code->doomed = false;
}

void *code_allocate(struct sim *sim, size_t size)
{
    if (arena_room(&sim->code.arena) < ARENA_RESERVE)
        sim_discard_code(sim);
    return arena_take(&sim->code.arena, size);
}

struct native_result code_not_compiled(struct hart *hart, uint64_t cycles, uint64_t pc)
{
    (void)hart;
    return (struct native_result){cycles, pc};
}

static bool fetch_parcel(const struct sim *sim, uint64_t address, uint32_t *parcel)
{
    const struct region *memory = machine_memory_at(sim->machine, address);
    if (!memory || !(memory->access & ACCESS_EXECUTE) || address % 2)
        return false;
    const uint8_t *host = sim->memories[memory - sim->machine->regions];
    *parcel = (uint32_t)load_le(host + (address - memory->base), 2);
    return true;
}

bool code_fetch(const struct sim *sim, uint64_t pc, uint32_t *bits)
{
    uint32_t high = 0;
    if (!fetch_parcel(sim, pc, bits))
        return false;
    if (((*bits & 3) == 3 || !isa_has(&sim->machine->isa, EXT_C)) &&
        !fetch_parcel(sim, pc + 2, &high))
        return false;
    *bits |= high << 16;
    return true;
}

static struct site **bucket_of(const struct code *code, uint64_t pc)
{
    return &code->buckets[(pc >> 1 ^ pc >> 17) % BUCKET_COUNT];
}

struct site *code_find(const struct code *code, uint64_t pc)
{
    struct site *site = *bucket_of(code, pc);
    while (site && site->pc != pc)
        site = site->chain;
    return site;
}

static void note_extent(struct sim *sim, uint64_t address)
{
    const struct region *memory = machine_memory_at(sim->machine, address);
    if (!memory)
        return;
    size_t index = (size_t)(memory - sim->machine->regions);
    uint64_t *start = &sim->code.extents[index].start, *end = &sim->code.extents[index].end;
    *start = *start == *end ? address : MIN(*start, address);
    *end = MAX(*end, address + 2);
}

bool code_has_breakpoint(const struct code *code, uint64_t pc)
{
    for (size_t i = 0; i < code->breakpoint_count; i++)
        if (code->breakpoints[i] == pc)
            return true;
    return false;
}

struct site *code_site(struct sim *sim, uint64_t pc)
{
    struct code *code = &sim->code;
    struct site *site = code_find(code, pc);
    if (site)
        return site;

    uint32_t bits;
    site = code_allocate(sim, sizeof *site);
    site->pc = pc;
    site->unfetchable = !code_fetch(sim, pc, &bits);
    site->insn = decode(&sim->machine->isa, site->unfetchable ? 0 : bits);
    site->config.vtype = UINT16_MAX;
    site->native = code_not_compiled;
    site->hot_at = code->hot_at;
    site->breakpoint = code_has_breakpoint(code, pc);
    for (size_t i = 0; i < code->traced_count; i++)
        site->traced |= range_holds(code->traced[i].address, code->traced[i].size, pc, 1);
    site->grows_stack = sim->hart.stack.size && site_may_grow_stack(sim, site);
    note_extent(sim, pc);
    note_extent(sim, pc + site->insn.length - 2);

    site->chain = *bucket_of(code, pc);
    site->older = code->newest;
    return *bucket_of(code, pc) = code->newest = site;
}

bool code_is_stale(const struct sim *sim)
{
    for (const struct site *site = sim->code.newest; site; site = site->older) {
        uint32_t bits;
        if (code_fetch(sim, site->pc, &bits) && (site->unfetchable || bits != site->insn.bits))
            return true;
    }
    return false;
}

bool code_overlaps(const struct code *code, size_t index, uint64_t address, uint64_t size)
{
    uint64_t start = code->extents[index].start;
    return ranges_overlap(start, code->extents[index].end - start, address, size);
}
