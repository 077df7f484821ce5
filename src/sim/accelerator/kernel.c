#include "sim/accelerator/kernel.h"

#include "base/error.h"
#include "sim/accelerator/crew.h"
#include "sim/board.h"
#include "sim/check/checker.h"
#include "sim/timeline.h"
#include "sim/timing/timing.h"
#include <inttypes.h>
#include <outboard/kernel_state.h>

/*
 * In cycles. The end of a turn unwinds native code, which then has to find its way back in, so
 * turns are long. But a hart that uses atomics may be spinning on a lock.
 */
enum { TURN = 4000000, REST_OF_TURN = 20000 };

enum { X_A7 = 17 };

/* ---- Instances ---- */

static void set_register(struct hart *hart, unsigned reg, uint64_t value)
{
    hart->x[reg] = value;
    if (hart->shadow)
        checker_define_register(hart, reg);
}

/* For the checks: what one work-group has left in its local memory is not the next one's. */
static void forget_local_memory(struct hart *hart)
{
    struct sim *sim = hart->sim;
    struct hart *selected = sim->selected;
    sim->selected = hart;
    for (size_t i = 0; i < COUNT_OF(sim->local_memory); i++)
        sim_forget(sim, sim->local_memory[i]);
    sim->selected = selected;
}

static void start_instance(const struct kernel_start *start, struct hart *hart, uint64_t instance)
{
    hart->instance = instance;
    hart->instance_began = hart->cycles;
    hart->state = HART_RUNNING;
    hart->turn_ends = 0;
    hart->pc = hart_wrap(hart, start->entry);
    set_register(hart, X_RA, start->return_pc);
    set_register(hart, X_SP, start->sp + hart->id * start->sp_step);
    set_register(hart, X_A0, instance);
    for (unsigned i = 0; i < start->argument_count; i++)
        set_register(hart, X_A0 + 1 + i, start->arguments[i]);
    hart->x[X_A0 + start->argument_count] += hart->id * start->last_argument_step;
    if (hart->timing)
        timing_restart(hart);
    if (hart->shadow)
        forget_local_memory(hart);
}

/* Returns false if the engine has no part in that round. */
static bool start_round(struct kernel *kernel, unsigned engine, uint64_t first_instance)
{
    const struct kernel_start *start = &kernel->start;
    struct sim *sim = kernel->sim;
    uint64_t count = MIN(start->harts, start->instances - first_instance);
    kernel->shifts[engine] = (struct shift){first_instance, engine};
    for (unsigned id = engine; id < count; id += sim->engine_count)
        start_instance(start, &sim->harts[id], first_instance + id);
    return engine < count;
}

static bool start_next_round(struct kernel *kernel, unsigned engine)
{
    uint64_t first = kernel->shifts[engine].first_instance;
    return kernel->start.instances - first > kernel->start.harts &&
           start_round(kernel, engine, first + kernel->start.harts);
}

void kernel_begin(struct kernel *kernel, const struct kernel_start *start)
{
    struct sim *sim = kernel->sim;
    kernel->start = *start;
    sim_single_out(sim, sim->kernel_return = hart_wrap(sim->harts, start->return_pc));
    FOR_EACH_HART (hart, sim) {
        hart->state = HART_IDLE;
        hart->in_kernel = true;
        hart->csrs.float_on = isa_has(&hart->isa, EXT_F);
        hart->csrs.vector_on = hart->isa.vlen;
        hart->vstart = 0;
        hart->skip_breakpoint = hart->skip_watchpoint = false;
        hart->traps.depth = hart->traps.handled = hart->traps.repeats = 0;
        hart->stop.status = 0;
    }
    for (unsigned engine = 0; engine < sim->engine_count; engine++)
        start_round(kernel, engine, 0);
}

/* ---- One engine's part ---- */

static void gather(struct sim *sim)
{
    atomic_store(&sim->gathering, true);
    FOR_EACH_HART (hart, sim)
        atomic_store(&hart->deadline, 0);
}

static bool can_run(const struct hart *hart)
{
    return hart->state == HART_RUNNING || hart->state == HART_ASLEEP;
}

/* A turn that a stop cuts short is taken up again, so that stopping changes no order of events. */
static bool take_turn(const struct kernel *kernel, struct hart *hart)
{
    if (hart->cycles >= hart->turn_ends)
        hart->turn_ends = hart->cycles + TURN;
    if (UNLIKELY(hart == kernel->awaited))
        hart_stop(hart, OB_STOP_STEPPED);
    else
        dispatch(hart);
    if (hart->state == HART_IDLE || hart->state == HART_ENDED)
        timeline_span(hart, EVENT_KERNEL, hart->instance_began, kernel->start.entry);
    if (hart->shadow && hart->state == HART_IDLE)
        checker_end_transfers(hart, hart->sim->wait);
    if (hart->stopping)
        gather(hart->sim);
    return !atomic_load_explicit(&hart->sim->gathering, memory_order_relaxed);
}

