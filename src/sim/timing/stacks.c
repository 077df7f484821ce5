#include "sim/timing/stacks.h"

#include "sim/board.h"

enum {
    MAX_FRAMES = 1 << 20, /* in all threads together */
    MAX_SUSPENDED = 256,  /* past this, the one that has waited longest is forgotten */
    SEARCH_DEPTH = 64,
};

struct frame {
    uint64_t return_pc, sp;
    struct frame *caller;
    scope before, entered;
    bool is_trap;
};

struct thread {
    struct frame *top;
    uint64_t key; /* an sp that no other thread can have had without ending this one */
    scope entered;
};

struct stacks {
    struct thread running;
    struct frame *spare;
    size_t frame_count, suspended_count;
    struct thread suspended[MAX_SUSPENDED]; /* the latest last */
    struct frame frames[MAX_FRAMES];
};

struct stacks *stacks_open(void)
{
    return pages_map(0, sizeof(struct stacks));
}

void stacks_close(struct stacks *stacks)
{
    pages_unmap(stacks, sizeof *stacks);
}

void stacks_clear(struct stacks *stacks)
{
    stacks->running = (struct thread){0};
    stacks->spare = NULL;
    stacks->frame_count = stacks->suspended_count = 0;
}

/* ---- Functions ---- */

/* Or else the gap between two. */
static ob_range function_around(const struct sim *sim, uint64_t pc)
{
    size_t low = 0, high = sim->bound_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sim->bounds[middle] <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t start = low ? sim->bounds[low - 1] : 0;
    return (ob_range){start, (low < sim->bound_count ? sim->bounds[low] : UINT64_MAX) - start};
}

static bool holds(ob_range function, uint64_t pc)
{
    return pc - function.address < function.size;
}

static bool is_in_region(const struct sim *sim, uint64_t pc)
{
    for (size_t i = 0; i < sim->region_count; i++)
        if (holds(sim->region[i], pc))
            return true;
    return false;
}

struct crossing crossing_at(const struct hart *hart, const struct site *site)
{
    return (struct crossing){site, function_around(hart->sim, site->pc),
                             is_in_region(hart->sim, site->pc), hart->pc, hart_x(hart, X_SP)};
}

bool jump_may_cross(const struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    if (!hart->follows_calls || (insn->kind != KIND_JAL && insn->kind != KIND_JALR))
        return false;
    return insn->kind == KIND_JALR || insn_is_call(insn) ||
           !holds(function_around(hart->sim, site->pc), site_target_pc(site, hart->isa.xlen));
}

/*
 * Which sites have been decoded depends on the engine, so this reads memory. A call that ends a
 * function does not return into the next.
 */
static bool follows_call(const struct hart *hart, uint64_t pc)
{
    if (function_around(hart->sim, pc).address == pc)
        return false;
    for (unsigned length = 2; length <= 4; length += 2) {
        struct insn insn = code_peek(hart, pc - length);
        if (insn.length == length && insn_is_call(&insn))
            return true;
    }
    return false;
}

/* ---- Frames ---- */

static void release(struct stacks *stacks, struct frame **top)
{
    struct frame *frame = *top;
    *top = frame->caller;
    frame->caller = stacks->spare;
    stacks->spare = frame;
}

/* The markers are the hart's, and no call's. */
static scope pop(struct stacks *stacks, scope from)
{
    scope before = stacks->running.top->before;
    release(stacks, &stacks->running.top);
    return (before & ~(scope)SCOPE_MARKED) | (from & SCOPE_MARKED);
}

/* ---- Threads ---- */

static struct thread take_suspended(struct stacks *stacks, size_t index)
{
    struct thread thread = stacks->suspended[index];
    memmove(&stacks->suspended[index], &stacks->suspended[index + 1],
            (--stacks->suspended_count - index) * sizeof thread);
    return thread;
}

static void forget(struct stacks *stacks, size_t index)
{
    for (struct thread thread = take_suspended(stacks, index); thread.top;)
        release(stacks, &thread.top);
}

static void suspend(struct stacks *stacks, struct thread thread)
{
    if (!thread.top)
        return;
    for (size_t i = stacks->suspended_count; i-- > 0;)
        if (stacks->suspended[i].key == thread.key)
            forget(stacks, i);
    if (stacks->suspended_count == MAX_SUSPENDED)
        forget(stacks, 0);
    stacks->suspended[stacks->suspended_count++] = thread;
}

/* Returns the scope that it enters. */
static ALWAYS_INLINE scope push(struct stacks *stacks, struct frame frame)
{
    while (!stacks->spare && stacks->frame_count == MAX_FRAMES && stacks->suspended_count)
        forget(stacks, 0);
    struct frame *top = stacks->spare;
    if (top)
        stacks->spare = top->caller;
    else if (stacks->frame_count < MAX_FRAMES)
        top = &stacks->frames[stacks->frame_count++];
    else
        return frame.entered | SCOPE_PARTIAL;
    *top = (struct frame){frame.return_pc, frame.sp,      stacks->running.top,
                          frame.before,    frame.entered, frame.is_trap};
    stacks->running.top = top;
    return frame.entered;
}

