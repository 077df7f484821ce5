/* Coral's host control block. */
#include "sim/board.h"

#include "machine/coral.h"
#include "sim/csr.h"

static bool control_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                         uint64_t *value)
{
    (void)by;
    static const enum csr mirrors[] = {
        CSR_MIMPID /* zero */, CSR_MEPC,     CSR_MTVAL,     CSR_MCAUSE,         CSR_MCYCLE,
        CSR_MCYCLEH,           CSR_MINSTRET, CSR_MINSTRETH, CSR_CORAL_MCONTEXT0};
    struct hart *hart = device->sim->harts;
    uint64_t mirror = (offset - CORAL_MIRRORS) / 4;
    if (size != 4)
        return false;
    switch (offset) {
    case CORAL_RESET_CONTROL: *value = device->state.control.reset_control; return true;
    case CORAL_PC_START: *value = device->state.control.pc_start; return true;
    case CORAL_STATUS:
        if (hart->state == HART_ENDED)
            *value = CORAL_HALTED | (hart->stop.reason == OB_STOP_FINISHED ? 0 : CORAL_FAULT);
        return true;
    default: return mirror < COUNT_OF(mirrors) && csr_read(hart, mirrors[mirror], value);
    }
}

static bool control_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                          uint64_t value)
{
    (void)by;
    struct coral_control *control = &device->state.control;
    struct sim *sim = device->sim;
    if (size != 4 || (offset != CORAL_RESET_CONTROL && offset != CORAL_PC_START))
        return false;
    if (offset == CORAL_PC_START) {
        control->pc_start = (uint32_t)value;
        return true;
    }
    /* PC_START is sampled for as long as reset is held. */
    if ((control->reset_control | value) & CORAL_HOLD_RESET)
        sim_boot(sim, control->pc_start & ~3U);
    if (value & CORAL_HOLD_RESET)
        sim->harts->state = HART_IN_RESET;
    sim->harts->clock_gated = value & CORAL_GATE_CLOCK;
    control->reset_control = (uint32_t)value;
    return true;
}

const struct device_model coral_control_model = {control_read, control_write, .host_only = true};
