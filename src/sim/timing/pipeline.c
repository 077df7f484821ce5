/*
 * An in-order core shaped like Coral's. docs/timing.md describes it from the outside.
 *
 * Nothing is simulated cycle by cycle. No instruction can be delayed by a later one, so a step
 * finds the first cycle in which its instruction can be dispatched, books everything that it will
 * use from then on, and moves the clock there.
 */
#include "sim/timing/pipeline.h"

_Static_assert(offsetof(struct pipeline, unused) + sizeof((struct pipeline){0}.unused) ==
                   sizeof(struct pipeline),
               "padding would make equal states differ");

/* A place in the fetch buffer is seen to be free a cycle later, and a fetch takes two. */
enum { REFILL = 3 };

/* A moment to wait for, and whose fault that is. */
struct wait {
    unsigned until;
    ob_cause cause;
};

/* Of two waits that end together, the first keeps the blame. */
static void wait_for(struct wait *wait, unsigned until, ob_cause cause)
{
    if (until > wait->until)
        *wait = (struct wait){until, cause};
}

/* ---- Fetch ---- */

/* A block is requested once there is room for a full one: this many instructions back has left. */
static size_t fetch_lookback(const struct timing_parameters *timing)
{
    return timing->fetch_buffer - MIN(timing->fetch_buffer, timing->fetch_bytes / 4) + 1;
}

/* Fetch is taken to be at most a block early, so that how early it really is can be forgotten. */
static unsigned earliest_arrival(const struct timing_parameters *timing)
{
    return NOW - (unsigned)timing->fetch_interval;
}

static unsigned block_arrival(const struct timing_parameters *timing, const struct pipeline *state)
{
    unsigned room = queue_room(state->fetch_room, fetch_lookback(timing));
    return MAX(MAX(state->next_block, room), earliest_arrival(timing));
}

static bool predicted_taken(const struct insn *insn)
{
    return insn->kind == KIND_JAL || (insn->kind == KIND_BRANCH && insn->imm < 0);
}

/* Whether what has been fetched after it is thrown away. */
static bool refetches(const struct insn *insn, bool taken)
{
    return insn->kind == KIND_JALR || insn->kind == KIND_SYSTEM ||
           (insn->kind == KIND_BRANCH && taken != predicted_taken(insn));
}

static void fetch_past(const struct timing_parameters *timing, struct pipeline *state,
                       const struct insn *insn, uint64_t pc, bool taken, unsigned dispatch)
{
    if (refetches(insn, taken)) {
        memset(state->fetch_room, 0, sizeof state->fetch_room);
        state->next_block = (moment)(dispatch + timing->mispredict);
    } else {
        if (!state->in_block)
            state->next_block = (moment)(block_arrival(timing, state) + timing->fetch_interval);
        queue_push(state->fetch_room, fetch_lookback(timing), dispatch + REFILL);
    }
    state->jumped = refetches(insn, taken) || predicted_taken(insn);
    state->in_block =
        !state->jumped && pc % timing->fetch_bytes + insn->length < timing->fetch_bytes;
}

/* ---- Registers ---- */

static void wait_for_register(struct wait *wait, const struct pipeline *state, enum role role,
                              unsigned number, bool forwarded)
{
    unsigned reg = scalar_number(role, number);
    wait_for(wait, state->ready[reg] + !forwarded, state->ready_cause[reg]);
}

/*
 * The scoreboard takes the rd field for an x register in all but branches and integer stores, even
 * where it names a float or vector register.
 */
static bool claims_rd(const struct insn *insn)
{
    return insn->kind != KIND_BRANCH && !(insn->kind == KIND_STORE && insn->rs2_role == ROLE_X);
}

/* Within a dispatch group, even x0 counts. */
static uint32_t x_registers_named(const struct insn *insn)
{
    return (uint32_t)(insn->rs1_role == ROLE_X) << insn->rs1 |
           (uint32_t)(insn->rs2_role == ROLE_X) << insn->rs2 |
           (uint32_t)claims_rd(insn) << insn->rd;
}

