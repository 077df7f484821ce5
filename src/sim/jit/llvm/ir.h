/* Shorthand for LLVM's C API. Most of it works on scalars and vectors alike. */
#ifndef SIM_JIT_LLVM_IR_H
#define SIM_JIT_LLVM_IR_H

#include "base/util.h"
#include <llvm-c/Core.h>

typedef LLVMValueRef value;
typedef LLVMTypeRef type;
typedef LLVMBasicBlockRef label;

struct ir {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    value function;
    type i1, i8, i32, i64, pointer;
    unsigned vector_bits; /* of the host's registers */
};

/* Expands to a count and an array, for the functions that take a list of values. */
#define LIST(...) COUNT_OF(((value[]){__VA_ARGS__})), ((value[]){__VA_ARGS__})

/* ---- Types ---- */

static inline type integer_type(const struct ir *ir, unsigned bits)
{
    return LLVMIntTypeInContext(ir->context, bits);
}

static inline type float_type(const struct ir *ir, unsigned size)
{
    return size == 4 ? LLVMFloatTypeInContext(ir->context) : LLVMDoubleTypeInContext(ir->context);
}

/* 0 for a scalar. */
unsigned lane_count(value v);
type element_type(value v);
unsigned element_bits(value v);

/* `element`, in as many lanes as `like` has. */
type shaped_like(value like, type element);

/* ---- Constants and conversions ---- */

static inline value constant(type t, uint64_t number)
{
    return LLVMConstInt(t, number & low_mask(MIN(LLVMGetIntTypeWidth(t), 64)), false);
}

value constant_like(const struct ir *ir, value like, uint64_t number);
value constant_pointer(const struct ir *ir, uintptr_t address);

/* first, first + 1, and so on. */
value iota(const struct ir *ir, unsigned lanes, unsigned bits, unsigned first);
value splat(const struct ir *ir, value scalar, unsigned lanes);

value resize(const struct ir *ir, value v, unsigned bits, bool is_signed);
value as_integer(const struct ir *ir, value v);
value as_float(const struct ir *ir, value v);

/* ---- Operations ---- */

#define BINARY_OPERATION(name, Builder)                             \
    static inline value name(const struct ir *ir, value a, value b) \
    {                                                               \
        return LLVMBuild##Builder(ir->builder, a, b, "");           \
    }
BINARY_OPERATION(add, Add)
BINARY_OPERATION(subtract, Sub)
BINARY_OPERATION(multiply, Mul)
BINARY_OPERATION(both, And)
BINARY_OPERATION(either, Or)
BINARY_OPERATION(differ, Xor)
BINARY_OPERATION(shift_left, Shl)
#undef BINARY_OPERATION

static inline value shift_right(const struct ir *ir, value a, value b, bool is_signed)
{
    return (is_signed ? LLVMBuildAShr : LLVMBuildLShr)(ir->builder, a, b, "");
}

static inline value invert(const struct ir *ir, value v)
{
    return LLVMBuildNot(ir->builder, v, "");
}

static inline value plus(const struct ir *ir, value v, int64_t number)
{
    return number ? add(ir, v, constant_like(ir, v, (uint64_t)number)) : v;
}

static inline value times(const struct ir *ir, value v, uint64_t number)
{
    return multiply(ir, v, constant_like(ir, v, number));
}

static inline value masked_by(const struct ir *ir, value v, uint64_t mask)
{
    return both(ir, v, constant_like(ir, v, mask));
}

static inline value compare(const struct ir *ir, LLVMIntPredicate predicate, value a, value b)
{
    return LLVMBuildICmp(ir->builder, predicate, a, b, "");
}

static inline value compare_to(const struct ir *ir, LLVMIntPredicate predicate, value a,
                               uint64_t number)
{
    return compare(ir, predicate, a, constant_like(ir, a, number));
}

value choose(const struct ir *ir, value condition, value yes, value no);

static inline value cast(const struct ir *ir, value v, type t)
{
    return LLVMBuildBitCast(ir->builder, v, t, "");
}

/* A register holds a vector's bits, so a value comes back from one through casts. */
static inline value behind_casts(value v)
{
    while (LLVMIsABitCastInst(v))
        v = LLVMGetOperand(v, 0);
    return v;
}

/* Calls llvm.`name`, overloaded on the type of the first argument. */
value intrinsic(const struct ir *ir, const char *name, size_t count, value *arguments);
value intrinsic_of(const struct ir *ir, const char *name, size_t type_count, type *types,
                   size_t count, value *arguments);

value call(const struct ir *ir, type result, value callee, size_t count, value *arguments);

/* For functions and calls. Guest calls need only the hart kept. */
static inline LLVMAttributeRef preserves_nothing(const struct ir *ir)
{
    static const char name[] = "no_callee_saved_registers";
    return LLVMCreateStringAttribute(ir->context, name, sizeof name - 1, "", 0);
}

/* ---- Lanes ---- */

static inline value lane(const struct ir *ir, value vector, unsigned index)
{
    return LLVMBuildExtractElement(ir->builder, vector, constant(ir->i32, index), "");
}

/* Lane i of the result is lane first + i * stride of a and b laid end to end. b may be NULL. */
value pick_lanes(const struct ir *ir, value a, value b, unsigned count, unsigned first,
                 unsigned stride);
value shuffle(const struct ir *ir, value a, value b, unsigned count, const unsigned *indices);

static inline value slice(const struct ir *ir, value vector, unsigned first, unsigned count)
{
    return count == lane_count(vector) ? vector : pick_lanes(ir, vector, NULL, count, first, 1);
}

/* The two may differ in length, and `a` may be NULL. */
value concatenate(const struct ir *ir, value a, value b);

/* Whether any lane is true. A scalar is itself. */
value any_lane(const struct ir *ir, value conditions);

/* ---- Memory and control ---- */

static inline value at_offset(const struct ir *ir, value pointer, value bytes)
{
    return LLVMBuildGEP2(ir->builder, ir->i8, pointer, &bytes, 1, "");
}

static inline value at(const struct ir *ir, value pointer, int64_t bytes)
{
    return at_offset(ir, pointer, constant(ir->i64, (uint64_t)bytes));
}

/* Neither assumes any alignment. */
value load(const struct ir *ir, type t, value pointer);
void store(const struct ir *ir, value v, value pointer);

/* Room on the host's stack. */
value stack_slot(const struct ir *ir, type t);

static inline label new_label(const struct ir *ir)
{
    return LLVMAppendBasicBlockInContext(ir->context, ir->function, "");
}

static inline label here(const struct ir *ir)
{
    return LLVMGetInsertBlock(ir->builder);
}

static inline void move_to(const struct ir *ir, label place)
{
    LLVMPositionBuilderAtEnd(ir->builder, place);
}

static inline void jump(const struct ir *ir, label place)
{
    LLVMBuildBr(ir->builder, place);
}

/* Tells LLVM how often each of a branch's or switch's successors is taken. */
void weigh(const struct ir *ir, value terminator, size_t count, const uint32_t *weights);

/* Goes to `otherwise` in the rare case that the condition fails, and else carries on. */
void expect(const struct ir *ir, value condition, label otherwise);

/* A phi with its first incoming value. */
value merge(const struct ir *ir, value v, label from);

static inline void merge_also(value phi, value v, label from)
{
    LLVMAddIncoming(phi, &v, &from, 1);
}

#endif
