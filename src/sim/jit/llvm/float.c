/*
 * The floating-point functions, for scalars and vectors alike. The host does the arithmetic, in the
 * guest's rounding mode, and keeps the flags. It differs from RISC-V only in the NaNs that it makes
 * and in conversions that overflow, and those take a side exit. Any flag that the host has raised
 * by then is one that the interpreter is about to raise.
 */
#include "sim/jit/llvm/lifter.h"

#include "sim/isa/softfloat.h"
#include <stdio.h>

static value metadata(const struct ir *ir, const char *text)
{
    return LLVMMetadataAsValue(ir->context,
                               LLVMMDStringInContext2(ir->context, text, strlen(text)));
}

/*
 * Fills the last host vector with copies of the last lane. Left to itself, LLVM would either go
 * lane by lane or compute on whatever the register held, and raise flags for it.
 */
static value padded(const struct ir *ir, value v)
{
    unsigned lanes = lane_count(v), indices[MAX_GROUP_BYTES];
    unsigned whole = lanes ? MAX(1U << bit_length(lanes - 1), element_bits(v) == 64 ? 2 : 4) : 0;
    for (unsigned i = 0; i < whole; i++)
        indices[i] = MIN(i, lanes - 1);
    return whole == lanes ? v : shuffle(ir, v, NULL, whole, indices);
}

enum { EXACT, ROUNDS };

/* An operation that LLVM may not drop, move or fold. A conversion gives its `result` element. */
static value strictly(const struct ir *ir, const char *operation, int rounds, type result,
                      size_t count, const value *operands)
{
    char name[48];
    value arguments[5];
    snprintf(name, sizeof name, "experimental.constrained.%s", operation);
    for (size_t i = 0; i < count; i++)
        arguments[i] = padded(ir, operands[i]);
    if (rounds)
        arguments[count++] = metadata(ir, "round.dynamic");
    arguments[count++] = metadata(ir, "fpexcept.strict");
    type types[] = {shaped_like(arguments[0], result ? result : element_type(operands[0])),
                    LLVMTypeOf(arguments[0])};
    value made = intrinsic_of(ir, name, result ? 2 : 1, types, count, arguments);
    LLVMAddCallSiteAttribute(
        made, LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(ir->context, LLVMGetEnumAttributeKindForName("strictfp", 8), 0));
    return lane_count(made) ? slice(ir, made, 0, lane_count(operands[0])) : made;
}

static uint64_t sign_bit(value v)
{
    return (uint64_t)1 << (element_bits(v) - 1);
}

/* The bits of 2^exponent; of infinity, past the largest. */
static uint64_t power_of_two(value like, int exponent)
{
    return element_bits(like) == 32 ? (uint64_t)MIN(127 + exponent, 255) << 23
                                    : (uint64_t)MIN(1023 + exponent, 2047) << 52;
}

static value magnitude(const struct ir *ir, value v)
{
    return masked_by(ir, as_integer(ir, v), ~sign_bit(v));
}

/* By its bits, so that it raises nothing even for a signaling one. */
value is_nan(const struct ir *ir, value v)
{
    return compare_to(ir, LLVMIntSGT, magnitude(ir, v), power_of_two(v, 2048));
}

/* ---- NaNs ---- */

bool spreads_nans(const struct insn *insn)
{
    bool arithmetic =
        insn->function >= FN_FADD && insn->function <= FN_FNMADD && insn->kind != KIND_VREDUCE;
    /* These cannot look at a float at all, or only move it. */
    return arithmetic || insn->kind <= KIND_LOAD || insn->kind == KIND_BRANCH ||
           insn->kind == KIND_VLOAD || insn->kind == KIND_VSET;
}

void clear_suspects(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    value found = NULL;
    while (l->checkpoint.suspect_count) {
        /* One comparison tests two values, or the halves of a long one. None is signaling. */
        value a = l->checkpoint.suspects[--l->checkpoint.suspect_count], b = a;
        unsigned half = lane_count(a) / 2;
        if (l->checkpoint.suspect_count &&
            LLVMTypeOf(l->checkpoint.suspects[l->checkpoint.suspect_count - 1]) == LLVMTypeOf(a)) {
            b = l->checkpoint.suspects[--l->checkpoint.suspect_count];
        } else if (half * element_bits(a) >= 256 && lane_count(a) % 2 == 0) {
            b = slice(ir, a, half, half);
            a = slice(ir, a, 0, half);
        }
        value unordered = LLVMBuildFCmp(ir->builder, LLVMRealUNO, padded(ir, a), padded(ir, b), "");
        if (found && lane_count(found) && LLVMTypeOf(found) == LLVMTypeOf(unordered))
            unordered = either(ir, found, unordered);
        else if (found)
            guard(l, invert(ir, any_lane(ir, found)));
        found = unordered;
    }
    if (found)
        guard(l, invert(ir, any_lane(ir, found)));
}

