/*
 * A target: somewhere a program can run. It is a small table of functions, which the simulator
 * fills and which you can fill for a bus of your own. Loading, symbols, host calls and fault
 * reports are built on top of it.
 */
#ifndef OUTBOARD_TARGET_H
#define OUTBOARD_TARGET_H

#include <outboard/commands.h>

/* A count that the target cannot give. */
#define OB_UNKNOWN UINT64_MAX

/* In place of a hart: the host's own view of the bus, which is also the command processor's. */
#define OB_NO_HART 0xffffU

/* Register numbers. The general ones are 0 to 31, or to 15 on Arm. Those past the pc are RISC-V's.
 */
enum {
    OB_REGISTER_PC = 32,
    OB_REGISTER_F0 = 33,    /* f0 to f31 */
    OB_REGISTER_CSR = 65,   /* plus the CSR's number */
    OB_REGISTER_V0 = 0x2000 /* plus 16 for each register, and 1 for each 64 bits within it */
};

typedef struct ob_trap {
    uint64_t cause; /* as in mcause */
    uint64_t pc;
    uint64_t value; /* the address or the instruction at fault */
    uint64_t x[32]; /* as they were then */
    uint64_t vtype, mstatus;
    const char *refusal;  /* why a device refused the access, if it said; else NULL */
    uint64_t jumped_from; /* if the pc is not that of an instruction, and this is known; else 0 */
    uint64_t handler;     /* where it sent the hart; OB_UNKNOWN if nothing could take it */
    /* If the target has words of its own for it. `cause` is then the nearest, or OB_UNKNOWN. */
    const char *name, *account;
} ob_trap;

#define OB_OPEN_TRAPS 4

/* A hart's traps since `start`. */
typedef struct ob_traps {
    /* Those that no mret has ended, interrupts too, outermost first. A longjmp may have. */
    ob_trap open[OB_OPEN_TRAPS];
    size_t depth;

    uint64_t handled; /* the exceptions that went to a handler */
    ob_trap first;    /* of those; an ecall only if they all are */
    ob_trap last;     /* exception of any kind */
    uint64_t repeats; /* how often in a row that has come again, with nothing achieved in between */
    bool recurses;    /* it does so inside its own handler, and not on the return from it */
    bool endless;     /* so often that the hart has stopped */
} ob_traps;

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

/* Something that an instruction changed: a register, by its number, or memory. */
typedef struct ob_change {
    bool in_memory;
    uint64_t place;
    const uint8_t *bytes; /* least significant first */
    size_t size;
} ob_change;

/* One instruction, as it ran. */
typedef struct ob_step {
    unsigned hart;
    uint64_t cycle; /* on the clock once it was done */
    uint64_t pc;
    uint32_t bits;
    unsigned length;
    const ob_trap *trap; /* the exception that it raised, or NULL */
    const ob_change *changes;
    size_t change_count;
} ob_step;

/* What a check has caught an instruction at. */
typedef enum ob_misuse {
    OB_MISUSE_BRANCH,   /* it chooses its way by an undefined value */
    OB_MISUSE_ADDRESS,  /* ... or its address, its target or its vector length */
    OB_MISUSE_OUTPUT,   /* it gives one to a device or to the host */
    OB_MISUSE_CONSTANT, /* it writes to code or read-only data */
    OB_MISUSE_NULL,     /* it loads through a null pointer */

    /* Races with a DMA transfer that the hart has not seen to be done. */
    OB_MISUSE_EARLY_LOAD, /* it reads the destination */
    OB_MISUSE_EARLY_STORE,
    OB_MISUSE_SOURCE,    /* it writes to the source */
    OB_MISUSE_OVERLAP,   /* it starts another transfer that does any of these */
    OB_MISUSE_UNFINISHED /* it started one that outlasts the program or the instance */
} ob_misuse;

typedef enum ob_origin {
    OB_ORIGIN_UNWRITTEN, /* a load from memory that was never written */
    OB_ORIGIN_TAIL,      /* the tail of an agnostic vector operation */
    OB_ORIGIN_MASKED     /* an element that one left masked off */
} ob_origin;

#define OB_TRANSFER_CALLS 8

typedef struct ob_transfer {
    uint64_t from, to;
    /* The store that started it, then the calls that led there, then OB_UNKNOWN. */
    uint64_t calls[OB_TRANSFER_CALLS];
} ob_transfer;

