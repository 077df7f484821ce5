#include "sim/board.h"

#include "sim/stack.h"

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
}

void code_clear(struct code *code)
{
    arena_clear(&code->arena);
    code->buckets = arena_take(&code->arena, BUCKET_COUNT * sizeof(struct site *));
    code->newest = NULL;

    code->doomed = false;
}

void *code_allocate(struct engine *engine, size_t size)
{
    if (arena_room(&engine->code.arena) < ARENA_RESERVE)
        engine_discard_code(engine);
    return arena_take(&engine->code.arena, size);
}

struct native_result code_not_compiled(struct hart *hart, uint64_t cycles, uint64_t pc)
{
    (void)hart;
    return (struct native_result){cycles, pc};
}

bool code_fetch(const struct hart *hart, uint64_t pc, uint32_t *bits)
{
    const uint8_t *low = memory_executable(hart, pc);
    if (!low || pc % 2)
        return false;
    *bits = (uint32_t)load_le(low, 2);
    if ((*bits & 3) != 3 && isa_has(&hart->isa, EXT_C))
        return true;
    const uint8_t *high = memory_executable(hart, pc + 2);
    *bits |= high ? (uint32_t)load_le(high, 2) << 16 : 0;
    return high;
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

static struct site *add_site(struct engine *engine, uint64_t pc)
{
    const struct sim *sim = engine->sim;
    const struct hart *hart = engine->hart;
    struct code *code = &engine->code;
    struct site *site = code_allocate(engine, sizeof *site);
    uint32_t bits;
    site->pc = pc;
    site->unfetchable = !code_fetch(hart, pc, &bits);
    site->insn = decode(&hart->isa, site->unfetchable ? 0 : bits);
    for (size_t half = 0; half < site->insn.length / 2 && !site->unfetchable; half++)
        site->halves[half] = memory_executable(hart, pc + 2 * half);
    site->config.vtype = UINT16_MAX;
    site->native = code_not_compiled;
    site->hot_at = code->hot_at;
    site->breakpoint = sim_has_breakpoint(sim, pc) || pc == sim->kernel_return;
    for (size_t i = 0; i < sim->traced_count; i++)
        site->traced |= range_holds(sim->traced[i].address, sim->traced[i].size, pc, 1);
    site->grows_stack = hart->stack.size && site_may_grow_stack(hart, site);

    code->lowest = code->newest ? MIN(code->lowest, pc) : pc;
    code->highest = code->newest ? MAX(code->highest, pc) : pc;
    site->chain = *bucket_of(code, pc);
    site->older = code->newest;
    return *bucket_of(code, pc) = code->newest = site;
}

struct site *code_site(struct engine *engine, uint64_t pc)
{
    struct site *site = code_find(&engine->code, pc);
    return LIKELY(site) ? site : add_site(engine, pc);
}

bool code_is_stale(const struct code *code)
{
    for (const struct site *site = code->newest; site; site = site->older)
        for (unsigned half = 0; half < 2 && site->halves[half]; half++)
            if (load_le(site->halves[half], 2) != (site->insn.bits >> 16 * half & 0xffff))
                return true;
    return false;
}