void kernel_shorten_turn(struct hart *hart)
{
    if (hart->turn_ends <= hart->cycles + REST_OF_TURN)
        return;
    hart->turn_ends = hart->cycles + REST_OF_TURN;
    hart_demand_attention(hart);
}

static void work_shift(void *context, unsigned engine)
{
    struct kernel *kernel = context;
    struct sim *sim = kernel->sim;
    struct shift *shift = &kernel->shifts[engine];
    for (;;) {
        for (; shift->turn < kernel->start.harts; shift->turn += sim->engine_count)
            if (can_run(&sim->harts[shift->turn]) && !take_turn(kernel, &sim->harts[shift->turn]))
                return;
        shift->turn = engine;

        bool running = false, waiting = false;
        for (unsigned id = engine; id < kernel->start.harts; id += sim->engine_count) {
            running |= can_run(&sim->harts[id]);
            waiting |= sim->harts[id].state == HART_AT_BARRIER;
        }
        if (!running && (waiting || !start_next_round(kernel, engine)))
            return;
    }
}

bool kernel_open(struct kernel *kernel, struct sim *sim)
{
    kernel->sim = sim;
    kernel->crew = crew_open(sim->engine_count, work_shift, kernel);
    return kernel->crew;
}

void kernel_close(struct kernel *kernel)
{
    crew_close(kernel->crew);
}

/* ---- Where they all meet ---- */

/* The one with the earliest instance, so that the choice does not depend on the threads. */
static struct hart *first_at_barrier(const struct sim *sim)
{
    struct hart *first = NULL;
    FOR_EACH_HART (hart, sim)
        if (hart->state == HART_AT_BARRIER && (!first || hart->instance < first->instance))
            first = hart;
    return first;
}

static bool waits_in(const struct hart *hart, uint64_t round)
{
    return hart->state == HART_AT_BARRIER && hart->instance == round + hart->id;
}

static bool has_returned(const struct hart *hart)
{
    return hart->barrier_tag == hart_wrap(hart, (uint64_t)OB_BARRIER_AT_END);
}

/* A tag is most often a return address, which says more than the pc in a library's routine. */
static void strand(struct kernel *kernel, struct hart *waiting, const struct hart *absent,
                   uint64_t round)
{
    bool waits = waits_in(absent, round), elsewhere = waits && !has_returned(absent);
    error_set(&kernel->cause, OB_OK,
              elsewhere ? "hart %u (instance %" PRIu64 ") waits at another barrier"
              : waits   ? "hart %u (instance %" PRIu64 ") has returned without reaching it"
                        : "hart %u has ended instance %" PRIu64 " without reaching it",
              absent->id, round + absent->id);
    waiting->stop.address = !elsewhere                                       ? OB_UNKNOWN
                            : memory_executable(absent, absent->barrier_tag) ? absent->barrier_tag
                                                                             : absent->pc;
    waiting->stop.cause = kernel->cause.message;
    hart_stop(waiting, OB_STOP_BARRIER);
}

/* Lets the harts of `first`'s round go on together, or else stops one with the reason. */
static bool pass_barrier(struct kernel *kernel, struct hart *first)
{
    struct sim *sim = kernel->sim;
    uint64_t round = first->instance - first->id,
             count = MIN(kernel->start.harts, kernel->start.instances - round), now = 0;
    for (struct hart *hart = sim->harts; hart < sim->harts + count; hart++) {
        now = MAX(now, hart->cycles);
        if (waits_in(hart, round) && hart->barrier_tag == first->barrier_tag)
            continue;
        if (has_returned(first) && waits_in(hart, round))
            strand(kernel, hart, first, round);
        else
            strand(kernel, first, hart, round);
        return false;
    }
    for (struct hart *hart = sim->harts; hart < sim->harts + count; hart++) {
        hart_idle_until(hart, now);
        hart->state = HART_RUNNING;
        hart->turn_ends = 0;
    }
    if (first->shadow && has_returned(first))
        forget_local_memory(first);
    return true;
}

