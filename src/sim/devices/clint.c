/* SiFive's core-local interruptor: a software interrupt, and a timer driven by the hart's clock. */
#include "sim/board.h"

enum { MSIP = 0x0, MTIMECMP = 0x4000, MTIME = 0xbff8 };

static uint64_t ticks(const struct device *device)
{
    return device->sim->harts->cycles / device->region->divider;
}

uint64_t clint_time(const struct device *device)
{
    return ticks(device) + device->state.clint.time_offset;
}

/* Tells the hart the cycle at which mtime reaches mtimecmp. */
static void schedule(struct device *device)
{
    struct hart *hart = device->sim->harts;
    uint64_t now = clint_time(device), compare = device->state.clint.compare;
    uint128_t at = ((uint128_t)ticks(device) + (compare - now)) * device->region->divider;
    hart->timer_at = now >= compare ? 0 : (uint64_t)MIN(at, NEVER);
    hart_demand_attention(hart);
}

static bool clint_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                       uint64_t *value)
{
    (void)by;
    uint64_t whole = 0;
    switch (offset & ~7U) {
    case MSIP: whole = device->sim->harts->software_irq; break;
    case MTIMECMP: whole = device->state.clint.compare; break;
    case MTIME: whole = clint_time(device); break;
    default: break;
    }
    *value = whole >> 8 * (offset & 7) & low_mask(8 * size);
    return true;
}

static bool clint_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                        uint64_t value)
{
    uint64_t whole, lanes = low_mask(8 * size) << 8 * (offset & 7);
    clint_read(device, by, offset & ~7U, 8, &whole);
    whole = (whole & ~lanes) | value << 8 * (offset & 7);
    switch (offset & ~7U) {
    case MSIP: device->sim->harts->software_irq = whole & 1; break;
    case MTIMECMP: device->state.clint.compare = whole; break;
    case MTIME: device->state.clint.time_offset = whole - ticks(device); break;
    default: break;
    }
    schedule(device);
    return true;
}

static void clint_reset(struct device *device)
{
    device->sim->harts->software_irq = false;
    schedule(device);
}

const struct device_model clint_model = {clint_read, clint_write, clint_reset, false};
