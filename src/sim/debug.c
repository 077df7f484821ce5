/* The host's means of looking inside: registers, breakpoints, watchpoints and instruments. */
#include "sim/board.h"

#include "base/error.h"
#include "base/items.h"
#include "base/text.h"
#include "sim/check/checker.h"
#include "sim/csr.h"
#include "sim/isa/softfloat.h"
#include "sim/timing/timing.h"
#include "sim/trace.h"

/* Where the register's bits are; NULL for a CSR, or for one that the hart lacks. */
static void *place_of(struct hart *hart, unsigned number)
{
    unsigned reg = (number - OB_REGISTER_V0) / 16, word = number % 16;
    if (number <= OB_REGISTER_PC)
        return number == OB_REGISTER_PC ? &hart->pc : &hart->x[number];
    if (number < OB_REGISTER_CSR)
        return isa_has(&hart->isa, EXT_F) ? &hart->f[number - OB_REGISTER_F0] : NULL;
    return reg < 32 && 64 * word < hart->isa.vlen ? hart_v(hart, reg) + 8 * word : NULL;
}

static unsigned width_of(const struct hart *hart, unsigned number)
{
    bool is_float = number >= OB_REGISTER_F0 && number < OB_REGISTER_CSR;
    return number >= OB_REGISTER_V0     ? 64
           : !is_float                  ? hart->isa.xlen
           : isa_has(&hart->isa, EXT_D) ? 64
                                        : 32;
}

ob_status sim_get_register(struct sim *sim, unsigned number, uint64_t *value, ob_error *error)
{
    struct hart *hart = sim_hart(sim);
    const void *place = place_of(hart, number);
    if (place)
        *value = load_le(place, 8) & low_mask(width_of(hart, number));
    else if (number - OB_REGISTER_CSR > 0xfff || !csr_read(hart, number - OB_REGISTER_CSR, value))
        return FAIL(error, OB_ERROR_NOT_FOUND, "%s has no register %u, or it is switched off",
                    sim->machine->name, number);
    return OB_OK;
}

/* Only vset can change vl and vtype, so this has to keep its rules. */
static bool set_csr(struct hart *hart, unsigned number, uint64_t value)
{
    if (number != CSR_VL && number != CSR_VTYPE)
        return csr_write(hart, number, value);
    if (number == CSR_VTYPE)
        hart->vtype = vtype_accept(&hart->isa, value);
    hart->vl =
        (uint32_t)MIN(number == CSR_VL ? value : hart->vl, vtype_vlmax(&hart->isa, hart->vtype));
    return true;
}

ob_status sim_set_register(struct sim *sim, unsigned number, uint64_t value, ob_error *error)
{
    struct hart *hart = sim_hart(sim);
    uint64_t old;
    TRY(sim_get_register(sim, number, &old, error));
    value &= low_mask(width_of(hart, number));
    if (number == OB_REGISTER_PC && value % (isa_has(&hart->isa, EXT_C) ? 2 : 4))
        return FAIL(error, OB_ERROR_ARGUMENT, "the pc cannot be misaligned");
    void *place = place_of(hart, number);
    if (!place && !set_csr(hart, number - OB_REGISTER_CSR, value))
        return FAIL(error, OB_ERROR_ARGUMENT, "CSR 0x%x is read-only", number - OB_REGISTER_CSR);
    if (place && number)
        store_le(place, 8,
                 number >= OB_REGISTER_F0 ? float_box(value, width_of(hart, number) / 8) : value);

    /* A hart that is sent elsewhere leaves behind whatever it had stopped at, even a fault. */
    if (number == OB_REGISTER_PC && value != old) {
        hart->skip_breakpoint = hart->skip_watchpoint = false;
        hart->jumped_from = NO_PC;
        if (hart->state == HART_ENDED)
            hart_recover(hart);
        if (hart->state == HART_ASLEEP)
            hart->state = HART_RUNNING;
    }
    if (hart->node)
        timing_relocate(hart, NULL);
    if (sim->checker)
        checker_define_register(hart, number);
    return OB_OK;
}

const ob_traps *sim_traps(const struct sim *sim)
{
    return &sim_hart(sim)->traps;
}

void sim_recover(struct sim *sim)
{
    hart_recover(sim_hart(sim));
}

bool sim_has_breakpoint(const struct sim *sim, uint64_t pc)
{
    for (size_t i = 0; i < sim->breakpoint_count; i++)
        if (sim->breakpoints[i] == pc)
            return true;
    return false;
}

/* A site goes on running alone afterwards, so that a breakpoint can come and go for free. */
void sim_single_out(struct sim *sim, uint64_t pc)
{
    FOR_EACH_ENGINE (engine, sim) {
        const struct site *site = code_find(&engine->code, pc);
        if (site && !site->breakpoint)
            engine_discard_code(engine);
    }
}

