/*
 * Working through vectors one lane at a time, for what the host cannot do to all at once. Short
 * vectors stay in registers and the code is unrolled. Long ones go to the stack, under a real loop.
 * The body is written once for both:
 *
 *     struct lane_loop loop = lane_loop(ir, count);
 *     struct lanes in = lanes_of(&loop, vector), out = lanes_of(&loop, old);
 *     FOR_EACH_LANE (&loop)
 *         lanes_set(&loop, &out, loop.index, lanes_get(&loop, &in, loop.index));
 *     result = lanes_value(&loop, &out);
 */
#ifndef SIM_JIT_LLVM_LANES_H
#define SIM_JIT_LLVM_LANES_H

#include "sim/jit/llvm/ir.h"

struct lane_loop {
    const struct ir *ir;
    unsigned count, passes;
    bool unrolled;
    value index; /* an i32 */
    label top;
};

struct lanes {
    value vector; /* NULL stands for all true */
    value slot;   /* where it is instead, under a real loop */
    bool is_mask;
};

struct lane_loop lane_loop(const struct ir *ir, unsigned count);
bool lane_loop_next(struct lane_loop *loop);
#define FOR_EACH_LANE(loop) while (lane_loop_next(loop))

struct lanes lanes_of(const struct lane_loop *loop, value vector);

/* The same, but on the stack for certain: the way to hold lanes that a variable will index. */
struct lanes lanes_in_memory(const struct lane_loop *loop, value vector);

value lanes_get(const struct lane_loop *loop, const struct lanes *lanes, value index);
void lanes_set(const struct lane_loop *loop, struct lanes *lanes, value index, value element);
value lanes_value(const struct lane_loop *loop, const struct lanes *lanes);

#endif
