/*
 * Element-wise vector instructions, and reductions. A value has the step's lanes, and what lies
 * beyond them is simply not touched. If vl may be less, it is blended with the old one.
 */
#include "sim/jit/llvm/lifter.h"

#include "sim/isa/integer.h"
#include "sim/isa/softfloat.h"
#include "sim/jit/llvm/lanes.h"

value active_lanes(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    unsigned lanes = step_lanes(step);
    if (!step_is_partial(step))
        return NULL;
    value mask = insn_is_masked(&step->insn) ? get_mask(l, 0, lanes) : NULL;
    if (!step_has_tail(step))
        return mask;
    /* Compared at the elements' own width where that can count them, it needs no repacking. */
    unsigned bits = 8U * (step->layout.d.size ? step->layout.d.size : step->layout.sew);
    if (bits == 8 && lanes > INT8_MAX)
        bits = 16;
    value body = compare(ir, LLVMIntSLT, iota(ir, lanes, bits, 0),
                         splat(ir, resize(ir, get(l, REG_VL), bits, false), lanes));
    return mask ? both(ir, body, mask) : body;
}

void set_active(struct lifter *l, unsigned reg, value result, value active)
{
    const struct ir *ir = &l->ir;
    unsigned lanes = lane_count(result), bits = element_bits(result);
    if (active)
        result = choose(ir, active, as_integer(ir, result),
                        bits == 1 ? get_mask(l, reg, lanes) : get_vector(l, reg, lanes, bits / 8));
    (bits == 1 ? set_mask : set_vector)(l, reg, result);
}

value vector_scalar(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned size = l->step->layout.sew;
    switch (insn->rs1_role) {
    case ROLE_X: return resize(ir, get(l, insn->rs1), 8 * size, true);
    case ROLE_F: return as_integer(ir, get_float(l, insn->rs1, size));
    default: return constant(integer_type(ir, 8 * size), (uint64_t)insn->imm);
    }
}

static value source(struct lifter *l, struct vector_operand operand)
{
    return operand.count ? get_vector(l, operand.reg, step_lanes(l->step), operand.size) : NULL;
}

struct operands {
    value a, b, c;
};

static struct operands in_order(const struct insn *insn, struct operands in)
{
    return insn_has(insn, SWAPPED)         ? (struct operands){in.b, in.a, in.c}
           : insn_has(insn, VD_MULTIPLIES) ? (struct operands){in.c, in.b, in.a}
                                           : in;
}

static value integer_result(struct lifter *l, struct operands in, value active)
{
    const struct ir *ir = &l->ir;
    const struct step *step = l->step;
    const struct insn *insn = &step->insn;
    unsigned bits = 8U * step->layout.width;
    in.a = in.a ? resize(ir, in.a, bits, insn_has(insn, SIGNED_A)) : NULL;
    in.b = in.b ? resize(ir, in.b, bits, insn_has(insn, SIGNED_B)) : NULL;
    if (insn_has(insn, V0_OPERAND) && insn->uses_v0)
        in.c = get_mask(l, 0, step_lanes(step));
    in = in_order(insn, in);

    value excess = NULL;
    value result =
        function_is_fixed_point(insn->function)
            ? fixed_point_function(ir, insn->function, in.a, in.b, step->known.vxrm, &excess)
            : integer_function(ir, insn->function, in.a, in.b, in.c);
    if (excess)
        note_saturation(l, active ? choose(ir, active, excess, LLVMConstNull(LLVMTypeOf(excess)))
                                  : excess);
    return step->layout.d.size ? resize(ir, result, 8U * step->layout.d.size, false) : result;
}

/* Inactive lanes must raise no flag, so they compute on ones. */
static value float_operand(struct lifter *l, value bits, value active, unsigned width)
{
    const struct ir *ir = &l->ir;
    if (!bits)
        return NULL;
    if (active)
        bits = choose(
            ir, active, bits,
            constant_like(ir, bits, element_bits(bits) == 32 ? 0x3f800000 : 0x3ff0000000000000));
    return float_widen(l, as_float(ir, bits), width);
}

static value float_result(struct lifter *l, struct operands in, value active)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    const struct vector_layout *layout = &l->step->layout;
    enum function function = insn->function;
    if (function == FN_ITOF || function == FN_UTOF) {
        in.a = active ? choose(ir, active, in.a, constant_like(ir, in.a, 0)) : in.a;
    } else {
        bool converts = function >= FN_FTOF,
             quiet = (function >= FN_FSGNJ && function <= FN_FSGNJX) || function == FN_FCLASS;
        in.a = float_operand(l, in.a, quiet ? NULL : active,
                             converts ? layout->a.size : layout->width);
        in.b = float_operand(l, in.b, quiet ? NULL : active, layout->width);
        in.c = float_operand(l, in.c, active, layout->width);
    }
    in = in_order(insn, in);
    return float_function(l, function, layout->d.size,
                          insn_has(insn, TOWARD_ZERO) ? ROUND_TOWARD_ZERO : ROUND_DYNAMIC, in.a,
                          in.b, in.c);
}

