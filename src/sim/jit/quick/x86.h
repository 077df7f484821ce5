/* As much of x86-64's encoding as the quick tier uses. Intel SDM, volume 2, chapter 2. */
#ifndef SIM_JIT_QUICK_X86_H
#define SIM_JIT_QUICK_X86_H

#include "base/util.h"

/* clang-format off */
enum host_reg { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* Flipping bit 0 gives the opposite. */
enum condition {
    IF_BELOW = 2, IF_NOT_BELOW, IF_EQUAL, IF_NOT_EQUAL, IF_NOT_ABOVE, IF_ABOVE, IF_NEGATIVE,
    IF_UNORDERED = 10, IF_LESS = 12, IF_NOT_LESS, IF_NOT_GREATER, IF_GREATER, ALWAYS,
};

/* What goes in ModRM's register field to choose within a group of opcodes. */
enum { ALU_ADD, ALU_OR, ALU_AND = 4, ALU_SUB, ALU_XOR, ALU_CMP };
enum { SHIFT_ROL, SHIFT_ROR, SHIFT_SHL = 4, SHIFT_SHR, SHIFT_SAR = 7 };
enum { UNARY_NOT = 2, UNARY_NEG, UNARY_MUL, UNARY_IMUL, UNARY_DIV, UNARY_IDIV };
enum { INDIRECT_INC, INDIRECT_CALL = 2, INDIRECT_JMP = 4 };

/* A high byte of 0x0f is the escape that comes first. */
enum x86_opcode {
    X86_PUSH = 0x50, X86_POP = 0x58, X86_MOVSXD = 0x63, X86_TEST = 0x85, X86_STORE_BYTE = 0x88,
    X86_STORE = 0x89, X86_LOAD = 0x8b, X86_LEA = 0x8d, X86_CDQ = 0x99, X86_SHIFT_BY = 0xc1,
    X86_RET = 0xc3, X86_STORE_NUMBER = 0xc7, X86_SHIFT_CL = 0xd3, X86_UNARY = 0xf7,
    X86_INDIRECT = 0xff, X86_CMOV = 0x0f40, X86_SET = 0x0f90, X86_BT = 0x0fa3, X86_BTS = 0x0fab,
    X86_IMUL = 0x0faf, X86_BTR = 0x0fb3, X86_MOVZX_BYTE = 0x0fb6, X86_MOVZX_HALF = 0x0fb7,
    X86_BTC = 0x0fbb, X86_MOVSX_BYTE = 0x0fbe, X86_MOVSX_HALF = 0x0fbf,
};
/* clang-format on */

/* A register, or the memory at base + (index << scale) + offset. RSP as the index is none. */
struct operand {
    bool in_memory;
    uint8_t base, index, scale;
    int32_t offset;
};

static inline struct operand in(enum host_reg reg)
{
    return (struct operand){.base = reg};
}

static inline struct operand at(enum host_reg base, int64_t offset)
{
    return (struct operand){true, base, RSP, 0, (int32_t)offset};
}

static inline struct operand indexed(enum host_reg base, enum host_reg index, unsigned scale,
                                     int64_t offset)
{
    return (struct operand){true, base, index, (uint8_t)scale, (int32_t)offset};
}

static inline bool fits_32(int64_t number)
{
    return number == (int32_t)number;
}

/* The caller makes sure of the room. */
struct x86 {
    uint8_t *next;
};

static inline void x86_bytes(struct x86 *x, uint64_t bytes, size_t count)
{
    store_le(x->next, count, bytes);
    x->next += count;
}

/* An instruction with a ModRM byte, on operands of `size` bytes. */
void x86_op(struct x86 *x, unsigned size, unsigned opcode, unsigned reg, struct operand rm);

/* to = to OP from, and to = to OP number. */
void x86_alu(struct x86 *x, unsigned size, unsigned operation, enum host_reg to,
             struct operand from);
void x86_alu_number(struct x86 *x, unsigned size, unsigned operation, struct operand to,
                    int32_t number);

/* It leaves the flags alone. */
void x86_number(struct x86 *x, enum host_reg to, uint64_t number);

/* A jump is known by its end, until it is told where to land. */
uint8_t *x86_jump(struct x86 *x, enum condition condition);
void x86_land(uint8_t *jump, const uint8_t *target);

#endif
