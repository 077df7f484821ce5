/* Counts cycles and instructions. timing/timing.h explains the nodes. */
#include "sim/jit/llvm/lifter.h"

#include "sim/timing/timing.h"

value clock_now(struct lifter *l)
{
    return plus(&l->ir, l->state.clock, l->state.lag);
}

/* At one cycle per instruction, the clock is the count. */
void clock_count_instruction(struct lifter *l)
{
    l->state.lag += !l->plan->timed;
    l->state.unretired += l->plan->timed;
    l->state.mid_run = plan_walks_nodes(l->plan);
}

static void advance(struct lifter *l, value cycles)
{
    l->state.clock = add(&l->ir, l->state.clock, resize(&l->ir, cycles, 64, false));
}

static void add_to(const struct ir *ir, value place, value amount)
{
    store(ir, add(ir, load(ir, ir->i64, place), resize(ir, amount, 64, false)), place);
}

void clock_prepare(struct lifter *l)
{
    if (insn_divides_vectors(&l->step->insn) || (l->step->surcharged && l->plan->tallied))
        clock_settle(l, l->step->pc);
}

void clock_charge(struct lifter *l, value cycles)
{
    if (!cycles)
        return;
    advance(l, cycles);
    if (l->plan->tallied) {
        commit(l);
        value node = get(l, REG_NODE);
        add_to(&l->ir, at(&l->ir, node, offsetof(struct timing_node, surcharges)), cycles);
        add_to(&l->ir, at(&l->ir, node, offsetof(struct timing_node, surcharged)),
               compare_to(&l->ir, LLVMIntNE, cycles, 0));
    }
}

void clock_retire(struct lifter *l, int64_t keep)
{
    if (l->state.unretired != keep)
        add_to(&l->ir, HART_FIELD(l, retired),
               constant(l->ir.i64, (uint64_t)(l->state.unretired - keep)));
    l->state.unretired = keep;
}

static value node_field(const struct ir *ir, type t, value node, size_t offset)
{
    return load(ir, t, at(ir, node, (int64_t)offset));
}

static value edge_place(const struct ir *ir, type t, value node, size_t array, value index)
{
    return at(ir,
              LLVMBuildGEP2(ir->builder, t, node, (value[]){resize(ir, index, 64, false)}, 1, ""),
              (int64_t)array);
}

static value edge_field(const struct ir *ir, type t, value node, size_t array, value index)
{
    return load(ir, t, edge_place(ir, t, node, array, index));
}

static value next_node(const struct ir *ir, value node, value index)
{
    return edge_field(ir, ir->pointer, node, offsetof(struct timing_node, next), index);
}

/* Carries on if `next` is a node, and its field at `offset` is `key` (unless that is NULL). */
static void expect_node(const struct ir *ir, value next, size_t offset, value key, label missing)
{
    expect(ir, LLVMBuildIsNotNull(ir->builder, next, ""), missing);
    if (key)
        expect(ir, compare(ir, LLVMIntEQ, node_field(ir, LLVMTypeOf(key), next, offset), key),
               missing);
}

static value call_seldom(const struct ir *ir, uintptr_t helper, size_t count, value *arguments)
{
    return call(ir, ir->pointer, constant_pointer(ir, helper), count, arguments);
}

/* Follows an edge, which `fill` works out the first time. It has to lead to `pc`, if given. */
static void follow(struct lifter *l, value index, value pc, uintptr_t fill)
{
    const struct ir *ir = &l->ir;
    commit(l); /* `fill` may start a new table, without the checkpoint's node */
    label missing = new_label(ir), done = new_label(ir);
    value node = get(l, REG_NODE), next = next_node(ir, node, index);
    expect_node(ir, next, offsetof(struct timing_node, pc), pc, missing);
    label found = here(ir);
    jump(ir, done);

    move_to(ir, missing);
    value filled = call_seldom(ir, fill, LIST(l->hart, node, pc ? pc : index));
    value filled_next = next_node(ir, filled, index);
    jump(ir, done);

    move_to(ir, done);
    node = merge(ir, node, found);
    next = merge(ir, next, found);
    merge_also(node, filled, missing);
    merge_also(next, filled_next, missing);
    set(l, REG_NODE, next);
    if (l->plan->timed)
        advance(l, edge_field(ir, ir->i32, node, offsetof(struct timing_node, cost), index));
    if (l->plan->tallied)
        add_to(ir, edge_place(ir, ir->i64, node, offsetof(struct timing_node, taken), index),
               constant(ir->i64, 1));
}

static void follow_path(struct lifter *l)
{
    if (!l->state.decisions)
        return;
    follow(l, l->state.path, NULL, (uintptr_t)l->plan->helpers->fill_path);
    l->state.path = constant(l->ir.i32, PATH_EMPTY);
    l->state.decisions = 0;
}

void clock_decide(struct lifter *l, bool outcome)
{
    if (!plan_walks_nodes(l->plan))
        return;
    l->state.path = plus(&l->ir, times(&l->ir, l->state.path, 2), outcome);
    l->state.mid_run = false;
    if (++l->state.decisions == MAX_DECISIONS)
        follow_path(l);
}

void clock_settle(struct lifter *l, uint64_t pc)
{
    follow_path(l);
    if (l->state.mid_run)
        follow(l, constant(l->ir.i32, EDGE_STRAIGHT), constant(l->ir.i64, pc),
               (uintptr_t)l->plan->helpers->fill_straight);
    l->state.mid_run = false;
}

/* ---- Junctions ---- */

#define CALL_FIELD(ir, call, field) at(ir, call, offsetof(struct call_frame, field))

static value innermost_call(struct lifter *l)
{
    return load(&l->ir, l->ir.pointer, HART_FIELD(l, call));
}

