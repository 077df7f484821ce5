/*
 * Turns a plan into one LLVM function. It builds SSA itself: `struct state` says, at each point,
 * which of the hart's registers are in LLVM values, and which of those the hart has yet to be told.
 */
#ifndef SIM_JIT_LLVM_LIFTER_H
#define SIM_JIT_LLVM_LIFTER_H

#include "sim/jit/llvm/ir.h"
#include "sim/jit/plan.h"

/*
 * The first `length` bytes of a vector register are in `group`, from `offset` on. The rest are in
 * the hart. So a group is one value for as long as it is used as one, and a tail costs nothing.
 */
struct piece {
    value group;
    uint16_t offset, length;
};

struct state {
    value scalars[REG_V]; /* NULL if it is only in the hart. A float is a properly boxed single. */
    struct piece vectors[32];
    regset dirty;

    value clock; /* the cycle count is this plus `lag` */
    int64_t lag;

    /* On a timed machine. */
    value path;
    unsigned decisions; /* at most this many are in `path` */
    bool mid_run;       /* instructions may have run since the last of them */
    int64_t unretired;  /* yet to be added to the hart's instruction count */
};

enum { MAX_SUSPECTS = 16 };

/* Where a failed guard goes back to. Nothing may have been stored since. */
struct checkpoint {
    bool valid;
    uint64_t pc;
    struct state state;
    label exit; /* NULL until a guard needs it */

    /* Float results since then that may be NaNs. NaNs spread, so only each chain's end is here. */
    value suspects[MAX_SUSPECTS];
    size_t suspect_count;
};

struct lifter {
    struct ir ir;
    const struct plan *plan;
    value hart;
    type x_type, result_type;
    unsigned xlen, vlenb;

    struct state state;
    struct checkpoint checkpoint;
    const struct step *step;

    value *pointers;          /* for each step, the host address that it accesses */
    struct join *joins;       /* one for each block */
    struct arrival *arrivals; /* one for each edge, and one for the entry */
    size_t arrival_count;
    label side_exit;
    value side_exit_clock, side_exit_pc;
};

#define HART_FIELD(l, field) at(&(l)->ir, (l)->hart, offsetof(struct hart, field))

/* ---- control.c ---- */

/* Fills in `l->ir.function`. False if memory runs out. */
bool lift_plan(struct lifter *l);

/* Takes a side exit to the checkpoint unless the condition holds. */
void guard(struct lifter *l, value condition);

/* To be called once an instruction's guards are done, and before it changes memory. */
void commit(struct lifter *l);

/* ---- registers.c ---- */

/* The type in which a scalar register is held, unless it is a single. */
type scalar_type(const struct lifter *l, unsigned reg);

value get(struct lifter *l, unsigned reg);
void set(struct lifter *l, unsigned reg, value v);

/* Float registers, as LLVM floats. Reading a single that is not boxed takes a side exit. */
value get_float(struct lifter *l, unsigned reg, unsigned size);

/* A float register's low bits, boxed or not. */
value get_float_bits(struct lifter *l, unsigned reg, unsigned size);

/* vxsat is held as a vector in which any bit counts, so that noting saturation is one OR. */
void note_saturation(struct lifter *l, value excess);
value get_vxsat(struct lifter *l);
void set_vxsat(struct lifter *l, value bit);

/* The leading elements of a register group, as integers; and the leading bits of a mask. */
value get_vector(struct lifter *l, unsigned reg, unsigned lanes, unsigned size);
void set_vector(struct lifter *l, unsigned reg, value elements);
value get_mask(struct lifter *l, unsigned reg, unsigned lanes);
void set_mask(struct lifter *l, unsigned reg, value bits);

/* Tells the hart of those registers, if it has yet to be told. */
void write_back(struct lifter *l, regset registers);
regset held_registers(const struct state *state);

static inline value x_constant(const struct lifter *l, uint64_t number)
{
    return constant(l->x_type, number);
}

/* ---- clock.c ---- */

value clock_now(struct lifter *l);
void clock_count_instruction(struct lifter *l);

void clock_decide(struct lifter *l, bool outcome);
void clock_resolve(struct lifter *l, value key, bool by_config, const struct edge *known);

/* Before each step. It settles the clock if clock_charge or clock_divide will need the node. */
void clock_prepare(struct lifter *l);
void clock_charge(struct lifter *l, value cycles); /* NULL for none */
void clock_divide(struct lifter *l, value dividends, value active);

/* Charges for everything up to `pc`, where the code now is. */
void clock_settle(struct lifter *l, uint64_t pc);

/* Tells the hart of all but `keep` of the instructions that have run. */
void clock_retire(struct lifter *l, int64_t keep);

/* ---- integer.c ---- */

/* Comparisons give i1; the carry functions take it as `c`. */
value integer_function(const struct ir *ir, enum function function, value a, value b, value c);

/* Sets `*excess` to something that is not zero in the lanes that saturate, or to NULL. */
value fixed_point_function(const struct ir *ir, enum function function, value a, value b,
                           unsigned rounding, value *excess);

void lift_integer(struct lifter *l);
void lift_csr(struct lifter *l);

/* ---- float.c ---- */

/* Floats go in and come out as LLVM floats. `size` is the result's. */
value float_function(struct lifter *l, enum function function, unsigned size, unsigned rounding,
                     value a, value b, value c);
value float_widen(struct lifter *l, value v, unsigned size);
value is_nan(const struct ir *ir, value v);

/* Guards that no float result so far is a NaN, which the host would not have made canonical. */
void clear_suspects(struct lifter *l);
bool spreads_nans(const struct insn *insn);

void lift_float(struct lifter *l);

/* ---- memory.c ---- */

/* A span, or whichever of several an address is in. */
struct window {
    value base, size; /* in the guest's width */
    value host;       /* of `base` */
    value latency;    /* NULL for none */
};

struct window window_for(struct lifter *l, value address);

/* Whether the `size` bytes from each offset on lie inside. */
value window_holds(struct lifter *l, const struct window *window, value offsets, value size);

/* Checks the step's contiguous access, if nothing has yet, and gives its host address. */
value access_pointer(struct lifter *l, value size, value *latency);
value latency_at(struct lifter *l, value address);
value range_holds_now(struct lifter *l, const struct range_check *check);
void lift_access(struct lifter *l);

/* ---- vector*.c ---- */

/* Which of the step's lanes are active; NULL if all are. */
value active_lanes(struct lifter *l);

/* Writes the active lanes of a register group, or of a mask. */
void set_active(struct lifter *l, unsigned reg, value result, value active);

/* Writes element 0 of vd, unless vl is 0. */
void set_first_element(struct lifter *l, value element);

/* The scalar operand, at SEW. */
value vector_scalar(struct lifter *l);

void lift_vector_arithmetic(struct lifter *l);
void lift_vector_reduction(struct lifter *l);
void lift_vector_mask(struct lifter *l);
void lift_vector_permutation(struct lifter *l);
void lift_vector_access(struct lifter *l);

#endif
