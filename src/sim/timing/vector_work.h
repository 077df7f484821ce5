/* What a vector instruction asks of the back end, whatever state that is in. */
#ifndef SIM_TIMING_VECTOR_WORK_H
#define SIM_TIMING_VECTOR_WORK_H

#include "machine/machine.h"
#include "sim/isa/vector.h"

enum station {
    STATION_ALU,
    STATION_COMPARE,
    STATION_MULTIPLY,
    STATION_FLOAT,
    STATION_DIVIDE,
    STATION_PERMUTE, /* and reduce */
    STATION_MEMORY,  /* ORDER: last, as the load/store unit belongs to the scalar core. */
};

/* An instruction is split into micro-ops, one for each register of its widest operand. */
struct vector_work {
    const struct insn *insn;
    struct vector_layout layout;
    enum station station;
    unsigned elements;
    unsigned lanes;   /* the elements in a full micro-op */
    unsigned d, a, b; /* the registers of each group that take part */
    unsigned micro_ops;
    unsigned dividend_bits; /* the significant ones, if it divides integers */
};

/* The latency is always the greater. */
struct micro_op_cost {
    unsigned busy;    /* until its unit can start another */
    unsigned latency; /* from its issue to that of one that needs its result, if neither waits */
};

/* Returns false if the instruction is illegal in this configuration. */
bool vector_work_of(struct vector_work *work, const struct isa *isa, const struct insn *insn,
                    struct vector_config config, unsigned dividend_bits);

struct micro_op_cost micro_op_cost(const struct timing_parameters *timing,
                                   const struct vector_work *work, unsigned index);

/* Slides and gathers read the register file itself, where only retired results are. */
static inline bool work_waits_until_oldest(const struct vector_work *work)
{
    return work->station == STATION_PERMUTE && work->insn->kind == KIND_VPERMUTE;
}

/* Whether its micro-ops build one result between them, which the last delivers. */
static inline bool work_has_one_result(const struct vector_work *work)
{
    return work->station == STATION_COMPARE || work->insn->kind == KIND_VREDUCE;
}

#endif
