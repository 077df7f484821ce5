/* The interpreter's inner loop: scalar integer work, and getting from block to block. */
#include "sim/interp/ops.h"

#include "sim/board.h"
#include "sim/check/observer.h"
#include "sim/isa/integer.h"
#include "sim/isa/softfloat.h"
#include "sim/stack.h"
#include "sim/timeline.h"
#include "sim/timing/timing.h"
#include "sim/trace.h"
#include "sim/traps.h"

/* The loop is compiled once for each mode, so that the checker costs nothing while it is off. */
struct mode {
    unsigned xlen;
    bool observed;
};

/* ---- Loads and stores ---- */

static __attribute__((noinline)) bool access_slowly(struct hart *hart, struct op *op,
                                                    enum direction direction, uint64_t address,
                                                    unsigned size, uint64_t *value)
{
    const struct span *span = memory_plain_span(hart, op->site, direction, address, size);
    if (!memory_access(hart, op->site, direction, address, size, value))
        return false;
    if (span)
        op->span = (size_t)((const char *)span - (const char *)hart);
    timing_surcharge(hart, op->site, span ? span->latency : memory_latency(hart, address));
    return true;
}

static ALWAYS_INLINE const struct span *span_of(const struct hart *hart, const struct op *op)
{
    return (const struct span *)((const char *)hart + op->span);
}

static ALWAYS_INLINE bool load(struct hart *hart, struct op *op, struct mode mode, unsigned size,
                               bool is_signed, uint64_t *to)
{
    uint64_t address = (hart->x[op->rs1] + (uint64_t)op->imm) & low_mask(mode.xlen);
    uint64_t offset = address - span_of(hart, op)->base, value;
    if (mode.observed)
        observe_access(hart, op->site, LOADS, address, size,
                       offset < span_of(hart, op)->quick_size);
    if (LIKELY(offset < span_of(hart, op)->quick_size)) {
        value = load_le(span_of(hart, op)->host + offset, size);
    } else {
        uint64_t slow;
        if (!access_slowly(hart, op, LOADS, address, size, &slow))
            return false;
        value = slow;
    }
    *to = is_signed ? (uint64_t)sign_extend(value, 8 * size) : value;
    return true;
}

static ALWAYS_INLINE bool store(struct hart *hart, struct op *op, struct mode mode, unsigned size,
                                uint64_t value)
{
    uint64_t address = (hart->x[op->rs1] + (uint64_t)op->imm) & low_mask(mode.xlen);
    uint64_t offset = address - span_of(hart, op)->base;
    if (mode.observed)
        observe_access(hart, op->site, STORES, address, size,
                       offset < span_of(hart, op)->quick_size);
    if (UNLIKELY(offset >= span_of(hart, op)->quick_size))
        return access_slowly(hart, op, STORES, address, size, &(uint64_t){value});
    store_le(span_of(hart, op)->host + offset, size, value);
    return true;
}

static ALWAYS_INLINE bool access_float(struct hart *hart, struct op *op, struct mode mode,
                                       enum direction direction, unsigned size)
{
    if (!hart->csrs.float_on)
        return raise_illegal(hart, op->site);
    if (direction == STORES)
        return store(hart, op, mode, size, hart->f[op->rs2]);
    if (!load(hart, op, mode, size, false, &hart->f[op->rd]))
        return false;
    hart->f[op->rd] = float_box(hart->f[op->rd], size);
    return true;
}

static void fence(const struct hart *hart)
{
    if (hart->sim->engine_count > 1)
        __sync_synchronize();
}

/* ---- Arithmetic and jumps ---- */

static uint64_t surcharge(const struct hart *hart, enum function function, uint64_t a)
{
    return function_divides(function) && hart->timed
               ? hart->sim->machine->timing.divide_per_bit * bit_length(a)
               : 0;
}

static ALWAYS_INLINE void integer(struct hart *hart, const struct op *op, unsigned xlen,
                                  enum function function, unsigned variant)
{
    unsigned width = variant & IN_A_WORD ? 32 : xlen;
    uint64_t a = hart->x[op->rs1],
             b = variant & WITH_IMMEDIATE ? (uint64_t)op->imm : hart->x[op->rs2];
    if (function_divides(function))
        timing_surcharge(hart, op->site, surcharge(hart, function, a & low_mask(width)));
    uint64_t result = integer_apply(function, width, a, b, 0);
    hart->x[op->rd] = width < xlen ? (uint64_t)sign_extend(result, 32) : result;
}

uint64_t execute_integer(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    uint64_t a = scalar_first_operand(insn, hart->isa.xlen, hart->x);
    hart_set_x(hart, insn->rd, scalar_result(insn, hart->isa.xlen, hart->x));
    return surcharge(hart, insn->function, a);
}

