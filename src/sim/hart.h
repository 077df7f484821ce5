/* A hart: all the state of one hardware thread. Native code addresses these fields directly. */
#ifndef SIM_HART_H
#define SIM_HART_H

#include "machine/causes.h"
#include "sim/isa/vector.h"
#include "sim/memory.h"
#include <outboard/target.h>
#include <stdatomic.h>

/* What an instruction may raise in place of an enum cause. */
enum {
    /* Not a trap: the instruction needs an exact clock, and is to be run again alone. */
    CAUSE_NEEDS_CLOCK = 64,
    /* Nor are these: the hart stops before the instruction. */
    CAUSE_STACK_OVERFLOW,
    CAUSE_WATCHPOINT,
};

enum interrupt { INTERRUPT_SOFTWARE = 3, INTERRUPT_TIMER = 7, INTERRUPT_EXTERNAL = 11 };

enum { X_RA = 1, X_SP = 2, X_T0 = 5, X_A0 = 10, X_SINK = 32 /* takes writes to x0 */ };

enum { NO_PC = 1 };

/* A time that the clock never reaches, with room to add to it. */
#define NEVER ((uint64_t)1 << 62)

enum hart_state {
    HART_IN_RESET,
    HART_RUNNING,
    HART_ASLEEP, /* in wfi */
    HART_ENDED,  /* `stop` says how */
    HART_AT_BARRIER,
    HART_IDLE, /* between the instances of a kernel */
};

/* What native code takes for granted, in place of checking it at each instruction. */
enum readiness {
    READY_FLOAT = 1,  /* FS is on, and the host has frm's rounding mode */
    READY_VECTOR = 2, /* VS is on and vstart is 0 */
};

/* mcycle or minstret: a view of a count that itself never goes back. */
struct counter {
    uint64_t offset;
    bool inhibited; /* then `offset` is the value */
};

struct csrs {
    bool mie, mpie, float_on, vector_on; /* mstatus */
    bool mtvec_written;
    uint64_t enabled; /* mie */
    uint64_t mtvec, mscratch, mepc, mcause, mtval;
    struct counter mcycle, minstret;
    uint64_t pmpaddr[16];
    uint8_t pmpcfg[16];
    uint32_t coral_storage[14];
};

/* What RefSi's event counters count: instructions of each kind. */
enum counted_event {
    COUNT_LOADS_BY_SIZE = 3, /* five of them, for 1 to 16 bytes */
    COUNT_LOADS = 8,
    COUNT_STORES_BY_SIZE,
    COUNT_STORES = 14,
    COUNT_INTEGER,
    COUNT_FLOAT,
    COUNT_JUMPS,
};

struct refusal {
    char text[200];
};

/* For the timeline. */
struct interruption {
    size_t depth; /* of traps, in its handler; 0 outside */
    uint64_t since, handler;
};

/* The guest's stack. sim/stack.h says when it is looked at. */
struct stack {
    uint64_t start, size; /* 0 if it is not known */
    uint64_t room;        /* the least that there has been, kept if the hart is tallied */
    bool guarded;
};

struct hart {
    uint64_t x[33]; /* on RV32 the upper halves mean nothing */
    uint64_t f[32];
    uint32_t vl, vtype, vxrm, vxsat, vstart, frm, fflags;
    uint32_t ready; /* enum readiness, while native code runs */

    uint64_t pc;
    uint64_t cycles, retired;

    /*
     * The first cycle at which something other than the next instruction may have to happen. Every
     * event goes through here: to get attention at the next boundary, set it to 0.
     */
    _Atomic uint64_t deadline;

    /* Where the timing model has got to, and the decisions taken since. See timing/timing.h. */
    struct timing_node *node;
    uint32_t path;
    bool timed;         /* the nodes drive the clock, which otherwise counts instructions */
    bool tallied;       /* they count their edges' use */
    bool follows_calls; /* ... and each jump between functions may change their scope */

    struct call_frame *call; /* the innermost, if so */

    struct stack stack;

    uintptr_t stack_limit;        /* native code nests no deeper on the host's stack */
    struct translation *departed; /* the native code that last took a side exit */
    bool unwinding;               /* every native frame has to return */
    uint64_t jumped_from;         /* the last jump to a place that was not foreseen, or NO_PC */

    struct sim *sim;
    struct engine *engine;
    struct timing *timing; /* NULL unless it is timed or tallied */
    struct tally *tally;
    struct stacks *stacks; /* NULL unless it follows calls */
    struct isa isa;
    unsigned id;
    enum hart_state state;
    bool clock_gated;
    struct csrs csrs;
    _Atomic uint64_t reservation; /* the physical address of the last lr; odd for none */
    uint64_t reserved_value;
    uint64_t events[32];

