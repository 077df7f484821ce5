/*
 * A Coral core as its host sees it, over any bus that can read and write. There are no registers
 * and no breakpoints: the host polls STATUS and the doorbell, while the core runs on.
 */
#include "target/target.h"

#include "base/error.h"
#include "machine/causes.h"
#include "machine/coral.h"
#include <stdlib.h>

#define MAX_NAP 0.05 /* seconds */

enum core_state { CORE_HELD, CORE_DUE_TO_BOOT, CORE_GATED, CORE_RELEASED };

struct coral {
    struct target bus;
    const struct region *control;
    const atomic_int *ending;
    enum core_state state;
    uint64_t entry;
    ob_range doorbell;
    atomic_bool halt_requested;
};

static ob_status coral_read(void *self, uint64_t address, void *data, size_t size, ob_error *error)
{
    const struct target *bus = &((struct coral *)self)->bus;
    return bus->ops.read(bus->self, address, data, size, error);
}

static ob_status set_state(struct coral *coral, enum core_state state, uint32_t reset_control,
                           ob_error *error)
{
    coral->state = state;
    return coral->bus.ops.write(coral->bus.self, coral->control->base + CORAL_RESET_CONTROL,
                                &reset_control, sizeof reset_control, error);
}

/* As on the simulator, a core that the caller boots by hand runs only once it is waited for. */
static ob_status coral_write(void *self, uint64_t address, const void *data, size_t size,
                             ob_error *error)
{
    struct coral *coral = self;
    if (address != coral->control->base + CORAL_RESET_CONTROL || size != sizeof(uint32_t))
        return coral->bus.ops.write(coral->bus.self, address, data, size, error);
    uint32_t value = (uint32_t)load_le(data, size);
    return value ? set_state(coral, CORE_HELD, value, error)
                 : set_state(coral, CORE_GATED, CORAL_GATE_CLOCK, error);
}

static ob_status coral_start(void *self, uint64_t entry, ob_error *error)
{
    struct coral *coral = self;
    (void)error;
    coral->state = CORE_DUE_TO_BOOT;
    coral->entry = entry;
    coral->halt_requested = false;
    return OB_OK;
}

static ob_status release(struct coral *coral, ob_error *error)
{
    switch (coral->state) {
    case CORE_HELD:
        return FAIL(error, OB_ERROR_ARGUMENT, "the core cannot run: it has not been started");
    case CORE_DUE_TO_BOOT:
        coral->state = CORE_RELEASED;
        return coral_boot(&coral->bus, coral->control, coral->entry, error);
    case CORE_GATED: return set_state(coral, CORE_RELEASED, 0, error);
    default: return OB_OK;
    }
}

/* An ebreak leaves its own cause and address, so all that remains of a trap before it is mepc. */
static ob_status read_mirrors(struct coral *coral, ob_stop *stop, ob_error *error)
{
    enum { MSTATUS_UNITS_ON = 0x2200 };
    struct {
        uint32_t zero, mepc, mtval, mcause;
    } mirrors;
    TRY(coral_read(coral, coral->control->base + CORAL_MIRRORS, &mirrors, sizeof mirrors, error));
    bool at_ebreak = mirrors.mcause == CAUSE_BREAKPOINT || mirrors.mcause == CAUSE_CORAL_USAGE;
    stop->trap = (ob_trap){at_ebreak ? OB_UNKNOWN : mirrors.mcause, mirrors.mepc, mirrors.mtval,
                           .mstatus = MSTATUS_UNITS_ON};
    if (stop->reason == OB_STOP_FAILED) {
        stop->in_trap = !at_ebreak;
        stop->pc = at_ebreak ? mirrors.mtval : mirrors.mepc;
    }
    return OB_OK;
}

/* A halt that is only for a report of progress leaves the clock alone. */
static ob_status come_to_rest(struct coral *coral, ob_stop *stop, ob_error *error)
{
    if (!*coral->ending)
        return OB_OK;
    TRY(set_state(coral, CORE_GATED, CORAL_GATE_CLOCK, error));
    return read_mirrors(coral, stop, error);
}

/* Leaves the reason at OB_STOP_HALTED if the core is simply running. */
static ob_status look(struct coral *coral, ob_stop *stop, ob_error *error)
{
    uint64_t bell = 0;
    *stop = (ob_stop){OB_STOP_HALTED, .pc = OB_UNKNOWN};
    TRY(coral_status(&coral->bus, coral->control, stop, error));
    if (stop->reason == OB_STOP_FAILED)
        return read_mirrors(coral, stop, error);
    if (stop->reason == OB_STOP_HALTED && coral->doorbell.size)
        TRY(coral_read(coral, coral->doorbell.address, &bell,
                       MIN(coral->doorbell.size, sizeof bell), error));
    if (bell)
        stop->reason = OB_STOP_DOORBELL;
    return OB_OK;
}

/* Looks grow rarer while nothing happens, but never add more than a sixteenth to the wait. */
static void nap(double quiet_for)
{
    nanosleep(&(struct timespec){0, (long)(MIN(quiet_for / 16, MAX_NAP) * 1e9)}, NULL);
}

static ob_status coral_wait(void *self, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    struct coral *coral = self;
    if (wait->cycle_limit != UINT64_MAX)
        return FAIL(
            error, OB_ERROR_UNSUPPORTED,
            "this target cannot count cycles, so it cannot have --max-cycles; use --timeout");
    TRY(release(coral, error));
    for (double quiet_since = seconds_now();;) {
        TRY(look(coral, stop, error));
        bool served = stop->reason == OB_STOP_DOORBELL && wait->serve(wait->context, stop);
        if (!served && stop->reason != OB_STOP_HALTED)
            return OB_OK;
        if (atomic_exchange(&coral->halt_requested, false)) {
            stop->reason = OB_STOP_HALTED;
            return come_to_rest(coral, stop, error);
        }
        if (served)
            quiet_since = seconds_now();
        else
            nap(seconds_now() - quiet_since);
    }
}

static void coral_halt(void *self)
{
    ((struct coral *)self)->halt_requested = true;
}

static ob_status coral_set_doorbell(void *self, ob_range doorbell, ob_error *error)
{
    (void)error;
    ((struct coral *)self)->doorbell = doorbell;
    return OB_OK;
}

static void coral_set_irq(void *self, bool level)
{
    const struct target *bus = &((struct coral *)self)->bus;
    bus->ops.set_irq(bus->self, level);
}

static void coral_close(void *self)
{
    const struct target *bus = &((struct coral *)self)->bus;
    if (bus->ops.close)
        bus->ops.close(bus->self);
    free(self);
}

ob_status target_open_coral(struct target *target, const ob_machine *machine,
                            const struct target *bus, const struct target_options *options,
                            ob_error *error)
{
    struct coral *coral = malloc(sizeof *coral);
    if (!coral)
        return OUT_OF_MEMORY(error);
    *coral = (struct coral){*bus, machine_device(machine, REGION_CORAL_CONTROL), options->ending};
    /* Whatever ran before must not run on into the next program as it is loaded. */
    ob_status status = set_state(coral, CORE_HELD, CORAL_HOLD_RESET | CORAL_GATE_CLOCK, error);
    if (status != OB_OK) {
        free(coral);
        return status;
    }
    *target =
        (struct target){{sizeof target->ops, coral_read, coral_write, coral_start, coral_wait,
                         coral_halt, .set_doorbell = coral_set_doorbell,
                         .set_irq = bus->ops.set_irq ? coral_set_irq : NULL, .close = coral_close},
                        coral};
    return OB_OK;
}
