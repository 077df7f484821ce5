/* The checker's life, and the host's side of it. */
#include "sim/check/checker.h"

#include "base/items.h"
#include "sim/board.h"
#include "sim/check/shadow.h"
#include <stdlib.h>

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
static void add_view(struct hart *hart, uint64_t base)
{
    struct hart_shadow *shadow = hart->shadow;
    const struct checker *checker = shadow->checker;
    struct bus_place place = bus_locate(hart->sim, hart, base);
    for (size_t i = 0; i < checker->memory_count && place.host; i++) {
        if (checker->memories[i].base != place.region->base)
            continue;
        struct shadow_memory *view = &shadow->views[shadow->view_count++];
        *view =
            shadow_memory_view(&checker->memories[i], base, (ob_range){place.physical, place.room});
        for (size_t n = 0; n < checker->constant_count && place.region->access & ACCESS_WRITE; n++)
            view->guarded = range_round(view->guarded, part_in(view, checker->constants[n]));
    }
}

void checker_remap(struct checker *checker)
{
    struct sim *sim = checker->sim;
    FOR_EACH_HART (hart, sim) {
        hart->shadow->null_size = checker->null_size;
        hart->shadow->view_count = 0;
        hart->shadow->recent = hart->shadow->views;
        for (size_t i = 0; i < checker->memory_count; i++)
            add_view(hart, checker->memories[i].base);
        for (size_t i = 0; i < OB_WINDOW_COUNT; i++)
            if (sim->windows[i].size)
                add_view(hart, sim->windows[i].base);
    }
}

/* Registers start out defined: compilers save and restore them without having set them. */
void checker_reset(struct checker *checker)
{
    FOR_EACH_HART (hart, checker->sim) {
        struct hart_shadow *shadow = hart->shadow;
        if (checker->flight_count)
            checker_end_transfers(hart, NULL);
        memset(shadow, 0, sizeof *shadow);
        memset(shadow->v_defined, 0xff, sizeof shadow->v_defined);
        shadow->doubtful = 1;
        shadow->checker = checker;
    }
    pages_zero(checker->pieces, MAX_PIECES * sizeof *checker->pieces);
    checker_remap(checker);
    checker_forget_reports(checker);
}

void checker_forget_reports(struct checker *checker)
{
    if (checker->report_count)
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
    bool ok = (checker->flights = pages_map(0, MAX_FLIGHTS * sizeof *checker->flights)) &&
              (checker->pieces = pages_map(0, MAX_PIECES * sizeof *checker->pieces));
    FOR_EACH_HART (hart, sim)
        ok = ok && (hart->shadow = malloc(sizeof *hart->shadow));
    for (size_t i = 0; i < machine->region_count && ok; i++)
        if (sim->memories[i])
            ok = shadow_memory_open(&checker->memories[checker->memory_count++],
                                    &machine->regions[i], sim->memories[i], sim->dma);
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
    FOR_EACH_HART (hart, checker->sim) {
        free(hart->shadow);
        hart->shadow = NULL;
    }
    pages_unmap(checker->flights, MAX_FLIGHTS * sizeof *checker->flights);
    pages_unmap(checker->pieces, MAX_PIECES * sizeof *checker->pieces);
    free(checker->constants);
    free(checker);
}

static void set_allocators(struct checker *checker, const ob_heap_function *allocators,
                           size_t count)
{
    bool same = count == checker->allocator_count;
    checker->allocator_count = count;
    for (size_t i = 0; i < count; i++) {
        same &= checker->allocators[i].entry == allocators[i].entry;
        checker->allocators[i] = allocators[i];
    }
    if (!same)
        sim_discard_code(checker->sim);
}

bool checker_instrument(struct checker *checker, const ob_instruments *instruments)
{
    const ob_range *constants = instruments->constants;
    size_t count = instruments->constant_count;
    set_allocators(checker, instruments->allocators,
                   MIN(instruments->allocator_count, OB_MAX_HEAP_FUNCTIONS));
    if (checker->null_size == instruments->null_size &&
        same_items(checker->constants, checker->constant_count, constants, count,
                   sizeof *constants))
        return true;
    checker->null_size = instruments->null_size;
    checker->constants = replace_items(checker->constants, &checker->constant_count, constants,
                                       count, sizeof *constants);
    checker_remap(checker);
    return checker->constants;
}

void checker_define_register(const struct hart *hart, unsigned number)
{
    if (number < OB_REGISTER_PC) {
        set_scalar_doubt(hart->shadow, number, NO_DOUBT);
    } else if (number >= OB_REGISTER_F0 && number < OB_REGISTER_CSR) {
        set_scalar_doubt(hart->shadow, SCALAR_F0 + number - OB_REGISTER_F0, NO_DOUBT);
    } else if (number >= OB_REGISTER_V0) {
        size_t reg = (number - OB_REGISTER_V0) / 16, word = number % 16;
        memset(hart->shadow->v_defined + reg * hart->isa.vlen / 8 + 8 * word, 0xff, 8);
    }
}

void checker_set_memory(struct checker *checker, ob_range range, bool written)
{
    const struct hart_shadow *shadow = sim_hart(checker->sim)->shadow;
    for (size_t i = 0; i < shadow->view_count; i++) {
        ob_range part = part_in(&shadow->views[i], range);
        if (part.size)
            shadow_memory_set(&shadow->views[i], part, written);
    }
}

void checker_copy_memory(struct checker *checker, uint64_t to, uint64_t from, uint64_t size)
{
    const struct hart_shadow *shadow = checker->sim->harts->shadow;
    const struct shadow_memory *source = shadow_memory_find(shadow, from, size),
                               *destination = shadow_memory_find(shadow, to, size);
    size_t in = from - source->base, out = to - destination->base;
    bool defined = shadow_defined_run(source->shadow, in, size) == size;
    memmove(destination->shadow.defined + out, source->shadow.defined + in, size);
    if (!defined)
        memmove(destination->shadow.origins + out / GRANULE, source->shadow.origins + in / GRANULE,
                divide_up(size, GRANULE) * sizeof(struct origin));
}

bool checker_find_undefined(struct checker *checker, ob_range range, ob_finding *finding)
{
    const struct hart_shadow *shadow = sim_hart(checker->sim)->shadow;
    const struct shadow_memory *memory;
    while (range.size && (memory = shadow_memory_find(shadow, range.address, 1))) {
        size_t offset = range.address - memory->base, size = part_in(memory, range).size;
        size_t run = shadow_defined_run(memory->shadow, offset, size);
        range = (ob_range){range.address + run, range.size - run};
        if (run == size)
            continue;
        struct doubt doubt = shadow_get(memory->shadow, offset + run, 1);
        *finding = finding_from(shadow, OB_MISUSE_OUTPUT, doubt.origin);
        finding->address = range.address;
        finding->hart = sim_hart(checker->sim)->id;
        finding->partly = doubt.undefined != 0xff;
        if (finding->origin_pc == OB_UNKNOWN)
            finding->origin_address = range.address;
        return true;
    }
    return false;
}

void checker_check_output(struct hart *hart, ob_range range)
{
    ob_finding finding;
    hart->sim->selected = hart;
    if (checker_find_undefined(hart->shadow->checker, range, &finding)) {
        finding.pc = hart->pc - 4;
        report_finding(hart, finding, hart->sim->wait);
    }
}
