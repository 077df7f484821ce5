/* Memory-mapped devices. A model is a pair of functions; a device is a model at an address. */
#ifndef SIM_DEVICES_DEVICE_H
#define SIM_DEVICES_DEVICE_H

#include "sim/hart.h"

struct device;

struct device_model {
    /* False is a bus error. `offset` is a multiple of `size`, and `by` is NULL for the host. */
    bool (*read)(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                 uint64_t *value);
    bool (*write)(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                  uint64_t value);
    /* Brings the hart in line with a state of all zeros. May be NULL. */
    void (*reset)(struct device *device);
    /* It is on the host's side of the core, which can neither see it nor reset it. */
    bool host_only;
};

struct serial_line {
    uint8_t received;
    bool has_received;
    uint32_t polls; /* of the UART's status, since a byte last moved */
};

struct uart16550 {
    uint8_t registers[8], divisor[2];
    struct serial_line line;
};

struct opentitan_uart {
    uint32_t registers[13];
    struct serial_line line;
};

/* The sets have a bit for each source. */
struct plic {
    uint8_t priorities[32], threshold;
    uint32_t pending, enabled, edges, claimed;
};

struct clint {
    uint64_t compare, time_offset;
};

struct coral_control {
    uint32_t reset_control, pc_start;
};

struct coral_dma {
    bool enabled, has_more;
    uint32_t status, first, current;
    uint32_t descriptor[8], remaining;
    unsigned failure;
};

enum { COUNTER_SLOTS = 32 };

struct refsi_counters {
    uint64_t shared[COUNTER_SLOTS];
};

struct device {
    const struct device_model *model;
    struct sim *sim;
    const struct region *region;
    struct refusal refusal; /* of the host's last access */
    union {
        struct uart16550 uart;
        struct clint clint;
        struct coral_control control;
        struct opentitan_uart opentitan;
        struct plic plic;
        struct coral_dma coral_dma;
        struct refsi_counters counters;
    } state;
};

extern const struct device_model uart16550_model, opentitan_uart_model, clint_model, plic_model,
    coral_dma_model, finisher_model, coral_control_model, refsi_dma_model, refsi_counters_model;

void device_attach(struct device *device, struct sim *sim, const struct region *region);
void device_reset(struct device *device);
bool device_access(struct device *device, struct hart *by, enum direction direction,
                   uint64_t offset, unsigned size, uint64_t *value);

/* Notes why the access in progress is refused, for whoever made it. Returns false. */
bool device_refuse(struct device *device, struct hart *by, const char *format, ...) PRINTF_LIKE(3);

/* Whether a byte has come. */
bool serial_poll(struct device *device, struct serial_line *line);
uint8_t serial_take(struct serial_line *line);
void serial_send(struct device *device, struct serial_line *line, uint8_t byte);

/* After the host has set its interrupt line. */
void plic_note_line(struct device *device, bool rose);

/* mtime. */
uint64_t clint_time(const struct device *device);

#endif
