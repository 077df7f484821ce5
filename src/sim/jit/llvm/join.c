#include "sim/jit/llvm/join.h"

#include <assert.h>

static regset carried_round(const struct plan_block *head)
{
    return head->live & head->loop_uses;
}

static bool wants_single(const struct lifter *l, const struct plan_block *head, unsigned reg)
{
    return head->as_single & ~head->as_other & reg_bit(reg) && !l->plan->cautious;
}

void join_prepare(struct lifter *l, const struct plan_block *head)
{
    FOR_EACH_REG (reg, carried_round(head) & head->as_single)
        if (wants_single(l, head, reg))
            get_float(l, reg - REG_F, 4);
}

static void carry_scalar(struct lifter *l, struct state *top, unsigned reg, type t)
{
    top->scalars[reg] = LLVMBuildPhi(l->ir.builder, t, "");
}

static void carry_vector(struct lifter *l, struct state *top, unsigned reg, unsigned bytes,
                         unsigned size)
{
    value phi = LLVMBuildPhi(l->ir.builder,
                             LLVMVectorType(integer_type(&l->ir, 8 * size), bytes / size), "");
    for (unsigned offset = 0; offset < bytes; offset += l->vlenb)
        top->vectors[reg++] =
            (struct piece){phi, (uint16_t)offset, (uint16_t)MIN(bytes - offset, l->vlenb)};
}

/* These need no phi. One that was not going to be carried is stored on the way in, as any other. */
static void hold_constants(struct lifter *l, const struct plan_block *block, struct state *top)
{
    FOR_EACH_REG (reg, block->constants.known & ~1U) {
        if (top->scalars[reg])
            LLVMInstructionEraseFromParent(top->scalars[reg]);
        top->scalars[reg] = x_constant(l, block->constants.of[reg]);
    }
}

/* A loop carries what it reads. What it does not also write is stored before it, once. */
static void design_loop_head(struct lifter *l, const struct plan_block *head, struct state *top)
{
    FOR_EACH_REG (reg, carried_round(head)) {
        const struct vector_use *shape = &head->shapes[reg < REG_V ? 0 : reg - REG_V];
        if (reg < REG_V)
            carry_scalar(l, top, reg,
                         wants_single(l, head, reg) ? float_type(&l->ir, 4) : scalar_type(l, reg));
        else if (shape->bytes)
            carry_vector(l, top, shape->reg, shape->bytes, shape->size);
    }
    top->dirty = held_registers(top) & head->loop_writes;
    top->lag = -(int64_t)head->reach; /* as the deadline check leaves it */
}

/* Any other join carries what its busiest edge has at hand and something later reads. */
static void design_forward_join(struct lifter *l, const struct plan_block *block,
                                const struct arrival *arrivals, struct state *top)
{
    assert(arrivals);
    const struct arrival *busiest = arrivals;
    regset carried = block->live;
    for (const struct arrival *edge = arrivals; edge; edge = edge->next) {
        if (edge->frequency > busiest->frequency)
            busiest = edge;
        top->dirty |= edge->state.dirty;
        top->decisions = MAX(top->decisions, edge->state.decisions);
        top->mid_run |= edge->state.mid_run;
    }
    const struct state *model = &busiest->state;
    top->lag = model->lag;
    top->unretired = model->unretired;
    carried &= held_registers(model);

    FOR_EACH_REG (reg, carried & SCALAR_REGS) {
        /* There is no guard here, so a single is only carried if it is one on every edge. */
        type t = LLVMTypeOf(model->scalars[reg]);
        bool agreed = true;
        for (const struct arrival *edge = arrivals; edge && t != scalar_type(l, reg);
             edge = edge->next)
            agreed &= edge->state.scalars[reg] && LLVMTypeOf(edge->state.scalars[reg]) == t;
        if (agreed)
            carry_scalar(l, top, reg, t);
    }
    FOR_EACH_REG (reg, carried & VECTOR_REGS) {
        const struct piece *pieces = &model->vectors[reg - REG_V];
        unsigned bytes = pieces->length, count = 1, size = element_bits(pieces->group) / 8;
        for (; bytes == count * l->vlenb && carried & reg_bit(reg + count) &&
               pieces[count].group == pieces->group;
             count++)
            bytes += pieces[count].length;
        carry_vector(l, top, reg - REG_V, bytes, bytes % size ? 1 : size);
        carried &= -reg_bit(reg + count);
    }
    top->dirty &= held_registers(top);
}

/* Brings the current state into the form that the join wants, and jumps there. */
static void conform(struct lifter *l, const struct plan_block *block, const struct join *join)
{
    const struct ir *ir = &l->ir;
    const struct state *top = &join->state;
    struct state *own = &l->state;

    regset must_store = 0;
    FOR_EACH_REG (reg, own->dirty) {
        unsigned length = reg < REG_V ? 1 : own->vectors[reg - REG_V].length;
        unsigned carried = !(top->dirty & reg_bit(reg)) ? 0
                           : reg < REG_V                ? 1
                                                        : top->vectors[reg - REG_V].length;
        if (length > carried && length > block->dead[reg])
            must_store |= reg_bit(reg);
    }
    write_back(l, must_store);
    clock_retire(l, top->unretired);

    label from = here(ir); /* nothing below can branch */
    FOR_EACH_REG (reg, held_registers(top) & ~(regset)block->constants.known) {
        value phi = reg < REG_V ? top->scalars[reg] : top->vectors[reg - REG_V].group;
        if (reg >= REG_F && reg < REG_VL)
            merge_also(phi, get_float(l, reg - REG_F, element_bits(phi) / 8), from);
        else if (reg < REG_V)
            merge_also(phi, get(l, reg), from);
        else if (top->vectors[reg - REG_V].offset == 0)
            merge_also(phi, get_vector(l, reg - REG_V, lane_count(phi), element_bits(phi) / 8),
                       from);
    }
    merge_also(top->clock, plus(ir, own->clock, own->lag - top->lag), from);
    if (top->decisions)
        merge_also(top->path, own->path, from);
    jump(ir, join->top);
}

void join_arrive(struct lifter *l, uint32_t block, float frequency)
{
    struct join *join = &l->joins[block];
    if (join->top) {
        conform(l, &l->plan->blocks[block], join);
        return;
    }
    struct arrival *arrival = &l->arrivals[l->arrival_count++];
    *arrival = (struct arrival){l->state, l->checkpoint, here(&l->ir), frequency, join->arrivals};
    join->arrivals = arrival;
}

void join_open(struct lifter *l, uint32_t index)
{
    const struct ir *ir = &l->ir;
    const struct plan_block *block = &l->plan->blocks[index];
    struct join *join = &l->joins[index];
    struct state *top = &join->state;
    l->checkpoint = join->arrivals->checkpoint; /* not valid, if there are several */
    if (block->predecessors == 1) {
        l->state = join->arrivals->state;
        move_to(ir, join->arrivals->place);
        return;
    }

    join->top = new_label(ir);
    move_to(ir, join->top);
    if (block->heads_loop)
        design_loop_head(l, block, top);
    else
        design_forward_join(l, block, join->arrivals, top);
    hold_constants(l, block, top);
    top->clock = LLVMBuildPhi(ir->builder, ir->i64, "");
    top->path =
        top->decisions ? LLVMBuildPhi(ir->builder, ir->i32, "") : join->arrivals->state.path;

    for (const struct arrival *edge = join->arrivals; edge; edge = edge->next) {
        l->state = edge->state;
        move_to(ir, edge->place);
        conform(l, block, join);
    }
    l->state = *top;
    move_to(ir, join->top);
}
