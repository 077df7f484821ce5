/* The interrupt controller of Coral's SoC: 31 sources, of which the host's line is the first. */
#include "sim/board.h"

enum { PENDING = 0x1000, EDGES = 0x1080, ENABLED = 0x2000, THRESHOLD = 0x200000, CLAIM = 0x200004 };
enum { PRIORITY_MASK = 7, HOST_SOURCE = 1 << 1 };

/* 0 if there is none. Among equals the lowest number wins. */
static unsigned most_urgent(const struct plic *plic)
{
    unsigned best = 0;
    for (unsigned source = 1; source < COUNT_OF(plic->priorities); source++)
        if ((plic->pending & plic->enabled) >> source & 1 &&
            plic->priorities[source] > plic->priorities[best])
            best = source;
    return best;
}

static void update(struct device *device)
{
    struct plic *plic = &device->state.plic;
    if (device->sim->host_irq)
        plic->pending |= HOST_SOURCE & ~plic->edges & ~plic->claimed;
    hart_set_external_irq(device->sim->harts,
                          plic->priorities[most_urgent(plic)] > plic->threshold);
}

void plic_note_line(struct device *device, bool rose)
{
    device->state.plic.pending |= rose ? HOST_SOURCE & device->state.plic.edges : 0;
    update(device);
}

static bool plic_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                      uint64_t *value)
{
    struct plic *plic = &device->state.plic;
    if (size != 4)
        return device_refuse(device, by, "its registers have 4 bytes");
    switch (offset) {
    case PENDING: *value = plic->pending; break;
    case EDGES: *value = plic->edges; break;
    case ENABLED: *value = plic->enabled; break;
    case THRESHOLD: *value = plic->threshold; break;
    case CLAIM:
        *value = most_urgent(plic);
        plic->pending &= ~(1U << *value);
        plic->claimed |= 1U << *value & ~plic->edges;
        update(device);
        break;
    default: *value = offset / 4 < COUNT_OF(plic->priorities) ? plic->priorities[offset / 4] : 0;
    }
    return true;
}

static bool plic_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                       uint64_t value)
{
    struct plic *plic = &device->state.plic;
    if (size != 4)
        return device_refuse(device, by, "its registers have 4 bytes");
    switch (offset) {
    case EDGES: plic->edges = (uint32_t)value & ~1U; break;
    case ENABLED: plic->enabled = (uint32_t)value & ~1U; break;
    case THRESHOLD: plic->threshold = value & PRIORITY_MASK; break;
    case CLAIM: plic->claimed &= ~(1U << value % 32); break;
    default:
        if (offset && offset / 4 < COUNT_OF(plic->priorities))
            plic->priorities[offset / 4] = value & PRIORITY_MASK;
    }
    update(device);
    return true;
}

const struct device_model plic_model = {plic_read, plic_write, update, false};