static ALWAYS_INLINE bool grow_stack(struct hart *hart, const struct op *op, unsigned xlen)
{
    uint64_t sp = sp_after(&op->site->insn, hart->x) & low_mask(xlen);
    if (UNLIKELY(!stack_allows(&hart->stack, hart->x[X_SP] & low_mask(xlen), sp, xlen)))
        return hart_raise(hart, CAUSE_STACK_OVERFLOW, sp);
    hart->x[X_SP] = sp;
    return true;
}

static ALWAYS_INLINE bool holds(const struct hart *hart, const struct op *op, unsigned xlen,
                                enum function function)
{
    return integer_apply(function, xlen, hart->x[op->rs1], hart->x[op->rs2], 0);
}

/* A branch whose target would trap. Returns true if it falls through unharmed. */
static bool branch_misaligned(struct hart *hart, const struct op *op)
{
    return (!holds(hart, op, hart->isa.xlen, op->site->insn.function) &&
            !hart_has_quirk(hart, QUIRK_UNTAKEN_BRANCHES_FAULT)) ||
           hart_raise(hart, CAUSE_MISALIGNED_FETCH, site_target_pc(op->site, hart->isa.xlen));
}

/* How a block ended. */
struct ending {
    const struct op *failed; /* the op that raised something, or NULL */
    uint64_t pc;
    bool decided, outcome;
};

static ALWAYS_INLINE struct ending branch(const struct block *block, const struct op *op,
                                          unsigned xlen, bool taken)
{
    uint64_t target = (op->site->pc + (uint64_t)op->imm) & low_mask(xlen);
    return (struct ending){NULL, taken ? target : block->next_pc, true, taken};
}

static ALWAYS_INLINE struct ending jump(struct hart *hart, const struct block *block,
                                        const struct op *op, unsigned xlen, uint64_t base)
{
    uint64_t target = (base + (uint64_t)op->imm) & (low_mask(xlen) - 1);
    if (UNLIKELY(target_is_misaligned(&hart->isa, target))) {
        hart_raise(hart, CAUSE_MISALIGNED_FETCH, target);
        return (struct ending){.failed = op};
    }
    hart->x[op->rd] = block->next_pc;
    return (struct ending){NULL, target, true, true};
}

/* Between two ops, of which the first has completed. */
static ALWAYS_INLINE void observe(struct hart *hart, const struct op *next, uint64_t concerns)
{
    observe_after(hart, true);
    if (concerns & hart->shadow->doubtful)
        observe_before(hart, next->site);
}

