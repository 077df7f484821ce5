/* DWARF 5 section 6.4, call frame information. libdw finds the rules, and this applies them. */
#include "image/debug.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

struct evaluator {
    const struct activation *callee;
    const struct stack_reader *reader;
    uint64_t cfa, mask;
};

static bool get_register(const struct evaluator *e, uint64_t number, uint64_t *value)
{
    if (number >= COUNT_OF(e->callee->registers))
        return e->reader->read_register(e->reader->context, (unsigned)number, value);
    *value = e->callee->registers[number];
    return e->callee->known >> number & 1;
}

/* Returns false if the operation does not simply push a value, or cannot. */
static bool get_operand(const struct evaluator *e, const Dwarf_Op *op, uint64_t *value)
{
    bool near = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
    if (near || op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        bool known = get_register(e, near ? op->atom - (uint64_t)DW_OP_breg0 : op->number, value);
        *value += near ? op->number : op->atom == DW_OP_bregx ? op->number2 : 0;
        return known;
    }
    bool literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;
    *value = literal                            ? op->atom - (uint64_t)DW_OP_lit0
             : op->atom == DW_OP_call_frame_cfa ? e->cfa
                                                : op->number;
    return literal || op->atom == DW_OP_call_frame_cfa ||
           (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* As much of the language as compilers use here, where the most is a frame that holds vectors. */
static bool evaluate(const struct evaluator *e, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    uint64_t stack[8] = {0};
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        bool binary = op->atom == DW_OP_plus || op->atom == DW_OP_minus || op->atom == DW_OP_mul;
        if (binary && depth >= 2) {
            uint64_t b = stack[--depth], *a = &stack[depth - 1];
            *a = op->atom == DW_OP_plus ? *a + b : op->atom == DW_OP_minus ? *a - b : *a * b;
        } else if (op->atom == DW_OP_plus_uconst && depth) {
            stack[depth - 1] += op->number;
        } else if (op->atom != DW_OP_stack_value &&
                   (depth == COUNT_OF(stack) || !get_operand(e, op, &stack[depth++]))) {
            return false;
        }
    }
    *result = stack[depth - (depth > 0)] & e->mask;
    return depth;
}

static bool recover(const struct evaluator *e, Dwarf_Frame *frame, int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return false;
    if (!count) /* it is the same, or undefined */
        return !ops && get_register(e, (uint64_t)number, value);
    bool is_address = ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;
    return evaluate(e, ops, count, value) &&
           (!is_address || e->reader->read_word(e->reader->context, *value, value));
}

bool debug_unwind(struct debug *debug, uint64_t pc, const struct activation *callee,
                  const struct stack_reader *reader, struct activation *caller)
{
    Dwarf_Frame *frame;
    debug = debug_holding(debug, &pc);
    if (dwarf_cfi_addrframe(debug->exception_frames, pc, &frame) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(debug->dwarf), pc, &frame) != 0)
        return false;

    struct evaluator e = {callee, reader, .mask = low_mask(debug->image->xlen)};
    Dwarf_Op *ops;
    size_t count;
    *caller = (struct activation){0};
    bool ok = dwarf_frame_cfa(frame, &ops, &count) == 0 && evaluate(&e, ops, count, &e.cfa) &&
              recover(&e, frame, dwarf_frame_info(frame, NULL, NULL, NULL), &caller->pc);
    for (int number = 0; ok && number < (int)COUNT_OF(caller->registers); number++)
        caller->known |= (uint32_t)recover(&e, frame, number, &caller->registers[number]) << number;
    free(frame);
    return ok;
}
