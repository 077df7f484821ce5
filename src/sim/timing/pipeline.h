/* The timing model: one pure function from (state, instruction) to (cycles, next state). */
#ifndef SIM_TIMING_PIPELINE_H
#define SIM_TIMING_PIPELINE_H

#include "machine/machine.h"
#include "sim/isa/vector.h"

/*
 * Times count from the cycle in which the last instruction was dispatched, and stop at zero, so
 * that states recur. All zeros is an empty pipeline. States are hashed and compared as bytes.
 */
struct pipeline {
    uint8_t x_ready[32], f_ready[32], v_ready[32];
    uint8_t fetch_ready, memory_free, vector_free;
    uint8_t slots_used; /* not a time: in the current dispatch group */
    uint8_t unused[4];
};

/* `outcome` says whether a jump or branch was taken. */
unsigned pipeline_step(const ob_machine *machine, struct pipeline *state, const struct insn *insn,
                       uint64_t pc, struct vector_config config, bool outcome);

/* The one transition that every trap makes. */
unsigned pipeline_flush(const ob_machine *machine, struct pipeline *state);

/*
 * No run of instructions costs more than PIPELINE_BACKLOG plus the sum of their worst cases, which
 * include the surcharges below. `vl` is the most that it can be.
 */
enum { PIPELINE_BACKLOG = UINT8_MAX };
unsigned pipeline_worst_case(const ob_machine *machine, const struct insn *insn, unsigned vl);

/*
 * What depends on data goes straight to the clock and leaves the state alone:
 *  - a scalar division pays divide_per_bit for each significant bit of its dividend;
 *  - a scalar access pays the latency of the memory at its address;
 *  - a vector access pays the latency at its base address once per transfer.
 */
enum { BUS_BYTES = 16 };

static inline bool insn_is_contiguous(const struct insn *insn)
{
    return insn->function != FN_STRIDED && insn->function != FN_INDEXED;
}

static inline unsigned vector_transfers(const struct insn *insn, unsigned elements, unsigned size)
{
    elements *= insn_segment_fields(insn);
    return insn_is_contiguous(insn) ? (elements * size + BUS_BYTES - 1) / BUS_BYTES : elements;
}

#endif
