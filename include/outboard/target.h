/*
 * A target: somewhere a program can run. It is a small table of functions, which the simulator
 * fills and which you can fill for a bus of your own. Loading, symbols, host calls and fault
 * reports are built on top of it.
 */
#ifndef OUTBOARD_TARGET_H
#define OUTBOARD_TARGET_H

#include <outboard/base.h>

/* A count that the target cannot give. */
#define OB_UNKNOWN UINT64_MAX

/* Register numbers: x0 to x31 are 0 to 31. */
enum {
    OB_REGISTER_PC = 32,
    OB_REGISTER_F0 = 33, /* f0 to f31 */
    OB_REGISTER_CSR = 65 /* plus the CSR's number */
};

typedef struct ob_trap {
    uint64_t cause; /* as in mcause */
    uint64_t pc;
    uint64_t value; /* the address or the instruction at fault */
} ob_trap;

typedef enum ob_stop_reason {
    OB_STOP_FINISHED,    /* the core halted in good order, or told a device to; see `status` */
    OB_STOP_FAILED,      /* the core halted with its fault line raised */
    OB_STOP_TRAPPED,     /* a trap that no handler can take */
    OB_STOP_ASLEEP,      /* in wfi, with nothing on the machine to wake it */
    OB_STOP_CYCLE_LIMIT, /* see ob_wait */
    OB_STOP_HALTED,      /* by `halt` */
    OB_STOP_BREAKPOINT,  /* before the instruction at a breakpoint */
    OB_STOP_WATCHPOINT,  /* after a store to the watched bytes */
    OB_STOP_SEMIHOSTING  /* after a semihosting request; a0 awaits the answer */
} ob_stop_reason;

typedef struct ob_stop {
    ob_stop_reason reason;
    int64_t status;
    uint64_t pc;
    unsigned hart;
    bool in_trap; /* an exception was taken, and its handler has not returned */
    ob_trap trap; /* the first such exception */
} ob_stop;

typedef struct ob_wait {
    uint64_t cycle_limit; /* counted from `start`; UINT64_MAX for none */

    /* Offered each breakpoint, watchpoint and semihosting stop. True lets the core go on. */
    bool (*serve)(void *context, const ob_stop *stop);
    /* The far end of the machine's UART. `receive` must not block; it returns -1 for no byte. */
    void (*transmit)(void *context, uint8_t byte);
    int (*receive)(void *context);
    void *context;
} ob_wait;

#define OB_MAX_FALLBACKS 16

typedef struct ob_counters {
    uint64_t instructions, cycles; /* since `start` */

    /* How the simulator ran them. These are OB_UNKNOWN on other targets. */
    uint64_t compiled;    /* as native code */
    uint64_t interpreted; /* by the interpreter */
    uint64_t fallbacks;   /* by the interpreter's routine, called from native code */
    struct {
        const char *name; /* NULL past the last */
        uint64_t count;
    } fallback_reasons[OB_MAX_FALLBACKS];

    /* The JIT's work since the target was opened. */
    uint64_t regions, code_bytes;
    double compile_seconds;
} ob_counters;

/* What the core was doing in a cycle. docs/timing.md says more. */
typedef enum ob_cause {
    OB_CAUSE_DISPATCH, /* something was dispatched */
    OB_CAUSE_FETCH,
    OB_CAUSE_HAZARD,
    OB_CAUSE_MEMORY,
    OB_CAUSE_VECTOR,
    OB_CAUSE_BRANCH,
    OB_CAUSE_IDLE, /* in wfi */
    OB_CAUSE_COUNT
} ob_cause;

/* Where the cycles of some part of a run went. */
typedef struct ob_usage {
    uint64_t instructions, cycles;
    uint64_t by_cause[OB_CAUSE_COUNT];  /* these add up to `cycles` */
    uint64_t lanes_used, lanes_offered; /* vl and VLMAX, summed over vector instructions */
} ob_usage;

typedef struct ob_call {
    uint64_t site; /* of the instruction that made it; OB_UNKNOWN for a trap */
    uint64_t callee;
} ob_call;

/* What one instruction has cost, when reached in one way. */
typedef struct ob_sample {
    unsigned hart;
    uint64_t pc;
    const ob_call *calls; /* innermost first; a recursion is folded into its outermost call */
    size_t depth;
    bool marked; /* between ob_region_begin and ob_region_end */
    ob_usage usage;
} ob_sample;

typedef void ob_sample_fn(void *context, const ob_sample *sample);

typedef struct ob_target_ops {
    size_t size; /* of this struct, so that it can grow */

    ob_status (*read)(void *target, uint64_t address, void *data, size_t size, ob_error *error);
    ob_status (*write)(void *target, uint64_t address, const void *data, size_t size,
                       ob_error *error);
    /* Resets the core, but not memory, and points it at `entry`. */
    ob_status (*start)(void *target, uint64_t entry, ob_error *error);
    /* Lets the core run until it stops. A later call goes on from there. */
    ob_status (*wait)(void *target, const ob_wait *wait, ob_stop *stop, ob_error *error);

    /* The rest may be NULL. */

    /* Ends the current or next `wait`. Must be safe from another thread or a signal handler. */
    void (*halt)(void *target);
    ob_status (*zero)(void *target, uint64_t address, uint64_t size, ob_error *error);
    ob_status (*get_register)(void *target, unsigned number, uint64_t *value, ob_error *error);
    ob_status (*set_register)(void *target, unsigned number, uint64_t value, ob_error *error);
    /* Each replaces the previous set. A size of 0 watches nothing. */
    ob_status (*set_breakpoints)(void *target, const uint64_t *addresses, size_t count,
                                 ob_error *error);
    ob_status (*watch)(void *target, uint64_t address, uint64_t size, ob_error *error);
    /* Drives the core's external interrupt line. */
    void (*set_irq)(void *target, bool level);
    void (*count)(void *target, ob_counters *counters);
    void (*close)(void *target);
    /* Goes through the cycles since `start`, each of them once. */
    void (*sample)(void *target, ob_sample_fn *visit, void *context);
} ob_target_ops;

#endif
