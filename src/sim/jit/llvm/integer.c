/* The integer and fixed-point functions, for scalars and vectors alike. Mirrors isa/integer.h. */
#include "sim/jit/llvm/lifter.h"

#include "sim/csr.h"
#include "sim/isa/integer.h"

static value shift_amount(const struct ir *ir, value b)
{
    return masked_by(ir, b, element_bits(b) - 1);
}

static value shift_right_by(const struct ir *ir, value v, unsigned amount, bool is_signed)
{
    return shift_right(ir, v, constant_like(ir, v, amount), is_signed);
}

static value single_bit(const struct ir *ir, value b)
{
    return shift_left(ir, constant_like(ir, b, 1), shift_amount(ir, b));
}

static value extend_low(const struct ir *ir, value v, unsigned bits, bool is_signed)
{
    return resize(ir, resize(ir, v, bits, false), element_bits(v), is_signed);
}

static value wide_product(const struct ir *ir, value a, bool a_signed, value b, bool b_signed)
{
    unsigned bits = 2 * element_bits(a);
    return multiply(ir, resize(ir, a, bits, a_signed), resize(ir, b, bits, b_signed));
}

static value high_product(const struct ir *ir, value a, bool a_signed, value b, bool b_signed)
{
    unsigned bits = element_bits(a);
    return resize(ir, shift_right_by(ir, wide_product(ir, a, a_signed, b, b_signed), bits, false),
                  bits, false);
}

/* Where the host would trap, it divides by one; for overflow that gives the right answer too. */
static value divide(const struct ir *ir, enum function function, value a, value b)
{
    static const LLVMOpcode opcodes[] = {LLVMSDiv, LLVMUDiv, LLVMSRem, LLVMURem};
    value by_zero = compare_to(ir, LLVMIntEQ, b, 0), unsafe = by_zero;
    if (function == FN_DIV || function == FN_REM)
        unsafe = either(ir, unsafe,
                        both(ir, compare_to(ir, LLVMIntEQ, b, UINT64_MAX),
                             compare_to(ir, LLVMIntEQ, a, (uint64_t)1 << (element_bits(a) - 1))));
    value result = LLVMBuildBinOp(ir->builder, opcodes[function - FN_DIV], a,
                                  choose(ir, unsafe, constant_like(ir, b, 1), b), "");
    return choose(ir, by_zero, function < FN_REM ? constant_like(ir, a, UINT64_MAX) : a, result);
}

static value or_combine(const struct ir *ir, value a)
{
    value bytes = cast(ir, a, LLVMVectorType(ir->i8, element_bits(a) / 8));
    return cast(ir, resize(ir, compare_to(ir, LLVMIntNE, bytes, 0), 8, true), LLVMTypeOf(a));
}

/* Whether a is above b, or with `or_equal` at least b. That may be NULL for false. */
static value exceeds(const struct ir *ir, value a, value b, value or_equal)
{
    value above = compare(ir, LLVMIntUGT, a, b);
    return or_equal ? either(ir, above, both(ir, or_equal, compare(ir, LLVMIntEQ, a, b))) : above;
}

