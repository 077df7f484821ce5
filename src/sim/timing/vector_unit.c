/*
 * Micro-ops issue in order, once their sources are ready and the reorder buffer has room. Each then
 * waits at its station for a unit, and they leave the reorder buffer in order. Results are
 * forwarded register by register, so that instructions on groups chain.
 */
#include "sim/timing/vector_unit.h"

/* The micro-ops that a station holds. Only in front of a slow unit does it ever fill. */
enum { STATION_DEPTH = 4 };

/* ---- Operands ---- */

/* Where in a group of `count` registers the work's index-th micro-op starts. */
static unsigned share(const struct vector_work *work, unsigned count, unsigned index)
{
    return index * count / work->micro_ops;
}

static unsigned source_ready(const struct vector_unit *unit, const struct vector_work *work,
                             struct vector_operand group, unsigned count, unsigned index)
{
    unsigned ready = FORGOTTEN;
    for (unsigned i = share(work, count, index); i * work->micro_ops < (index + 1) * count; i++)
        ready = MAX(ready, unit->ready[group.reg + i]);
    return ready;
}

/* A segment access goes through all the fields before it moves on within their groups. */
static unsigned data_register(const struct vector_work *work, unsigned index)
{
    struct vector_operand d = work->layout.d;
    return d.reg + index % insn_segment_fields(work->insn) * d.count + share(work, work->d, index);
}

static unsigned operands_ready(const struct vector_unit *unit, const struct vector_work *work,
                               unsigned index)
{
    const struct insn *insn = work->insn;
    unsigned ready = MAX(source_ready(unit, work, work->layout.a, work->a, index),
                         source_ready(unit, work, work->layout.b, work->b, index));
    /* Elements left undisturbed are merged in at retirement, except in a comparison's mask. */
    if (insn_has(insn, READS_VD) || insn->kind == KIND_VSTORE || work->station == STATION_COMPARE)
        ready = MAX(ready, unit->ready[data_register(work, index)]);
    return insn->uses_v0 ? MAX(ready, unit->ready[0]) : ready;
}

/* ---- A micro-op's way through ---- */

static unsigned issue(const struct timing_parameters *timing, struct vector_unit *unit,
                      unsigned earliest)
{
    unsigned cycle = unit->last_issue + (unit->issued == timing->vector_issue_width);
    cycle = MAX(cycle, MAX(earliest, queue_room(unit->reordered, timing->vector_reorder_buffer)));
    unit->issued = cycle == unit->last_issue ? unit->issued + 1 : 1;
    return unit->last_issue = (moment)cycle;
}

static size_t copies(const struct timing_parameters *timing, enum station station)
{
    switch (station) {
    case STATION_ALU: return timing->vector_alus;
    case STATION_MULTIPLY: return timing->vector_multipliers;
    case STATION_FLOAT: return timing->vector_float_units;
    default: return 1;
    }
}

/* Takes the first of `count` units. They stay sorted, so that equivalent states are equal. */
static void occupy(moment *units, size_t count, unsigned until)
{
    size_t i = 0;
    for (; i + 1 < count && units[i + 1] < until; i++)
        units[i] = units[i + 1];
    units[i] = (moment)until;
}

/* When a station has room, taking the micro-ops that wait there to be as long as this one. */
static unsigned station_room(moment unit_free, struct micro_op_cost cost)
{
    return unit_free - MIN(unit_free, (STATION_DEPTH - 1) * cost.busy + 1);
}

/* Returns when its result can be forwarded. */
static unsigned execute(const struct timing_parameters *timing, struct vector_unit *unit,
                        const struct vector_work *work, unsigned index, unsigned decoded,
                        moment *units)
{
    struct micro_op_cost cost = micro_op_cost(timing, work, index);
    unsigned earliest = MAX(decoded, operands_ready(unit, work, index));
    if (cost.busy > 1)
        earliest = MAX(earliest, station_room(units[0], cost));
    unsigned start = issue(timing, unit, earliest) + 1;
    start = MAX(start, units[0]);
    if (index == 0 && work_waits_until_oldest(work))
        start = MAX(start, unit->reordered[0] + 1U);
    occupy(units, copies(timing, work->station), start + cost.busy);
    return start - 1 + cost.latency;
}

