/* The border between native code and everything else: the way in, and the helpers it calls. */
#include "sim/jit/internal.h"

#include "sim/board.h"
#include "sim/csr.h"
#include "sim/interp/interp.h"
#include "sim/jit/host_float.h"
#include "sim/timing/timing.h"

static void to_native(struct hart *hart)
{
    hart->ready = jit_readiness(hart);
    if (hart->ready & READY_FLOAT)
        host_float_enter(hart->frm, hart->fflags);
}

static void take_clock(struct hart *hart, uint64_t cycles)
{
    if (!hart->timed)
        hart->retired += cycles - hart->cycles;
    hart->cycles = cycles;
}

/* Makes the hart whole from what native code keeps elsewhere. */
static void from_native(struct hart *hart, struct native_result at)
{
    if (hart->ready & READY_FLOAT)
        hart->fflags |= host_float_leave();
    take_clock(hart, at.cycles);
    hart->pc = at.pc & ~(uint64_t)1;
    if (hart->node)
        timing_advance(hart, hart->pc);

    struct translation *departed = hart->departed;
    hart->departed = NULL;
    if (departed && hart->cycles + departed->longest_reach < hart_deadline(hart))
        jit_note_side_exit(hart->engine->jit, departed, hart->pc);
}

#ifdef __x86_64__
/* Saves the registers that native code does not. */
struct native_result call_native(struct hart *hart, uint64_t cycles, uint64_t pc,
                                 native_fn *native);
__asm__(".pushsection .text\n"
        ".type call_native, @function\n"
        "call_native:\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15; push %rax\n"
        "    call *%rcx\n"
        "    pop %rcx; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n"
        ".popsection");
#else
#define call_native(hart, cycles, pc, native) (native)(hart, cycles, pc)
#endif

bool jit_enter(struct hart *hart, struct site *site)
{
    to_native(hart);
    struct native_result result = call_native(hart, hart->cycles, site->pc, site->native);
    if (!hart->unwinding) /* else a helper has left the hart whole, and nothing has run since */
        from_native(hart, result);
    return result.pc & 1;
}

/* Goes back to the native caller at `until`, or else tells it and all its callers to give up. */
static struct native_result come_back(struct hart *hart, uint64_t until, bool interpret_first)
{
    if (!dispatch_until(hart, until, interpret_first))
        return (struct native_result){hart->cycles, 1};
    to_native(hart);
    return (struct native_result){hart->cycles, until};
}

static struct native_result resume(struct hart *hart, uint64_t cycles, uint64_t pc, uint64_t until)
{
    if (hart->unwinding)
        return (struct native_result){cycles, 1};
    from_native(hart, (struct native_result){cycles, pc});
    return come_back(hart, until, pc & 1);
}

static struct native_result fall_back(struct hart *hart, uint64_t cycles, struct site *site,
                                      uint32_t reason, uint32_t resumes)
{
    from_native(hart, (struct native_result){cycles, site->pc});
    uint64_t before = hart->retired;
    interpret_one(hart, site);
    hart->engine->jit->fallbacks[reason] += hart->retired - before;
    if (resumes)
        return come_back(hart, site_next_pc(site, hart->isa.xlen), false);

    if (hart->stopping) /* the host may serve a breakpoint in place, but not once frames unwind */
        hart_attend(hart);

    /* Whoever called this region decides what to do about the new pc, unless it may not go on. */
    if ((jit_readiness(hart) & hart->ready) != hart->ready)
        hart->unwinding = true;
    if (hart->unwinding)
        return (struct native_result){hart->cycles, 1};
    to_native(hart);
    return (struct native_result){hart->cycles, hart->pc};
}

static uint32_t float_csr(struct hart *hart, uint32_t number, uint32_t keep, uint32_t set)
{
    hart->fflags |= host_float_leave();
    uint32_t *field = number == CSR_FFLAGS ? &hart->fflags : &hart->frm, old = *field;
    *field = ((old & keep) | set) & (number == CSR_FFLAGS ? 31 : 3);
    host_float_enter(hart->frm, hart->fflags);
    return old;
}

static struct native_result compute(struct hart *hart, uint64_t cycles, struct site *site)
{
    hart->interpreted++;
    hart->engine->jit->fallbacks[FALLBACK_FIRST_TIER]++;
    if (site->insn.kind == KIND_INTEGER)
        return (struct native_result){cycles + execute_integer(hart, site), 0};
    hart->fflags |= host_float_leave();
    execute_float(hart, site);
    host_float_enter(hart->frm, hart->fflags);
    return (struct native_result){cycles, 0};
}

static struct native_result settle(struct hart *hart, uint64_t cycles, uint64_t pc,
                                   enum decision decision)
{
    take_clock(hart, cycles);
    hart->pc = pc;
    if (decision == UNDECIDED)
        timing_advance(hart, pc);
    else
        timing_decide(hart, decision);
    return (struct native_result){hart->cycles, pc};
}

const struct helpers native_helpers = {
    resume,         fall_back,         float_csr,        compute,
    settle,         code_not_compiled, timing_fill_path, timing_fill_straight,
    timing_resolve, timing_cross,      stacks_grow,
};