static ALWAYS_INLINE struct ending run_ops(struct hart *hart, const struct block *block,
                                           unsigned xlen, bool observed)
{
    const struct mode mode = {xlen, observed};
    uint64_t *x = hart->x;
    const uint64_t *concerns = block->concerns;
    for (struct op *op = block->ops;; op++) {
        bool ok;
        if (observed)
            observe(hart, op, *concerns++);
        switch (op->code) {
#define VARIANT(name, variant)                       \
    case OP_INTEGER + 4 * FN_##name + (variant):     \
        integer(hart, op, xlen, FN_##name, variant); \
        continue;
#define X(name) VARIANT(name, 0) VARIANT(name, 1) VARIANT(name, 2) VARIANT(name, 3)
            SCALAR_FUNCTIONS(X)
#undef X
#undef VARIANT
        case OP_FENCE: fence(hart); continue;
        case OP_AUIPC: x[op->rd] = op->site->pc + (uint64_t)op->imm; continue;
        case OP_ADD_UW: x[op->rd] = ((x[op->rs1] & UINT32_MAX) << op->imm) + x[op->rs2]; continue;

        case OP_GROW_STACK: ok = grow_stack(hart, op, xlen); break;
        case OP_LB: ok = load(hart, op, mode, 1, true, &x[op->rd]); break;
        case OP_LH: ok = load(hart, op, mode, 2, true, &x[op->rd]); break;
        case OP_LW: ok = load(hart, op, mode, 4, true, &x[op->rd]); break;
        case OP_LD: ok = load(hart, op, mode, 8, true, &x[op->rd]); break;
        case OP_LBU: ok = load(hart, op, mode, 1, false, &x[op->rd]); break;
        case OP_LHU: ok = load(hart, op, mode, 2, false, &x[op->rd]); break;
        case OP_LWU: ok = load(hart, op, mode, 4, false, &x[op->rd]); break;
        case OP_SB: ok = store(hart, op, mode, 1, x[op->rs2]); break;
        case OP_SH: ok = store(hart, op, mode, 2, x[op->rs2]); break;
        case OP_SW: ok = store(hart, op, mode, 4, x[op->rs2]); break;
        case OP_SD: ok = store(hart, op, mode, 8, x[op->rs2]); break;
        case OP_FLW: ok = access_float(hart, op, mode, LOADS, 4); break;
        case OP_FLD: ok = access_float(hart, op, mode, LOADS, 8); break;
        case OP_FSW: ok = access_float(hart, op, mode, STORES, 4); break;
        case OP_FSD: ok = access_float(hart, op, mode, STORES, 8); break;
        case OP_FLOAT: ok = execute_float(hart, op->site); break;
        case OP_VECTOR: ok = execute_vector(hart, op->site); break;

        case OP_END: return (struct ending){.pc = block->next_pc};
        case OP_BEQ: return branch(block, op, xlen, holds(hart, op, xlen, FN_EQ));
        case OP_BNE: return branch(block, op, xlen, holds(hart, op, xlen, FN_NE));
        case OP_BLT: return branch(block, op, xlen, holds(hart, op, xlen, FN_LT));
        case OP_BGE: return branch(block, op, xlen, holds(hart, op, xlen, FN_GE));
        case OP_BLTU: return branch(block, op, xlen, holds(hart, op, xlen, FN_LTU));
        case OP_BGEU: return branch(block, op, xlen, holds(hart, op, xlen, FN_GEU));
        case OP_JAL: return jump(hart, block, op, xlen, op->site->pc);
        case OP_JALR: return jump(hart, block, op, xlen, x[op->rs1]);
        case OP_BRANCH_MISALIGNED:
            ok = branch_misaligned(hart, op);
            if (ok)
                return branch(block, op, xlen, false);
            break;
        case OP_VSET:
            ok = execute_vset(hart, op->site);
            if (ok && insn_configures_dynamically(&op->site->insn))
                return (struct ending){
                    NULL, block->next_pc, true,
                    vset_outcome(&hart->isa, &op->site->insn, hart_vector_config(hart))};
            break;
        default: __builtin_unreachable();
        }
        if (UNLIKELY(!ok))
            return (struct ending){.failed = op};
    }
}

/* ---- From block to block ---- */

static ALWAYS_INLINE void retire(struct hart *hart, uint64_t count, bool timed)
{
    hart->retired += count;
    hart->interpreted += count;
    if (!timed)
        hart->cycles += count;
}

/*
 * Finds the site that control has gone to, and lists it if that was by an indirect jump. NULL if it
 * is for the dispatcher to look at.
 */
static struct site *link_successor(struct hart *hart, struct site *from, bool outcome)
{
    struct site *to = code_site(hart->engine, hart->pc);
    struct profile *profile = &from->profile;
    if (jump_is_astray(from, to)) {
        hart->jumped_from = from->pc;
        return NULL;
    }
    from->successor[outcome] = to;
    to->called |= insn_is_call(&from->insn);
    if (from->insn.kind != KIND_JALR || insn_is_return(&from->insn) || to->listed_by == from ||
        profile->target_count == MAX_JUMP_TARGETS)
        return to;
    to->listed_by = from;
    struct jump_target **link = &profile->targets;
    while (*link && (*link)->site != to)
        link = &(*link)->next;
    if (!*link) {
        *link = code_allocate(hart->engine, sizeof **link);
        (*link)->site = to;
        profile->target_count++;
    }
    return to;
}

static ALWAYS_INLINE bool fits_before_deadline(const struct hart *hart, const struct block *block)
{
    return block->count && hart->cycles + block->worst_case <= hart_deadline(hart);
}

/* Returns the site that raised something, with the hart stopped just before it; or NULL. */
static ALWAYS_INLINE struct site *run_blocks(struct hart *hart, const struct block *block,
                                             uint64_t until, unsigned xlen, bool observed)
{
    const bool timed = hart->timed, walks = hart->node, alone = hart->on_the_clock;
    for (;;) {
        struct ending end = run_ops(hart, block, xlen, observed);
        if (observed)
            observe_after(hart, !end.failed);
        if (UNLIKELY(end.failed)) {
            retire(hart, (uint64_t)(end.failed - block->ops), timed);
            hart->pc = end.failed->site->pc;
            if (walks)
                timing_advance(hart, hart->pc);
            return end.failed->site;
        }
        retire(hart, block->count, timed);
        hart->pc = end.pc;
        if (walks && end.decided)
            timing_decide(hart, end.outcome);
        else if (walks)
            timing_advance(hart, end.pc);

        struct site *last = block->last, *site = last->successor[end.outcome];
        last->profile.went[end.outcome]++;
        if (UNLIKELY(!site || site->pc != end.pc) &&
            !(site = link_successor(hart, last, end.outcome)))
            return NULL;
        block = site->block;
        if (alone || end.pc == until || site->heat >= site->hot_at || !block ||
            !fits_before_deadline(hart, block))
            return NULL;
        site->heat++;
    }
}

static struct site *run_blocks_32(struct hart *hart, const struct block *block, uint64_t until)
{
    return run_blocks(hart, block, until, 32, false);
}

static struct site *run_blocks_64(struct hart *hart, const struct block *block, uint64_t until)
{
    return run_blocks(hart, block, until, 64, false);
}

static struct site *run_blocks_observed(struct hart *hart, const struct block *block,
                                        uint64_t until)
{
    return hart->isa.xlen == 32 ? run_blocks(hart, block, until, 32, true)
                                : run_blocks(hart, block, until, 64, true);
}

static struct site *run(struct hart *hart, const struct block *block, uint64_t until)
{
    return (hart->shadow           ? run_blocks_observed
            : hart->isa.xlen == 32 ? run_blocks_32
                                   : run_blocks_64)(hart, block, until);
}

static bool run_routine(struct hart *hart, struct site *site)
{
    if (site->unfetchable) {
        /* Half of it may lie in memory. */
        bool halfway = memory_executable(hart, site->pc);
        return hart_raise(hart, CAUSE_FETCH_FAULT, site->pc + (halfway ? 2 : 0));
    }
    if (site->insn.kind == KIND_ILLEGAL)
        return raise_illegal(hart, site);

    /* These wait for the pipeline before they act, and mcycle has to show that. */
    hart->pc = site_next_pc(site, hart->isa.xlen);
    if (hart->node)
        timing_advance(hart, hart->pc);
    if (hart->shadow)
        observe_before(hart, site);
    bool ok = site->insn.kind == KIND_CSR      ? execute_csr(hart, site)
              : site->insn.kind == KIND_ATOMIC ? execute_atomic(hart, site)
                                               : execute_system(hart, site);
    if (hart->shadow)
        observe_after(hart, ok);
    if (ok) {
        retire(hart, 1, hart->timed);
        site->profile.went[0]++;
    } else {
        if (hart->tallied)
            timing_note_failure(hart, site);
        hart->pc = site->pc;
    }
    return ok;
}

static bool run_alone(struct hart *hart, struct site *site)
{
    if (insn_has_routine(&site->insn))
        return run_routine(hart, site);
    struct block block;
    struct op ops[2];
    block_of_one(&block, ops, hart, site);
    return !run(hart, &block, 0);
}

/* At a site that has been singled out. */
static bool stops_before(struct hart *hart, const struct site *site)
{
    const struct sim *sim = hart->sim;
    if (hart->in_kernel && site->pc == sim->kernel_return) {
        hart_park(hart, HART_IDLE);
    } else if (!site->pc && sim->guards_null && hart_jumped_from(hart)) {
        hart->stop.address = hart->jumped_from;
        hart_stop(hart, OB_STOP_NULL_JUMP);
    } else if (!hart->skip_breakpoint && sim_has_breakpoint(sim, site->pc)) {
        hart->skip_breakpoint = true;
        hart_stop(hart, OB_STOP_BREAKPOINT);
    } else {
        timeline_signal(hart, site);
        return false;
    }
    return true;
}

void interpret_one(struct hart *hart, struct site *site)
{
    if (UNLIKELY(site->breakpoint) && stops_before(hart, site))
        return;
    const struct timing_node *node = hart->node;
    uint64_t cycles = hart->cycles;
    if (UNLIKELY(site->traced))
        trace_before(hart, site);
    hart->on_the_clock = true;
    bool ok = run_alone(hart, site);
    hart->on_the_clock = hart->skip_breakpoint = hart->skip_watchpoint = false;
    if (UNLIKELY(site->traced))
        trace_after(hart, site, ok);

    if (!ok)
        hart_take_exception(hart);
    else if (UNLIKELY(hart->pc == site->pc) && insn_jumps_to_itself(&site->insn))
        hart_spin(hart, node, hart->cycles - cycles);
    else if (hart->node)
        timing_relocate(hart, site);
}

void interpret(struct hart *hart, struct site *site, uint64_t until)
{
    if (!site->block)
        site->block = block_build(hart, site);
    if (!fits_before_deadline(hart, site->block)) {
        site->heat += !site->block->count;
        /* One at a time to the end of the block, so that no other is built for each instruction. */
        for (uint32_t left = site->block->count;; left--) {
            interpret_one(hart, site);
            if (left <= 1 || hart->pc != site_next_pc(site, hart->isa.xlen) || hart->pc == until ||
                hart->cycles >= hart_deadline(hart))
                return;
            site = code_site(hart->engine, hart->pc);
        }
    }
    site->heat++;
    struct site *failed = run(hart, site->block, until);
    if (failed && hart->raised.cause == CAUSE_NEEDS_CLOCK)
        interpret_one(hart, failed);
    else if (failed)
        hart_take_exception(hart);
}
