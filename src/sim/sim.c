/* Builds the board, and gives the host its way in. */
#include "sim/board.h"

#include "base/error.h"
#include "base/text.h"
#include "sim/accelerator/processor.h"
#include "sim/check/checker.h"
#include "sim/devices/dma.h"
#include "sim/jit/jit.h"
#include "sim/timeline.h"
#include "sim/timing/timing.h"
#include <fenv.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { HOST_STACK_BUDGET = 512 * 1024 };

/*
 * Near enough to the guest's own address, the distance fits the displacement of a host load, and
 * native code needs no register for it. It is only a hint: anywhere works.
 */
static uintptr_t preferred_address(const struct region *memory)
{
    return 0x40000000 + (memory->base & 0x3fff0000) + (memory->base >> 30 & 3) * 0x1000000;
}

static ob_status add_regions(struct sim *sim, ob_error *error)
{
    const ob_machine *machine = sim->machine;
    for (size_t i = 0; i < machine->region_count; i++) {
        const struct region *region = &machine->regions[i];
        if (region->type != REGION_MEMORY) {
            device_attach(&sim->devices[i], sim, region);
            continue;
        }
        sim->memories[i] = pages_map(preferred_address(region), region->size + MEMORY_SLACK);
        if (!sim->memories[i])
            return FAIL(error, OB_ERROR_SYSTEM, "the host cannot reserve %s bytes for %s",
                        grouped(region->size).text, region->name);
    }
    return OB_OK;
}

static bool open_hart(struct sim *sim, struct hart *hart, enum tally_detail tally)
{
    hart->sim = sim;
    hart->id = (unsigned)(hart - sim->harts);
    hart->engine = &sim->engines[hart->id % sim->engine_count];
    hart->isa = sim->machine->isa;
    hart->timer_at = NEVER;
    hart->timed = sim->machine->timing.model != TIMING_NONE;
    hart->tallied = tally != TALLY_NOTHING;
    hart->follows_calls = tally >= TALLY_REGION;
    memory_map(hart);
    return (!(hart->timed || hart->tallied) || (hart->timing = timing_open())) &&
           (!hart->tallied || (hart->tally = tally_open(tally == TALLY_CALLS))) &&
           (!hart->follows_calls || (hart->stacks = stacks_open()));
}

static ob_status open_engine(struct sim *sim, struct engine *engine,
                             const struct sim_options *options, ob_error *error)
{
    engine->sim = sim;
    engine->hart = &sim->harts[engine - sim->engines];
    if (!code_open(&engine->code))
        return OUT_OF_MEMORY(error);
    bool compiles =
        options->engine != OB_ENGINE_INTERP && (engine == sim->engines || sim->engines->jit);
    return compiles ? jit_open(&engine->jit, engine, options, error) : OB_OK;
}

static ob_status build(struct sim *sim, const struct sim_options *options, ob_error *error)
{
    unsigned harts = (unsigned)sim->machine->harts, engines = MIN(MAX(options->threads, 1), harts);
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &stack);
    sim->host_stack = MIN(HOST_STACK_BUDGET, stack.rlim_cur / 4);
    sim->kernel_return = NO_PC;
    sim->listen = options->listen;
    sim->listener = options->context;
    pthread_mutex_init(&sim->host_lock, NULL);
    pthread_mutex_init(&sim->atomics_lock, NULL);
    sim->hart_count = (sim->harts = pages_map(0, harts * sizeof *sim->harts)) ? harts : 0;
    sim->engine_count = (sim->engines = pages_map(0, engines * sizeof *sim->engines)) ? engines : 0;
    bool has_dma = machine_dma(sim->machine);
    sim->dma = has_dma ? pages_map(0, (harts + 1) * sizeof *sim->dma) : NULL;
    if (!sim->harts || !sim->engines || (has_dma && !sim->dma))
        return OUT_OF_MEMORY(error);

    TRY(add_regions(sim, error));
    FOR_EACH_ENGINE (engine, sim)
        TRY(open_engine(sim, engine, options, error));
    FOR_EACH_HART (hart, sim)
        if (!open_hart(sim, hart, options->tally))
            return OUT_OF_MEMORY(error);
    if (sim->machine->hart_memory)
        TRY(processor_open(&sim->processor, sim, error));
    sim_boot(sim, 0);
    sim->harts->state = HART_IN_RESET;
    return OB_OK;
}

ob_status sim_open(struct sim **result, const ob_machine *machine,
                   const struct sim_options *options, ob_error *error)
{
    struct sim *sim = *result = pages_map(0, sizeof *sim);
    if (!sim)
        return OUT_OF_MEMORY(error);
    sim->machine = machine;
    ob_status status = build(sim, options, error);
    if (status != OB_OK) {
        sim_close(sim);
        *result = NULL;
    }
    return status;
}

