/* Vector instructions whose lanes are not independent: those on masks, and the permutations. */
#include "sim/jit/llvm/lifter.h"

#include "sim/jit/llvm/lanes.h"

/* ---- Masks ---- */

static value count_before(struct lifter *l, value bits, unsigned size)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = lane_count(bits);
    value own = resize(ir, bits, 8 * size, false), sums = own, zeros = constant_like(ir, own, 0);
    for (unsigned distance = 1; distance < lanes; distance *= 2)
        sums = add(ir, sums, pick_lanes(ir, zeros, sums, lanes, lanes - distance, 1));
    return subtract(ir, sums, own);
}

/* These work on the mask as one long integer. */
static void scan_mask(struct lifter *l, value bits, value active)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned lanes = lane_count(bits);
    value word = cast(ir, bits, integer_type(ir, lanes));
    if (insn->function == FN_VCPOP) {
        set(l, insn->rd,
            resize(ir, integer_function(ir, FN_CPOP, word, NULL, NULL), l->xlen, false));
    } else if (insn->function == FN_VFIRST) {
        value first = resize(ir, integer_function(ir, FN_CTZ, word, NULL, NULL), l->xlen, false);
        set(l, insn->rd,
            choose(ir, compare_to(ir, LLVMIntEQ, word, 0), x_constant(l, UINT64_MAX), first));
    } else {
        value less = subtract(ir, word, constant_like(ir, word, 1));
        value result = insn->function == FN_VMSIF   ? differ(ir, word, less)
                       : insn->function == FN_VMSBF ? both(ir, invert(ir, word), less)
                                                    : both(ir, word, invert(ir, less));
        set_active(l, insn->rd, cast(ir, result, LLVMTypeOf(bits)), active);
    }
}

void lift_vector_mask(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned lanes = step_lanes(l->step), size = l->step->layout.sew;
    value active = active_lanes(l);
    if (insn->function == FN_VID) {
        set_active(l, insn->rd, iota(ir, lanes, 8 * size, 0), active);
        return;
    }
    value bits = get_mask(l, insn->rs2, lanes);
    if (insn->rs1_role == ROLE_V_MASK)
        set_active(l, insn->rd,
                   integer_function(ir, insn->function, bits, get_mask(l, insn->rs1, lanes), NULL),
                   active);
    else if (insn->function == FN_VIOTA)
        set_active(l, insn->rd, count_before(l, active ? both(ir, bits, active) : bits, size),
                   active);
    else
        scan_mask(l, active ? both(ir, bits, active) : bits, active);
}

/* ---- Permutations ---- */

/* The slide amount or gather index, as an i32 of at most `limit`. */
static value clamped_scalar(struct lifter *l, unsigned limit)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    value amount =
        insn->rs1_role == ROLE_X ? get(l, insn->rs1) : x_constant(l, (uint64_t)insn->imm);
    if (l->step->slide) {
        guard(l, compare_to(ir, LLVMIntEQ, amount, l->step->slide - 1));
        amount = x_constant(l, l->step->slide - 1);
    }
    return resize(
        ir, choose(ir, compare_to(ir, LLVMIntULT, amount, limit), amount, x_constant(l, limit)), 32,
        false);
}

static bool fits_a_host_register(value vector)
{
    return lane_count(vector) * element_bits(vector) <= 256;
}

/* The table's lanes at those indices, which wrap around. */
static value permute(const struct ir *ir, value table, value indices)
{
    /* LLVM knows this run of extractions as a host permutation, where the host has one. */
    unsigned lanes = lane_count(indices);
    struct lane_loop loop = lane_loop(ir, lanes);
    bool in_registers = fits_a_host_register(table) && lanes == lane_count(table);
    struct lanes from = in_registers ? lanes_of(&loop, table) : lanes_in_memory(&loop, table);
    struct lanes wrapped = lanes_of(&loop, masked_by(ir, indices, lane_count(table) - 1)),
                 result =
                     lanes_of(&loop, LLVMConstNull(LLVMVectorType(element_type(table), lanes)));
    FOR_EACH_LANE (&loop)
        lanes_set(&loop, &result, loop.index,
                  lanes_get(&loop, &from, lanes_get(&loop, &wrapped, loop.index)));
    return lanes_value(&loop, &result);
}

/* `count` lanes from `first` on, of two equal vectors laid end to end. */
static value window_into(const struct ir *ir, value a, value b, value first, unsigned count)
{
    if (LLVMIsAConstantInt(first))
        return pick_lanes(ir, a, b, count, (unsigned)LLVMConstIntGetZExtValue(first), 1);
    unsigned size = element_bits(a) / 8, lanes = lane_count(a);
    if (fits_a_host_register(a)) { /* a load that spans two stores would wait for both */
        value indices = add(ir, iota(ir, lanes, 8 * size, 0),
                            splat(ir, resize(ir, first, 8 * size, false), lanes));
        return slice(ir,
                     choose(ir, compare_to(ir, LLVMIntULT, indices, lanes), permute(ir, a, indices),
                            permute(ir, b, indices)),
                     0, count);
    }
    value slot = stack_slot(ir, LLVMVectorType(element_type(a), 2 * lane_count(a)));
    store(ir, a, slot);
    store(ir, b, at(ir, slot, (int64_t)lane_count(a) * size));
    return load(ir, LLVMVectorType(element_type(a), count),
                at_offset(ir, slot, resize(ir, times(ir, first, size), 64, false)));
}

