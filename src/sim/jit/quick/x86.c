#include "sim/jit/quick/x86.h"

enum { REX = 0x40, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, OPERAND_SIZE_16 = 0x66 };

void x86_op(struct x86 *x, unsigned size, unsigned opcode, unsigned reg, struct operand rm)
{
    unsigned rex = (size == 8 ? REX_W : 0) | (reg >= R8 ? REX_R : 0) |
                   (rm.index >= R8 ? REX_X : 0) | (rm.base >= R8 ? REX_B : 0);
    /* Without a REX prefix, the byte registers after BL are the high halves of the first four. */
    bool low_bytes =
        size == 1 || (!rm.in_memory && (opcode == X86_MOVZX_BYTE || opcode == X86_MOVSX_BYTE));
    if (size == 2)
        x86_bytes(x, OPERAND_SIZE_16, 1);
    if (rex || low_bytes)
        x86_bytes(x, REX | rex, 1);
    if (opcode >> 8)
        x86_bytes(x, opcode >> 8, 1);
    x86_bytes(x, opcode, 1);

    unsigned base = rm.base & 7;
    bool has_sib = rm.in_memory && (rm.index != RSP || base == RSP);
    unsigned mode = !rm.in_memory                    ? 3
                    : !rm.offset && base != RBP      ? 0
                    : rm.offset == (int8_t)rm.offset ? 1
                                                     : 2;
    x86_bytes(x, mode << 6 | (reg & 7) << 3 | (has_sib ? RSP : base), 1);
    if (has_sib)
        x86_bytes(x, (unsigned)rm.scale << 6 | (rm.index & 7U) << 3 | base, 1);
    if (mode == 1 || mode == 2)
        x86_bytes(x, (uint32_t)rm.offset, mode == 1 ? 1 : 4);
}

void x86_alu(struct x86 *x, unsigned size, unsigned operation, enum host_reg to,
             struct operand from)
{
    x86_op(x, size, 8 * operation + 3, to, from);
}

void x86_alu_number(struct x86 *x, unsigned size, unsigned operation, struct operand to,
                    int32_t number)
{
    bool small = number == (int8_t)number;
    x86_op(x, size, small ? 0x83 : 0x81, operation, to);
    x86_bytes(x, (uint32_t)number, small ? 1 : 4);
}

void x86_number(struct x86 *x, enum host_reg to, uint64_t number)
{
    bool wide = number > UINT32_MAX;
    if (wide || to >= R8)
        x86_bytes(x, REX | (wide ? REX_W : 0) | (to >= R8 ? REX_B : 0), 1);
    x86_bytes(x, 0xb8 + (to & 7), 1);
    x86_bytes(x, number, wide ? 8 : 4);
}

uint8_t *x86_jump(struct x86 *x, enum condition condition)
{
    if (condition == ALWAYS)
        x86_bytes(x, 0xe9, 1);
    else
        x86_bytes(x, 0x800f + (condition << 8), 2);
    x86_bytes(x, 0, 4);
    return x->next;
}

void x86_land(uint8_t *jump, const uint8_t *target)
{
    store_le(jump - 4, 4, (uint64_t)(target - jump));
}