void sim_close(struct sim *sim)
{
    if (!sim)
        return;
    processor_close(sim->processor);
    checker_close(sim->checker);
    FOR_EACH_ENGINE (engine, sim) {
        jit_close(engine->jit);
        code_close(&engine->code);
    }
    FOR_EACH_HART (hart, sim) {
        timing_close(hart->timing);
        tally_close(hart->tally);
        stacks_close(hart->stacks);
    }
    for (size_t i = 0; i < sim->machine->region_count; i++)
        pages_unmap(sim->memories[i], sim->machine->regions[i].size + MEMORY_SLACK);
    free(sim->trace);
    free(sim->traced);
    free(sim->bounds);
    free(sim->region);
    pages_unmap(sim->engines, sim->engine_count * sizeof *sim->engines);
    pages_unmap(sim->dma, (sim->machine->harts + 1) * sizeof *sim->dma);
    pages_unmap(sim->harts, sim->hart_count * sizeof *sim->harts);
    pages_unmap(sim, sizeof *sim);
}

void sim_stop_compiling(struct sim *sim)
{
    FOR_EACH_ENGINE (engine, sim) {
        jit_close(engine->jit);
        engine->jit = NULL;
        engine->code.hot_at = UINT32_MAX;
    }
    sim_discard_code(sim);
}

const ob_machine *sim_machine(const struct sim *sim)
{
    return sim->machine;
}

unsigned sim_hart_count(const struct sim *sim)
{
    return sim->hart_count;
}

void sim_select_hart(struct sim *sim, unsigned hart)
{
    sim->selected = hart < sim->hart_count ? &sim->harts[hart] : NULL;
}

/* ---- The bus ---- */

ob_status sim_read(struct sim *sim, uint64_t address, void *data, size_t size, ob_error *error)
{
    return bus_access(sim, sim->selected, LOADS, (ob_range){address, size}, data, error);
}

/* Between runs the check waits for the next one, by when a reload has put everything back. */
ob_status sim_write(struct sim *sim, uint64_t address, const void *data, size_t size,
                    ob_error *error)
{
    TRY(bus_access(sim, sim->selected, STORES, (ob_range){address, size}, (void *)data, error));
    sim->code_suspect = true;
    if (sim->wait && code_overlaps(&sim_hart(sim)->engine->code, address, size))
        engine_revalidate_code(sim_hart(sim)->engine);
    return OB_OK;
}

ob_range sim_translate(struct sim *sim, uint64_t address)
{
    struct bus_place place = bus_locate(sim, sim->selected, address);
    return (ob_range){place.physical, place.room};
}

/* The checks cannot see what is written through the pointer, so they take it as written. */
void *sim_map(struct sim *sim, ob_range range)
{
    struct bus_place place = bus_locate(sim, sim->selected, range.address);
    if (!place.host || range.size > place.room)
        return NULL;
    if (sim->checker)
        checker_set_memory(sim->checker, (ob_range){place.physical, range.size}, true);
    return place.host;
}

void sim_remap(struct sim *sim)
{
    FOR_EACH_HART (hart, sim)
        if (memory_map(hart))
            engine_discard_code(hart->engine);
    if (sim->checker)
        checker_remap(sim->checker);
}

/* ---- Running ---- */

uint64_t sim_now(const struct sim *sim)
{
    uint64_t now = 0;
    FOR_EACH_HART (hart, sim)
        now = MAX(now, hart->cycles);
    return now;
}

static void restart_counts(struct sim *sim)
{
    sim->origin.cycles = sim_now(sim);
    sim->origin.retired = sim->origin.interpreted = 0;
    FOR_EACH_HART (hart, sim) {
        sim->origin.retired += hart->retired;
        sim->origin.interpreted += hart->interpreted;
        if (sim->dma)
            sim->dma[hart->id].counts = (ob_dma_counts){0};
    }
    FOR_EACH_ENGINE (engine, sim)
        if (engine->jit)
            jit_reset_counts(engine->jit);
    atomic_store(&sim->halt_requested, false);
    sim->code_suspect = true;
}

/* Only the first hart runs a program. The others wait for the command processor. */
void sim_boot(struct sim *sim, uint64_t entry)
{
    FOR_EACH_HART (hart, sim) {
        if (hart->engine->jit)
            jit_note_reset(hart->engine->jit, hart);
        hart_reset(hart, entry);
        hart->state = hart->id ? HART_IN_RESET : HART_RUNNING;
    }
    if (sim->checker)
        checker_reset(sim->checker);
    for (size_t i = 0; i < sim->machine->region_count; i++)
        if (!sim->memories[i])
            device_reset(&sim->devices[i]);
    if (sim->processor)
        processor_abandon(sim->processor);
    restart_counts(sim);
}