/* The result is a NaN if any operand is, so it stands in for them. */
static value suspect(struct lifter *l, value result, size_t count, const value *operands)
{
    size_t kept = 0;
    for (size_t i = 0; i < l->checkpoint.suspect_count; i++) {
        bool spread = false;
        for (size_t j = 0; j < count; j++)
            spread |= l->checkpoint.suspects[i] == behind_casts(operands[j]) &&
                      LLVMTypeOf(l->checkpoint.suspects[i]) == LLVMTypeOf(operands[j]);
        if (!spread)
            l->checkpoint.suspects[kept++] = l->checkpoint.suspects[i];
    }
    l->checkpoint.suspect_count = kept;
    if (kept == MAX_SUSPECTS)
        clear_suspects(l);
    return l->checkpoint.suspects[l->checkpoint.suspect_count++] = result;
}

static value arithmetic(struct lifter *l, const char *operation, size_t count,
                        const value *operands)
{
    return suspect(l, strictly(&l->ir, operation, ROUNDS, NULL, count, operands), count, operands);
}

/* ---- The functions ---- */

static value fused(struct lifter *l, enum function function, value a, value b, value c)
{
    const struct ir *ir = &l->ir;
    value result =
        strictly(ir, "fma", ROUNDS, NULL,
                 LIST(fused_negates_product(function) ? LLVMBuildFNeg(ir->builder, a, "") : a, b,
                      fused_negates_addend(function) ? LLVMBuildFNeg(ir->builder, c, "") : c));
    return suspect(l, result, LIST(a, b, c));
}

/* As integers, floats keep their order, unless both are negative: then it is reversed. */
static value extreme(struct lifter *l, bool largest, value a, value b)
{
    const struct ir *ir = &l->ir;
    guard(l, invert(ir, any_lane(ir, either(ir, is_nan(ir, a), is_nan(ir, b)))));
    a = as_integer(ir, a);
    b = as_integer(ir, b);
    value reversed = compare_to(ir, LLVMIntSLT, both(ir, a, b), 0);
    return as_float(ir, choose(ir, reversed, intrinsic(ir, largest ? "smin" : "smax", LIST(a, b)),
                               intrinsic(ir, largest ? "smax" : "smin", LIST(a, b))));
}

static value inject_sign(const struct ir *ir, enum function function, value a, value b)
{
    if (behind_casts(a) == behind_casts(b))
        return function == FN_FSGNJ    ? a
               : function == FN_FSGNJN ? LLVMBuildFNeg(ir->builder, a, "")
                                       : intrinsic(ir, "fabs", LIST(a));
    if (function == FN_FSGNJX)
        return as_float(
            ir, differ(ir, as_integer(ir, a), masked_by(ir, as_integer(ir, b), sign_bit(b))));
    return intrinsic(ir, "copysign",
                     LIST(a, function == FN_FSGNJN ? LLVMBuildFNeg(ir->builder, b, "") : b));
}

static value classify(const struct ir *ir, value a)
{
    uint64_t infinity = power_of_two(a, 2048), least_normal = infinity & -infinity;
    value size = magnitude(ir, a), bits = as_integer(ir, a);
    /* Zero, subnormal, normal, infinity, signaling and quiet NaN are bits 4 to 9 when positive. */
    const uint64_t floors[] = {1, least_normal, infinity, infinity + 1,
                               infinity + least_normal / 2};
    value rank = constant_like(ir, bits, 4);
    for (size_t i = 0; i < COUNT_OF(floors); i++)
        rank = add(ir, rank,
                   resize(ir, compare_to(ir, LLVMIntUGE, size, floors[i]), element_bits(a), false));
    value mirrored =
        both(ir, compare_to(ir, LLVMIntSLT, bits, 0), compare_to(ir, LLVMIntULE, size, infinity));
    return shift_left(ir, constant_like(ir, bits, 1),
                      choose(ir, mirrored, subtract(ir, constant_like(ir, bits, 7), rank), rank));
}

static value to_integer(struct lifter *l, bool is_signed, unsigned size, unsigned rounding, value a)
{
    static const char *const fixed_modes[] = {
        [ROUND_NEAREST_EVEN] = "roundeven", [ROUND_DOWN] = "floor", [ROUND_UP] = "ceil"};
    const struct ir *ir = &l->ir;
    /* The range is a signed one's, less a little so that no rounding can leave it. */
    uint64_t limit = power_of_two(a, 8 * (int)size - 1);
    int precision = element_bits(a) == 32 ? 24 : 53;
    if (8 * (int)size <= precision)
        limit -= (uint64_t)1 << (precision - 8 * (int)size + 1);
    value checked = is_signed ? magnitude(ir, a) : as_integer(ir, a);
    guard(l, invert(ir, any_lane(ir, compare_to(ir, LLVMIntUGE, checked, limit))));

    type host = integer_type(ir, MAX(8 * size, 32));
    if (rounding == ROUND_DYNAMIC) {
        a = strictly(ir, "rint", ROUNDS, NULL, LIST(a));
    } else if (rounding != ROUND_TOWARD_ZERO) {
        strictly(ir, "fptosi", EXACT, host, LIST(a)); /* for the inexact flag alone */
        a = strictly(ir, fixed_modes[rounding], EXACT, NULL, LIST(a));
    }
    return resize(ir, strictly(ir, "fptosi", EXACT, host, LIST(a)), 8 * size, false);
}