value integer_function(const struct ir *ir, enum function function, value a, value b, value c)
{
    value no = constant(ir->i1, false);
    switch (function) {
    case FN_ADD: return add(ir, a, b);
    case FN_SUB: return subtract(ir, a, b);
    case FN_AND: return both(ir, a, b);
    case FN_OR: return either(ir, a, b);
    case FN_XOR: return differ(ir, a, b);
    case FN_ANDN: return both(ir, a, invert(ir, b));
    case FN_ORN: return either(ir, a, invert(ir, b));
    case FN_XNOR: return invert(ir, differ(ir, a, b));
    case FN_NAND: return invert(ir, both(ir, a, b));
    case FN_NOR: return invert(ir, either(ir, a, b));
    case FN_FIRST: return a;
    case FN_SECOND: return b;

    case FN_SLL: return shift_left(ir, a, shift_amount(ir, b));
    case FN_SRL:
    case FN_SRA: return shift_right(ir, a, shift_amount(ir, b), function == FN_SRA);
    case FN_ROL: return intrinsic(ir, "fshl", LIST(a, a, b));
    case FN_ROR: return intrinsic(ir, "fshr", LIST(a, a, b));
    case FN_SH1ADD:
    case FN_SH2ADD:
    case FN_SH3ADD:
        return add(ir, shift_left(ir, a, constant_like(ir, a, function - FN_SH1ADD + 1)), b);

    case FN_EQ: return compare(ir, LLVMIntEQ, a, b);
    case FN_NE: return compare(ir, LLVMIntNE, a, b);
    case FN_LT: return compare(ir, LLVMIntSLT, a, b);
    case FN_GE: return compare(ir, LLVMIntSGE, a, b);
    case FN_LTU: return compare(ir, LLVMIntULT, a, b);
    case FN_GEU: return compare(ir, LLVMIntUGE, a, b);
    case FN_MIN: return intrinsic(ir, "smin", LIST(a, b));
    case FN_MAX: return intrinsic(ir, "smax", LIST(a, b));
    case FN_MINU: return intrinsic(ir, "umin", LIST(a, b));
    case FN_MAXU: return intrinsic(ir, "umax", LIST(a, b));

    case FN_MUL: return multiply(ir, a, b);
    case FN_MACC: return add(ir, c, multiply(ir, a, b));
    case FN_MSAC: return subtract(ir, c, multiply(ir, a, b));
    case FN_MULH: return high_product(ir, a, true, b, true);
    case FN_MULHU: return high_product(ir, a, false, b, false);
    case FN_MULHSU: return high_product(ir, a, true, b, false);
    case FN_DIV:
    case FN_DIVU:
    case FN_REM:
    case FN_REMU: return divide(ir, function, a, b);

    case FN_CLZ: return intrinsic(ir, "ctlz", LIST(a, no));
    case FN_CTZ: return intrinsic(ir, "cttz", LIST(a, no));
    case FN_CPOP: return intrinsic(ir, "ctpop", LIST(a));
    case FN_SEXTB: return extend_low(ir, a, 8, true);
    case FN_SEXTH: return extend_low(ir, a, 16, true);
    case FN_ZEXTH: return extend_low(ir, a, 16, false);
    case FN_ORCB: return or_combine(ir, a);
    case FN_REV8: return intrinsic(ir, "bswap", LIST(a));
    case FN_BCLR: return both(ir, a, invert(ir, single_bit(ir, b)));
    case FN_BSET: return either(ir, a, single_bit(ir, b));
    case FN_BINV: return differ(ir, a, single_bit(ir, b));
    case FN_BEXT: return masked_by(ir, shift_right(ir, a, shift_amount(ir, b), false), 1);

    case FN_ADC: return add(ir, add(ir, a, b), resize(ir, c, element_bits(a), false));
    case FN_SBC: return subtract(ir, subtract(ir, a, b), resize(ir, c, element_bits(a), false));
    case FN_CARRY: return exceeds(ir, a, invert(ir, b), c);
    case FN_BORROW: return exceeds(ir, b, a, c);
    case FN_MERGE: return choose(ir, c, b, a);
    default: __builtin_unreachable();
    }
}

/* ---- Fixed point ---- */

