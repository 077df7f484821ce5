#include "sim/jit/llvm/lanes.h"

enum { MAX_UNROLLED = 32 };

struct lane_loop lane_loop(const struct ir *ir, unsigned count)
{
    return (struct lane_loop){.ir = ir, .count = count, .unrolled = count <= MAX_UNROLLED};
}

bool lane_loop_next(struct lane_loop *loop)
{
    const struct ir *ir = loop->ir;
    unsigned pass = loop->passes++;
    if (loop->unrolled) {
        loop->index = constant(ir->i32, pass);
        return pass < loop->count;
    }
    label from = here(ir), next = new_label(ir);
    if (pass == 0) {
        jump(ir, loop->top = next);
        move_to(ir, next);
        loop->index = merge(ir, constant(ir->i32, 0), from);
        return true;
    }
    value following = plus(ir, loop->index, 1);
    merge_also(loop->index, following, from);
    weigh(ir,
          LLVMBuildCondBr(ir->builder, compare_to(ir, LLVMIntNE, following, loop->count), loop->top,
                          next),
          2, (uint32_t[]){loop->count, 1});
    move_to(ir, next);
    return false;
}

struct lanes lanes_in_memory(const struct lane_loop *loop, value vector)
{
    const struct ir *ir = loop->ir;
    struct lanes lanes = {vector, NULL, element_bits(vector) == 1};
    if (lanes.is_mask)
        lanes.vector = resize(ir, vector, 8, true);
    lanes.slot = stack_slot(ir, LLVMTypeOf(lanes.vector));
    store(ir, lanes.vector, lanes.slot);
    return lanes;
}

struct lanes lanes_of(const struct lane_loop *loop, value vector)
{
    return loop->unrolled || !vector ? (struct lanes){.vector = vector}
                                     : lanes_in_memory(loop, vector);
}

static value place_of(const struct ir *ir, const struct lanes *lanes, value index)
{
    return LLVMBuildGEP2(ir->builder, element_type(lanes->vector), lanes->slot,
                         (value[]){resize(ir, index, 64, false)}, 1, "");
}

value lanes_get(const struct lane_loop *loop, const struct lanes *lanes, value index)
{
    const struct ir *ir = loop->ir;
    if (!lanes->vector)
        return constant(ir->i1, true);
    if (!lanes->slot)
        return LLVMBuildExtractElement(ir->builder, lanes->vector, index, "");
    value element = load(ir, element_type(lanes->vector), place_of(ir, lanes, index));
    return lanes->is_mask ? compare_to(ir, LLVMIntNE, element, 0) : element;
}

void lanes_set(const struct lane_loop *loop, struct lanes *lanes, value index, value element)
{
    if (lanes->slot)
        store(loop->ir, element, place_of(loop->ir, lanes, index));
    else
        lanes->vector =
            LLVMBuildInsertElement(loop->ir->builder, lanes->vector, element, index, "");
}

value lanes_value(const struct lane_loop *loop, const struct lanes *lanes)
{
    return lanes->slot ? load(loop->ir, LLVMTypeOf(lanes->vector), lanes->slot) : lanes->vector;
}