typedef struct ob_finding {
    ob_misuse misuse;
    unsigned hart;
    uint64_t pc;      /* the instruction has yet to run */
    uint64_t address; /* that is accessed, or that holds the output */
    bool partly;      /* the lowest byte of each operand is defined; or some of a byte's bits */
    bool spilled;     /* it got to memory as part of a whole vector register */

    /* Where the undefined value came from. */
    ob_origin origin;
    uint64_t origin_pc; /* OB_UNKNOWN if no instruction has touched it */
    uint64_t origin_address;

    ob_transfer transfer; /* in a race */
} ob_finding;

/* A function of the heap's, which takes its arguments as the one that it is named after does. */
typedef struct ob_heap_function {
    uint64_t entry;
    enum { OB_LIKE_MALLOC, OB_LIKE_CALLOC, OB_LIKE_REALLOC, OB_LIKE_MEMALIGN, OB_LIKE_FREE } kind;
} ob_heap_function;

#define OB_MAX_HEAP_FUNCTIONS 16

/* What a simulator is to look out for, from the next `start` or `wait` on. */
typedef struct ob_instruments {
    ob_range stack; /* a size of 0 if it is not known */
    bool guards_stack;

    bool checks;
    const ob_range *constants; /* code and read-only data */
    size_t constant_count;

    const ob_range *traced; /* the code to report each step of */
    size_t traced_count;

    bool guards_null; /* the program starts at address 0, so no pointer should lead there */

    /* Where functions start and end, in rising order. A jump across one is a tail call. */
    const uint64_t *bounds;
    size_t bound_count;
    const ob_range *region; /* the code whose callees are to be told apart in samples */
    size_t region_count;

    /* For the checks. */
    const ob_heap_function *allocators;
    size_t allocator_count;
    uint64_t null_size; /* no load should be from below this */

    ob_range thread_variable; /* of up to 8 bytes, whose value tells threads apart in samples */
    /* As each hart sees it. It holds nothing when an instance or a work-group begins. */
    ob_range local_memory[2];
} ob_instruments;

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

#define OB_MAX_FALLBACKS 16

/* Of the transfers that harts have started. */
typedef struct ob_dma_counts {
    uint64_t transfers, bytes;
    uint64_t cycles; /* for which they keep their engines busy */
} ob_dma_counts;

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

    /* The most of the stack that has been in use, if the target samples. Else OB_UNKNOWN. */
    uint64_t stack_used;

    ob_dma_counts dma; /* all 0 on other targets */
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
    OB_CAUSE_DMA,  /* stalled by a DMA engine */
    OB_CAUSE_COUNT
} ob_cause;

/* Where the cycles of some part of a run went. */
typedef struct ob_usage {
    uint64_t instructions, cycles;
    uint64_t by_cause[OB_CAUSE_COUNT];  /* these add up to `cycles` */
    uint64_t lanes_used, lanes_offered; /* vl and VLMAX, summed over vector instructions */
    uint64_t external; /* accesses to whatever has a latency; a vector's count as one */
    uint64_t calls;    /* in a profile: how often a call or a trap has led here */
} ob_usage;

#define OB_INTERRUPT (OB_UNKNOWN - 1)

/* A call, a tail call or an exception. An interrupt or a new thread begins a chain of its own. */
typedef struct ob_call {
    uint64_t
        site; /* of the instruction that made it; or OB_INTERRUPT; or OB_UNKNOWN for a thread */
    uint64_t callee;
} ob_call;

/* What one instruction has cost, when reached in one way. */
typedef struct ob_sample {
    unsigned hart;
    uint64_t pc;
    /*
     * Innermost first, if the target keeps them. A function that recurs is there at its outermost
     * call, and of several tail calls in a row only the last is.
     */
    const ob_call *calls;
    size_t depth;
    bool marked; /* between ob_region_begin and ob_region_end */
    ob_usage usage;
    /*
     * What the instruments' thread variable held, or OB_UNKNOWN past 1,023 values. With none, the
     * sp that the thread began with, or 0 for the one that the hart began in.
     */
    uint64_t thread;
    bool beneath; /* in something that the instruments' region has called */
    bool partial; /* there was no room for some of the calls, or for the exact pc */
} ob_sample;

typedef void ob_sample_fn(void *context, const ob_sample *sample);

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