static value wide_sp(struct lifter *l)
{
    return resize(&l->ir, get(l, X_SP), 64, false);
}

/* Mirrors stacks_push. */
static void push_call(struct lifter *l, value junction)
{
    const struct ir *ir = &l->ir;
    label missing = new_label(ir), done = new_label(ir);
    value sp = wide_sp(l), call = load(ir, ir->pointer, CALL_FIELD(ir, innermost_call(l), inner));
    expect(ir, LLVMBuildIsNotNull(ir->builder, call, ""), missing);
    label found = here(ir);
    jump(ir, done);

    move_to(ir, missing);
    value fresh = call_seldom(ir, (uintptr_t)l->plan->helpers->grow_stacks, LIST(l->hart));
    jump(ir, done);

    move_to(ir, done);
    call = merge(ir, call, found);
    merge_also(call, fresh, missing);
    store(ir, constant(ir->i64, step_next_pc(l->plan, l->step)), CALL_FIELD(ir, call, return_pc));
    store(ir, sp, CALL_FIELD(ir, call, sp));
    store(ir, node_field(ir, ir->i32, junction, offsetof(struct timing_node, scope)),
          CALL_FIELD(ir, call, before));
    store(ir, call, HART_FIELD(l, call));
}

/* Mirrors timing_pass. */
static void pop_call(struct lifter *l, value next, value pc, value sp, label otherwise)
{
    const struct ir *ir = &l->ir;
    value call = innermost_call(l);
    expect(ir, compare(ir, LLVMIntEQ, load(ir, ir->i64, CALL_FIELD(ir, call, return_pc)), pc),
           otherwise);
    if (return_keeps_sp(&l->step->insn))
        expect(ir, compare(ir, LLVMIntEQ, load(ir, ir->i64, CALL_FIELD(ir, call, sp)), sp),
               otherwise);
    value change = differ(ir, node_field(ir, ir->i32, next, offsetof(struct timing_node, scope)),
                          load(ir, ir->i32, CALL_FIELD(ir, call, before)));
    expect(ir, compare_to(ir, LLVMIntEQ, masked_by(ir, change, ~(scope)SCOPE_OF_HART), 0),
           otherwise);
    store(ir, load(ir, ir->pointer, CALL_FIELD(ir, call, outer)), HART_FIELD(l, call));
}

/* A switch's cases have a slot each, where hashing would have two of them fight over one. */
static value slot_for(struct lifter *l, value key, const struct edge *known)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    value slot = known && !(step->crosses && insn_is_return(&step->insn))
                     ? constant(ir->i32, (uint64_t)(known - l->plan->edges) % (1 << JUNCTION_BITS))
                     : shift_right(ir, times(ir, key, JUNCTION_MULTIPLIER),
                                   constant(ir->i32, 32 - JUNCTION_BITS), false);
    return step->crosses ? masked_by(ir, slot, crossing_last_slot(&step->insn)) : slot;
}

/* Goes through the junction that the last decision has led to. */
void clock_resolve(struct lifter *l, value key, bool by_config, const struct edge *known)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    if (!plan_walks_nodes(l->plan))
        return;
    follow_path(l);
    value junction = get(l, REG_NODE), sp = step->crosses ? wide_sp(l) : NULL;
    if (step->crosses && insn_is_call(&step->insn))
        push_call(l, junction);

    label missing = new_label(ir), done = new_label(ir);
    value short_key = resize(ir, key, 32, false), long_key = resize(ir, key, 64, false);
    value slot = slot_for(l, short_key, known);
    value next = edge_field(ir, ir->pointer, junction, offsetof(struct timing_node, after), slot);
    if (by_config)
        expect_node(ir, next, offsetof(struct timing_node, config), short_key, missing);
    else
        expect_node(ir, next, offsetof(struct timing_node, pc),
                    step->insn.kind == KIND_JAL ? NULL : long_key, missing);
    if (step->crosses && insn_is_return(&step->insn))
        pop_call(l, next, long_key, sp, missing);
    label found = here(ir);
    jump(ir, done);

    move_to(ir, missing);
    value resolved = step->crosses ? call_seldom(ir, (uintptr_t)l->plan->helpers->cross,
                                                 LIST(l->hart, junction, long_key, slot, sp))
                                   : call_seldom(ir, (uintptr_t)l->plan->helpers->resolve,
                                                 LIST(l->hart, junction, long_key, slot));
    jump(ir, done);

    move_to(ir, done);
    set(l, REG_NODE, merge(ir, next, found));
    merge_also(get(l, REG_NODE), resolved, missing);
}

/* ---- Vector division ---- */

/* Mirrors dividend_magnitudes and timing_divide. */
void clock_divide(struct lifter *l, value dividends, value active)
{
    const struct ir *ir = &l->ir;
    enum function function = l->step->insn.function;
    if (!plan_walks_nodes(l->plan))
        return;
    if (function == FN_DIV || function == FN_REM)
        dividends = intrinsic(ir, "abs", LIST(dividends, constant(ir->i1, false)));
    if (active)
        dividends = choose(ir, active, dividends, constant_like(ir, dividends, 0));
    value all = resize(ir, intrinsic(ir, "vector.reduce.or", LIST(dividends)), 64, false);
    unsigned step = division_step(l->step->layout.sew);
    value rounded = subtract(ir, constant(ir->i64, 64 + step - 1),
                             integer_function(ir, FN_CLZ, all, NULL, NULL));
    value steps =
        LLVMBuildUDiv(ir->builder, resize(ir, rounded, 32, false), constant(ir->i32, step), "");
    follow(l, plus(ir, steps, FIRST_DIVISION), NULL, (uintptr_t)l->plan->helpers->fill_path);
}
