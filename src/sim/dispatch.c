/* The loop that hands the hart to the interpreter or to native code. */
#include "sim/board.h"

#include "sim/interp/interp.h"
#include "sim/jit/jit.h"
#include "sim/timing/timing.h"
#include "sim/traps.h"

enum { LARGE_FRAME = 32 * 1024 };

/* At a jalr to itself. Returns whether the hart has stopped, since nothing can interrupt it. */
static bool spins_through_register(struct hart *hart, const struct site *site)
{
    if (!site->insn.rd && hart_jumped_from(hart))
        hart_spin(hart, NULL, 0);
    return hart->stopping;
}

static bool run(struct hart *hart, uint64_t until, bool interpret_first)
{
    const struct sim *sim = hart->sim;
    struct engine *engine = hart->engine;
    unsigned promised = hart->ready;
    for (;;) {
        if ((hart->cycles >= hart_deadline(hart) || hart->unwinding) && !hart_attend(hart))
            return false;
        if (hart->pc == until && (jit_readiness(hart) & promised) == promised)
            return true;

        struct site *site = code_site(engine, hart->pc);
        if (UNLIKELY(hart->jumped_from == hart->pc) && spins_through_register(hart, site))
            continue;
        /* Only interpret_one uses up a skip, and the breakpoint that it was for may have gone. */
        if (sim->wait->step || hart->skip_breakpoint) {
            interpret_one(hart, site);
            hart->stepped = !hart->skip_breakpoint;
            hart_demand_attention(hart);
            continue;
        }
        if (engine->jit && !sim->interprets && !interpret_first)
            jit_visit(engine->jit, site);
        if (hart->unwinding)
            return false;
        if (site->translation && !interpret_first) {
            interpret_first = jit_enter(hart, site);
        } else {
            interpret(hart, site, until);
            interpret_first = false;
        }
    }
}

bool dispatch_until(struct hart *hart, uint64_t pc, bool interpret_first)
{
    if ((uintptr_t)__builtin_frame_address(0) < hart->stack_limit + LARGE_FRAME)
        hart->unwinding = true;
    return run(hart, pc, interpret_first);
}

static void tidy(struct engine *engine)
{
    if (engine->code.doomed) {
        if (engine->jit)
            jit_forget(engine->jit);
        FOR_EACH_HART (hart, engine->sim)
            if (hart->engine == engine && hart->timing)
                timing_forget(hart);
        code_clear(&engine->code);
    }
    if (engine->jit)
        jit_tidy(engine->jit);
}

void dispatch(struct hart *hart)
{
    const struct sim *sim = hart->sim;
    hart->engine->hart = hart;
    hart->stack_limit = (uintptr_t)__builtin_frame_address(0) - sim->host_stack;
    hart->yielding = false;
    do {
        tidy(hart->engine);
        hart->unwinding = false;
        hart->ready = 0;
        hart_demand_attention(hart);
        if (run(hart, hart->in_kernel ? sim->kernel_return : NO_PC, false)) {
            hart->state = HART_IDLE;
            return;
        }
        hart_offer_stop(hart); /* it may have come while native frames were being abandoned */
    } while (!hart->stopping && !hart->yielding);
}

void engine_discard_code(struct engine *engine)
{
    engine->code.doomed = engine->hart->unwinding = true;
    hart_demand_attention(engine->hart);
}

void sim_discard_code(struct sim *sim)
{
    FOR_EACH_ENGINE (engine, sim)
        engine_discard_code(engine);
}

void engine_revalidate_code(struct engine *engine)
{
    if (!engine->code.doomed && code_is_stale(&engine->code))
        engine_discard_code(engine);
}

void sim_revalidate_code(struct sim *sim)
{
    if (!sim->code_suspect)
        return;
    sim->code_suspect = false;
    FOR_EACH_ENGINE (engine, sim)
        engine_revalidate_code(engine);
}
