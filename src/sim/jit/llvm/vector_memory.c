/* Vector loads and stores. Each is checked first, and happens whole or takes a side exit. */
#include "sim/jit/llvm/lifter.h"

#include "sim/jit/llvm/lanes.h"
#include "sim/timing/pipeline.h"

enum { MAX_FIELDS = 8 };

struct transfer {
    bool stores;
    unsigned lanes, size, fields;
    value count; /* of the lanes below vl */
    value active;
    value latency;
};

static unsigned field_register(const struct lifter *l, unsigned field)
{
    return l->step->layout.d.reg + field * l->step->layout.d.count;
}

/* Lane i of field f goes to i * fields + f. */
static value interleave(const struct ir *ir, const value *parts, unsigned fields)
{
    value all = NULL;
    unsigned lanes = lane_count(parts[0]), indices[MAX_GROUP_BYTES];
    for (unsigned field = 0; field < fields; field++)
        all = concatenate(ir, all, parts[field]);
    for (unsigned i = 0; i < lanes * fields; i++)
        indices[i] = i % fields * lanes + i / fields;
    return fields == 1 ? all : shuffle(ir, all, NULL, lanes * fields, indices);
}

/*
 * With lanes inactive it still moves them all, which is far faster than the host's masked accesses:
 * a store puts back what it found. Memories have the slack for that. It would undo another
 * thread's store, though.
 */
static void move_run(struct lifter *l, struct transfer *t)
{
    const struct ir *ir = &l->ir;
    value pointer =
        access_pointer(l, times(ir, t->count, (uint64_t)t->size * t->fields), &t->latency);
    type whole = LLVMVectorType(integer_type(ir, 8 * t->size), t->lanes * t->fields);
    if (!t->stores) {
        value loaded = load(ir, whole, pointer);
        for (unsigned field = 0; field < t->fields; field++)
            set_active(l, field_register(l, field),
                       t->fields == 1 ? loaded
                                      : pick_lanes(ir, loaded, NULL, t->lanes, field, t->fields),
                       t->active);
        return;
    }
    value parts[MAX_FIELDS] = {0}, actives[MAX_FIELDS] = {0};
    for (unsigned field = 0; field < t->fields; field++) {
        parts[field] = get_vector(l, field_register(l, field), t->lanes, t->size);
        actives[field] = t->active;
    }
    value data = interleave(ir, parts, t->fields);
    commit(l);
    value active = t->active ? interleave(ir, actives, t->fields) : NULL;
    if (active && l->plan->threaded)
        intrinsic_of(ir, "masked.store", 2, (type[]){whole, ir->pointer},
                     LIST(data, pointer, constant(ir->i32, 1), active));
    else
        store(ir, active ? choose(ir, active, data, load(ir, whole, pointer)) : data, pointer);
}

/* Where each lane is: at origin + offsets[i], or else at origin + i * stride. */
struct scatter {
    value origin, offsets, stride;
};

/* If its two ends are in one span, so is all between them. */
static struct scatter check_strided(struct lifter *l, struct transfer *t)
{
    const struct ir *ir = &l->ir;
    value base = get(l, l->step->insn.rs1), segment = x_constant(l, (uint64_t)t->size * t->fields);
    value stride = resize(ir, get(l, l->step->insn.rs2), 64, true);
    struct window window = window_for(l, base);
    value steps =
        resize(ir, intrinsic(ir, "usub.sat", LIST(t->count, x_constant(l, 1))), 64, false);
    value first = subtract(ir, base, window.base),
          last = add(ir, resize(ir, first, 64, false), multiply(ir, steps, stride));
    /* Nothing has wrapped around. */
    guard(l, compare_to(ir, LLVMIntULE, l->xlen == 32 ? last : plus(ir, stride, INT32_MAX),
                        UINT32_MAX));
    guard(l, window_holds(l, &window, first, segment));
    guard(l, window_holds(l, &window, resize(ir, last, l->xlen, false), segment));
    t->latency = window.latency;
    return (struct scatter){at_offset(ir, window.host, resize(ir, first, 64, false)), NULL, stride};
}

static struct scatter check_indexed(struct lifter *l, struct transfer *t)
{
    const struct ir *ir = &l->ir;
    struct vector_operand index = l->step->layout.a;
    value base = get(l, l->step->insn.rs1), segment = x_constant(l, (uint64_t)t->size * t->fields);
    value indices = get_vector(l, index.reg, t->lanes, index.size);
    struct window window =
        window_for(l, add(ir, base, resize(ir, lane(ir, indices, 0), l->xlen, false)));
    value start = subtract(ir, base, window.base);
    t->latency = latency_at(l, base);

