/* Reset, traps, interrupts and stops. RISC-V Privileged ISA 20240411, machine mode only. */
#include "sim/board.h"

#include "sim/csr.h"
#include "sim/isa/softfloat.h"
#include "sim/timeline.h"
#include "sim/timing/timing.h"
#include "sim/traps.h"

void hart_reset(struct hart *hart, uint64_t pc)
{
    memset(hart->x, 0, sizeof hart->x);
    memset(hart->v, 0, 32 * (size_t)hart->isa.vlen / 8);
    /* Without D nothing can undo the boxing of a single, and native code relies on that. */
    for (size_t i = 0; i < COUNT_OF(hart->f); i++)
        hart->f[i] = float_box(0, isa_has(&hart->isa, EXT_D) ? 8 : 4);
    hart->vl = hart->vxrm = hart->vxsat = hart->vstart = hart->frm = hart->fflags = 0;
    hart->vtype = VTYPE_ILLEGAL;

    bool always_on = hart_has_quirk(hart, QUIRK_CORAL_CSRS);
    hart->csrs = (struct csrs){.float_on = always_on && isa_has(&hart->isa, EXT_F),
                               .vector_on = always_on && hart->isa.vlen};
    hart->x[X_A0] = hart->id;
    hart->pc = pc;
    hart->cycles = hart->retired = hart->interpreted = 0;
    hart_drop_reservation(hart);
    hart->state = HART_RUNNING;
    hart->in_kernel = false;
    hart->turn_ends = NEVER;
    hart->stopping = hart->skip_breakpoint = hart->skip_watchpoint = false;
    hart->stack.room = hart->stack.size;
    hart->stop = (ob_stop){.hart = hart->id};
    hart->traps = (ob_traps){0};
    hart->interrupt.depth = 0;
    hart->jumped_from = NO_PC;
    if (hart->timing)
        timing_reset(hart);
    memset(hart->events, 0, sizeof hart->events);
}

void hart_stop(struct hart *hart, ob_stop_reason reason)
{
    hart->stop.reason = reason;
    hart->stopping = true;
    hart->offered = false;
    if (reason <= OB_STOP_STACK)
        hart->state = HART_ENDED;
    hart_demand_attention(hart);
}

void hart_recover(struct hart *hart)
{
    hart->skip_breakpoint = hart->skip_watchpoint = false;
    traps_abandon(hart);
    if (hart->state == HART_ENDED || hart->state == HART_ASLEEP)
        hart->state = HART_RUNNING;
}

/*
 * A program that never set mtvec has no handler. Where address 0 is code, the hardware would start
 * it again and again; elsewhere it would trap forever on fetching the handler. A kernel's traps
 * all go to the command processor.
 */
static bool has_handler(const struct hart *hart, uint64_t handler)
{
    return hart->csrs.mtvec_written && !hart->in_kernel && memory_executable(hart, handler);
}

static void enter_handler(struct hart *hart, uint64_t cause, uint64_t value)
{
    struct csrs *csrs = &hart->csrs;
    bool is_interrupt = cause >> (hart->isa.xlen - 1);
    uint64_t handler = csrs->mtvec & ~(uint64_t)3;
    if (is_interrupt && csrs->mtvec & 1)
        handler = hart_wrap(hart, handler + 4 * (cause & 63));

    bool hopeless = !has_handler(hart, handler) || (!is_interrupt && handler == hart->pc);
    bool taken = traps_enter(hart, cause, value, hopeless ? OB_UNKNOWN : handler);
    csrs->mepc = hart->pc;
    csrs->mcause = cause;
    csrs->mpie = csrs->mie;
    csrs->mie = false;
    hart_drop_reservation(hart);
    if (!taken) {
        hart_stop(hart, OB_STOP_TRAPPED);
        return;
    }
    hart->pc = handler;
    if (is_interrupt)
        timeline_interrupt(hart, handler);
    if (hart->timing)
        timing_trap(hart);
}

static uint64_t coral_mtval(const struct hart *hart, unsigned cause, uint64_t value)
{
    const struct insn *insn = &code_site(hart->engine, hart->pc)->insn;
    switch (cause) {
    case CAUSE_MISALIGNED_FETCH: return insn->kind == KIND_BRANCH ? 0 : value;
    case CAUSE_FETCH_FAULT: return 0;
    case CAUSE_ILLEGAL: return insn->kind == KIND_CSR ? 0 : value;
    case CAUSE_STORE_FAULT:
        return machine_memory_at(hart->sim->machine, value) ? value & ~15U : value;
    case CAUSE_ECALL: return hart->csrs.mtval;
    default: return value;
    }
}

void hart_take_exception(struct hart *hart)
{
    unsigned cause = hart->raised.cause;
    uint64_t value = hart->raised.value;
    if (cause >= CAUSE_STACK_OVERFLOW) {
        hart->stop.address = value;
        hart->skip_watchpoint = hart->skip_breakpoint = cause == CAUSE_WATCHPOINT;
        hart_stop(hart, cause == CAUSE_WATCHPOINT ? OB_STOP_WATCHPOINT : OB_STOP_STACK);
        return;
    }
    hart->csrs.mtval =
        hart_has_quirk(hart, QUIRK_CORAL_MTVAL) ? coral_mtval(hart, cause, value) : value;
    enter_handler(hart, cause, value);
}

uint64_t hart_pending_interrupts(const struct hart *hart)
{
    return (uint64_t)hart->software_irq << INTERRUPT_SOFTWARE |
           (uint64_t)(hart->cycles >= hart->timer_at) << INTERRUPT_TIMER |
           (uint64_t)hart->external_irq << INTERRUPT_EXTERNAL;
}