/* The calls inside that one are kept, since they may be a coroutine that was started by a call. */
static scope return_through(struct stacks *stacks, scope from, struct frame *frame)
{
    struct frame *top = stacks->running.top, *last = top;
    if (top != frame) {
        while (last->caller != frame)
            last = last->caller;
        last->caller = NULL;
        suspend(stacks, (struct thread){top, top->sp, last->entered});
        stacks->running.top = frame;
    }
    return pop(stacks, from);
}

/* A handler may resume at any pc. A longjmp lands after a call, but not the one that is open. */
static struct frame *find_frame(const struct hart *hart, const struct thread *thread,
                                const struct crossing *jump)
{
    struct frame *frame = thread->top;
    bool is_running = thread == &hart->stacks->running;
    bool is_mret = jump->site->insn.kind == KIND_SYSTEM;
    for (size_t depth = 0; frame; depth++, frame = frame->caller) {
        if (depth >= SEARCH_DEPTH && (!is_running || frame->sp > jump->sp))
            break;
        if (frame->sp != jump->sp)
            continue;
        if (frame->return_pc == jump->to || (is_mret && frame->is_trap))
            return frame;
        if (!frame->caller || frame->caller->sp != jump->sp)
            return frame->is_trap || follows_call(hart, jump->to) ? frame : NULL;
    }
    return NULL;
}

/* Makes the thread that it is in the running one. */
static struct frame *find_in_any_thread(struct hart *hart, const struct crossing *jump)
{
    struct stacks *stacks = hart->stacks;
    struct frame *frame = find_frame(hart, &stacks->running, jump);
    for (size_t i = stacks->suspended_count; !frame && i-- > 0;)
        if ((frame = find_frame(hart, &stacks->suspended[i], jump))) {
            struct thread resumed = take_suspended(stacks, i);
            suspend(stacks, stacks->running);
            stacks->running = resumed;
        }
    return frame;
}

/* After a longjmp to a function that has used alloca since. */
static scope return_above(struct stacks *stacks, scope from, uint64_t sp)
{
    struct frame *outermost = NULL;
    for (struct frame *frame = stacks->running.top; frame && frame->sp <= sp; frame = frame->caller)
        outermost = frame;
    return outermost ? return_through(stacks, from, outermost) : from;
}

__attribute__((noinline)) static scope return_elsewhere(struct hart *hart, scope from,
                                                        const struct crossing *jump)
{
    struct stacks *stacks = hart->stacks;
    struct frame *frame = find_in_any_thread(hart, jump);
    if (frame)
        return return_through(stacks, from, frame);
    bool in_trap = stacks->running.top && stacks->running.top->is_trap;
    if (!in_trap && holds(jump->function, jump->to))
        return from;
    if (jump->site->insn.kind == KIND_JALR && follows_call(hart, jump->to))
        return return_above(stacks, from, jump->sp);
    suspend(stacks, stacks->running);
    stacks->running =
        (struct thread){NULL, jump->sp, scope_thread(hart->tally, from, jump->to, jump->sp)};
    return stacks->running.entered;
}

/* ---- Jumps ---- */

/* Code that saves registers returns through t0, with sp lower than it was. */
static bool ends_last_call(const struct frame *top, const struct crossing *jump)
{
    return top && top->return_pc == jump->to && jump->site->insn.kind != KIND_JAL &&
           (top->sp == jump->sp || jump->site->insn.rs1 == X_T0);
}

/* A tail call leaves sp as the last call had it, and a switch of coroutines does not. */
__attribute__((noinline)) static bool may_return(const struct hart *hart,
                                                 const struct crossing *jump)
{
    const struct insn *insn = &jump->site->insn;
    const struct frame *top = hart->stacks->running.top;
    if (insn->kind != KIND_JALR)
        return insn->kind == KIND_SYSTEM;
    return insn->rs1 == X_RA || (!holds(jump->function, jump->to) &&
                                 (!top || top->sp != jump->sp) && follows_call(hart, jump->to));
}

static scope enter(struct hart *hart, scope from, ob_call call, bool from_region)
{
    return scope_call(hart->tally, from | (from_region ? SCOPE_BENEATH : 0), call);
}

/* A tail call takes the place of the one before it, or a threaded interpreter's would pile up. */
scope stacks_cross(struct hart *hart, scope from, const struct crossing *jump)
{
    struct stacks *stacks = hart->stacks;
    const struct frame *top = stacks->running.top;
    const ob_call call = {jump->site->pc, jump->to};
    if (insn_is_call(&jump->site->insn))
        return push(stacks, (struct frame){site_next_pc(jump->site, hart->isa.xlen), jump->sp, NULL,
                                           from, enter(hart, from, call, jump->in_region)});
    if (ends_last_call(top, jump))
        return pop(stacks, from);
    if (may_return(hart, jump))
        return return_elsewhere(hart, from, jump);
    if (holds(jump->function, jump->to))
        return from;
    return enter(hart, scope_with_chain(from, top ? top->entered : stacks->running.entered), call,
                 jump->in_region);
}

/* An exception is the work of the code that raises it, and an interrupt is not. */
scope stacks_trap(struct hart *hart, scope from)
{
    uint64_t pc = hart->csrs.mepc;
    scope entered = hart->csrs.mcause >> (hart->isa.xlen - 1)
                        ? scope_interrupt(hart->tally, from, hart->pc)
                        : enter(hart, from, (ob_call){pc, hart->pc}, is_in_region(hart->sim, pc));
    return push(hart->stacks, (struct frame){pc, hart_x(hart, X_SP), NULL, from, entered, true});
}
