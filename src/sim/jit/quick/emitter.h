/*
 * Every result goes straight to the hart, so a side exit has nothing to write back. Host registers
 * only remember recent values, to save loading them again.
 */
#ifndef SIM_JIT_QUICK_EMITTER_H
#define SIM_JIT_QUICK_EMITTER_H

#include "sim/jit/plan.h"
#include "sim/jit/quick/x86.h"

/* These two stay where native_fn's arguments arrive. RAX, RCX and RDX are scratch. */
#define HART RDI
#define CLOCK RSI
#define HART_FIELD(field) at(HART, offsetof(struct hart, field))

enum { CACHE_SIZE = 10 };

/* Which guest register each host register of the cache holds, or 0; and when it was last used. */
struct cache {
    uint8_t holds[CACHE_SIZE];
    uint32_t used_at[CACHE_SIZE], now;
};

/* A jump that has yet to land: on a block, or else on a stub that leaves at `pc`. */
struct loose_end {
    uint8_t *jump;
    const struct plan_block *block;
    uint64_t pc;
    int32_t uncounted;
};

struct emitter {
    struct x86 x;
    const struct plan *plan;
    int32_t *fuel;
    unsigned word; /* XLEN, in bytes */

    const struct step *step;
    int32_t uncounted; /* instructions that have run and are not yet in the count */
    struct cache cache;

    struct loose_end *loose_ends;
    size_t loose_end_count;
};

/* ---- control.c ---- */

/* Leaves the current instruction to the interpreter. */
void emit_side_exit(struct emitter *e, enum condition condition);

/* Calls a function of (hart, cycles, RDX, RCX, R8), and takes the clock from its result. */
void emit_helper_call(struct emitter *e, uintptr_t helper);

/* ---- steps.c ---- */

/* A host register that holds the guest's, for the rest of the instruction. */
enum host_reg read_x(struct emitter *e, unsigned reg);
void write_number(struct emitter *e, unsigned reg, uint64_t number);
void write_from(struct emitter *e, unsigned reg, enum host_reg scratch);

/* Any instruction but a jump. */
void emit_step(struct emitter *e);

/* ---- float.c ---- */

static inline struct operand float_home(unsigned reg, unsigned byte)
{
    return at(HART, (int64_t)offsetof(struct hart, f) + 8 * reg + byte);
}

/* After a value of `size` has been stored there. */
void box_float(struct emitter *e, unsigned reg, unsigned size);

/* Returns false, having emitted nothing, if it has no template for the instruction. */
bool emit_float(struct emitter *e);

#endif