/* Hosts only convert signed integers well. */
static value from_integer(struct lifter *l, bool is_signed, unsigned size, value a)
{
    const struct ir *ir = &l->ir;
    unsigned bits = element_bits(a);
    if (!is_signed && bits == 64)
        guard(l, invert(ir, any_lane(ir, compare_to(ir, LLVMIntSLT, a, 0))));
    a = resize(ir, a, bits < 32 ? 32 : is_signed ? bits : 64, is_signed);
    return strictly(ir, "sitofp", ROUNDS, float_type(ir, size), LIST(a));
}

value float_widen(struct lifter *l, value v, unsigned size)
{
    const struct ir *ir = &l->ir;
    return element_bits(v) == 8 * size
               ? v
               : strictly(ir, "fpext", EXACT, float_type(ir, size), LIST(v));
}

/* LLVM 19 aborts on splitting a signaling comparison, so it gets one host vector at a time. */
static value relate(const struct ir *ir, const char *operation, const char *relation, value a,
                    value b)
{
    unsigned lanes = lane_count(a), width = ir->vector_bits / element_bits(a), indices[16];
    if (!lanes)
        return strictly(ir, operation, EXACT, NULL, LIST(a, b, metadata(ir, relation)));
    if (2 * lanes <= width && width * element_bits(a) > 128)
        width /= 2;
    value whole = NULL;
    for (unsigned first = 0; first < lanes; first += width) {
        for (unsigned i = 0; i < width; i++)
            indices[i] = MIN(first + i, lanes - 1);
        value part = strictly(ir, operation, EXACT, NULL,
                              LIST(shuffle(ir, a, NULL, width, indices),
                                   shuffle(ir, b, NULL, width, indices), metadata(ir, relation)));
        whole = concatenate(ir, whole, resize(ir, part, element_bits(a), true));
    }
    return compare_to(ir, LLVMIntSLT, slice(ir, whole, 0, lanes), 0);
}

value float_function(struct lifter *l, enum function function, unsigned size, unsigned rounding,
                     value a, value b, value c)
{
    const struct ir *ir = &l->ir;
    switch (function) {
    case FN_FADD: return arithmetic(l, "fadd", LIST(a, b));
    case FN_FSUB: return arithmetic(l, "fsub", LIST(a, b));
    case FN_FMUL: return arithmetic(l, "fmul", LIST(a, b));
    case FN_FDIV: return arithmetic(l, "fdiv", LIST(a, b));
    case FN_FSQRT: return arithmetic(l, "sqrt", LIST(a));
    case FN_FMIN:
    case FN_FMAX: return extreme(l, function == FN_FMAX, a, b);
    case FN_FSGNJ:
    case FN_FSGNJN:
    case FN_FSGNJX: return inject_sign(ir, function, a, b);
    case FN_FEQ: return relate(ir, "fcmp", "oeq", a, b);
    case FN_FNE: return relate(ir, "fcmp", "une", a, b);
    case FN_FLT: return relate(ir, "fcmps", "olt", a, b);
    case FN_FLE: return relate(ir, "fcmps", "ole", a, b);
    case FN_FCLASS: return classify(ir, a);
    case FN_FTOI:
    case FN_FTOU: return to_integer(l, function == FN_FTOI, size, rounding, a);
    case FN_ITOF:
    case FN_UTOF: return from_integer(l, function == FN_ITOF, size, a);
    case FN_FTOF:
        return suspect(l,
                       size == 8 ? float_widen(l, a, 8)
                                 : strictly(ir, "fptrunc", ROUNDS, float_type(ir, 4), LIST(a)),
                       LIST(a));
    default: return fused(l, function, a, b, c);
    }
}

void lift_float(struct lifter *l)
{
    const struct ir *ir = &l->ir;
    const struct insn *insn = &l->step->insn;
    unsigned size = insn->row->size, source = insn->row->source_size;
    value a = insn->rs1_role == ROLE_X     ? resize(ir, get(l, insn->rs1), 8 * source, false)
              : insn->function == FN_FMOVE ? get_float_bits(l, insn->rs1, source)
                                           : get_float(l, insn->rs1, source);
    value b = insn->rs2_role == ROLE_F ? get_float(l, insn->rs2, size) : NULL;
    value c = function_is_fused(insn->function) ? get_float(l, insn->rs3, size) : NULL;
    value result = insn->function == FN_FMOVE
                       ? a
                       : float_function(l, insn->function, size, insn->funct3, a, b, c);
    if (insn->rd_role == ROLE_F)
        set(l, REG_F + insn->rd, as_float(ir, result));
    else
        set(l, insn->rd, resize(ir, result, l->xlen, element_bits(result) > 1));
}