    /* While it runs kernels. */
    bool in_kernel;
    bool yielding; /* its turn is over */
    uint64_t turn_ends, instance, instance_began, barrier_tag;

    /* Interrupt lines. */
    bool software_irq, external_irq;
    uint64_t timer_at;

    bool on_the_clock; /* the instruction in progress runs alone, so `cycles` is exact */
    bool skip_breakpoint, skip_watchpoint; /* it has stopped for them at this instruction */
    bool stepped;
    struct {
        unsigned cause;
        uint64_t value;
    } raised;
    struct refusal refusal; /* of its last access to a device */
    bool stopping, offered;
    ob_stop stop;
    ob_traps traps;
    struct interruption interrupt;
    uint64_t resumed_at; /* `retired`, after an mret since the last exception; else NEVER */

    uint64_t interpreted;
    struct hart_shadow *shadow; /* the checker's, which observes the interpreter; or NULL */

    struct address_map map;
    _Alignas(64) uint8_t v[32 * MAX_VLENB]; /* register n starts at n * VLENB */
};

void hart_reset(struct hart *hart, uint64_t pc);

/* Enters the handler for the exception that the instruction at pc raised. */
void hart_take_exception(struct hart *hart);

/* Lets it go on from a fault or a hang. */
void hart_recover(struct hart *hart);

/* After a jump to itself, which took `cost` cycles from that node; 0 if that is not known. */
void hart_spin(struct hart *hart, const struct timing_node *node_before, uint64_t cost);

/* Ends the run after the instruction in progress. */
void hart_stop(struct hart *hart, ob_stop_reason reason);

/* Lets the host answer a request in place, once, so that the run need not end for it. */
void hart_offer_stop(struct hart *hart);

/* Deals with whatever the deadline stood for and sets the next. False if it stops or yields. */
bool hart_attend(struct hart *hart);

/* Lets its clock run on to that cycle, in the instruction that it has just finished. */
void hart_idle_until(struct hart *hart, uint64_t cycle);

/* The same in the instruction that it is at, which is waiting for DMA. */
void hart_stall_until(struct hart *hart, uint64_t cycle);

void hart_set_external_irq(struct hart *hart, bool level);

/* mip. */
uint64_t hart_pending_interrupts(const struct hart *hart);

static inline void hart_demand_attention(struct hart *hart)
{
    atomic_store_explicit(&hart->deadline, 0, memory_order_relaxed);
}

/* Ends a kernel's turn after the instruction in progress. */
static inline void hart_park(struct hart *hart, enum hart_state state)
{
    hart->state = state;
    hart_demand_attention(hart);
}

static inline void hart_drop_reservation(struct hart *hart)
{
    atomic_store_explicit(&hart->reservation, 1, memory_order_relaxed);
}

static inline uint64_t hart_deadline(const struct hart *hart)
{
    return atomic_load_explicit(&hart->deadline, memory_order_relaxed);
}

/* Instructions return this, having changed nothing that they should not. */
static inline bool hart_raise(struct hart *hart, unsigned cause, uint64_t detail)
{
    hart->raised.cause = cause;
    hart->raised.value = detail;
    return false;
}

/* An interrupt that nothing can take counts as one. */
static inline bool trap_is_exception(const ob_trap *trap)
{
    return trap->cause < CAUSE_NEEDS_CLOCK || trap->handler == OB_UNKNOWN;
}

static inline bool hart_has_quirk(const struct hart *hart, enum quirk quirk)
{
    return hart->isa.quirks & quirk;
}

static inline uint64_t hart_wrap(const struct hart *hart, uint64_t bits)
{
    return bits & low_mask(hart->isa.xlen);
}

static inline uint64_t hart_x(const struct hart *hart, unsigned reg)
{
    return hart_wrap(hart, hart->x[reg]);
}

static inline void hart_set_x(struct hart *hart, unsigned reg, uint64_t bits)
{
    hart->x[reg ? reg : X_SINK] = bits;
}

static inline uint8_t *hart_v(struct hart *hart, unsigned reg)
{
    return hart->v + (size_t)reg * (hart->isa.vlen / 8);
}

static inline struct vector_config hart_vector_config(const struct hart *hart)
{
    return (struct vector_config){(uint16_t)hart->vtype, (uint16_t)hart->vl};
}

#endif
