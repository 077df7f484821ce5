/* What a target that sees every instruction can be asked to look out for, and what it finds. */
#ifndef OUTBOARD_INSTRUMENTS_H
#define OUTBOARD_INSTRUMENTS_H

#include <outboard/base.h>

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

#define OB_MAX_OPEN_TRAPS 4

/* A hart's traps since `start`. */
typedef struct ob_traps {
    /* Those that no mret has ended, interrupts too, outermost first. A longjmp may have. */
    ob_trap open[OB_MAX_OPEN_TRAPS];
    size_t depth;

    uint64_t handled; /* the exceptions that went to a handler */
    ob_trap first;    /* of those; an ecall only if they all are */
    ob_trap last;     /* exception of any kind */
    uint64_t repeats; /* how often in a row that has come again, with nothing achieved in between */
    bool recurses;    /* it does so inside its own handler, and not on the return from it */
    bool endless;     /* so often that the hart has stopped */
} ob_traps;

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

#define OB_MAX_TRANSFER_CALLS 8

typedef struct ob_transfer {
    uint64_t from, to;
    /* The store that started it, then the calls that led there, then OB_UNKNOWN. */
    uint64_t calls[OB_MAX_TRANSFER_CALLS];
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

#endif