ob_status sim_execute(struct sim *sim, ob_range buffer, ob_error *error)
{
    if (!sim->processor)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "%s has no command processor; try -m refsi",
                    sim->machine->name);
    FOR_EACH_HART (hart, sim) {
        hart_idle_until(hart, sim_now(sim));
        hart->stack.room = hart->stack.size;
        if (hart->tallied)
            timing_reset(hart);
    }
    if (sim->checker)
        checker_forget_reports(sim->checker);
    restart_counts(sim);
    processor_begin(sim->processor, buffer);
    return OB_OK;
}

static void run_program(struct hart *hart, ob_stop *stop)
{
    sim_revalidate_code(hart->sim);
    hart->stopping = hart->stepped = false;
    if (hart->state != HART_ENDED)
        dispatch(hart);
    hart->stop.pc = hart->pc;
    *stop = hart->stop;
    hart->sim->selected = hart;
}

ob_status sim_run(struct sim *sim, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    struct hart *first = sim->harts;
    bool commanded = sim->processor && processor_has_buffer(sim->processor);
    if (!commanded && (first->state == HART_IN_RESET || first->clock_gated))
        return FAIL(error, OB_ERROR_ARGUMENT, "the core cannot run: %s",
                    first->clock_gated ? "its clock is gated" : "it is held in reset");

    /* The caller's rounding mode and flush-to-zero must not reach the guest, nor ours it. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    sim->wait = wait;
    sim->cycle_limit = MIN(add_saturating(sim->origin.cycles, wait->cycle_limit), NEVER);
    for (unsigned id = 0; id < (commanded ? sim->hart_count : 1) && sim->thread_variable.size; id++)
        timeline_follow_thread(&sim->harts[id]);
    if (commanded)
        processor_run(sim->processor, stop);
    else
        run_program(first, stop);
    for (unsigned id = 0; id < sim->hart_count && sim->dma && sim->listen; id++)
        dma_catch_up(&sim->harts[id]);
    sim->wait = NULL;
    fesetenv(&callers);
    return OB_OK;
}

void sim_halt(struct sim *sim)
{
    atomic_store(&sim->halt_requested, true);
    FOR_EACH_HART (hart, sim)
        atomic_store(&hart->deadline, 0);
}

void sim_set_irq(struct sim *sim, bool level)
{
    bool rose = level && !sim->host_irq;
    sim->host_irq = level;
    if (sim->plic)
        plic_note_line(sim->plic, rose);
    else
        hart_set_external_irq(sim->harts, level);
}

/* ---- Counts ---- */

void sim_count(const struct sim *sim, ob_counters *counters)
{
    uint64_t retired = 0, interpreted = 0, stack_used = 0;
    /* A host call is served while other threads run, so it is told of its own hart's time only. */
    if (sim->wait && sim->engine_count > 1) {
        *counters = (ob_counters){OB_UNKNOWN, sim_hart(sim)->cycles - sim->origin.cycles};
        return;
    }
    FOR_EACH_HART (hart, sim) {
        retired += hart->retired;
        interpreted += hart->interpreted;
        stack_used = MAX(stack_used, hart->stack.size - hart->stack.room);
    }
    *counters = (ob_counters){retired - sim->origin.retired, sim_now(sim) - sim->origin.cycles};
    for (unsigned id = 0; id < sim->hart_count && sim->dma; id++) {
        counters->dma.transfers += sim->dma[id].counts.transfers;
        counters->dma.bytes += sim->dma[id].counts.bytes;
        counters->dma.cycles += sim->dma[id].counts.cycles;
    }
    FOR_EACH_ENGINE (engine, sim)
        if (engine->jit)
            jit_count(engine->jit, counters);
    interpreted -= sim->origin.interpreted;
    counters->interpreted = interpreted - counters->fallbacks;
    counters->compiled = counters->instructions - interpreted;
    counters->stack_used = sim->harts->tallied && sim->harts->stack.size ? stack_used : OB_UNKNOWN;
}

void sim_sample(struct sim *sim, ob_sample_fn *visit, void *context)
{
    FOR_EACH_HART (hart, sim)
        if (hart->tallied) {
            timing_harvest(hart);
            tally_visit(hart->tally, hart->id, visit, context);
            tally_reset(hart->tally);
        }
}
