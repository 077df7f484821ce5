/* Arithmetic, loads and stores. */
#include "sim/jit/quick/emitter.h"

/* ---- Registers ---- */

static const enum host_reg cache_regs[CACHE_SIZE] = {RBX, RBP, R8,  R9,  R10,
                                                     R11, R12, R13, R14, R15};

static struct operand home_of(unsigned reg)
{
    return at(HART, (int64_t)offsetof(struct hart, x) + 8 * reg);
}

static size_t slot_holding(const struct cache *cache, unsigned reg)
{
    size_t slot = 0;
    while (slot < CACHE_SIZE && (cache->holds[slot] != reg || !reg))
        slot++;
    return slot;
}

static size_t stalest_slot(const struct cache *cache)
{
    size_t stalest = 0;
    for (size_t slot = 1; slot < CACHE_SIZE; slot++)
        if (cache->used_at[slot] < cache->used_at[stalest])
            stalest = slot;
    return stalest;
}

static enum host_reg claim(struct cache *cache, size_t slot, unsigned reg)
{
    cache->holds[slot] = (uint8_t)reg;
    cache->used_at[slot] = ++cache->now;
    return cache_regs[slot];
}

enum host_reg read_x(struct emitter *e, unsigned reg)
{
    size_t slot = slot_holding(&e->cache, reg);
    if (slot == CACHE_SIZE) {
        slot = stalest_slot(&e->cache);
        x86_op(&e->x, e->word, X86_LOAD, cache_regs[slot], home_of(reg));
    }
    return claim(&e->cache, slot, reg);
}

/* Where to put a register's next value: with its last, unless that is `needed` meanwhile. */
static enum host_reg destination(struct emitter *e, unsigned reg, unsigned needed)
{
    size_t slot = slot_holding(&e->cache, reg);
    if (slot < CACHE_SIZE && reg == needed)
        e->cache.holds[slot] = 0;
    return claim(&e->cache, slot < CACHE_SIZE && reg != needed ? slot : stalest_slot(&e->cache),
                 reg);
}

static void write_x(struct emitter *e, unsigned reg, enum host_reg from)
{
    if (reg)
        x86_op(&e->x, e->word, X86_STORE, from, home_of(reg));
}

void write_number(struct emitter *e, unsigned reg, uint64_t number)
{
    if (!reg)
        return;
    enum host_reg to = destination(e, reg, 0);
    x86_number(&e->x, to, number & low_mask(8 * e->word));
    write_x(e, reg, to);
}

void write_from(struct emitter *e, unsigned reg, enum host_reg scratch)
{
    if (reg)
        x86_op(&e->x, 8, X86_LOAD, destination(e, reg, 0), in(scratch));
    write_x(e, reg, scratch);
}

/* ---- Arithmetic ---- */

/* d = function(a, b), in `size` bytes. d is never b, unless a is too. An immediate's b is RCX. */
struct operation {
    struct x86 *x;
    enum function function;
    unsigned size;
    enum host_reg d, a, b;
    bool immediate;
    int32_t imm;
};

static void move(const struct operation *o, enum host_reg to, enum host_reg from)
{
    if (to != from)
        x86_op(o->x, o->size, X86_LOAD, to, in(from));
}

static void apply_alu(const struct operation *o, unsigned operation, enum host_reg to)
{
    if (o->immediate)
        x86_alu_number(o->x, o->size, operation, in(to), o->imm);
    else
        x86_alu(o->x, o->size, operation, to, in(o->b));
}

static void alu(const struct operation *o, unsigned operation)
{
    move(o, o->d, o->a);
    apply_alu(o, operation, o->d);
}

static void alu_inverted(const struct operation *o, unsigned operation)
{
    move(o, RCX, o->b);
    x86_op(o->x, o->size, X86_UNARY, UNARY_NOT, in(RCX));
    move(o, o->d, o->a);
    x86_alu(o->x, o->size, operation, o->d, in(RCX));
}

static void shift(const struct operation *o, unsigned operation)
{
    move(o, RCX, o->b);
    move(o, o->d, o->a);
    x86_op(o->x, o->size, o->immediate ? X86_SHIFT_BY : X86_SHIFT_CL, operation, in(o->d));
    if (o->immediate)
        x86_bytes(o->x, (uint32_t)o->imm, 1);
}

