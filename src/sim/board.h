/* What harts are plugged into: memories, devices, the code caches, and whoever is waiting. */
#ifndef SIM_BOARD_H
#define SIM_BOARD_H

#include "sim/bus.h"
#include "sim/code.h"
#include "sim/devices/device.h"
#include "sim/hart.h"
#include "sim/sim.h"
#include <pthread.h>

/*
 * What one host thread runs harts with. They share its decoded and compiled code, and nothing in it
 * is ever touched by another thread while it runs.
 */
struct engine {
    _Alignas(64) struct sim *sim; /* so that no two share a cache line */
    struct hart *hart;            /* the one that has it now, or had it last */
    struct code code;
    struct jit *jit; /* NULL if only the interpreter runs */
};

enum { MAX_BREAKPOINTS = 1024 };

struct sim {
    const ob_machine *machine;
    struct hart *harts;
    struct engine *engines; /* hart n is on the engine n % engine_count */
    unsigned hart_count, engine_count;
    struct hart *selected; /* by the host; NULL for its own view */

    /* One of the two for each of the machine's regions. */
    uint8_t *memories[MAX_REGIONS];
    struct device devices[MAX_REGIONS];
    struct device *clint, *plic; /* NULL without one */
    struct dma_engine *dma;      /* NULL without one; else one for each hart, and one more */
    bool host_irq;
    struct window_setting windows[OB_WINDOW_COUNT];
    struct processor *processor; /* NULL without a command processor */
    bool code_suspect;           /* memory may have changed under the code since the last run */

    ob_range doorbell;
    ob_watchpoint watchpoints[MAX_WATCHPOINTS];
    uint64_t breakpoints[MAX_BREAKPOINTS];
    ob_range *traced;
    size_t watchpoint_count, breakpoint_count, traced_count;
    uint64_t kernel_return; /* the pc at which an instance ends; NO_PC until there is one */
    uint64_t *bounds;       /* of functions */
    ob_range *region;       /* see ob_instruments */
    size_t bound_count, region_count;
    ob_range thread_variable;
    event_fn *listen; /* see timeline.h */
    void *listener;
    bool guards_null;
    ob_range local_memory[2]; /* from the instruments */
    struct checker *checker;  /* NULL unless it is checking */
    struct trace *trace;      /* room for a step, if anything is traced */
    bool interprets;          /* for those two, whatever JIT there is */

    /* During sim_run. */
    const ob_wait *wait;
    uint64_t cycle_limit;
    size_t host_stack; /* how much of it a run may use for the guest's calls */
    atomic_bool halt_requested;
    atomic_bool gathering; /* one hart has stopped, so the others are to yield */
    pthread_mutex_t host_lock, atomics_lock;

    struct {
        uint64_t cycles, retired, interpreted;
    } origin; /* that the host's counts start from */
};

#define FOR_EACH_HART(each, sim) \
    for (struct hart *each = (sim)->harts; each < (sim)->harts + (sim)->hart_count; each++)
#define FOR_EACH_ENGINE(each, sim) \
    for (struct engine *each = (sim)->engines; each < (sim)->engines + (sim)->engine_count; each++)

/* The hart whose registers the host means. */
static inline struct hart *sim_hart(const struct sim *sim)
{
    return sim->selected ? sim->selected : sim->harts;
}

/* The latest of the harts' clocks. */
uint64_t sim_now(const struct sim *sim);

/* Lays each hart's address map out again, and discards the code if that has changed it. */
void sim_remap(struct sim *sim);

bool sim_has_breakpoint(const struct sim *sim, uint64_t pc);

/* Has the site at `pc` run alone, if it has been decoded without knowing that it should. */
void sim_single_out(struct sim *sim, uint64_t pc);

/* ---- dispatch.c ---- */

/* Runs the hart until it stops or yields. */
void dispatch(struct hart *hart);

/*
 * The same from inside native code, whose frames stay on the host's stack. Returns true once the
 * hart is at `pc` and those frames may go on; false if they have to be abandoned.
 */
bool dispatch_until(struct hart *hart, uint64_t pc, bool interpret_first);

/* Forgets all decoded and compiled code at the next moment when none of it is running. */
void engine_discard_code(struct engine *engine);
void sim_discard_code(struct sim *sim);

/* Discards the code if memory no longer holds the instructions that were decoded from it. */
void engine_revalidate_code(struct engine *engine);
void sim_revalidate_code(struct sim *sim); /* only if the code is suspect */

#endif
