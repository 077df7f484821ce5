/* The bus, with its windows, as the host, the command processor and DMA see it. */
#ifndef SIM_BUS_H
#define SIM_BUS_H

#include "sim/memory.h"

struct sim;

/* base + x leads to target + x, plus the hart's number times `scale` if it is `per_hart`. */
struct window_setting {
    uint64_t base, size; /* 0 while it is off */
    uint64_t target, scale;
    bool per_hart;
};

/* Where an address leads. All zeros if that is nowhere. */
struct bus_place {
    const struct region *region;
    uint64_t physical, room;
    uint8_t *host; /* one of these two */
    struct device *device;
    bool per_hart;
};

/* `hart` is the one that asks, or NULL. */
struct bus_place bus_locate(struct sim *sim, const struct hart *hart, uint64_t address);

/* `data` may be NULL to write zeros. */
ob_status bus_access(struct sim *sim, struct hart *hart, enum direction direction, ob_range range,
                     void *data, ob_error *error);

/* Checks that a window could be switched on. */
ob_status bus_check_window(struct sim *sim, const struct window_setting *window, ob_error *error);

/* Checks that every window leads somewhere for the hart. */
ob_status bus_check_hart(struct sim *sim, const struct hart *hart, ob_error *error);

#endif