static void set_if(const struct operation *o, enum condition condition)
{
    x86_op(o->x, 4, X86_SET + condition, 0, in(RAX));
    x86_op(o->x, 4, X86_MOVZX_BYTE, o->d, in(RAX));
}

static void take_b_if(const struct operation *o, enum condition condition)
{
    move(o, o->d, o->a);
    apply_alu(o, ALU_CMP, o->d);
    x86_op(o->x, o->size, X86_CMOV + condition, o->d, in(o->b));
}

static void single_bit(const struct operation *o, enum x86_opcode opcode)
{
    if (o->immediate)
        x86_number(o->x, RCX, (uint64_t)o->imm);
    move(o, o->d, o->a);
    x86_op(o->x, o->size, opcode, o->b, in(o->d));
    if (opcode == X86_BT)
        set_if(o, IF_BELOW);
}

/* The host's long multiplications and divisions work on RDX and RAX. */
static void in_two_registers(const struct operation *o, unsigned operation, enum host_reg result)
{
    move(o, RAX, o->a);
    if (operation == UNARY_DIV)
        x86_number(o->x, RDX, 0);
    else if (operation == UNARY_IDIV)
        x86_bytes(o->x, o->size == 8 ? X86_CDQ << 8 | 0x48 : X86_CDQ, o->size / 4);
    x86_op(o->x, o->size, X86_UNARY, operation, in(o->b));
    move(o, o->d, result);
}

static void operate(const struct operation *o)
{
    switch (o->function) {
    case FN_ADD:
        x86_op(o->x, o->size, X86_LEA, o->d,
               o->immediate ? at(o->a, o->imm) : indexed(o->a, o->b, 0, 0));
        break;
    case FN_SH1ADD:
    case FN_SH2ADD:
    case FN_SH3ADD:
        x86_op(o->x, o->size, X86_LEA, o->d, indexed(o->b, o->a, o->function - FN_SH1ADD + 1, 0));
        break;
    case FN_SUB: alu(o, ALU_SUB); break;
    case FN_AND: alu(o, ALU_AND); break;
    case FN_OR: alu(o, ALU_OR); break;
    case FN_XOR: alu(o, ALU_XOR); break;
    case FN_ANDN: alu_inverted(o, ALU_AND); break;
    case FN_ORN: alu_inverted(o, ALU_OR); break;
    case FN_XNOR: alu_inverted(o, ALU_XOR); break;
    case FN_SLL: shift(o, SHIFT_SHL); break;
    case FN_SRL: shift(o, SHIFT_SHR); break;
    case FN_SRA: shift(o, SHIFT_SAR); break;
    case FN_ROL: shift(o, SHIFT_ROL); break;
    case FN_ROR: shift(o, SHIFT_ROR); break;
    case FN_LT:
    case FN_LTU:
        apply_alu(o, ALU_CMP, o->a);
        set_if(o, o->function == FN_LT ? IF_LESS : IF_BELOW);
        break;
    case FN_MIN: take_b_if(o, IF_GREATER); break;
    case FN_MAX: take_b_if(o, IF_LESS); break;
    case FN_MINU: take_b_if(o, IF_ABOVE); break;
    case FN_MAXU: take_b_if(o, IF_BELOW); break;
    case FN_SEXTB: x86_op(o->x, o->size, X86_MOVSX_BYTE, o->d, in(o->a)); break;
    case FN_SEXTH: x86_op(o->x, o->size, X86_MOVSX_HALF, o->d, in(o->a)); break;
    case FN_ZEXTH: x86_op(o->x, o->size, X86_MOVZX_HALF, o->d, in(o->a)); break;
    case FN_BCLR: single_bit(o, X86_BTR); break;
    case FN_BSET: single_bit(o, X86_BTS); break;
    case FN_BINV: single_bit(o, X86_BTC); break;
    case FN_BEXT: single_bit(o, X86_BT); break;
    case FN_MULH: in_two_registers(o, UNARY_IMUL, RDX); break;
    case FN_MULHU: in_two_registers(o, UNARY_MUL, RDX); break;
    case FN_DIV: in_two_registers(o, UNARY_IDIV, RAX); break;
    case FN_DIVU: in_two_registers(o, UNARY_DIV, RAX); break;
    case FN_REM: in_two_registers(o, UNARY_IDIV, RDX); break;
    case FN_REMU: in_two_registers(o, UNARY_DIV, RDX); break;
    case FN_MUL:
        move(o, o->d, o->a);
        x86_op(o->x, o->size, X86_IMUL, o->d, in(o->b));
        break;
    default: __builtin_unreachable();
    }
}

