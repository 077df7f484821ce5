#include "sim/jit/llvm/ir.h"

#include <assert.h>
#include <stdio.h>

enum { MAX_LANES = 2048, MAX_ARGUMENTS = 8, MAX_WEIGHTS = 512 };

unsigned lane_count(value v)
{
    type t = LLVMTypeOf(v);
    return LLVMGetTypeKind(t) == LLVMVectorTypeKind ? LLVMGetVectorSize(t) : 0;
}

type element_type(value v)
{
    return lane_count(v) ? LLVMGetElementType(LLVMTypeOf(v)) : LLVMTypeOf(v);
}

unsigned element_bits(value v)
{
    type t = element_type(v);
    switch (LLVMGetTypeKind(t)) {
    case LLVMFloatTypeKind: return 32;
    case LLVMDoubleTypeKind: return 64;
    default: return LLVMGetIntTypeWidth(t);
    }
}

type shaped_like(value like, type element)
{
    return lane_count(like) ? LLVMVectorType(element, lane_count(like)) : element;
}

value constant_like(const struct ir *ir, value like, uint64_t number)
{
    value scalar = constant(element_type(like), number);
    return lane_count(like) ? splat(ir, scalar, lane_count(like)) : scalar;
}

value constant_pointer(const struct ir *ir, uintptr_t address)
{
    return LLVMConstIntToPtr(constant(ir->i64, address), ir->pointer);
}

value iota(const struct ir *ir, unsigned lanes, unsigned bits, unsigned first)
{
    value numbers[MAX_LANES];
    for (unsigned i = 0; i < lanes; i++)
        numbers[i] = constant(integer_type(ir, bits), first + i);
    return LLVMConstVector(numbers, lanes);
}

value splat(const struct ir *ir, value scalar, unsigned lanes)
{
    value empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), lanes));
    value first = LLVMBuildInsertElement(ir->builder, empty, scalar, constant(ir->i32, 0), "");
    return LLVMBuildShuffleVector(ir->builder, first, empty,
                                  LLVMConstNull(LLVMVectorType(ir->i32, lanes)), "");
}

value resize(const struct ir *ir, value v, unsigned bits, bool is_signed)
{
    return LLVMBuildIntCast2(ir->builder, v, shaped_like(v, integer_type(ir, bits)), is_signed, "");
}

value as_integer(const struct ir *ir, value v)
{
    return cast(ir, v, shaped_like(v, integer_type(ir, element_bits(v))));
}

value as_float(const struct ir *ir, value v)
{
    return cast(ir, v, shaped_like(v, float_type(ir, element_bits(v) / 8)));
}

value intrinsic_of(const struct ir *ir, const char *name, size_t type_count, type *types,
                   size_t count, value *arguments)
{
    char full[64];
    unsigned id = LLVMLookupIntrinsicID(full, (size_t)snprintf(full, sizeof full, "llvm.%s", name));
    assert(id);
    value callee = LLVMGetIntrinsicDeclaration(ir->module, id, types, type_count);
    return LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          (unsigned)count, "");
}

value intrinsic(const struct ir *ir, const char *name, size_t count, value *arguments)
{
    return intrinsic_of(ir, name, 1, &(type){LLVMTypeOf(arguments[0])}, count, arguments);
}

value call(const struct ir *ir, type result, value callee, size_t count, value *arguments)
{
    type types[MAX_ARGUMENTS];
    for (size_t i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    return LLVMBuildCall2(ir->builder, LLVMFunctionType(result, types, (unsigned)count, false),
                          callee, arguments, (unsigned)count, "");
}

/* An index past both vectors gives a lane that nobody may use. */
value shuffle(const struct ir *ir, value a, value b, unsigned count, const unsigned *indices)
{
    value mask[MAX_LANES];
    unsigned available = lane_count(a) * (b ? 2 : 1);
    for (unsigned i = 0; i < count; i++)
        mask[i] = indices[i] < available ? constant(ir->i32, indices[i]) : LLVMGetPoison(ir->i32);
    return LLVMBuildShuffleVector(ir->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, count), "");
}