/* Ends a wfi if anything that wakes it is pending. */
static void wake(struct hart *hart)
{
    if (hart->state == HART_ASLEEP &&
        (hart_pending_interrupts(hart) & hart->csrs.enabled ||
         (hart->external_irq && hart_has_quirk(hart, QUIRK_IRQ_ALWAYS_WAKES))))
        hart->state = HART_RUNNING;
}

static uint64_t next_timer_interrupt(const struct hart *hart)
{
    return hart->csrs.enabled >> INTERRUPT_TIMER & 1 ? hart->timer_at : NEVER;
}

static void pass_time(struct hart *hart, uint64_t until, uint64_t pc, ob_cause cause)
{
    uint64_t since = hart->cycles;
    if (hart->tallied && until > since)
        tally_at(hart->tally, hart->node->scope, pc)->by_cause[cause] += until - since;
    hart->cycles = MAX(since, until);
    timeline_span(hart, cause == OB_CAUSE_IDLE ? EVENT_IDLE : EVENT_DMA_WAIT, since, 0);
}

void hart_idle_until(struct hart *hart, uint64_t cycle)
{
    pass_time(hart, cycle, hart_wrap(hart, hart->pc - 4), OB_CAUSE_IDLE);
}

void hart_stall_until(struct hart *hart, uint64_t cycle)
{
    pass_time(hart, cycle, hart->pc, OB_CAUSE_DMA);
}

void hart_set_external_irq(struct hart *hart, bool level)
{
    hart->external_irq = level;
    wake(hart);
    hart_demand_attention(hart);
}

/* Idle time is skipped, not spun. */
static void sleep_through(struct hart *hart, uint64_t limit)
{
    wake(hart);
    if (hart->state != HART_ASLEEP)
        return;
    if (next_timer_interrupt(hart) == NEVER) {
        hart_stop(hart, OB_STOP_ASLEEP);
        return;
    }
    hart_idle_until(hart, MIN(hart->timer_at, limit));
    wake(hart);
}

/* A jump to itself is skipped as idle time is, once its trips have come to cost the same. */
void hart_spin(struct hart *hart, const struct timing_node *node_before, uint64_t cost)
{
    bool interruptible = hart->csrs.mie && (next_timer_interrupt(hart) != NEVER ||
                                            hart_pending_interrupts(hart) & hart->csrs.enabled);
    uint64_t deadline = hart_deadline(hart);
    if (!interruptible) {
        hart_stop(hart, OB_STOP_SPINNING);
    } else if (hart->node == node_before && cost && hart->cycles < deadline &&
               !hart->sim->wait->step) {
        uint64_t trips = (deadline - hart->cycles) / cost;
        hart->cycles += trips * cost;
        hart->retired += trips;
        hart->interpreted += trips;
        if (hart->tallied)
            hart->node->taken[path_of(true)] += trips;
    }
}

static void take_interrupt(struct hart *hart)
{
    static const enum interrupt by_priority[] = {INTERRUPT_EXTERNAL, INTERRUPT_SOFTWARE,
                                                 INTERRUPT_TIMER};
    uint64_t due = hart_pending_interrupts(hart) & hart->csrs.enabled;
    for (size_t i = 0; i < COUNT_OF(by_priority) && hart->csrs.mie; i++)
        if (due >> by_priority[i] & 1) {
            hart->csrs.mtval = 0;
            hart->skip_breakpoint = hart->skip_watchpoint = false;
            hart->stepped = true;
            enter_handler(hart, (uint64_t)1 << (hart->isa.xlen - 1) | by_priority[i], 0);
        }
}

void hart_offer_stop(struct hart *hart)
{
    struct sim *sim = hart->sim;
    if (!hart->stopping || hart->offered || hart->stop.reason < OB_STOP_BREAKPOINT ||
        !sim->wait->serve)
        return;
    hart->offered = true;
    hart->stop.pc = hart->pc;
    pthread_mutex_lock(&sim->host_lock);
    sim->selected = hart;
    hart->stopping = !sim->wait->serve(sim->wait->context, &hart->stop);
    pthread_mutex_unlock(&sim->host_lock);
}

static bool must_yield(const struct hart *hart)
{
    return hart->state >= HART_AT_BARRIER || hart->cycles >= hart->turn_ends ||
           atomic_load(&hart->sim->gathering);
}

bool hart_attend(struct hart *hart)
{
    struct sim *sim = hart->sim;
    uint64_t limit = sim->cycle_limit;
    if (!hart->unwinding)
        hart_offer_stop(hart);
    if (hart->unwinding)
        return false;

    bool stepping = sim->wait->step;
    if (!hart->stopping && stepping && hart->stepped)
        hart_stop(hart, OB_STOP_STEPPED);
    if (!hart->stopping)
        sleep_through(hart, limit);
    if (!hart->stopping && hart->cycles < limit && hart->csrs.mie)
        take_interrupt(hart); /* which takes time, and may itself reach the limit */
    if (!hart->stopping && hart->state < HART_AT_BARRIER &&
        (hart->cycles >= limit || (stepping && hart->stepped)))
        hart_stop(hart, hart->cycles >= limit ? OB_STOP_CYCLE_LIMIT : OB_STOP_STEPPED);
    if (!hart->stopping) {
        /* Other threads raise a flag and then zero the deadline, so one of the two is seen. */
        limit = MIN(limit, hart->turn_ends);
        atomic_store(&hart->deadline,
                     hart->csrs.mie ? MIN(limit, next_timer_interrupt(hart)) : limit);
        if (atomic_load(&sim->halt_requested) && atomic_exchange(&sim->halt_requested, false))
            hart_stop(hart, OB_STOP_HALTED);
    }
    hart->yielding = !hart->stopping && hart->in_kernel && must_yield(hart);
    hart->unwinding = hart->stopping || hart->yielding;
    return !hart->unwinding;
}