/* Shifts right and rounds, in a way that cannot overflow. */
static value round_off(const struct ir *ir, value v, value amount, bool is_signed,
                       enum fixed_rounding mode)
{
    value shifted = shift_right(ir, v, amount, is_signed), one = constant_like(ir, v, 1);
    if (mode == FIXED_DOWN)
        return shifted;
    value lost = both(ir, v, subtract(ir, shift_left(ir, one, amount), one));
    if (mode == FIXED_TO_ODD)
        return either(ir, shifted,
                      resize(ir, compare_to(ir, LLVMIntNE, lost, 0), element_bits(v), false));
    /* Doubling first brings the highest lost bit, or 0 if none is, down to bit 0. */
    value half = masked_by(ir, shift_right(ir, add(ir, v, v), amount, false), 1);
    if (mode == FIXED_NEAREST_EVEN) {
        value tie = compare(ir, LLVMIntEQ, add(ir, lost, lost), shift_left(ir, one, amount));
        half = choose(ir, tie, masked_by(ir, shifted, 1), half);
    }
    return add(ir, shifted, half);
}

/* To half the width. */
static value narrow(const struct ir *ir, value v, bool is_signed, value *excess)
{
    unsigned bits = element_bits(v) / 2;
    uint64_t most = low_mask(bits - is_signed);
    value clamped = intrinsic(ir, is_signed ? "smin" : "umin", LIST(v, constant_like(ir, v, most)));
    if (is_signed)
        clamped = intrinsic(ir, "smax", LIST(clamped, constant_like(ir, v, ~most)));
    *excess = shift_right_by(ir, plus(ir, v, is_signed ? (int64_t)most + 1 : 0), bits, false);
    return resize(ir, clamped, bits, false);
}

/* Only the most negative number squared overflows. It comes out as itself, and is decremented. */
static value fractional_product(const struct ir *ir, value a, value b, enum fixed_rounding mode,
                                value *excess)
{
    unsigned bits = element_bits(a);
    value product = wide_product(ir, a, true, b, true);
    value rounded =
        mode == FIXED_NEAREST_UP
            ? shift_right_by(ir, plus(ir, product, (int64_t)1 << (bits - 2)), bits - 1, false)
            : round_off(ir, product, resize(ir, constant_like(ir, a, bits - 1), 2 * bits, false),
                        false, mode);
    value result = resize(ir, rounded, bits, false);
    *excess = resize(ir, compare_to(ir, LLVMIntEQ, result, (uint64_t)1 << (bits - 1)), bits, true);
    return add(ir, result, *excess);
}

/* Half the sum or difference, without needing a wider type: the halved XOR is what carries lack. */
static value average(const struct ir *ir, value a, value b, bool subtracts, bool is_signed,
                     enum fixed_rounding mode)
{
    value unlike = differ(ir, a, b), half = shift_right_by(ir, unlike, 1, is_signed);
    value floor =
        subtracts ? subtract(ir, half, both(ir, invert(ir, a), b)) : add(ir, half, both(ir, a, b));
    value lost = masked_by(ir, unlike, 1);
    switch (mode) {
    case FIXED_NEAREST_UP: return add(ir, floor, lost);
    case FIXED_NEAREST_EVEN: return add(ir, floor, both(ir, lost, floor));
    case FIXED_TO_ODD: return either(ir, floor, lost);
    default: return floor;
    }
}

value fixed_point_function(const struct ir *ir, enum function function, value a, value b,
                           unsigned rounding, value *excess)
{
    static const char *const saturating[] = {"sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"};
    *excess = NULL;
    switch (function) {
    case FN_AADD:
    case FN_AADDU: return average(ir, a, b, false, function == FN_AADD, rounding);
    case FN_ASUB:
    case FN_ASUBU: return average(ir, a, b, true, function == FN_ASUB, rounding);
    case FN_SMUL: return fractional_product(ir, a, b, rounding, excess);
    case FN_SSRL:
    case FN_SSRA: return round_off(ir, a, shift_amount(ir, b), function == FN_SSRA, rounding);
    case FN_CLIP:
    case FN_CLIPU:
        return narrow(ir, round_off(ir, a, shift_amount(ir, b), function == FN_CLIP, rounding),
                      function == FN_CLIP, excess);
    default: {
        value result = intrinsic(ir, saturating[function - FN_SADD], LIST(a, b));
        *excess = differ(ir, result, function < FN_SSUB ? add(ir, a, b) : subtract(ir, a, b));
        return result;
    }
    }
}

