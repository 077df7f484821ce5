#include "sim/board.h"

#include "machine/coral.h"
#include <stdarg.h>
#include <stdio.h>

void device_attach(struct device *device, struct sim *sim, const struct region *region)
{
    static const struct device_model *const models[] = {
        [REGION_UART16550] = &uart16550_model,
        [REGION_CLINT] = &clint_model,
        [REGION_FINISHER] = &finisher_model,
        [REGION_CORAL_CONTROL] = &coral_control_model,
        [REGION_OPENTITAN_UART] = &opentitan_uart_model,
        [REGION_PLIC] = &plic_model,
        [REGION_CORAL_DMA] = &coral_dma_model,
        [REGION_REFSI_DMA] = &refsi_dma_model,
        [REGION_REFSI_COUNTERS] = &refsi_counters_model,
    };
    device->model = models[region->type];
    device->sim = sim;
    device->region = region;
    if (region->type == REGION_CLINT)
        sim->clint = device;
    if (region->type == REGION_PLIC)
        sim->plic = device;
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

bool device_refuse(struct device *device, struct hart *by, const char *format, ...)
{
    struct refusal *refusal = by ? &by->refusal : &device->refusal;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal->text, sizeof refusal->text, format, arguments);
    va_end(arguments);
    return false;
}

bool device_access(struct device *device, struct hart *by, enum direction direction,
                   uint64_t offset, unsigned size, uint64_t *value)
{
    (by ? &by->refusal : &device->refusal)->text[0] = '\0';
    if (offset % size)
        return device_refuse(device, by, "it takes only aligned accesses");
    if (direction == STORES)
        return device->model->write(device, by, offset, size, *value & low_mask(8 * size));
    *value = 0;
    return device->model->read(device, by, offset, size, value);
}
