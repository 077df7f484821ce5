/*
 * A target: somewhere a program can run. It is a small table of functions, which the simulator
 * fills and which you can fill for a bus of your own. Loading, symbols, host calls and fault
 * reports are built on top of it.
 */
#ifndef OUTBOARD_TARGET_H
#define OUTBOARD_TARGET_H

#include <outboard/commands.h>
#include <outboard/counters.h>
#include <outboard/instruments.h>

/* In place of a hart: the host's own view of the bus, which is also the command processor's. */
#define OB_NO_HART 0xffffU

/* Registers. The general ones are 0 to 31, or to 15 on Arm. Those past the pc are RISC-V's. */
enum {
    OB_REGISTER_PC = 32,
    OB_REGISTER_F0 = 33,    /* f0 to f31 */
    OB_REGISTER_CSR = 65,   /* plus the CSR's number */
    OB_REGISTER_V0 = 0x2000 /* plus 16 for each register, and 1 for each 64 bits within it */
};

typedef enum ob_stop_reason {
    OB_STOP_FINISHED,    /* the core halted in good order, or told a device to; see `status` */
    OB_STOP_FAILED,      /* the core halted with its fault line raised */
    OB_STOP_TRAPPED,     /* a trap that no handler can take */
    OB_STOP_REFUSED,     /* a command that cannot be carried out; see `cause` */
    OB_STOP_BARRIER,     /* this hart is at one that others will never reach; likewise */
    OB_STOP_NULL_JUMP,   /* at address 0, after a jump from `address` through a null pointer */
    OB_STOP_STACK,       /* before an instruction that takes sp to `address`, below the stack */
    OB_STOP_ASLEEP,      /* in wfi, with nothing on the machine to wake it */
    OB_STOP_SPINNING,    /* at a jump to itself, with nothing on the machine to interrupt it */
    OB_STOP_CYCLE_LIMIT, /* see ob_wait */
    OB_STOP_STEPPED,     /* likewise */
    OB_STOP_HALTED,      /* by `halt` */
    OB_STOP_WATCHPOINT,  /* before an instruction that accesses the watched `address` */
    OB_STOP_BREAKPOINT,  /* before the instruction at a breakpoint */
    OB_STOP_DOORBELL,    /* after a store to the doorbell */
    OB_STOP_SEMIHOSTING  /* after a semihosting request; a0 awaits the answer */
} ob_stop_reason;

typedef struct ob_stop {
    ob_stop_reason reason;
    int64_t status;
    uint64_t pc, address;
    unsigned hart;
    /* The first exception whose handler has not returned. A target with `traps` leaves it out. */
    bool in_trap;
    ob_trap trap;

    /* Under a command processor. */
    const char *cause;        /* valid until the next wait */
    uint64_t command_offset;  /* in its buffer */
    bool in_kernel;           /* else the hart and the pc mean nothing */
    uint64_t instance, slice; /* RUN_INSTANCES has its first argument for a slice */
} ob_stop;

typedef struct ob_watchpoint {
    ob_range range;
    bool loads, stores;
} ob_watchpoint;

/* What a target that cannot watch every instruction has to know of a program. */
typedef struct ob_program {
    bool big_endian;
    const uint64_t *host_calls; /* the addresses of the instructions that make them */
    size_t host_call_count;
    bool host_calls_are_sure; /* else some may be data that only looks like one */
    uint64_t vectors;         /* a Cortex-M's table */
    uint64_t unhandled;       /* where a trap goes that the program does not take; or OB_UNKNOWN */
    ob_range stack;           /* a size of 0 if it is not known */
} ob_program;

