/* The timing model: one pure function from (state, instruction) to (cycles, next state). */
#ifndef SIM_TIMING_PIPELINE_H
#define SIM_TIMING_PIPELINE_H

#include "sim/timing/vector_unit.h"
#include <outboard/target.h>

/* All zeros is an empty pipeline. States are hashed and compared as bytes, so nothing is padded. */
struct pipeline {
    /* This cycle's dispatch group. */
    uint32_t claimed; /* a bit for each x register */
    uint8_t slots_left;
    uint8_t config_unsettled; /* a bit for each cycle from now in which vtype cannot be read */

    bool in_block;     /* the next instruction was fetched with the last */
    bool jumped;       /* the next block is not the one that follows */
    moment next_block; /* when that can arrive, given room for it */

    /* Queues. A place in fetch_room counts as free when a block could arrive to fill it. */
    moment fetch_room[MAX_BUFFER_DEPTH], retired[MAX_BUFFER_DEPTH], memory_room[MAX_MEMORY_QUEUE];

    moment ready[SCALAR_REGISTERS]; /* when a value can be forwarded; x0 is always ready */
    moment multiplier_free, divider_free, float_free, memory_free;
    struct vector_unit vector;

    /* Whom to blame for a wait, as an ob_cause. Zero once the moment is forgotten. */
    uint8_t retired_cause[MAX_BUFFER_DEPTH], ready_cause[SCALAR_REGISTERS];
    uint8_t unused[2];
};

/*
 * Returns the cycles from the last instruction's dispatch to this one's. `outcome` says whether a
 * jump or branch was taken, or how many significant bits a vector division's dividends have. The
 * cycles are also added to `by_cause`, unless that is NULL.
 */
unsigned pipeline_step(const ob_machine *machine, struct pipeline *state, const struct insn *insn,
                       uint64_t pc, struct vector_config config, unsigned outcome,
                       uint32_t by_cause[OB_CAUSE_COUNT]);

/* The one transition that every trap makes. */
unsigned pipeline_flush(const ob_machine *machine, struct pipeline *state,
                        uint32_t by_cause[OB_CAUSE_COUNT]);

/*
 * No run of instructions costs more than the backlog plus the sum of their worst cases, which
 * include the surcharges below. `vl` is the most that it can be.
 */
unsigned pipeline_worst_case(const ob_machine *machine, const struct insn *insn, unsigned vl);

static inline unsigned pipeline_backlog(const ob_machine *machine)
{
    return machine->timing.model == TIMING_NONE ? 0 : (unsigned)machine->timing.run_ahead;
}

/*
 * What depends on data goes straight to the clock and leaves the state alone:
 *  - a scalar division pays divide_per_bit for each significant bit of its dividend;
 *  - a scalar access pays the latency of the memory at its address;
 *  - a vector access pays the latency at its base address once per transfer.
 */

static inline bool insn_is_contiguous(const struct insn *insn)
{
    return insn->function != FN_STRIDED && insn->function != FN_INDEXED;
}

static inline unsigned vector_transfers(const struct timing_parameters *timing,
                                        const struct insn *insn, unsigned elements, unsigned size)
{
    unsigned bus = (unsigned)timing->bus_bytes;
    elements *= insn_segment_fields(insn);
    return insn_is_contiguous(insn) ? (elements * size + bus - 1) / bus : elements;
}

#endif
