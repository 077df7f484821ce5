/* Builds the board, and gives the host its way in. */
#include "sim/board.h"

#include "base/error.h"
#include "base/text.h"
#include "sim/check/checker.h"
#include "sim/jit/jit.h"
#include "sim/timing/timing.h"
#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>

/*
 * Near enough to the guest's own address, the distance fits the displacement of a host load, and
 * native code needs no register for it. It is only a hint: anywhere works.
 */
static uintptr_t preferred_address(const struct region *memory)
{
    return 0x40000000 + (memory->base & 0x3fff0000) + (memory->base >> 30 & 3) * 0x1000000;
}

static ob_status build(struct sim *sim, const struct sim_options *options, ob_error *error)
{
    const ob_machine *machine = sim->machine;
    sim->hart.sim = sim;
    sim->hart.isa = machine->isa;
    sim->hart.timer_at = NEVER;
    sim->hart.timed = machine->timing.model != TIMING_NONE;
    sim->hart.tallied = options->tally != TALLY_NOTHING;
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
    if (!code_open(&sim->code) ||
        ((sim->hart.timed || sim->hart.tallied) && !(sim->timing = timing_open())) ||
        (sim->hart.tallied && !(sim->tally = tally_open(options->tally == TALLY_CALLS))))
        return OUT_OF_MEMORY(error);
    if (options->engine != OB_ENGINE_INTERP)
        TRY(jit_open(&sim->jit, sim, options, error));
    memory_map(&sim->hart);
    sim_boot(sim, 0);
    sim->hart.state = HART_IN_RESET;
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
    jit_close(sim->jit);
    checker_close(sim->checker);
    free(sim->trace);
    timing_close(sim->timing);
    tally_close(sim->tally);
    code_close(&sim->code);
    for (size_t i = 0; i < sim->machine->region_count; i++)
        pages_unmap(sim->memories[i], sim->machine->regions[i].size + MEMORY_SLACK);
    pages_unmap(sim, sizeof *sim);
}

const ob_machine *sim_machine(const struct sim *sim)
{
    return sim->machine;
}

/* Devices take the host's accesses a word at a time. */
static ob_status access_device(struct sim *sim, enum direction direction, uint64_t address,
                               uint8_t *data, size_t size, ob_error *error)
{
    const ob_machine *machine = sim->machine;
    for (size_t i = 0; i < machine->region_count && data; i++) {
        const struct region *region = &machine->regions[i];
        if (sim->memories[i] || !range_holds(region->base, region->size, address, size))
            continue;
        unsigned width = size % 4 ? 1 : 4;
        for (size_t done = 0; done < size; done += width) {
            uint64_t value = direction == STORES ? load_le(data + done, width) : 0;
            if (!device_access(&sim->devices[i], direction, address + done - region->base, width,
                               &value))
                return FAIL(error, OB_ERROR_FIT, "%s has no register to %s at 0x%" PRIx64,
                            region->name, direction == LOADS ? "read" : "write", address + done);
            if (direction == LOADS)
                store_le(data + done, width, value);
        }
        return OB_OK;
    }
    return FAIL(error, OB_ERROR_FIT, "%s has no memory at 0x%" PRIx64, machine->name,
                address + machine_memory_run(machine, address, size));
}

static ob_status access_bus(struct sim *sim, enum direction direction, uint64_t address,
                            uint8_t *data, size_t size, ob_error *error)
{
    const ob_machine *machine = sim->machine;
    if (machine_memory_run(machine, address, size) < size)
        return access_device(sim, direction, address, data, size, error);

    bool touched_code = false;
    for (size_t done = 0, part; done < size; done += part) {
        const struct region *memory = machine_memory_at(machine, address + done);
        size_t index = (size_t)(memory - machine->regions), offset = address + done - memory->base;
        uint8_t *host = sim->memories[index] + offset;
        part = MIN(size - done, memory->size - offset);
        if (direction == LOADS)
            memcpy(data + done, host, part);
        else if (data)
            memcpy(host, data + done, part);
        else
            pages_zero(host, part);
        touched_code |=
            direction == STORES && code_overlaps(&sim->code, index, address + done, part);
    }
    if (direction == STORES && sim->checker)
        checker_set_memory(sim->checker, (ob_range){address, size}, true);
    /* Between runs the check waits for the next one, by when a reload has put everything back. */
    if (touched_code && sim->wait)
        sim_revalidate_code(sim);
    sim->code_suspect |= touched_code;
    return OB_OK;
}

ob_status sim_read(struct sim *sim, uint64_t address, void *data, size_t size, ob_error *error)
{
    return access_bus(sim, LOADS, address, data, size, error);
}

ob_status sim_write(struct sim *sim, uint64_t address, const void *data, size_t size,
                    ob_error *error)
{
    return access_bus(sim, STORES, address, (uint8_t *)data, size, error);
}

void sim_boot(struct sim *sim, uint64_t entry)
{
    if (sim->jit)
        jit_reset_counts(sim->jit);
    hart_reset(&sim->hart, entry);
    if (sim->checker)
        checker_reset(sim->checker);
    for (size_t i = 0; i < sim->machine->region_count; i++)
        if (!sim->memories[i])
            device_reset(&sim->devices[i]);
    atomic_store(&sim->halt_requested, false);
    sim->code_suspect = true; /* a reset empties the instruction cache */
}

ob_status sim_run(struct sim *sim, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    struct hart *hart = &sim->hart;
    if (hart->state == HART_IN_RESET || hart->clock_gated)
        return FAIL(error, OB_ERROR_ARGUMENT, "the core cannot run: %s",
                    hart->clock_gated ? "its clock is gated" : "it is held in reset");
    if (sim->code_suspect)
        sim_revalidate_code(sim);
    sim->code_suspect = false;

    if (hart->state != HART_ENDED) {
        /* The caller's rounding mode and flush-to-zero must not reach the guest, nor ours it. */
        fenv_t callers;
        fegetenv(&callers);
        fesetenv(FE_DFL_ENV);
        sim->wait = wait;
        hart->stopping = hart->stepped = false;
        dispatch(hart);
        sim->wait = NULL;
        fesetenv(&callers);
    }
    hart->stop.pc = hart->pc;
    *stop = hart->stop;
    return OB_OK;
}

void sim_halt(struct sim *sim)
{
    atomic_store(&sim->halt_requested, true);
    atomic_store(&sim->hart.deadline, 0);
}

void sim_set_irq(struct sim *sim, bool level)
{
    sim->hart.external_irq = level;
    hart_wake(&sim->hart);
    hart_demand_attention(&sim->hart);
}

void sim_count(const struct sim *sim, ob_counters *counters)
{
    const struct hart *hart = &sim->hart;
    *counters = (ob_counters){.instructions = hart->retired, .cycles = hart->cycles};
    counters->stack_used =
        hart->tallied && hart->stack.size ? hart->stack.size - hart->stack.room : OB_UNKNOWN;
    if (sim->jit)
        jit_count(sim->jit, counters);
    counters->interpreted = hart->interpreted - counters->fallbacks;
    counters->compiled = hart->retired - hart->interpreted;
}

void sim_sample(struct sim *sim, ob_sample_fn *visit, void *context)
{
    if (!sim->tally)
        return;
    timing_harvest(&sim->hart);
    tally_visit(sim->tally, sim->hart.id, visit, context);
}