    /* Short indices cannot reach far, and as a rule all that they can reach is in the span. */
    if (index.size == 1 && !l->plan->cautious) {
        guard(l, window_holds(l, &window, start, plus(ir, segment, UINT8_MAX)));
        return (struct scatter){at_offset(ir, window.host, resize(ir, start, 64, false)), indices,
                                NULL};
    }
    value offsets = add(ir, resize(ir, indices, l->xlen, false), splat(ir, start, t->lanes));
    if (t->active)
        offsets = choose(ir, t->active, offsets, constant_like(ir, offsets, 0));
    guard(l, invert(ir, any_lane(ir, invert(ir, window_holds(l, &window, offsets, segment)))));
    return (struct scatter){window.host, offsets, NULL};
}

static void move_lanes(struct lifter *l, struct transfer *t, struct scatter scatter)
{
    const struct ir *ir = &l->ir;
    type element = integer_type(ir, 8 * t->size);
    if (t->stores)
        commit(l);
    struct lane_loop loop = lane_loop(ir, t->lanes);
    struct lanes data[MAX_FIELDS], offsets = lanes_of(&loop, scatter.offsets),
                                   actives = lanes_of(&loop, t->active);
    for (unsigned field = 0; field < t->fields; field++)
        data[field] =
            lanes_of(&loop, t->stores ? get_vector(l, field_register(l, field), t->lanes, t->size)
                                      : LLVMGetPoison(LLVMVectorType(element, t->lanes)));
    /* Inactive lanes go here, unless they are loads that the check has sent somewhere harmless. */
    value nowhere = t->active && (t->stores || scatter.stride)
                        ? stack_slot(ir, LLVMVectorType(element, MAX_FIELDS))
                        : NULL;
    if (nowhere && !t->stores)
        store(ir, LLVMConstNull(LLVMVectorType(element, MAX_FIELDS)), nowhere);

    FOR_EACH_LANE (&loop) {
        value offset = scatter.stride
                           ? multiply(ir, resize(ir, loop.index, 64, false), scatter.stride)
                           : resize(ir, lanes_get(&loop, &offsets, loop.index), 64, false);
        value pointer = at_offset(ir, scatter.origin, offset);
        if (nowhere)
            pointer = choose(ir, lanes_get(&loop, &actives, loop.index), pointer, nowhere);
        for (unsigned field = 0; field < t->fields; field++) {
            value place = at(ir, pointer, (int64_t)field * t->size);
            if (t->stores)
                store(ir, lanes_get(&loop, &data[field], loop.index), place);
            else
                lanes_set(&loop, &data[field], loop.index, load(ir, element, place));
        }
    }
    for (unsigned field = 0; field < t->fields && !t->stores; field++)
        set_active(l, field_register(l, field), lanes_value(&loop, &data[field]), t->active);
}

static value divided_up(const struct ir *ir, value v, unsigned unit)
{
    return LLVMBuildUDiv(ir->builder, plus(ir, v, unit - 1), constant_like(ir, v, unit), "");
}

void lift_vector_access(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    const struct insn *insn = &step->insn;
    bool vl_varies = step_has_tail(step);
    struct transfer t = {
        .stores = insn->kind == KIND_VSTORE,
        .lanes = step_lanes(step),
        .size = MAX(step->layout.d.size, 1),
        .fields = insn_segment_fields(insn),
        .count = vl_varies ? resize(ir, get(l, REG_VL), l->xlen, false)
                           : x_constant(l, step_lanes(step)),
    };
    if (insn->function == FN_MASK_BYTES) {
        t.lanes = (t.lanes + 7) / 8;
        t.count = divided_up(ir, t.count, 8);
        if (vl_varies)
            t.active = compare(ir, LLVMIntULT, iota(ir, t.lanes, 8, 0),
                               splat(ir, resize(ir, t.count, 8, false), t.lanes));
    } else {
        t.active = active_lanes(l);
    }

    if (insn_is_contiguous(insn))
        move_run(l, &t);
    else
        move_lanes(l, &t,
                   insn->function == FN_STRIDED ? check_strided(l, &t) : check_indexed(l, &t));

    if (t.latency) { /* mirrors vector_transfers */
        value elements = times(ir, t.count, t.fields);
        clock_charge(l,
                     multiply(ir, t.latency,
                              insn_is_contiguous(insn)
                                  ? divided_up(ir, times(ir, elements, t.size), l->plan->bus_bytes)
                                  : elements));
    }
}
