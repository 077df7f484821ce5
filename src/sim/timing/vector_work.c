/* Where a cost depends on data that the model cannot see, a comment names the case assumed. */
#include "sim/timing/vector_work.h"

#include "sim/timing/pipeline.h"

/* ---- Splitting an instruction ---- */

static enum station station_of(const struct insn *insn)
{
    if (insn->kind < KIND_VMASK && insn->rd_role == ROLE_V_MASK && !insn_accesses_memory(insn))
        return STATION_COMPARE;
    if (insn->function == FN_VCPOP || insn->function == FN_VIOTA)
        return STATION_PERMUTE;
    if (insn->function == FN_TO_SCALAR || insn->function == FN_FROM_SCALAR)
        return STATION_ALU;
    switch (insn->row->unit) {
    case UNIT_MULTIPLY: return STATION_MULTIPLY;
    case UNIT_FLOAT: return STATION_FLOAT;
    case UNIT_DIVIDE:
    case UNIT_FLOAT_DIVIDE: return STATION_DIVIDE;
    case UNIT_PERMUTE: return STATION_PERMUTE;
    case UNIT_MEMORY: return STATION_MEMORY;
    default: return STATION_ALU;
    }
}

/* The core shrinks LMUL to the least that holds vl, so a group takes part by powers of two. */
static unsigned registers_used(const struct isa *isa, struct vector_operand group,
                               unsigned elements)
{
    unsigned count = group.count;
    while (count > 1 && count / 2 * isa->vlen >= elements * group.size * 8)
        count /= 2;
    return count;
}

bool vector_work_of(struct vector_work *work, const struct isa *isa, const struct insn *insn,
                    struct vector_config config, unsigned dividend_bits)
{
    struct vector_layout layout = vector_layout_of(isa, insn, config.vtype);
    if (!layout.legal)
        return false;
    unsigned elements = insn_ignores_vtype(insn) ? layout.vlmax : MIN(config.vl, layout.vlmax);
    *work = (struct vector_work){
        .insn = insn,
        .layout = layout,
        .station = station_of(insn),
        .elements = insn->function == FN_MASK_BYTES ? (unsigned)divide_up(elements, 8) : elements,
        .d = registers_used(isa, layout.d, elements),
        .a = registers_used(isa, layout.a, elements),
        .b = registers_used(isa, layout.b, elements),
        .dividend_bits = MIN(dividend_bits, 8U * layout.sew),
    };
    if (work->station == STATION_MEMORY) {
        work->lanes = isa->vlen / 8 / MAX(layout.d.size, 1);
        work->micro_ops = work->d * insn_segment_fields(insn);
    } else {
        work->lanes = isa->vlen / 8 / (insn->kind == KIND_VREDUCE ? layout.sew : layout.width);
        work->micro_ops = MAX(work->d, MAX(work->a, work->b));
    }
    return true;
}

static unsigned active_lanes(const struct vector_work *work, unsigned index)
{
    unsigned before = index / insn_segment_fields(work->insn) * work->lanes;
    return before < work->elements ? MIN(work->elements - before, work->lanes) : 0;
}

/* ---- The cost of a micro-op ---- */

/* `latency` is that of a micro-op which holds its unit for one cycle. */
static struct micro_op_cost occupying(uint64_t busy, uint64_t latency)
{
    return (struct micro_op_cost){(unsigned)busy, (unsigned)(latency + busy - 1)};
}

/* Assumes an aligned base, and that strides and indices put each element in a line of its own. */
static unsigned lines_touched(const struct timing_parameters *timing,
                              const struct vector_work *work, unsigned elements)
{
    unsigned pitch = MAX(work->layout.d.size, 1) * insn_segment_fields(work->insn);
    return insn_is_contiguous(work->insn)
               ? MIN(elements, (unsigned)divide_up(elements * pitch, (unsigned)timing->bus_bytes))
               : elements;
}

/*
 * A register in one line takes as long as a scalar, plus for a store a cycle to report back. Each
 * further line takes a cycle. A register beyond vl is just taken and handed back.
 */