static bool has_template(const struct plan *plan, enum function function)
{
    return function != FN_MULHSU && (function < FN_CLZ || function > FN_CPOP) &&
           (function < FN_ORCB || function > FN_CLMULR) &&
           !(function_divides(function) && plan->timed);
}

/* Before a frame is pushed. Mirrors stack_allows. */
static void check_stack(struct emitter *e)
{
    enum host_reg sp = read_x(e, X_SP);
    x86_number(&e->x, RAX, -e->plan->stack.start);
    x86_alu(&e->x, e->word, ALU_ADD, RAX, in(sp));
    x86_alu_number(&e->x, 8, ALU_SUB, in(RAX), -e->step->insn.imm);
    if (e->plan->stack.guarded)
        emit_side_exit(e, IF_BELOW);
    if (e->plan->tallied) {
        x86_alu(&e->x, 8, ALU_CMP, RAX, HART_FIELD(stack.room));
        x86_op(&e->x, 8, X86_CMOV + IF_ABOVE, RAX, HART_FIELD(stack.room));
        x86_op(&e->x, 8, X86_STORE, RAX, HART_FIELD(stack.room));
    }
}

static void emit_integer(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    struct operation o = {&e->x,
                          insn->function,
                          insn_has(insn, WORD) ? 4 : e->word,
                          .b = RCX,
                          .immediate = insn->rs2_role != ROLE_X,
                          .imm = insn->imm};
    if (o.function == FN_ADD && o.immediate && !insn->rs1) {
        write_number(e, insn->rd, (uint64_t)insn->imm);
        return;
    }
    if (e->step->grows_stack)
        check_stack(e);
    o.a = read_x(e, insn->rs1);
    o.b = o.immediate ? RCX : read_x(e, insn->rs2);
    if (insn_has(insn, UNSIGNED_WORD)) {
        x86_op(&e->x, 4, X86_LOAD, RDX, in(o.a));
        o.a = RDX;
    }
    if (function_divides(o.function)) { /* by 0 or by -1, the host might trap */
        x86_op(&e->x, o.size, X86_LEA, RAX, at(o.b, 1));
        x86_alu_number(&e->x, o.size, ALU_CMP, in(RAX), 1);
        emit_side_exit(e, IF_NOT_ABOVE);
    }
    o.d = destination(e, insn->rd, o.immediate ? 0 : insn->rs2);
    operate(&o);
    if (o.size < e->word)
        x86_op(&e->x, 8, X86_MOVSXD, o.d, in(o.d));
    write_x(e, insn->rd, o.d);
}

/* ---- Loads and stores ---- */

/* Leaves the access's offset within the span in RAX. */
static void find_offset(struct emitter *e, enum host_reg base, const struct span *span)
{
    int64_t bias = sign_extend((uint64_t)e->step->insn.imm - span->base, 8 * e->word);
    if (!fits_32(bias))
        x86_number(&e->x, RAX, (uint64_t)bias);
    x86_op(&e->x, e->word, X86_LEA, RAX, fits_32(bias) ? at(base, bias) : indexed(base, RAX, 0, 0));
}

/* Sets the flags, to "below" if the step's range is in the span. */
static void compare_offset(struct emitter *e, const struct span *span)
{
    const struct step *step = e->step;
    uint64_t size = step->check_size ? step->check_size : step->insn.row->size;
    uint64_t end = size <= span->size ? MIN(span->size - size + 1, low_mask(8 * e->word)) : 0;
    enum host_reg start = step->check_from ? RCX : RAX;
    if (step->check_from)
        x86_op(&e->x, e->word, X86_LEA, start, at(RAX, step->check_from));
    if (end <= INT32_MAX) {
        x86_alu_number(&e->x, e->word, ALU_CMP, in(start), (int32_t)end);
    } else {
        x86_number(&e->x, RDX, end);
        x86_alu(&e->x, e->word, ALU_CMP, start, in(RDX));
    }
}

