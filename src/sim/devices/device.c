#include "sim/board.h"

#include "machine/coral.h"

void device_attach(struct device *device, struct sim *sim, const struct region *region)
{
    static const struct device_model *const models[] = {
        [REGION_UART16550] = &uart16550_model,
        [REGION_CLINT] = &clint_model,
        [REGION_FINISHER] = &finisher_model,
        [REGION_CORAL_CONTROL] = &coral_control_model,
    };
    *device = (struct device){.model = models[region->type], .sim = sim, .region = region};
    if (region->type == REGION_CLINT)
        sim->clint = device;
    if (region->type == REGION_CORAL_CONTROL)
        device->state.control.reset_control = CORAL_HOLD_RESET | CORAL_GATE_CLOCK;
}

void device_reset(struct device *device)
{
    if (device->model->host_only)
        return;
    memset(&device->state, 0, sizeof device->state);
    if (device->model->reset)
        device->model->reset(device);
}

bool device_access(struct device *device, enum direction direction, uint64_t offset, unsigned size,
                   uint64_t *value)
{
    if (offset % size)
        return false;
    if (direction == STORES)
        return device->model->write(device, offset, size, *value & low_mask(8 * size));
    *value = 0;
    return device->model->read(device, offset, size, value);
}
