/* Coral's control block from the host's side, which the simulator's back end uses too. */
#include "target/target.h"

#include "base/error.h"
#include "machine/coral.h"

static ob_status write_register(const struct target *bus, const struct region *control,
                                enum coral_register offset, uint32_t value, ob_error *error)
{
    return bus->ops.write(bus->self, control->base + offset, &value, sizeof value, error);
}

ob_status coral_boot(const struct target *bus, const struct region *control, uint64_t entry,
                     ob_error *error)
{
    TRY(write_register(bus, control, CORAL_RESET_CONTROL, CORAL_HOLD_RESET | CORAL_GATE_CLOCK,
                       error));
    TRY(write_register(bus, control, CORAL_PC_START, (uint32_t)entry, error));
    TRY(write_register(bus, control, CORAL_RESET_CONTROL, CORAL_HOLD_RESET, error));
    return write_register(bus, control, CORAL_RESET_CONTROL, 0, error);
}

ob_status coral_status(const struct target *bus, const struct region *control, ob_stop *stop,
                       ob_error *error)
{
    uint32_t status;
    TRY(bus->ops.read(bus->self, control->base + CORAL_STATUS, &status, sizeof status, error));
    if (status & CORAL_HALTED)
        stop->reason = status & CORAL_FAULT ? OB_STOP_FAILED : OB_STOP_FINISHED;
    return OB_OK;
}
