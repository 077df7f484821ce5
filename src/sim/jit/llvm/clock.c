/*
 * Counting cycles and instructions. timing/timing.h explains the nodes that a timed machine walks.
 */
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
    l->state.mid_run = l->plan->timed;
}

void clock_charge(struct lifter *l, value cycles)
{
    if (cycles)
        l->state.clock = add(&l->ir, l->state.clock, resize(&l->ir, cycles, 64, false));
}

void clock_retire(struct lifter *l, int64_t keep)
{
    const struct ir *ir = &l->ir;
    if (l->state.unretired != keep) {
        value place = HART_FIELD(l, retired);
        store(ir, plus(ir, load(ir, ir->i64, place), l->state.unretired - keep), place);
    }
    l->state.unretired = keep;
}

static value node_field(const struct ir *ir, type t, value node, size_t offset)
{
    return load(ir, t, at(ir, node, (int64_t)offset));
}

static value edge_field(const struct ir *ir, type t, value node, size_t array, value index)
{
    value element =
        LLVMBuildGEP2(ir->builder, t, node, (value[]){resize(ir, index, 64, false)}, 1, "");
    return node_field(ir, t, element, array);
}

static value next_node(const struct ir *ir, value node, value index)
{
    return edge_field(ir, ir->pointer, node, offsetof(struct timing_node, next), index);
}

/*
 * Carries on if `next` is a node whose field at `offset` is `key`. Any node will do if that is
 * NULL.
 */
static void expect_node(const struct ir *ir, value next, size_t offset, value key, label missing)
{
    expect(ir, LLVMBuildIsNotNull(ir->builder, next, ""), missing);
    if (key)
        expect(ir, compare(ir, LLVMIntEQ, node_field(ir, LLVMTypeOf(key), next, offset), key),
               missing);
}

/*
 * Follows an edge, which `fill` works out the first time. `pc`, unless NULL, is where it must lead.
 */
static void follow(struct lifter *l, value index, value pc, uintptr_t fill)
{
    const struct ir *ir = &l->ir;
    commit(l); /* `fill` may start a new table, without the checkpoint's node */
    label missing = new_label(ir), done = new_label(ir);
    value node = get(l, REG_NODE), next = next_node(ir, node, index);
    expect_node(ir, next, offsetof(struct timing_node, pc), pc, missing);
    value cost = edge_field(ir, ir->i32, node, offsetof(struct timing_node, cost), index);
    label found = here(ir);
    jump(ir, done);

    move_to(ir, missing);
    value filled =
        call(ir, ir->pointer, constant_pointer(ir, fill), LIST(l->hart, node, pc ? pc : index));
    value filled_next = next_node(ir, filled, index);
    value filled_cost = edge_field(ir, ir->i32, filled, offsetof(struct timing_node, cost), index);
    jump(ir, done);

    move_to(ir, done);
    next = merge(ir, next, found);
    cost = merge(ir, cost, found);
    merge_also(next, filled_next, missing);
    merge_also(cost, filled_cost, missing);
    set(l, REG_NODE, next);
    clock_charge(l, cost);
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
    if (!l->plan->timed)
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

/* The last decision has led to a junction. */
void clock_resolve(struct lifter *l, value key, bool by_config)
{
    const struct ir *ir = &l->ir;
    if (!l->plan->timed)
        return;
    follow_path(l);
    label missing = new_label(ir), done = new_label(ir);
    value short_key = resize(ir, key, 32, false), long_key = resize(ir, key, 64, false);
    value slot = shift_right(ir, times(ir, short_key, JUNCTION_MULTIPLIER),
                             constant(ir->i32, 31 - MAX_DECISIONS), false);
    value junction = get(l, REG_NODE), next = next_node(ir, junction, slot);
    expect_node(ir, next,
                by_config ? offsetof(struct timing_node, config) : offsetof(struct timing_node, pc),
                by_config ? short_key : long_key, missing);
    label found = here(ir);
    jump(ir, done);

    move_to(ir, missing);
    value resolved =
        call(ir, ir->pointer, constant_pointer(ir, (uintptr_t)l->plan->helpers->resolve),
             LIST(l->hart, junction, long_key));
    jump(ir, done);

    move_to(ir, done);
    set(l, REG_NODE, merge(ir, next, found));
    merge_also(get(l, REG_NODE), resolved, missing);
}