/* Addresses and store data come from the register file itself, a cycle after they are computed. */
static void wait_for_operands(struct wait *wait, const struct pipeline *state,
                              const struct insn *insn)
{
    bool is_address = insn_accesses_memory(insn) || insn->kind == KIND_JALR;
    bool is_data = insn->kind == KIND_STORE && insn->rs2_role == ROLE_X;
    wait_for_register(wait, state, insn->rs1_role, insn->rs1, !is_address);
    wait_for_register(wait, state, insn->rs2_role, insn->rs2, !is_data);
    wait_for_register(wait, state, insn->row->format->rs3, insn->rs3, true);
    wait_for_register(wait, state, insn->rd_role, insn->rd, true);
    if (claims_rd(insn))
        wait_for_register(wait, state, ROLE_X, insn->rd, true);
}

static void write_result(struct pipeline *state, const struct insn *insn, struct wait result)
{
    unsigned reg = scalar_number(insn->rd_role, insn->rd);
    if (reg) {
        state->ready[reg] = (moment)result.until;
        state->ready_cause[reg] = (uint8_t)result.cause;
    }
}

/* ---- Dispatch ---- */

/* The float registers have ports for one instruction, which then has the cycle to itself. */
static bool dispatches_alone(const struct insn *insn)
{
    return insn->row->unit == UNIT_SYSTEM || insn->rd_role == ROLE_F || insn->rs1_role == ROLE_F ||
           insn->rs2_role == ROLE_F;
}

/* Only the first lane reaches the divider. */
static bool joins_group(const struct pipeline *state, const struct insn *insn)
{
    bool divides = insn->kind == KIND_INTEGER && insn->row->unit == UNIT_DIVIDE;
    return state->slots_left && !dispatches_alone(insn) && !divides &&
           !(state->claimed & x_registers_named(insn));
}

/* These look at vtype or vstart as they are dispatched. Others take them along. */
static bool reads_config_early(const struct insn *insn)
{
    return insn->kind == KIND_VLOAD || insn->kind == KIND_VSTORE ||
           (insn_has(insn, FROM_START) && insn->funct3 == MVV);
}

/* When everything that has been dispatched is complete. */
static struct wait drained(const struct pipeline *state)
{
    struct wait wait = {NOW, OB_CAUSE_HAZARD};
    wait_for(&wait, state->retired[0], state->retired_cause[0]);
    wait_for(&wait, state->memory_free, OB_CAUSE_MEMORY);
    wait_for(&wait, vector_unit_idle(&state->vector), OB_CAUSE_VECTOR);
    return wait;
}

static void wait_for_unit(struct wait *wait, const struct timing_parameters *timing,
                          const struct pipeline *state, const struct insn *insn)
{
    if (insn_accesses_memory(insn))
        wait_for(wait, queue_room(state->memory_room, timing->memory_queue), OB_CAUSE_MEMORY);
    if (insn_is_vector(insn)) {
        wait_for(wait, vector_unit_room(timing, &state->vector), OB_CAUSE_VECTOR);
    } else if (insn->kind == KIND_CSR) {
        wait_for(wait, state->retired[0], state->retired_cause[0]);
    } else if (insn->row->unit == UNIT_SYSTEM) {
        struct wait all = drained(state);
        wait_for(wait, all.until, all.cause);
    } else if (insn->kind == KIND_FLOAT) {
        wait_for(wait, state->float_free, OB_CAUSE_HAZARD);
    } else if (insn->row->unit == UNIT_MULTIPLY) {
        wait_for(wait, state->multiplier_free, OB_CAUSE_HAZARD);
    } else if (insn->row->unit == UNIT_DIVIDE) {
        wait_for(wait, state->divider_free, OB_CAUSE_HAZARD);
    }
}

static bool config_is_unsettled(const struct pipeline *state, unsigned cycle)
{
    return cycle < NOW + 8 && state->config_unsettled >> (cycle - NOW) & 1;
}

static struct wait first_dispatch(const struct timing_parameters *timing,
                                  const struct pipeline *state, const struct insn *insn)
{
    struct wait wait = {NOW + !joins_group(state, insn), OB_CAUSE_HAZARD};
    size_t oldest = timing->retire_buffer - 1;
    wait_for_operands(&wait, state, insn);
    wait_for_unit(&wait, timing, state, insn);
    wait_for(&wait, state->retired[oldest], state->retired_cause[oldest]);
    if (!state->in_block)
        wait_for(&wait, block_arrival(timing, state),
                 state->jumped ? OB_CAUSE_BRANCH : OB_CAUSE_FETCH);
    while (reads_config_early(insn) && config_is_unsettled(state, wait.until))
        wait.until++;
    return wait;
}