typedef struct ob_wait {
    uint64_t cycle_limit; /* counted from `start`; UINT64_MAX for none */

    bool step; /* stop after one instruction, or on entering a handler */

    /* Offered each breakpoint, doorbell and semihosting stop. True lets the core go on. */
    bool (*serve)(void *context, const ob_stop *stop);
    /* The far end of the machine's UART. `receive` must not block; it returns -1 for no byte. */
    void (*transmit)(void *context, uint8_t byte);
    int (*receive)(void *context);
    /* Told of each command: before one that runs a kernel or syncs, and after any other. */
    void (*commanded)(void *context, const ob_command *command);
    /* For the instruments. They may read memory and registers. */
    void (*traced)(void *context, const ob_step *step);
    void (*found)(void *context, const ob_finding *finding);
    void *context;
} ob_wait;

typedef struct ob_target_ops {
    size_t size; /* of this struct, so that it can grow */

    ob_status (*read)(void *target, uint64_t address, void *data, size_t size, ob_error *error);
    ob_status (*write)(void *target, uint64_t address, const void *data, size_t size,
                       ob_error *error);
    /*
     * Resets the core, but not memory, and points it at `entry`. On a machine with Coral's control
     * block, this and `wait` may both be NULL: Outboard then boots and polls the core through
     * `read` and `write`, and uses nothing else here but `set_irq` and `close`.
     */
    ob_status (*start)(void *target, uint64_t entry, ob_error *error);
    /* Lets the core run until it stops. A later call goes on from there. */
    ob_status (*wait)(void *target, const ob_wait *wait, ob_stop *stop, ob_error *error);

    /* The rest may be NULL. */

    /* Ends the current or next `wait`. Must be safe from another thread or a signal handler. */
    void (*halt)(void *target);
    ob_status (*zero)(void *target, uint64_t address, uint64_t size, ob_error *error);
    ob_status (*get_register)(void *target, unsigned number, uint64_t *value, ob_error *error);
    ob_status (*set_register)(void *target, unsigned number, uint64_t value, ob_error *error);
    /* Each replaces the previous set. A doorbell of size 0 is none. */
    ob_status (*set_breakpoints)(void *target, const uint64_t *addresses, size_t count,
                                 ob_error *error);
    ob_status (*set_watchpoints)(void *target, const ob_watchpoint *watchpoints, size_t count,
                                 ob_error *error);
    ob_status (*set_doorbell)(void *target, ob_range doorbell, ob_error *error);
    /* Drives the core's external interrupt line. */
    void (*set_irq)(void *target, bool level);
    void (*count)(void *target, ob_counters *counters);
    void (*close)(void *target);
    /* Goes through the cycles since `start` or the last call, each of them once. */
    void (*sample)(void *target, ob_sample_fn *visit, void *context);

    ob_status (*instrument)(void *target, const ob_instruments *instruments, ob_error *error);
    /* For the checks: makes memory count as never written; and finds a byte that is undefined. */
    void (*forget)(void *target, ob_range range);
    bool (*find_undefined)(void *target, ob_range range, ob_finding *finding);

    /* Registers, memory accesses and steps are the selected hart's. A stop selects its own. */
    unsigned (*hart_count)(void *target);
    void (*select_hart)(void *target, unsigned hart);

    /* In place of `start`: has `wait` carry out a command buffer. Counts start again from 0. */
    ob_status (*execute)(void *target, ob_range buffer, ob_error *error);
    /* Where an address leads through any window, and for how far. A size of 0 if it is nowhere. */
    ob_range (*translate)(void *target, uint64_t address);
    /* The host's own pointer to a range of memory; NULL if it is not one. */
    void *(*map)(void *target, ob_range range);
    void (*stop_compiling)(void *target);

    /* For the checks, after an exit: tells `listener->found` of transfers still in flight. */
    void (*end_transfers)(void *target, const ob_wait *listener);

    /* The selected hart's. They are valid until it runs again. */
    const ob_traps *(*traps)(void *target);
    /* Lets that hart go on from a fault, at whatever pc it is given, as if there had been none. */
    void (*recover)(void *target);
    /* Comes before each program is loaded. */
    ob_status (*expect)(void *target, const ob_program *program, ob_error *error);
} ob_target_ops;

#endif
