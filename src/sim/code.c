#include "sim/board.h"

#include "sim/stack.h"
#include "sim/timeline.h"

enum {
    ARENA_SIZE = 96 << 20, /* about 400,000 instructions */
    ARENA_RESERVE = 8 << 20,
    BUCKET_COUNT = 1 << 16,
};

/* A copy of neighbouring bytes of code, which is far quicker to compare than their sites are. */
struct stretch {
    const uint8_t *host;
    struct stretch *older;
    uint8_t size, bytes[111];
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
    code->stretches = NULL;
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

struct insn code_peek(const struct hart *hart, uint64_t pc)
{
    uint32_t bits;
    return decode(&hart->isa, code_fetch(hart, pc, &bits) ? bits : 0);
}

/* Neighbours stay neighbours, and yet every bit counts, since a guest may jump anywhere. */
static struct site **bucket_of(const struct code *code, uint64_t pc)
{
    return &code->buckets[(pc >> 1 ^ hash_mix(0, pc >> 17)) % BUCKET_COUNT];
}

struct site *code_find(const struct code *code, uint64_t pc)
{
    struct site *site = *bucket_of(code, pc);
    while (site && site->pc != pc)
        site = site->chain;
    return site;
}

static void remember_half(struct engine *engine, const uint8_t *host, uint16_t half)
{
    struct stretch *last = engine->code.stretches;
    if (!last || host != last->host + last->size || last->size + sizeof half > sizeof last->bytes) {
        last = code_allocate(engine, sizeof *last);
        last->host = host;
        last->older = engine->code.stretches;
        engine->code.stretches = last;
    }
    store_le(last->bytes + last->size, sizeof half, half);
    last->size += sizeof half;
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
        remember_half(engine, memory_executable(hart, pc + 2 * half),
                      (uint16_t)(half ? bits >> 16 : bits));
    site->config.vtype = UINT16_MAX;
    site->native = code_not_compiled;
    site->hot_at = code->hot_at;
    site->breakpoint = sim_has_breakpoint(sim, pc) || pc == sim->kernel_return ||
                       (!pc && sim->guards_null) || timeline_has_signal(sim, site);
    for (size_t i = 0; i < sim->traced_count; i++)
        site->traced |= range_holds(sim->traced[i].address, sim->traced[i].size, pc, 1);
    site->grows_stack = hart->stack.size && site_may_grow_stack(hart, site);

    code->lowest = code->newest ? MIN(code->lowest, pc) : pc;
    code->highest = code->newest ? MAX(code->highest, pc) : pc;
    site->chain = *bucket_of(code, pc);
    return *bucket_of(code, pc) = code->newest = site;
}

struct site *code_site(struct engine *engine, uint64_t pc)
{
    struct site *site = code_find(&engine->code, pc);
    return LIKELY(site) ? site : add_site(engine, pc);
}

bool code_is_stale(const struct code *code)
{
    for (const struct stretch *at = code->stretches; at; at = at->older)
        if (memcmp(at->host, at->bytes, at->size) != 0)
            return true;
    return false;
}