static void end_group(struct pipeline *state)
{
    state->slots_left = 0;
    state->claimed = 0;
}

static void take_slot(const struct timing_parameters *timing, struct pipeline *state,
                      const struct insn *insn, unsigned dispatch)
{
    if (dispatch > NOW) {
        end_group(state);
        state->slots_left = (uint8_t)timing->dispatch_width;
    }
    state->claimed |= (uint32_t)claims_rd(insn) << insn->rd;
    if (--state->slots_left == 0 || dispatches_alone(insn) || insn_is_jump(insn))
        end_group(state);

    /* vtype cannot be read in the cycle after any vector instruction, nor later in a vset's own. */
    state->config_unsettled = dispatch < NOW + 2 ? state->config_unsettled >> (dispatch - NOW) : 0;
    state->config_unsettled |= insn->kind == KIND_VSET ? 3 : insn_is_vector(insn) ? 2 : 0;
}

/* ---- Execution ---- */

static unsigned scalar_latency(const struct timing_parameters *timing, const struct insn *insn)
{
    switch (insn->row->unit) {
    case UNIT_MULTIPLY: return (unsigned)timing->multiply;
    case UNIT_DIVIDE: return (unsigned)timing->divide;
    case UNIT_FLOAT: return (unsigned)timing->floating;
    case UNIT_FLOAT_DIVIDE: return (unsigned)timing->float_divide;
    case UNIT_MEMORY:
        return (unsigned)((insn->kind != KIND_STORE ? timing->load : 0) +
                          (insn->kind != KIND_LOAD ? timing->store : 0));
    default: return 1;
    }
}

/* Instructions retire in order, and each frees its place for the cycle after. */
static void retire(const struct timing_parameters *timing, struct pipeline *state,
                   struct wait complete)
{
    struct wait place = {state->retired[0], state->retired_cause[0]};
    wait_for(&place, complete.until + 1, complete.cause);
    queue_push(state->retired, timing->retire_buffer, place.until);
    memmove(state->retired_cause + 1, state->retired_cause, timing->retire_buffer - 1);
    state->retired_cause[0] = (uint8_t)place.cause;
}

/* The load/store unit takes one access at a time. Returns the cycle in which it takes this one. */
static unsigned enqueue_access(const struct timing_parameters *timing, struct pipeline *state,
                               unsigned dispatch)
{
    unsigned taken = MAX(dispatch + 1, state->memory_free);
    queue_push(state->memory_room, timing->memory_queue, taken + 1);
    return taken;
}

static void run_access(const struct timing_parameters *timing, struct pipeline *state,
                       const struct insn *insn, unsigned dispatch)
{
    unsigned end = enqueue_access(timing, state, dispatch) + scalar_latency(timing, insn);
    state->memory_free = (moment)end;
    /* Only an integer load's value is forwarded, in the unit's last cycle. */
    write_result(state, insn, (struct wait){end - (insn->rd_role == ROLE_X), OB_CAUSE_MEMORY});
    retire(timing, state, (struct wait){end - (insn->kind != KIND_STORE), OB_CAUSE_MEMORY});
}

static void run_scalar(const struct timing_parameters *timing, struct pipeline *state,
                       const struct insn *insn, unsigned dispatch)
{
    struct wait result = {dispatch + scalar_latency(timing, insn), OB_CAUSE_HAZARD};
    if (insn->kind == KIND_FLOAT)
        state->float_free = (moment)result.until;
    else if (insn->row->unit == UNIT_MULTIPLY)
        state->multiplier_free = (moment)(dispatch + 1);
    else if (insn->row->unit == UNIT_DIVIDE)
        state->divider_free = (moment)(result.until + 1);
    write_result(state, insn, result);
    /* Floats are not forwarded, so one is complete a cycle before it can be read. */
    result.until -= insn->rd_role == ROLE_F;
    retire(timing, state, result);
}