/* An end counts for more than a pause, and then an earlier instance for more than a later. */
static struct hart *first_stopped(const struct sim *sim)
{
    struct hart *first = NULL;
    FOR_EACH_HART (hart, sim) {
        bool ended = hart->state == HART_ENDED, first_ended = first && first->state == HART_ENDED;
        if ((hart->stopping || ended) &&
            (!first || ended > first_ended ||
             (ended == first_ended && hart->instance < first->instance)))
            first = hart;
    }
    return first;
}

/* NULL once every instance has ended well. */
static struct hart *run_all(struct kernel *kernel)
{
    struct sim *sim = kernel->sim;
    struct hart *hart;
    do {
        crew_work(kernel->crew);
        atomic_store_explicit(&sim->gathering, false, memory_order_relaxed);
        if ((hart = first_stopped(sim)))
            return hart;
    } while ((hart = first_at_barrier(sim)) && pass_barrier(kernel, hart));
    return hart ? first_stopped(sim) : NULL;
}

/*
 * The others stand still, unless the hart has to wait for them: at a barrier, or for its next
 * instance. Its step then ends when it can move again.
 */
static struct hart *step(struct kernel *kernel, struct hart *hart)
{
    struct sim *sim = kernel->sim;
    uint64_t turn_ends = hart->turn_ends;
    hart->turn_ends = NEVER;
    if (can_run(hart))
        dispatch(hart);
    hart->turn_ends = turn_ends;
    if (hart->state < HART_AT_BARRIER)
        return hart;

    const ob_wait *stepping = sim->wait;
    ob_wait running = *stepping;
    running.step = hart->stopping = false;
    sim->wait = &running;
    kernel->awaited = hart;
    hart = run_all(kernel);
    kernel->awaited = NULL;
    sim->wait = stepping;
    return hart;
}

static struct hart *run_until_stop(struct kernel *kernel)
{
    struct sim *sim = kernel->sim;
    FOR_EACH_HART (hart, sim)
        hart->stopping = hart->stepped = false;
    struct hart *hart = first_stopped(sim);
    return hart ? hart : sim->wait->step ? step(kernel, sim_hart(sim)) : run_all(kernel);
}

/* Only one stop is told, so a hart that has met a point at the same time has to meet it again. */
static void put_off_other_stops(struct sim *sim, const struct hart *told)
{
    FOR_EACH_HART (hart, sim) {
        if (hart == told || !hart->stopping)
            continue;
        hart->skip_breakpoint &= hart->stop.reason != OB_STOP_BREAKPOINT;
        hart->skip_watchpoint &= hart->stop.reason != OB_STOP_WATCHPOINT;
    }
}

bool kernel_run(struct kernel *kernel, ob_stop *stop)
{
    struct sim *sim = kernel->sim;
    struct hart *hart = sim->selected = run_until_stop(kernel);
    if (!hart) {
        uint64_t now = sim_now(sim);
        FOR_EACH_HART (each, sim)
            hart_idle_until(each, now);
        return true;
    }
    put_off_other_stops(sim, hart);
    *stop = hart->stop;
    stop->pc = hart->pc;
    stop->in_kernel = true;
    stop->instance = hart->instance;
    stop->slice = kernel->start.argument_count ? kernel->start.arguments[0] : 0;
    return false;
}

/* ---- Calls ---- */

/* A string comes out whole, whatever other threads are printing. */
static bool print(struct hart *hart, uint64_t address)
{
    struct sim *sim = hart->sim;
    struct bus_place place = bus_locate(sim, hart, address);
    const uint8_t *end = place.host ? memchr(place.host, 0, place.room) : NULL;
    if (!end)
        return hart_raise(hart, CAUSE_LOAD_FAULT, address + (place.host ? place.room : 0));
    if (hart->shadow)
        checker_check_output(hart, (ob_range){address, (uint64_t)(end - place.host) + 1});
    pthread_mutex_lock(&sim->host_lock);
    for (const uint8_t *at = place.host; at < end && sim->wait->transmit; at++)
        sim->wait->transmit(sim->wait->context, *at);
    pthread_mutex_unlock(&sim->host_lock);
    return true;
}

bool kernel_call(struct hart *hart)
{
    uint64_t argument = hart_x(hart, X_A0);
    switch (hart_x(hart, X_A7)) {
    case OB_CALL_EXIT:
        hart->stop.status = sign_extend(argument, hart->isa.xlen);
        if (argument)
            hart_stop(hart, OB_STOP_FINISHED);
        else
            hart_park(hart, HART_IDLE);
        return true;
    case OB_CALL_PRINT: return print(hart, argument);
    case OB_CALL_BARRIER:
        hart->barrier_tag = argument;
        hart_park(hart, HART_AT_BARRIER);
        return true;
    default: return hart_raise(hart, CAUSE_ECALL, 0);
    }
}
