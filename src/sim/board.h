/* What a hart is plugged into: memories, devices, the code caches, and whoever is waiting. */
#ifndef SIM_BOARD_H
#define SIM_BOARD_H

#include "sim/code.h"
#include "sim/devices/device.h"
#include "sim/hart.h"
#include "sim/sim.h"

struct sim {
    struct hart hart;
    const ob_machine *machine;

    /* One of the two for each of the machine's regions. */
    uint8_t *memories[MAX_REGIONS];
    struct device devices[MAX_REGIONS];
    struct device *clint; /* NULL without one */
    ob_range doorbell;
    ob_watchpoint watchpoints[MAX_WATCHPOINTS];
    size_t watchpoint_count;

    struct code code;
    bool code_suspect;       /* memory may have changed under it since the last run */
    struct timing *timing;   /* NULL unless the hart is timed or tallied */
    struct tally *tally;     /* NULL unless it is tallied */
    struct checker *checker; /* NULL unless it is checking */
    struct trace *trace;     /* room for a step, if anything is traced */
    bool interprets;         /* for those two, whatever JIT there is */
    struct jit *jit;         /* NULL if only the interpreter runs */

    const ob_wait *wait; /* during sim_run */
    atomic_bool halt_requested;
};

/* Runs the hart until it stops. */
void dispatch(struct hart *hart);

/*
 * The same from inside native code, whose frames stay on the host's stack. Returns true once the
 * hart is at `pc` and those frames may go on; false if they have to be abandoned.
 */
bool dispatch_until(struct hart *hart, uint64_t pc, bool interpret_first);

/* Forgets all decoded and compiled code at the next moment when none of it is running. */
void sim_discard_code(struct sim *sim);

/* Does so if memory no longer holds the instructions that were decoded from it. */
void sim_revalidate_code(struct sim *sim);

#endif
