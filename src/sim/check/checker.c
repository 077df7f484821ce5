/* The checker's life, and the host's side of it. */
#include "sim/check/checker.h"

#include "sim/board.h"
#include "sim/check/shadow.h"
#include <stdlib.h>

/* Registers start out defined: compilers save and restore them without having set them. */
static void reset_hart(struct hart_shadow *shadow, struct checker *checker)
{
    memset(shadow, 0, sizeof *shadow);
    memset(shadow->v_defined, 0xff, sizeof shadow->v_defined);
    shadow->doubtful = 1;
    shadow->checker = checker;
    shadow->recent = checker->memories;
}

void checker_reset(struct checker *checker)
{
    reset_hart(checker->sim->hart.shadow, checker);
    memset(checker->reported, 0, sizeof checker->reported);
    checker->report_count = 0;
}

struct checker *checker_open(struct sim *sim)
{
    const ob_machine *machine = sim->machine;
    struct checker *checker = calloc(1, sizeof *checker);
    if (!checker)
        return NULL;
    checker->sim = sim;
    bool ok = (sim->hart.shadow = malloc(sizeof *sim->hart.shadow));
    for (size_t i = 0; i < machine->region_count && ok; i++)
        if (sim->memories[i])
            ok = shadow_memory_open(&checker->memories[checker->memory_count++],
                                    &machine->regions[i], sim->memories[i]);
    if (!ok) {
        checker_close(checker);
        return NULL;
    }
    checker_reset(checker);
    return checker;
}

void checker_close(struct checker *checker)
{
    if (!checker)
        return;
    for (size_t i = 0; i < checker->memory_count; i++)
        shadow_memory_close(&checker->memories[i]);
    free(checker->sim->hart.shadow);
    checker->sim->hart.shadow = NULL;
    free(checker->constants);
    free(checker);
}

/* Of size 0 if there is none. */
static ob_range part_in(const struct shadow_memory *memory, ob_range range)
{
    if (!ranges_overlap(memory->base, memory->size, range.address, range.size))
        return (ob_range){0};
    uint64_t start = MAX(memory->base, range.address);
    return (ob_range){
        start, MIN(memory->size - (start - memory->base), range.size - (start - range.address))};
}

static ob_range range_round(ob_range a, ob_range b)
{
    if (!a.size || !b.size)
        return a.size ? a : b;
    uint64_t start = MIN(a.address, b.address);
    return (ob_range){start, MAX(a.address - start + a.size, b.address - start + b.size)};
}

/* A store to a read-only memory faults, which says it all. */
static void guard(const struct checker *checker, struct shadow_memory *memory)
{
    memory->guarded = (ob_range){0};
    if (machine_memory_at(checker->sim->machine, memory->base)->access & ACCESS_WRITE)
        for (size_t i = 0; i < checker->constant_count; i++)
            memory->guarded = range_round(memory->guarded, part_in(memory, checker->constants[i]));
}

bool checker_protect(struct checker *checker, const ob_range *constants, size_t count)
{
    if (count == checker->constant_count &&
        (!count || memcmp(checker->constants, constants, count * sizeof *constants) == 0))
        return true;
    free(checker->constants);
    checker->constants = calloc(count + 1, sizeof *constants);
    checker->constant_count = checker->constants ? count : 0;
    for (size_t i = 0; i < checker->constant_count; i++)
        checker->constants[i] = constants[i];
    for (size_t i = 0; i < checker->memory_count; i++)
        guard(checker, &checker->memories[i]);
    return checker->constants;
}

void checker_define_register(struct checker *checker, unsigned number)
{
    struct hart *hart = &checker->sim->hart;
    if (number < OB_REGISTER_PC) {
        set_scalar_doubt(hart->shadow, number, NO_DOUBT);
    } else if (number >= OB_REGISTER_F0 && number < OB_REGISTER_CSR) {
        set_scalar_doubt(hart->shadow, SHADOW_F0 + number - OB_REGISTER_F0, NO_DOUBT);
    } else if (number >= OB_REGISTER_V0) {
        size_t reg = (number - OB_REGISTER_V0) / 16, word = number % 16;
        memset(hart->shadow->v_defined + reg * hart->isa.vlen / 8 + 8 * word, 0xff, 8);
    }
}

void checker_set_memory(struct checker *checker, ob_range range, bool written)
{
    for (size_t i = 0; i < checker->memory_count; i++) {
        ob_range part = part_in(&checker->memories[i], range);
        if (part.size)
            shadow_memory_set(&checker->memories[i], part, written);
    }
}

bool checker_find_undefined(struct checker *checker, ob_range range, ob_finding *finding)
{
    const struct shadow_memory *memory;
    while (range.size && (memory = shadow_memory_find(checker, range.address, 1))) {
        size_t offset = range.address - memory->base, size = part_in(memory, range).size;
        size_t run = shadow_defined_run(memory->shadow, offset, size);
        range = (ob_range){range.address + run, range.size - run};
        if (run == size)
            continue;
        struct doubt doubt = shadow_get(memory->shadow, offset + run, 1);
        *finding = finding_from(checker, OB_MISUSE_OUTPUT, doubt.origin);
        finding->address = range.address;
        finding->partly = doubt.undefined != 0xff;
        if (finding->origin_pc == OB_UNKNOWN)
            finding->origin_address = range.address;
        return true;
    }
    return false;
}