/* ---- Scalar instructions ---- */

/* Mirrors stack_allows. */
static void check_stack(struct lifter *l, value sp)
{
    const struct ir *ir = &l->ir;
    const struct stack *stack = &l->plan->stack;
    const struct insn *insn = &l->step->insn;
    value room = plus(ir, get(l, X_SP), -(int64_t)stack->start);
    if (stack->guarded)
        guard(l, insn_pushes_frame(insn)
                     ? compare_to(ir, LLVMIntUGE, room, (uint64_t)-insn->imm)
                     : either(ir, compare_to(ir, LLVMIntUGT, room, stack->size),
                              compare_to(ir, LLVMIntULE, plus(ir, sp, -(int64_t)stack->start),
                                         stack->size)));
    if (l->plan->tallied) {
        value place = HART_FIELD(l, stack.room);
        room = plus(ir, resize(ir, sp, 64, false), -(int64_t)stack->start);
        store(ir, intrinsic(ir, "umin", LIST(load(ir, ir->i64, place), room)), place);
    }
}

void lift_integer(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned bits = insn_has(insn, WORD) ? 32 : l->xlen;
    value a = resize(ir, get(l, insn->rs1), bits, false);
    value b = resize(
        ir, insn->rs2_role == ROLE_X ? get(l, insn->rs2) : x_constant(l, (uint64_t)insn->imm), bits,
        false);
    if (insn_has(insn, UNSIGNED_WORD))
        a = extend_low(ir, a, 32, false);
    if (function_divides(insn->function) && l->plan->timed) {
        value significant =
            subtract(ir, constant_like(ir, a, bits), integer_function(ir, FN_CLZ, a, NULL, NULL));
        clock_charge(l, times(ir, significant, l->plan->divide_per_bit));
    }
    value result = integer_function(ir, insn->function, a, b, NULL);
    if (l->step->grows_stack)
        check_stack(l, result);
    set(l, insn->rd, resize(ir, result, l->xlen, element_bits(result) > 1));
}

/* Only the registers that the planner takes to be native. A write is (old & keep) | bits. */
void lift_csr(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    value zero = constant(ir->i32, 0), old = zero;
    value operand = insn->rs1_role == ROLE_X ? resize(ir, get(l, insn->rs1), 32, false)
                                             : constant(ir->i32, insn->rs1);
    value keep = insn->function == FN_CSRW ? zero : invert(ir, operand);
    value bits = insn->function == FN_CSRC ? zero : operand;
    bool reads = insn->rd || insn->function != FN_CSRW;

    if (insn->imm == CSR_FFLAGS || insn->imm == CSR_FRM) {
        if (insn->imm == CSR_FRM)
            guard(l, compare_to(ir, LLVMIntEQ, masked_by(ir, bits, 4), 0));
        commit(l);
        old = call(ir, ir->i32, constant_pointer(ir, (uintptr_t)l->plan->helpers->float_csr),
                   LIST(l->hart, constant(ir->i32, (uint64_t)insn->imm), keep, bits));
    } else if (reads) {
        old = insn->imm == CSR_VLENB   ? constant(ir->i32, l->vlenb)
              : insn->imm == CSR_VXSAT ? get_vxsat(l)
                                       : get(l, insn->imm == CSR_VL ? REG_VL : REG_VXRM);
    }
    value updated = either(ir, both(ir, old, keep), bits);
    if (insn_writes_csr(insn) && insn->imm == CSR_VXRM)
        set(l, REG_VXRM, masked_by(ir, updated, 3));
    else if (insn_writes_csr(insn) && insn->imm == CSR_VXSAT)
        set_vxsat(l, masked_by(ir, updated, 1));
    set(l, insn->rd, resize(ir, old, l->xlen, false));
}