value pick_lanes(const struct ir *ir, value a, value b, unsigned count, unsigned first,
                 unsigned stride)
{
    unsigned indices[MAX_LANES];
    for (unsigned i = 0; i < count; i++)
        indices[i] = first + i * stride;
    return shuffle(ir, a, b, count, indices);
}

value concatenate(const struct ir *ir, value a, value b)
{
    if (!a)
        return b;
    unsigned a_lanes = lane_count(a), b_lanes = lane_count(b), longer = MAX(a_lanes, b_lanes);
    unsigned indices[MAX_LANES];
    for (unsigned i = 0; i < a_lanes + b_lanes; i++)
        indices[i] = i < a_lanes ? i : i - a_lanes + longer;
    return shuffle(ir, slice(ir, a, 0, longer), slice(ir, b, 0, longer), a_lanes + b_lanes,
                   indices);
}

value any_lane(const struct ir *ir, value conditions)
{
    return lane_count(conditions) ? intrinsic(ir, "vector.reduce.or", LIST(conditions))
                                  : conditions;
}

value load(const struct ir *ir, type t, value pointer)
{
    value loaded = LLVMBuildLoad2(ir->builder, t, pointer, "");
    LLVMSetAlignment(loaded, 1);
    return loaded;
}

void store(const struct ir *ir, value v, value pointer)
{
    LLVMSetAlignment(LLVMBuildStore(ir->builder, v, pointer), 1);
}

value stack_slot(const struct ir *ir, type t)
{
    label current = here(ir), entry = LLVMGetEntryBasicBlock(ir->function);
    LLVMPositionBuilder(ir->builder, entry, LLVMGetFirstInstruction(entry));
    value slot = LLVMBuildAlloca(ir->builder, t, "");
    LLVMSetAlignment(slot, 16);
    move_to(ir, current);
    return slot;
}

void weigh(const struct ir *ir, value terminator, size_t count, const uint32_t *weights)
{
    LLVMMetadataRef operands[1 + MAX_WEIGHTS] = {
        LLVMMDStringInContext2(ir->context, "branch_weights", 14)};
    for (size_t i = 0; i < count; i++)
        operands[1 + i] = LLVMValueAsMetadata(constant(ir->i32, weights[i]));
    LLVMSetMetadata(
        terminator, LLVMGetMDKindIDInContext(ir->context, "prof", 4),
        LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, operands, 1 + count)));
}

void expect(const struct ir *ir, value condition, label otherwise)
{
    label next = new_label(ir);
    weigh(ir, LLVMBuildCondBr(ir->builder, condition, next, otherwise), 2,
          (uint32_t[]){1 << 20, 1});
    move_to(ir, next);
}

value merge(const struct ir *ir, value v, label from)
{
    value phi = LLVMBuildPhi(ir->builder, LLVMTypeOf(v), "");
    merge_also(phi, v, from);
    return phi;
}

static bool may_select_bits(value v)
{
    if (LLVMIsACallInst(v))
        return LLVMGetIntrinsicID(LLVMGetCalledValue(v)) ==
               LLVMLookupIntrinsicID("llvm.copysign", strlen("llvm.copysign"));
    LLVMOpcode opcode = LLVMGetInstructionOpcode(v);
    bool joins = opcode == LLVMOr || opcode == LLVMXor || opcode == LLVMAdd;
    for (unsigned i = 0; i < 2 && joins; i++)
        if (LLVMGetInstructionOpcode(behind_casts(LLVMGetOperand(v, i))) == LLVMAnd)
            return true;
    return false;
}

/* LLVM 19 gives the wrong truth table to a vpternlog that it folds both a mask and a load into. */
static value fenced(const struct ir *ir, value v)
{
    if (!lane_count(v) || element_bits(v) < 32 || element_bits(v) > 64 ||
        !may_select_bits(behind_casts(v)))
        return v;
    return cast(ir, intrinsic(ir, "arithmetic.fence", LIST(as_float(ir, v))), LLVMTypeOf(v));
}

value choose(const struct ir *ir, value condition, value yes, value no)
{
    bool by_lane = lane_count(condition);
    return LLVMBuildSelect(ir->builder, condition, by_lane ? fenced(ir, yes) : yes,
                           by_lane ? fenced(ir, no) : no, "");
}