static void run_vector(const struct timing_parameters *timing, struct pipeline *state,
                       const struct vector_work *work, uint64_t pc, unsigned dispatch)
{
    bool is_access = work->station == STATION_MEMORY;
    if (is_access)
        state->memory_free = (moment)(enqueue_access(timing, state, dispatch) + 1);
    struct vector_outcome outcome =
        vector_unit_run(timing, &state->vector, work, pc, dispatch, &state->memory_free);
    ob_cause cause = is_access ? OB_CAUSE_MEMORY : OB_CAUSE_VECTOR;
    write_result(state, work->insn,
                 (struct wait){outcome.result + (work->insn->rd_role == ROLE_F), cause});
    retire(timing, state, (struct wait){outcome.retires, cause});
}

/* An illegal vector instruction is about to trap, and just passes through. */
static void run(const ob_machine *machine, struct pipeline *state, const struct insn *insn,
                uint64_t pc, struct vector_config config, unsigned outcome, unsigned dispatch)
{
    const struct timing_parameters *timing = &machine->timing;
    struct vector_work work;
    if (!insn_is_vector(insn) && insn_accesses_memory(insn))
        run_access(timing, state, insn, dispatch);
    else if (!insn_is_vector(insn))
        run_scalar(timing, state, insn, dispatch);
    else if (vector_work_of(&work, &machine->isa, insn, config, outcome))
        run_vector(timing, state, &work, pc, dispatch);
    else
        retire(timing, state, (struct wait){dispatch + 1, OB_CAUSE_VECTOR});
}

/* ---- The clock ---- */

static void age_with_causes(moment *moments, uint8_t *causes, size_t count, unsigned cycles,
                            unsigned harmless)
{
    age_all(moments, count, cycles, harmless);
    for (size_t i = 0; i < count; i++)
        if (moments[i] == FORGOTTEN)
            causes[i] = 0;
}

static void age(const struct timing_parameters *timing, struct pipeline *state, unsigned cycles)
{
    unsigned next = NOW + !state->slots_left; /* the first cycle that anything can want */

    unsigned early = earliest_arrival(timing);
    state->next_block = aged(state->next_block, cycles, early);
    age_all(state->fetch_room, MAX_BUFFER_DEPTH, cycles, MAX(early, state->next_block));

    age_with_causes(state->retired, state->retired_cause, MAX_BUFFER_DEPTH, cycles, next);
    age_with_causes(state->ready, state->ready_cause, SCALAR_REGISTERS, cycles, next - 1);
    state->multiplier_free = aged(state->multiplier_free, cycles, next);
    state->divider_free = aged(state->divider_free, cycles, next);
    state->float_free = aged(state->float_free, cycles, next);
    state->memory_free = aged(state->memory_free, cycles, next);
    age_all(state->memory_room, MAX_MEMORY_QUEUE, cycles, next);
    vector_unit_age(timing, &state->vector, cycles);
}

static bool is_back_end(ob_cause cause)
{
    return cause == OB_CAUSE_MEMORY || cause == OB_CAUSE_VECTOR;
}

/*
 * Accounts for the cycles after `from`, up to the end of the wait. The load/store unit and the
 * vector unit wait for each other, so there each cycle goes to the oldest instruction in either.
 */
static void blame(const struct pipeline *state, unsigned from, struct wait wait,
                  uint32_t by_cause[OB_CAUSE_COUNT])
{
    if (!by_cause)
        return;
    for (size_t i = MAX_BUFFER_DEPTH; is_back_end(wait.cause) && i-- > 0;) {
        unsigned until = MIN(state->retired[i], wait.until);
        if (until > from && is_back_end(state->retired_cause[i])) {
            by_cause[state->retired_cause[i]] += until - from;
            from = until;
        }
    }
    by_cause[wait.cause] += wait.until - from;
}

/*
 * Work beyond run_ahead is waited for at once, which bounds the state and the backlog. Returns the
 * moment that the clock moves to.
 */
static unsigned limit_run_ahead(const struct timing_parameters *timing, struct pipeline *state,
                                unsigned dispatch, uint32_t by_cause[OB_CAUSE_COUNT])
{
    struct wait wait = drained(state);
    if (wait.until <= dispatch + timing->run_ahead)
        return dispatch;
    wait.until -= (unsigned)timing->run_ahead;
    blame(state, dispatch, wait, by_cause);
    end_group(state);
    state->config_unsettled = 0;
    return wait.until;
}

