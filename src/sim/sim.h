/* The built-in RISC-V machine, as the rest of Outboard sees it. It knows addresses, never names. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "event/event.h"
#include "machine/machine.h"
#include <outboard/session.h>

struct sim;

enum tally_detail {
    TALLY_NOTHING,
    TALLY_INSTRUCTIONS,
    TALLY_REGION, /* calls are followed, to tell what is beneath the region */
    TALLY_CALLS   /* and each chain of them has its own sums */
};

struct sim_options {
    ob_engine engine;
    size_t code_limit; /* 0 for the default */
    ob_notice_fn *notice;
    /* Told of each piece of native code, and of the pc that it starts at. May be NULL. */
    void (*compiled)(void *context, uint64_t pc, uintptr_t code, size_t size);
    void *context;

    enum tally_detail tally;
    /*
     * With TALLY_CALLS, told of each event by one thread at a time. May be NULL. It may read memory
     * and, unless harts are running on several threads, call sim_sample.
     */
    event_fn *listen;
    unsigned threads; /* to run harts on; 0 for one */

    /* For tests. Unless 0, it seeds a JIT that starts early and finishes at random moments. */
    uint64_t jitter;
};

ob_status sim_open(struct sim **sim, const ob_machine *machine, const struct sim_options *options,
                   ob_error *error);
void sim_close(struct sim *sim);
void sim_stop_compiling(struct sim *sim);
const ob_machine *sim_machine(const struct sim *sim);

/* The host's view of the bus: every memory, and the devices. `data` may be NULL to write zeros. */
ob_status sim_read(struct sim *sim, uint64_t address, void *data, size_t size, ob_error *error);
ob_status sim_write(struct sim *sim, uint64_t address, const void *data, size_t size,
                    ob_error *error);

/* Resets the core and the devices on its side, and lets it run from `entry`. */
void sim_boot(struct sim *sim, uint64_t entry);

/* In place of that: has sim_run carry out a command buffer. */
ob_status sim_execute(struct sim *sim, ob_range buffer, ob_error *error);

unsigned sim_hart_count(const struct sim *sim);
void sim_select_hart(struct sim *sim, unsigned hart);
ob_range sim_translate(struct sim *sim, uint64_t address);
void *sim_map(struct sim *sim, ob_range range);

ob_status sim_run(struct sim *sim, const ob_wait *wait, ob_stop *stop, ob_error *error);
void sim_halt(struct sim *sim);

void sim_set_irq(struct sim *sim, bool level);
void sim_count(const struct sim *sim, ob_counters *counters);

/* Visits nothing without a tally. */
void sim_sample(struct sim *sim, ob_sample_fn *visit, void *context);

/* ---- debug.c: as the target interface describes them ---- */

ob_status sim_get_register(struct sim *sim, unsigned number, uint64_t *value, ob_error *error);
ob_status sim_set_register(struct sim *sim, unsigned number, uint64_t value, ob_error *error);
const ob_traps *sim_traps(const struct sim *sim);
void sim_recover(struct sim *sim);
ob_status sim_set_breakpoints(struct sim *sim, const uint64_t *addresses, size_t count,
                              ob_error *error);
ob_status sim_set_watchpoints(struct sim *sim, const ob_watchpoint *watchpoints, size_t count,
                              ob_error *error);
void sim_set_doorbell(struct sim *sim, ob_range doorbell);
ob_status sim_instrument(struct sim *sim, const ob_instruments *instruments, ob_error *error);
void sim_forget(struct sim *sim, ob_range range);
bool sim_find_undefined(struct sim *sim, ob_range range, ob_finding *finding);
void sim_end_transfers(struct sim *sim, const ob_wait *listener);

#endif