static struct operand enter_span(struct emitter *e, const struct span *span)
{
    if (span->latency)
        x86_alu_number(&e->x, 8, ALU_ADD, in(CLOCK), (int32_t)span->latency);
    if (span->per_hart)
        x86_op(&e->x, 8, X86_LOAD, RCX, at(HART, plan_host_field(e->plan, span)));
    else if (fits_32((intptr_t)span->host))
        return at(RAX, (intptr_t)span->host);
    else
        x86_number(&e->x, RCX, (uintptr_t)span->host);
    return indexed(RAX, RCX, 0, 0);
}

/* Tries each of the step's spans in turn. */
static struct operand locate(struct emitter *e)
{
    const struct step *step = e->step;
    const struct span *spans = e->plan->map.spans[insn_direction(&step->insn)];
    enum host_reg base = read_x(e, step->insn.rs1);
    uint8_t *found[MAX_SPANS];
    size_t count = 0;
    span_set left = step->spans;
    for (; !is_power_of_two(left); left &= left - 1) {
        const struct span *span = &spans[__builtin_ctzll(left)];
        find_offset(e, base, span);
        compare_offset(e, span);
        uint8_t *elsewhere = x86_jump(&e->x, IF_NOT_BELOW);
        x86_op(&e->x, 8, X86_LEA, RAX, enter_span(e, span));
        found[count++] = x86_jump(&e->x, ALWAYS);
        x86_land(elsewhere, e->x.next);
    }
    const struct span *span = &spans[__builtin_ctzll(left)];
    find_offset(e, base, span);
    if (!step->checked) {
        compare_offset(e, span);
        emit_side_exit(e, IF_NOT_BELOW);
    }
    struct operand place = enter_span(e, span);
    if (!count)
        return place;
    x86_op(&e->x, 8, X86_LEA, RAX, place);
    while (count)
        x86_land(found[--count], e->x.next);
    return at(RAX, 0);
}

static void emit_load(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    unsigned size = insn->row->size;
    struct operand place = locate(e);
    if (insn->rd_role == ROLE_F) {
        x86_op(&e->x, size, X86_LOAD, RDX, place);
        x86_op(&e->x, size, X86_STORE, RDX, float_home(insn->rd, 0));
        box_float(e, insn->rd, size);
        return;
    }
    static const enum x86_opcode opcodes[2][3] = {{X86_MOVZX_BYTE, X86_MOVZX_HALF, X86_LOAD},
                                                  {X86_MOVSX_BYTE, X86_MOVSX_HALF, X86_MOVSXD}};
    bool is_signed = insn_has(insn, SIGNED_A), whole = size == e->word;
    enum host_reg to = destination(e, insn->rd, 0);
    x86_op(&e->x, is_signed || whole ? e->word : 4, whole ? X86_LOAD : opcodes[is_signed][size / 2],
           to, place);
    write_x(e, insn->rd, to);
}

static void emit_store(struct emitter *e)
{
    const struct insn *insn = &e->step->insn;
    unsigned size = insn->row->size;
    struct operand place = locate(e);
    enum host_reg from = insn->rs2_role == ROLE_F ? RDX : read_x(e, insn->rs2);
    if (insn->rs2_role == ROLE_F)
        x86_op(&e->x, size, X86_LOAD, from, float_home(insn->rs2, 0));
    x86_op(&e->x, size, size == 1 ? X86_STORE_BYTE : X86_STORE, from, place);
}

void emit_step(struct emitter *e)
{
    const struct step *step = e->step;
    const struct insn *insn = &step->insn;
    if (insn->kind == KIND_LUI || insn->kind == KIND_AUIPC) {
        write_number(e, insn->rd, (insn->kind == KIND_AUIPC ? step->pc : 0) + (uint64_t)insn->imm);
    } else if (insn->kind == KIND_LOAD) {
        emit_load(e);
    } else if (insn->kind == KIND_STORE) {
        emit_store(e);
    } else if (insn->kind == KIND_INTEGER && has_template(e->plan, insn->function)) {
        emit_integer(e);
    } else if (insn->kind == KIND_FENCE) {
        if (e->plan->threaded)
            x86_op(&e->x, 4, X86_FENCE, FENCE_ALL, in(RAX));
    } else if (insn->kind != KIND_FLOAT || !emit_float(e)) {
        x86_number(&e->x, RDX, (uintptr_t)step->site);
        emit_helper_call(e, (uintptr_t)e->plan->helpers->compute);
    }
}
