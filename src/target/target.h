/* The built-in back ends of the target interface. */
#ifndef TARGET_TARGET_H
#define TARGET_TARGET_H

#include "machine/machine.h"
#include <outboard/session.h>
#include <stdatomic.h>

struct target {
    ob_target_ops ops;
    void *self;
};

struct target_options {
    const struct sim_options *sim;
    const ob_session_options *session; /* these two outlive the target */
    const atomic_int *ending; /* not 0 from a timeout or an interrupt until the run has ended */
};

/* Each back end has one, and only target_open knows them all. `address` follows a name's colon. */
typedef ob_status target_open_fn(struct target *target, const ob_machine *machine,
                                 const char *address, const struct target_options *options,
                                 ob_error *error);

/* `name` is as in ob_session_options. */
ob_status target_open(struct target *target, const ob_machine *machine, const char *name,
                      const struct target_options *options, ob_error *error);

target_open_fn target_open_sim, target_open_bridge, target_open_gdb, target_open_qemu;

/* These refuse what only the simulator can do. `where` is as in "on QEMU". */
ob_status target_refuse_option(const char *option, const char *where, ob_error *error);
ob_status target_check_options(const ob_session_options *options, const char *where,
                               ob_error *error);

/* Makes a target of a bus that leads to a Coral core. Only if that succeeds does it own the bus. */
ob_status target_open_coral(struct target *target, const ob_machine *machine,
                            const struct target *bus, const struct target_options *options,
                            ob_error *error);

/* Starts a Coral core through its control block, as its host does, over whatever bus reaches it. */
ob_status coral_boot(const struct target *bus, const struct region *control, uint64_t entry,
                     ob_error *error);

/* Gives what STATUS says of a core that has stopped. */
ob_status coral_status(const struct target *bus, const struct region *control, ob_stop *stop,
                       ob_error *error);

#endif