void lift_vector_arithmetic(struct lifter *l)
{
    const struct insn *insn = &l->step->insn;
    const struct vector_layout *layout = &l->step->layout;
    struct operands in = {source(l, layout->a), source(l, layout->b),
                          insn_has(insn, READS_VD) ? source(l, layout->d) : NULL};
    if (!in.b && insn->rs1_role != ROLE_NONE)
        in.b = splat(&l->ir, vector_scalar(l), step_lanes(l->step));
    value active = active_lanes(l);
    if (function_divides(insn->function))
        clock_divide(l, in.a, active);
    set_active(l, layout->d.reg,
               (insn->kind == KIND_VFLOAT ? float_result : integer_result)(l, in, active), active);
}

/* ---- Reductions ---- */

static value fold_integers(const struct ir *ir, enum function function, value elements,
                           value active, value start)
{
    static const char *const names[SCALAR_FUNCTION_COUNT] = {
        [FN_ADD] = "vector.reduce.add",   [FN_AND] = "vector.reduce.and",
        [FN_OR] = "vector.reduce.or",     [FN_XOR] = "vector.reduce.xor",
        [FN_MIN] = "vector.reduce.smin",  [FN_MAX] = "vector.reduce.smax",
        [FN_MINU] = "vector.reduce.umin", [FN_MAXU] = "vector.reduce.umax",
    };
    /* All but the sums are happy to see the start value again. */
    if (active)
        elements = choose(ir, active, elements,
                          function == FN_ADD || function == FN_XOR
                              ? constant_like(ir, elements, 0)
                              : splat(ir, start, lane_count(elements)));
    return integer_function(ir, function, start, intrinsic(ir, names[function], LIST(elements)),
                            NULL);
}

/* Maps floats to integers in the same order, and back. */
static value ordinal(const struct ir *ir, value bits)
{
    value signs = shift_right(ir, bits, constant_like(ir, bits, element_bits(bits) - 1), true);
    return differ(ir, bits, shift_right(ir, signs, constant_like(ir, bits, 1), false));
}

static value fold_extreme(struct lifter *l, value elements, value active, value start)
{
    const struct ir *ir = &l->ir;
    value nans = is_nan(ir, as_float(ir, elements));
    guard(l, invert(ir, either(ir, is_nan(ir, as_float(ir, start)),
                               any_lane(ir, active ? both(ir, nans, active) : nans))));
    enum function function = l->step->insn.function == FN_FMAX ? FN_MAX : FN_MIN;
    return ordinal(ir,
                   fold_integers(ir, function, ordinal(ir, elements), active, ordinal(ir, start)));
}

/* In order. An inactive lane adds 1 and 1, and throws the sum away. */
static value fold_sum(struct lifter *l, value elements, value active, value start)
{
    const struct ir *ir = &l->ir;
    unsigned size = element_bits(start) / 8;
    value one = LLVMConstReal(float_type(ir, size), 1), first = constant(ir->i32, 0);
    struct lane_loop loop = lane_loop(ir, lane_count(elements));
    struct lanes terms = lanes_of(&loop, float_operand(l, elements, active, size)),
                 actives = lanes_of(&loop, active);
    struct lanes total = lanes_of(&loop, splat(ir, as_float(ir, start), 1));
    FOR_EACH_LANE (&loop) {
        value counts = lanes_get(&loop, &actives, loop.index),
              before = lanes_get(&loop, &total, first);
        value sum = float_function(l, FN_FADD, size, ROUND_DYNAMIC, choose(ir, counts, before, one),
                                   lanes_get(&loop, &terms, loop.index), NULL);
        l->checkpoint.suspect_count = 0; /* the total is tested below */
        lanes_set(&loop, &total, first, choose(ir, counts, sum, before));
    }
    value result = lanes_get(&loop, &total, first);
    guard(l, invert(ir, is_nan(ir, result)));
    return as_integer(ir, result);
}

void lift_vector_reduction(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    const struct vector_layout *layout = &l->step->layout;
    value elements = source(l, layout->a), active = active_lanes(l);
    value start = lane(ir, get_vector(l, layout->b.reg, 1, layout->width), 0);
    value result =
        insn->function == FN_FADD ? fold_sum(l, elements, active, start)
        : insn_is_float(insn)
            ? fold_extreme(l, elements, active, start)
            : fold_integers(ir, insn->function,
                            resize(ir, elements, 8U * layout->width, insn_has(insn, SIGNED_A)),
                            active, start);
    set_first_element(l, result);
}

void set_first_element(struct lifter *l, value element)
{
    const struct ir *ir = &l->ir;
    value unless_empty =
        step_has_tail(l->step) ? compare_to(ir, LLVMIntNE, get(l, REG_VL), 0) : NULL;
    set_active(l, l->step->layout.d.reg, splat(ir, element, 1), unless_empty);
}