static value slide_up(struct lifter *l, value source)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = lane_count(source);
    value amount = clamped_scalar(l, lanes),
          old = get_vector(l, l->step->insn.rd, lanes, l->step->layout.sew);
    value moved =
        window_into(ir, old, source, subtract(ir, constant(ir->i32, lanes), amount), lanes);
    return choose(ir,
                  compare(ir, LLVMIntSLT, iota(ir, lanes, 16, 0),
                          splat(ir, resize(ir, amount, 16, false), lanes)),
                  old, moved);
}

static value slide_one_down(struct lifter *l, value source)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = lane_count(source);
    value scalars = splat(ir, vector_scalar(l), lanes),
          moved = pick_lanes(ir, source, scalars, lanes, 1, 1);
    if (!step_has_tail(l->step))
        return moved;
    value vl = splat(ir, resize(ir, get(l, REG_VL), 16, false), lanes);
    return choose(ir, compare(ir, LLVMIntEQ, iota(ir, lanes, 16, 1), vl), scalars, moved);
}

static value gather(struct lifter *l, value table, unsigned lanes)
{
    const struct ir *ir = &l->ir;
    struct vector_operand b = l->step->layout.b;
    unsigned vlmax = lane_count(table);
    if (!b.count) {
        value index = clamped_scalar(l, vlmax);
        value element =
            LLVMBuildExtractElement(ir->builder, table, masked_by(ir, index, vlmax - 1), "");
        return splat(ir,
                     choose(ir, compare_to(ir, LLVMIntULT, index, vlmax), element,
                            constant_like(ir, element, 0)),
                     lanes);
    }
    value indices = get_vector(l, b.reg, lanes, b.size), found = permute(ir, table, indices);
    if (vlmax > low_mask(8U * b.size))
        return found;
    return choose(ir, compare_to(ir, LLVMIntULT, indices, vlmax), found,
                  constant_like(ir, found, 0));
}

/* Every element is written to the next free lane, which only a chosen one then keeps. */
static void compress(struct lifter *l, value source)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned lanes = lane_count(source);
    value chosen = get_mask(l, insn->rs1, lanes), active = active_lanes(l),
          first = constant(ir->i32, 0);
    struct lane_loop loop = lane_loop(ir, lanes);
    struct lanes keep = lanes_of(&loop, active ? both(ir, chosen, active) : chosen),
                 from = lanes_of(&loop, source);
    struct lanes packed = lanes_in_memory(&loop, source),
                 count = lanes_of(&loop, splat(ir, first, 1));
    FOR_EACH_LANE (&loop) {
        value next = lanes_get(&loop, &count, first);
        lanes_set(&loop, &packed, next, lanes_get(&loop, &from, loop.index));
        lanes_set(&loop, &count, first,
                  add(ir, next, resize(ir, lanes_get(&loop, &keep, loop.index), 32, false)));
    }
    value kept = splat(ir, resize(ir, lanes_get(&loop, &count, first), 16, false), lanes);
    set_active(l, insn->rd, lanes_value(&loop, &packed),
               compare(ir, LLVMIntSLT, iota(ir, lanes, 16, 0), kept));
}

static value rearrange(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned lanes = step_lanes(l->step), vlmax = l->step->layout.vlmax;
    bool reaches_past_vl = insn->function == FN_GATHER || insn->function == FN_SLIDEDOWN;
    value source = get_vector(l, insn->rs2, reaches_past_vl ? vlmax : lanes, l->step->layout.sew);
    switch (insn->function) {
    case FN_SLIDEUP: return slide_up(l, source);
    case FN_SLIDEDOWN:
        return window_into(ir, source, constant_like(ir, source, 0), clamped_scalar(l, vlmax),
                           lanes);
    case FN_SLIDE1UP:
        return pick_lanes(ir, splat(ir, vector_scalar(l), lanes), source, lanes, lanes - 1, 1);
    case FN_SLIDE1DOWN: return slide_one_down(l, source);
    case FN_GATHER: return gather(l, source, lanes);
    default: return source; /* whole registers */
    }
}

void lift_vector_permutation(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned size = l->step->layout.sew;
    if (insn->function == FN_TO_SCALAR) {
        value element = lane(ir, get_vector(l, insn->rs2, 1, size), 0);
        if (insn->rd_role == ROLE_F)
            set(l, REG_F + insn->rd, as_float(ir, element));
        else
            set(l, insn->rd, resize(ir, element, l->xlen, true));
    } else if (insn->function == FN_FROM_SCALAR) {
        set_first_element(l, vector_scalar(l));
    } else if (insn->function == FN_COMPRESS) {
        compress(l, get_vector(l, insn->rs2, step_lanes(l->step), size));
    } else {
        value result = rearrange(l);
        set_active(l, insn->rd, result, active_lanes(l));
    }
}
