/* The loop that hands the hart to one engine or the other. */
#include "sim/board.h"

#include "sim/interp/interp.h"
#include "sim/jit/jit.h"
#include "sim/timing/timing.h"
#include <sys/resource.h>

/* How much of its caller's stack a run may use for the guest's calls. */
enum { HOST_STACK_BUDGET = 512 * 1024, LARGE_FRAME = 32 * 1024 };

enum { NO_PC = 1 };

static bool run(struct hart *hart, uint64_t until, bool interpret_first)
{
    struct sim *sim = hart->sim;
    unsigned promised = hart->ready;
    for (;;) {
        if ((hart->cycles >= hart_deadline(hart) || hart->unwinding) && !hart_attend(hart))
            return false;
        if (hart->pc == until && (jit_readiness(hart) & promised) == promised)
            return true;

        struct site *site = code_site(sim, hart->pc);
        /* Only this uses up a skip, and the breakpoint that it was for may have gone. */
        if (sim->wait->step || hart->skip_breakpoint) {
            interpret_one(hart, site);
            hart->stepped = !hart->skip_breakpoint;
            hart_demand_attention(hart);
            continue;
        }
        if (sim->jit && !sim->interprets && !interpret_first)
            jit_visit(sim->jit, site);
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

void dispatch(struct hart *hart)
{
    struct sim *sim = hart->sim;
    struct rlimit stack = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &stack);
    hart->stack_limit =
        (uintptr_t)__builtin_frame_address(0) - MIN(HOST_STACK_BUDGET, stack.rlim_cur / 4);
    do {
        if (sim->code.doomed) {
            if (sim->jit)
                jit_forget(sim->jit);
            if (sim->timing)
                timing_forget(hart);
            code_clear(&sim->code);
        }
        if (sim->jit)
            jit_tidy(sim->jit);
        hart->unwinding = false;
        hart_demand_attention(hart);
        run(hart, NO_PC, false);
    } while (!hart->stopping);
}

void sim_discard_code(struct sim *sim)
{
    sim->code.doomed = sim->hart.unwinding = true;
    hart_demand_attention(&sim->hart);
}

void sim_revalidate_code(struct sim *sim)
{
    if (!sim->code.doomed && code_is_stale(sim))
        sim_discard_code(sim);
}
