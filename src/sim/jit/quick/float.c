/*
 * The common floating-point instructions. The host has the guest's rounding mode and collects its
 * flags, and a NaN is left to the interpreter, as in llvm/float.c.
 */
#include "sim/jit/quick/emitter.h"

#include "sim/isa/softfloat.h"

enum { XMM0, XMM1 };

/* clang-format off */
enum sse_opcode {
    SSE_LOAD = 0x0f10, SSE_STORE = 0x0f11, SSE_FROM_INTEGER = 0x0f2a, SSE_UCOMI = 0x0f2e,
    SSE_SQRT = 0x0f51, SSE_XOR = 0x0f57, SSE_ADD = 0x0f58, SSE_MUL = 0x0f59, SSE_CONVERT = 0x0f5a,
    SSE_SUB = 0x0f5c, SSE_DIV = 0x0f5e, SSE_TO_REGISTER = 0x0f7e, SSE_COMPARE = 0x0fc2,
    FMA_213 = 0xa9, /* ORDER: every second one from here is the next of enum function's four */
};
/* clang-format on */

static struct operand in_xmm0(void)
{
    return (struct operand){.base = XMM0};
}

static bool has_fma(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static void sse(struct emitter *e, unsigned size, enum sse_opcode opcode, unsigned xmm,
                struct operand rm)
{
    x86_bytes(&e->x, size == 4 ? 0xf3 : 0xf2, 1);
    x86_op(&e->x, 4, opcode, xmm, rm);
}

/* A single that is not boxed reads as a NaN. */
static struct operand source(struct emitter *e, unsigned reg)
{
    if (e->step->insn.row->source_size == 4 && isa_has(&e->plan->isa, EXT_D)) {
        x86_alu_number(&e->x, 4, ALU_CMP, float_home(reg, 4), -1);
        emit_side_exit(e, IF_NOT_EQUAL);
    }
    return float_home(reg, 0);
}

void box_float(struct emitter *e, unsigned reg, unsigned size)
{
    if (size == 8 || !isa_has(&e->plan->isa, EXT_D))
        return;
    x86_op(&e->x, 4, X86_STORE_NUMBER, 0, float_home(reg, 4));
    x86_bytes(&e->x, UINT32_MAX, 4);
}

/* From XMM0. */
static void write_result(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    if (insn->row->size == 8)
        x86_bytes(&e->x, 0x66, 1);
    x86_op(&e->x, 4, SSE_UCOMI, XMM0, in_xmm0());
    emit_side_exit(e, IF_UNORDERED);
    sse(e, insn->row->size, SSE_STORE, XMM0, float_home(insn->rd, 0));
    box_float(e, insn->rd, insn->row->size);
}

static void emit_arithmetic(struct emitter *e, enum sse_opcode opcode)
{
    const struct insn *insn = &e->step->insn;
    sse(e, insn->row->source_size, SSE_LOAD, XMM0, source(e, insn->rs1));
    sse(e, insn->row->source_size, opcode, XMM0,
        insn->rs2_role == ROLE_F ? source(e, insn->rs2) : in_xmm0());
    write_result(e);
}

static void emit_fused(struct emitter *e)
{
    enum { VEX = 0xe2c4, VEX_WITH_XMM1 = 0x71, VEX_DOUBLE = 0x80 };
    const struct insn *insn = &e->step->insn;
    sse(e, insn->row->size, SSE_LOAD, XMM0, source(e, insn->rs1));
    sse(e, insn->row->size, SSE_LOAD, XMM1, source(e, insn->rs2));
    struct operand addend = source(e, insn->rs3);
    x86_bytes(&e->x, VEX, 2);
    x86_bytes(&e->x, VEX_WITH_XMM1 | (insn->row->size == 8 ? VEX_DOUBLE : 0), 1);
    x86_op(&e->x, 4, FMA_213 + 2U * (insn->function - FN_FMADD), XMM0, addend);
    write_result(e);
}

/* As on RISC-V, equality is quiet and the other two signal. */
static void emit_comparison(struct emitter *e, unsigned predicate)
{
    const struct insn *insn = &e->step->insn;
    sse(e, insn->row->source_size, SSE_LOAD, XMM0, source(e, insn->rs1));
    sse(e, insn->row->source_size, SSE_COMPARE, XMM0, source(e, insn->rs2));
    x86_bytes(&e->x, predicate, 1);
    x86_bytes(&e->x, 0x66, 1);
    x86_op(&e->x, 4, SSE_TO_REGISTER, XMM0, in(RAX));
    x86_alu_number(&e->x, 4, ALU_AND, in(RAX), 1);
    write_from(e, insn->rd, RAX);
}

/* With both sources the same, the three sign injections are a move, a negation and a magnitude. */
static void emit_sign_change(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    unsigned size = insn->row->size;
    x86_op(&e->x, size, X86_LOAD, RAX, source(e, insn->rs1));
    x86_number(&e->x, RCX, 8 * size - 1);
    if (insn->function != FN_FSGNJ)
        x86_op(&e->x, size, insn->function == FN_FSGNJN ? X86_BTC : X86_BTR, RCX, in(RAX));
    x86_op(&e->x, size, X86_STORE, RAX, float_home(insn->rd, 0));
    box_float(e, insn->rd, size);
}

static void emit_move(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    unsigned size = insn->row->size;
    if (insn->rd_role == ROLE_F) {
        x86_op(&e->x, size, X86_STORE, read_x(e, insn->rs1), float_home(insn->rd, 0));
        box_float(e, insn->rd, size);
    } else {
        x86_op(&e->x, e->word, size < e->word ? X86_MOVSXD : X86_LOAD, RAX,
               float_home(insn->rs1, 0));
        write_from(e, insn->rd, RAX);
    }
}

static void emit_from_integer(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    enum host_reg from = read_x(e, insn->rs1);
    x86_op(&e->x, 4, SSE_XOR, XMM0, in_xmm0()); /* or it would wait for the old value */
    x86_bytes(&e->x, insn->row->size == 4 ? 0xf3 : 0xf2, 1);
    x86_op(&e->x, insn->row->source_size, SSE_FROM_INTEGER, XMM0, in(from));
    write_result(e);
}

bool emit_float(struct emitter *e)
{
    static const enum sse_opcode opcodes[] = {SSE_ADD, SSE_SUB, SSE_MUL, SSE_DIV, SSE_SQRT};
    const struct insn *insn = &e->step->insn;
    enum function function = insn->function;
    if (function <= FN_FSQRT || function == FN_FTOF)
        emit_arithmetic(e, function == FN_FTOF ? SSE_CONVERT : opcodes[function - FN_FADD]);
    else if (function_is_fused(function) && has_fma())
        emit_fused(e);
    else if (function == FN_FEQ || function == FN_FLT || function == FN_FLE)
        emit_comparison(e, function == FN_FEQ ? 0 : function == FN_FLT ? 1 : 2);
    else if (function >= FN_FSGNJ && function <= FN_FSGNJX && insn->rs1 == insn->rs2)
        emit_sign_change(e);
    else if (function == FN_FMOVE)
        emit_move(e);
    else if (function == FN_ITOF)
        emit_from_integer(e);
    else
        return false;
    return true;
}