static struct micro_op_cost access_cost(const struct timing_parameters *timing,
                                        const struct vector_work *work, unsigned elements)
{
    enum { HANDING_BACK = 2, LATENCY = 3 };
    unsigned lines = lines_touched(timing, work, elements);
    uint64_t overhead = work->insn->kind == KIND_VLOAD ? timing->load - 1 : timing->store;
    return occupying(lines ? overhead + lines : MIN(HANDING_BACK, overhead + 1), LATENCY);
}

/* The lanes work side by side, and skip the leading zeros that they have in common. */
static struct micro_op_cost divide_cost(const struct timing_parameters *timing,
                                        const struct vector_work *work)
{
    enum { SETTING_UP = 2, INTEGER_LATENCY = 3, FLOAT_LATENCY = 4 };
    if (work->insn->kind == KIND_VFLOAT)
        return occupying(timing->vector_float_divide, FLOAT_LATENCY);
    unsigned steps =
        (unsigned)divide_up(MAX(work->dividend_bits, 1), (unsigned)timing->vector_divide_bits);
    return occupying(SETTING_UP + steps, INTEGER_LATENCY);
}

/* Floats are taken one by one, and a lane beyond vl takes a cycle to skip. */
static struct micro_op_cost reduce_cost(const struct timing_parameters *timing,
                                        const struct vector_work *work, unsigned elements)
{
    enum { FLOAT_LATENCY = 4 };
    if (insn_is_float(work->insn))
        return occupying(elements * timing->vector_float_reduce + work->lanes - elements,
                         FLOAT_LATENCY);
    bool widens = work->layout.width > work->layout.sew;
    return occupying(widens ? 2 : 1, timing->vector_reduce);
}

/*
 * A result is collected from one source register a cycle. Assumes slides by part of a register,
 * indices all over the group, and a mask that keeps every other element.
 */
static unsigned permute_reads(const struct vector_work *work)
{
    switch (work->insn->function) {
    case FN_GATHER: return work->b ? MIN(work->a, work->lanes) : 1;
    case FN_COMPRESS: return (unsigned)divide_up(work->lanes, 2);
    default: return MIN(work->a, 2);
    }
}

static struct micro_op_cost permute_cost(const struct timing_parameters *timing,
                                         const struct vector_work *work, unsigned elements)
{
    if (work->insn->kind == KIND_VREDUCE)
        return reduce_cost(timing, work, elements);
    if (work->insn->function == FN_VIOTA)
        return occupying(1, timing->vector_reduce);
    if (work->insn->function == FN_VCPOP) {
        /* It adds the mask up as a reduction of 16-bit elements would. */
        unsigned bits_a_cycle = work->lanes * work->layout.sew / 2;
        return occupying(MAX((unsigned)divide_up(work->elements, bits_a_cycle), 1),
                         timing->vector_reduce);
    }
    /* Its one result register takes a further cycle to empty. */
    struct micro_op_cost cost = occupying(permute_reads(work), timing->vector_permute);
    cost.busy++;
    return cost;
}

/* The adder has a pipeline stage more than the rest of the ALU. */
static bool uses_adder(enum function function)
{
    return function == FN_ADD || function == FN_SUB || function == FN_ADC || function == FN_SBC ||
           (function >= FN_MIN && function <= FN_MAXU) ||
           (function >= FN_SADD && function <= FN_ASUBU);
}

struct micro_op_cost micro_op_cost(const struct timing_parameters *timing,
                                   const struct vector_work *work, unsigned index)
{
    const struct insn *insn = work->insn;
    switch (work->station) {
    case STATION_ALU:
        return occupying(1, uses_adder(insn->function) ? timing->vector_add : timing->vector_logic);
    case STATION_COMPARE:
        return occupying(1, insn_is_float(insn) ? timing->vector_float : timing->vector_add);
    case STATION_MULTIPLY: return occupying(1, timing->vector_multiply);
    case STATION_FLOAT: return occupying(1, timing->vector_float);
    case STATION_DIVIDE: return divide_cost(timing, work);
    case STATION_PERMUTE: return permute_cost(timing, work, active_lanes(work, index));
    default: return access_cost(timing, work, active_lanes(work, index));
    }
}