unsigned pipeline_step(const ob_machine *machine, struct pipeline *state, const struct insn *insn,
                       uint64_t pc, struct vector_config config, unsigned outcome,
                       uint32_t by_cause[OB_CAUSE_COUNT])
{
    const struct timing_parameters *timing = &machine->timing;
    struct wait wait = first_dispatch(timing, state, insn);
    unsigned dispatch = wait.until;
    if (by_cause && dispatch > NOW) {
        by_cause[OB_CAUSE_DISPATCH]++;
        blame(state, NOW + 1, wait, by_cause);
    }
    take_slot(timing, state, insn, dispatch);
    fetch_past(timing, state, insn, pc, outcome, dispatch);
    run(machine, state, insn, pc, config, outcome, dispatch);

    unsigned cycles = limit_run_ahead(timing, state, dispatch, by_cause) - NOW;
    age(timing, state, cycles);
    return cycles;
}

unsigned pipeline_flush(const ob_machine *machine, struct pipeline *state,
                        uint32_t by_cause[OB_CAUSE_COUNT])
{
    struct wait wait = drained(state);
    unsigned refetch = (unsigned)machine->timing.mispredict;
    blame(state, NOW, wait, by_cause);
    if (by_cause)
        by_cause[OB_CAUSE_BRANCH] += refetch;
    *state = (struct pipeline){0};
    return wait.until - NOW + refetch;
}

/* ---- The worst case ---- */

/*
 * The clock never passes the latest moment in the state, and that is at most run_ahead away. So an
 * instruction's worst case is the most by which it can move that moment: a wait for a dispatch
 * slot, and then its whole way through the pipeline with no overlap.
 */

static unsigned slowest_memory(const ob_machine *machine)
{
    uint64_t latency = 0;
    for (size_t i = 0; i < machine->region_count; i++)
        latency = MAX(latency, machine->regions[i].latency);
    return (unsigned)latency;
}

static unsigned worst_fetch(const struct timing_parameters *timing, const struct insn *insn)
{
    bool may_refetch = refetches(insn, true) || refetches(insn, false);
    return (unsigned)MAX(MAX(REFILL, timing->fetch_interval), may_refetch ? timing->mispredict : 0);
}

/* Includes the surcharge. The vtype is not known, so each is tried. */
static unsigned worst_vector(const ob_machine *machine, const struct insn *insn, unsigned vl)
{
    enum { VTYPE_SHAPES = 32 }; /* every SEW and LMUL */
    unsigned worst = 0, latency = insn_accesses_memory(insn) ? slowest_memory(machine) : 0;
    for (unsigned vtype = 0; vtype < VTYPE_SHAPES; vtype++) {
        struct vector_config config = {(uint16_t)vtype_accept(&machine->isa, vtype), (uint16_t)vl};
        struct vector_work work;
        if (!vector_work_of(&work, &machine->isa, insn, config, 64))
            continue;
        unsigned transfers =
            vector_transfers(&machine->timing, insn, work.elements, MAX(work.layout.d.size, 1));
        unsigned cycles = vector_unit_worst_case(&machine->timing, &work) + latency * transfers;
        worst = MAX(worst, cycles);
    }
    return worst;
}

static unsigned scalar_surcharge(const ob_machine *machine, const struct insn *insn)
{
    if (insn->row->unit == UNIT_DIVIDE)
        return (unsigned)machine->timing.divide_per_bit * machine->isa.xlen;
    return insn_accesses_memory(insn) ? slowest_memory(machine) : 0;
}

unsigned pipeline_worst_case(const ob_machine *machine, const struct insn *insn, unsigned vl)
{
    enum { SLOT = 1, CONFIG = 1, QUEUE = 1, RETIRE = 1 };
    const struct timing_parameters *timing = &machine->timing;
    if (timing->model == TIMING_NONE)
        return 1;
    unsigned fetch = worst_fetch(timing, insn);
    if (insn_is_vector(insn))
        return SLOT + CONFIG + fetch + worst_vector(machine, insn, vl) + RETIRE;
    unsigned latency = (insn_accesses_memory(insn) ? QUEUE : 0) + scalar_latency(timing, insn);
    return SLOT + MAX(fetch, latency + RETIRE) + scalar_surcharge(machine, insn);
}
