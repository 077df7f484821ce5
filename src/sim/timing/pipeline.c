/* An in-order core with a scoreboard, one load/store unit and a decoupled vector unit. */
#include "sim/timing/pipeline.h"

enum { VECTOR_LEAD = 64 }; /* how far dispatch may run ahead of the vector unit */

static uint8_t saturate(unsigned time)
{
    return (uint8_t)MIN(time, UINT8_MAX);
}

static void advance(struct pipeline *state, unsigned cycles)
{
    uint8_t *times = (uint8_t *)state;
    for (size_t i = 0; i < offsetof(struct pipeline, slots_used); i++)
        times[i] = (uint8_t)(times[i] - MIN(times[i], cycles));
}

static unsigned latest(const struct pipeline *state)
{
    const uint8_t *times = (const uint8_t *)state;
    unsigned time = 0;
    for (size_t i = 0; i < offsetof(struct pipeline, slots_used); i++)
        time = MAX(time, times[i]);
    return time;
}

static unsigned scalar_ready(const struct pipeline *state, enum role role, unsigned reg)
{
    return role == ROLE_X ? state->x_ready[reg] : role == ROLE_F ? state->f_ready[reg] : 0;
}

static unsigned group_ready(const struct pipeline *state, struct vector_operand group)
{
    unsigned time = 0;
    for (unsigned i = 0; i < group.count; i++)
        time = MAX(time, state->v_ready[group.reg + i]);
    return time;
}

static unsigned latency(const struct timing_parameters *timing, const struct insn *insn)
{
    if (insn->row->unit == UNIT_MEMORY)
        return (unsigned)(insn->kind == KIND_STORE || insn->kind == KIND_VSTORE ? timing->store
                                                                                : timing->load);
    if (insn_is_vector(insn))
        return (unsigned)timing->vector;
    switch (insn->row->unit) {
    case UNIT_MULTIPLY: return (unsigned)timing->multiply;
    case UNIT_DIVIDE: return (unsigned)timing->divide;
    case UNIT_FLOAT:
    case UNIT_FLOAT_DIVIDE: return (unsigned)timing->floating;
    default: return 1;
    }
}

/* Returns when the instruction's last result is ready. */
static unsigned issue_vector(const ob_machine *machine, struct pipeline *state,
                             const struct insn *insn, struct vector_config config)
{
    struct vector_layout layout = vector_layout_of(&machine->isa, insn, config.vtype);
    unsigned elements = insn_ignores_vtype(insn) ? layout.vlmax : config.vl;
    unsigned registers = (elements * layout.width * 8 + machine->isa.vlen - 1) / machine->isa.vlen;
    unsigned cycles = latency(&machine->timing, insn);
    uint8_t *unit = &state->vector_free;
    unsigned busy = MAX(registers, 1);
    if (insn->row->unit == UNIT_MEMORY) {
        unit = &state->memory_free;
        busy = cycles * MAX(vector_transfers(insn, elements, MAX(layout.d.size, 1)), 1);
        cycles = 0;
    }
    unsigned start = MAX(MAX(*unit, group_ready(state, layout.d)),
                         MAX(group_ready(state, layout.a), group_ready(state, layout.b)));
    *unit = saturate(start + busy);
    unsigned done = start + busy + cycles - (cycles > 0);
    for (unsigned i = 0; i < layout.d.count && insn->kind != KIND_VSTORE; i++)
        state->v_ready[layout.d.reg + i] = saturate(done);
    return done;
}

unsigned pipeline_step(const ob_machine *machine, struct pipeline *state, const struct insn *insn,
                       uint64_t pc, struct vector_config config, bool outcome)
{
    const struct timing_parameters *timing = &machine->timing;
    (void)pc;
    unsigned wait = MAX(state->fetch_ready, state->slots_used % timing->dispatch_width == 0);
    wait = MAX(wait, scalar_ready(state, insn->rs1_role, insn->rs1));
    wait = MAX(wait, scalar_ready(state, insn->rs2_role, insn->rs2));
    wait = MAX(wait, scalar_ready(state, insn->row->format->rs3, insn->rs3));
    wait = MAX(wait, scalar_ready(state, insn->rd_role, insn->rd));
    if (insn->row->unit == UNIT_SYSTEM)
        wait = MAX(wait, latest(state));
    else if (insn_is_vector(insn))
        wait = MAX(wait, MAX(latest(state), VECTOR_LEAD) - VECTOR_LEAD);
    else if (insn->row->unit == UNIT_MEMORY)
        wait = MAX(wait, state->memory_free);
    advance(state, wait);
    state->slots_used = (uint8_t)((wait ? 0 : state->slots_used) + 1);

    uint8_t done = saturate(insn_is_vector(insn) ? issue_vector(machine, state, insn, config)
                                                 : latency(timing, insn));
    if (insn->rd_role == ROLE_X && insn->rd)
        state->x_ready[insn->rd] = done;
    else if (insn->rd_role == ROLE_F)
        state->f_ready[insn->rd] = done;
    if (insn->row->unit == UNIT_MEMORY && !insn_is_vector(insn))
        state->memory_free = done;
    if (insn_is_jump(insn)) {
        bool predicted = insn->kind == KIND_JAL || (insn->kind == KIND_BRANCH && insn->imm < 0);
        state->fetch_ready = (uint8_t)(1 + (outcome ? timing->branch_taken : 0) +
                                       (outcome != predicted ? timing->mispredict : 0));
    }
    return wait;
}

unsigned pipeline_flush(const ob_machine *machine, struct pipeline *state)
{
    unsigned cycles = latest(state) + (unsigned)machine->timing.mispredict;
    *state = (struct pipeline){0};
    return cycles;
}

unsigned pipeline_worst_case(const ob_machine *machine, const struct insn *insn, unsigned vl)
{
    const struct timing_parameters *timing = &machine->timing;
    if (timing->model == TIMING_NONE)
        return 1;
    unsigned cycles = 1 + latency(timing, insn);
    if (insn_is_vector(insn))
        cycles = PIPELINE_BACKLOG;
    else if (insn_is_jump(insn))
        cycles += (unsigned)(timing->branch_taken + timing->mispredict);
    else if (insn->row->unit == UNIT_DIVIDE)
        cycles += (unsigned)timing->divide_per_bit * machine->isa.xlen;

    unsigned slowest = 0;
    for (size_t i = 0; i < machine->region_count && insn->row->unit == UNIT_MEMORY; i++)
        slowest = MAX(slowest, (unsigned)machine->regions[i].latency);
    if (insn_ignores_vtype(insn))
        vl = insn->fields * machine->isa.vlen / 64;
    return cycles + slowest * (insn_is_vector(insn) ? vector_transfers(insn, vl, 8) : 1);
}