static void deliver(const struct timing_parameters *timing, struct vector_unit *unit,
                    const struct vector_work *work, unsigned index, unsigned result)
{
    bool to_scalar = !work->d; /* which only the oldest entry can be sent to */
    queue_push(unit->reordered, timing->vector_reorder_buffer,
               MAX(result, unit->reordered[0] + (unsigned)to_scalar));
    if (!to_scalar && work->insn->kind != KIND_VSTORE) {
        /* A reader waits for every write that is under way, and not just for the last. */
        moment *ready = &unit->ready[data_register(work, index)];
        *ready = (moment)MAX(*ready, result);
    }
}

/* ---- Instructions ---- */

/*
 * The scalar core tells which instruction has completed by its pc alone. In a loop shorter than the
 * retire buffer, an earlier pass's completion therefore retires this one too, and dispatch runs on
 * until a queue fills.
 */
static unsigned first_completion_at(const struct vector_unit *unit, uint16_t address,
                                    unsigned dispatch)
{
    unsigned first = UINT16_MAX;
    for (size_t i = 0; i < MAX_VECTOR_QUEUE && unit->completed[i] > dispatch; i++)
        if (unit->addresses[i] == address)
            first = unit->completed[i];
    return first;
}

struct vector_outcome vector_unit_run(const struct timing_parameters *timing,
                                      struct vector_unit *unit, const struct vector_work *work,
                                      uint64_t pc, unsigned dispatch, moment *memory_free)
{
    moment *units = work->station == STATION_MEMORY ? memory_free : unit->unit_free[work->station];
    unsigned decoded = dispatch + (unsigned)timing->vector_decode;
    unsigned retires = first_completion_at(unit, (uint16_t)pc, dispatch);
    for (unsigned i = 0; i < work->micro_ops; i++) {
        unsigned result = execute(timing, unit, work, i, decoded, units);
        if (i + 1 == work->micro_ops || !work_has_one_result(work))
            deliver(timing, unit, work, i, result);
        /* A store retires as soon as its first register is in memory. */
        if (work->insn->kind == KIND_VSTORE)
            retires = MIN(retires, *memory_free);
    }
    unsigned result = unit->reordered[0];
    queue_push(unit->completed, timing->vector_queue, result);
    queue_push(unit->addresses, timing->vector_queue, (uint16_t)pc);
    return (struct vector_outcome){result, work->d ? MIN(retires, result) : result};
}

void vector_unit_age(const struct timing_parameters *timing, struct vector_unit *unit,
                     unsigned cycles)
{
    unsigned decoded = NOW + (unsigned)timing->vector_decode;
    unit->last_issue = aged(unit->last_issue, cycles, decoded - 1);
    if (unit->last_issue == FORGOTTEN)
        unit->issued = 0;

    unsigned next_issue = MAX(decoded, unit->last_issue);
    age_all(unit->ready, COUNT_OF(unit->ready), cycles, next_issue);
    age_all(unit->reordered, COUNT_OF(unit->reordered), cycles, next_issue);
    for (size_t i = 0; i < COUNT_OF(unit->unit_free); i++)
        age_all(unit->unit_free[i], MAX_UNIT_COPIES, cycles, next_issue + 1);

    age_all(unit->completed, MAX_VECTOR_QUEUE, cycles, NOW);
    for (size_t i = 0; i < MAX_VECTOR_QUEUE; i++)
        if (unit->completed[i] == FORGOTTEN)
            unit->addresses[i] = 0;
}

/* At worst, each micro-op waits for the one before to complete. */
unsigned vector_unit_worst_case(const struct timing_parameters *timing,
                                const struct vector_work *work)
{
    unsigned cycles = (unsigned)timing->vector_decode;
    for (unsigned i = 0; i < work->micro_ops; i++)
        cycles += micro_op_cost(timing, work, i).latency;
    return cycles;
}
