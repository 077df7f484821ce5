/* The simulator as a target. */
#include "target/target.h"

#include "base/error.h"
#include "sim/sim.h"

static const ob_target_ops sim_ops;

static ob_status target_read(void *sim, uint64_t address, void *data, size_t size, ob_error *error)
{
    return sim_read(sim, address, data, size, error);
}

static ob_status target_write(void *sim, uint64_t address, const void *data, size_t size,
                              ob_error *error)
{
    return sim_write(sim, address, data, size, error);
}

static ob_status target_zero(void *sim, uint64_t address, uint64_t size, ob_error *error)
{
    return sim_write(sim, address, NULL, size, error);
}

static ob_status target_start(void *sim, uint64_t entry, ob_error *error)
{
    const struct region *control = machine_device(sim_machine(sim), REGION_CORAL_CONTROL);
    if (control)
        return coral_boot(&(struct target){sim_ops, sim}, control, entry, error);
    sim_boot(sim, entry);
    return OB_OK;
}

static ob_status target_wait(void *sim, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    const struct region *control = machine_device(sim_machine(sim), REGION_CORAL_CONTROL);
    TRY(sim_run(sim, wait, stop, error));
    return control && stop->reason != OB_STOP_STACK && stop->reason != OB_STOP_NULL_JUMP
               ? coral_status(&(struct target){sim_ops, sim}, control, stop, error)
               : OB_OK;
}

static void target_halt(void *sim)
{
    sim_halt(sim);
}

static ob_status target_get_register(void *sim, unsigned number, uint64_t *value, ob_error *error)
{
    return sim_get_register(sim, number, value, error);
}

static ob_status target_set_register(void *sim, unsigned number, uint64_t value, ob_error *error)
{
    return sim_set_register(sim, number, value, error);
}

static ob_status target_set_breakpoints(void *sim, const uint64_t *addresses, size_t count,
                                        ob_error *error)
{
    return sim_set_breakpoints(sim, addresses, count, error);
}

static ob_status target_set_watchpoints(void *sim, const ob_watchpoint *watchpoints, size_t count,
                                        ob_error *error)
{
    return sim_set_watchpoints(sim, watchpoints, count, error);
}

static ob_status target_set_doorbell(void *sim, ob_range doorbell, ob_error *error)
{
    (void)error;
    sim_set_doorbell(sim, doorbell);
    return OB_OK;
}

static ob_status target_instrument(void *sim, const ob_instruments *instruments, ob_error *error)
{
    return sim_instrument(sim, instruments, error);
}

static void target_forget(void *sim, ob_range range)
{
    sim_forget(sim, range);
}

static bool target_find_undefined(void *sim, ob_range range, ob_finding *finding)
{
    return sim_find_undefined(sim, range, finding);
}

static void target_set_irq(void *sim, bool level)
{
    sim_set_irq(sim, level);
}

static void target_count(void *sim, ob_counters *counters)
{
    sim_count(sim, counters);
}

static void target_sample(void *sim, ob_sample_fn *visit, void *context)
{
    sim_sample(sim, visit, context);
}

static unsigned target_hart_count(void *sim)
{
    return sim_hart_count(sim);
}

static void target_select_hart(void *sim, unsigned hart)
{
    sim_select_hart(sim, hart);
}

static ob_status target_execute(void *sim, ob_range buffer, ob_error *error)
{
    return sim_execute(sim, buffer, error);
}

static ob_range target_translate(void *sim, uint64_t address)
{
    return sim_translate(sim, address);
}

static void *target_map(void *sim, ob_range range)
{
    return sim_map(sim, range);
}

static void target_end_transfers(void *sim, const ob_wait *listener)
{
    sim_end_transfers(sim, listener);
}

static void target_stop_compiling(void *sim)
{
    sim_stop_compiling(sim);
}

static const ob_traps *target_traps(void *sim)
{
    return sim_traps(sim);
}

static void target_recover(void *sim)
{
    sim_recover(sim);
}

static void target_close(void *sim)
{
    sim_close(sim);
}

static const ob_target_ops sim_ops = {
    .size = sizeof sim_ops,
    .read = target_read,
    .write = target_write,
    .start = target_start,
    .wait = target_wait,
    .halt = target_halt,
    .zero = target_zero,
    .get_register = target_get_register,
    .set_register = target_set_register,
    .set_breakpoints = target_set_breakpoints,
    .set_watchpoints = target_set_watchpoints,
    .set_doorbell = target_set_doorbell,
    .set_irq = target_set_irq,
    .count = target_count,
    .close = target_close,
    .sample = target_sample,
    .instrument = target_instrument,
    .forget = target_forget,
    .find_undefined = target_find_undefined,
    .hart_count = target_hart_count,
    .select_hart = target_select_hart,
    .execute = target_execute,
    .translate = target_translate,
    .map = target_map,
    .end_transfers = target_end_transfers,
    .stop_compiling = target_stop_compiling,
    .traps = target_traps,
    .recover = target_recover,
};

ob_status target_open_sim(struct target *target, const ob_machine *machine, const char *address,
                          const struct target_options *options, ob_error *error)
{
    struct sim *sim;
    (void)address;
    if (machine->variant)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "the simulator has only RISC-V cores, and %s is %s; leave --target out, or "
                    "give gdb:HOST:PORT",
                    machine->name, machine->family->name);
    TRY(sim_open(&sim, machine, options->sim, error));
    *target = (struct target){sim_ops, sim};
    return OB_OK;
}