ob_status sim_set_breakpoints(struct sim *sim, const uint64_t *addresses, size_t count,
                              ob_error *error)
{
    if (count > MAX_BREAKPOINTS)
        return FAIL(error, OB_ERROR_FIT, "the simulator has room for %s breakpoints; remove one",
                    grouped(MAX_BREAKPOINTS).text);
    sim->breakpoint_count = count;
    for (size_t i = 0; i < count; i++)
        sim_single_out(sim, sim->breakpoints[i] = addresses[i]);
    return OB_OK;
}

ob_status sim_set_watchpoints(struct sim *sim, const ob_watchpoint *watchpoints, size_t count,
                              ob_error *error)
{
    if (count > MAX_WATCHPOINTS)
        return FAIL(error, OB_ERROR_FIT, "the simulator has room for %d watchpoints; remove one",
                    MAX_WATCHPOINTS);
    sim->watchpoint_count = count;
    for (size_t i = 0; i < count; i++)
        sim->watchpoints[i] = watchpoints[i];
    sim_remap(sim);
    return OB_OK;
}

void sim_set_doorbell(struct sim *sim, ob_range doorbell)
{
    sim->doorbell = doorbell;
    sim_remap(sim);
}

static void set_stack(struct sim *sim, ob_range range, bool guarded)
{
    const struct stack *old = &sim->harts->stack;
    if (range.address == old->start && range.size == old->size && guarded == old->guarded)
        return;
    FOR_EACH_HART (hart, sim)
        hart->stack = (struct stack){range.address, range.size, range.size, guarded};
    sim_discard_code(sim);
}

static bool set_traced(struct sim *sim, const ob_range *ranges, size_t count)
{
    if (same_items(sim->traced, sim->traced_count, ranges, count, sizeof *ranges))
        return true;
    sim->traced = replace_items(sim->traced, &sim->traced_count, ranges, count, sizeof *ranges);
    sim->trace = sim->trace ? sim->trace : trace_open();
    sim->traced_count = sim->trace ? sim->traced_count : 0;
    sim_discard_code(sim);
    return sim->traced_count == count;
}

/* The tally walks edges again to count them, and has to end each where it did before. */
static bool set_functions(struct sim *sim, const ob_instruments *new)
{
    if (same_items(sim->bounds, sim->bound_count, new->bounds, new->bound_count,
                   sizeof *new->bounds) &&
        same_items(sim->region, sim->region_count, new->region, new->region_count,
                   sizeof *new->region))
        return true;
    FOR_EACH_HART (hart, sim)
        timing_harvest(hart);
    sim->bounds = replace_items(sim->bounds, &sim->bound_count, new->bounds, new->bound_count,
                                sizeof *new->bounds);
    sim->region = replace_items(sim->region, &sim->region_count, new->region, new->region_count,
                                sizeof *new->region);
    sim_discard_code(sim);
    return sim->bounds && sim->region;
}

static void set_thread_variable(struct sim *sim, ob_range variable)
{
    variable.size = MIN(variable.size, sizeof(uint64_t));
    if (memcmp(&variable, &sim->thread_variable, sizeof variable) == 0)
        return;
    sim->thread_variable = variable;
    sim_remap(sim);
}

/* This is called before every wait, so it has to cost nothing if nothing has changed. */
ob_status sim_instrument(struct sim *sim, const ob_instruments *instruments, ob_error *error)
{
    if (sim->engine_count > 1 && (instruments->checks || instruments->traced_count))
        return FAIL(error, OB_ERROR_ARGUMENT, "checks and traces need the harts on one thread");
    set_stack(sim, instruments->stack, instruments->guards_stack);
    memcpy(sim->local_memory, instruments->local_memory, sizeof sim->local_memory);
    set_thread_variable(sim, instruments->thread_variable);
    sim->guards_null = instruments->guards_null;
    if (sim->guards_null)
        sim_single_out(sim, 0);
    sim->interprets = instruments->checks ||
                      (instruments->traced_count && instruments->traced->size == UINT64_MAX);
    if (instruments->checks != (sim->checker != NULL)) {
        checker_close(sim->checker);
        sim->checker = instruments->checks ? checker_open(sim) : NULL;
        sim_discard_code(sim);
    }
    bool ok =
        set_traced(sim, instruments->traced, instruments->traced_count) &&
        set_functions(sim, instruments) &&
        (!instruments->checks || (sim->checker && checker_instrument(sim->checker, instruments)));
    return ok ? OB_OK : OUT_OF_MEMORY(error);
}

void sim_forget(struct sim *sim, ob_range range)
{
    if (sim->checker)
        checker_set_memory(sim->checker, range, false);
}

bool sim_find_undefined(struct sim *sim, ob_range range, ob_finding *finding)
{
    return sim->checker && checker_find_undefined(sim->checker, range, finding);
}

void sim_end_transfers(struct sim *sim, const ob_wait *listener)
{
    if (sim->checker)
        checker_end_transfers(sim_hart(sim), listener);
}
