#include "sim/timing/stacks.h"

#include "sim/board.h"

enum {
    MAX_CALLS = 1 << 20, /* in all threads together */
    MAX_SUSPENDED = 256, /* past this, the one that has waited longest is forgotten */
    SEARCH_DEPTH = 64,
};

#define GROUND UINT64_MAX

/* Open calls that have been cut out of the list. */
struct thread {
    struct call_frame *outermost, *innermost;
    uint64_t key; /* an sp that no other thread can have had without ending this one */
};

struct stacks {
    struct call_frame ground; /* the head of the list, to which nothing returns */
    uint64_t key;             /* the running thread's */
    size_t call_count, suspended_count;
    struct thread suspended[MAX_SUSPENDED]; /* the latest last */
    struct call_frame calls[MAX_CALLS];
};

struct stacks *stacks_open(void)
{
    return pages_map(0, sizeof(struct stacks));
}

void stacks_close(struct stacks *stacks)
{
    pages_unmap(stacks, sizeof *stacks);
}

void stacks_clear(struct hart *hart)
{
    struct stacks *stacks = hart->stacks;
    stacks->ground = (struct call_frame){.return_pc = GROUND};
    stacks->key = stacks->call_count = stacks->suspended_count = 0;
    hart->call = &stacks->ground;
}

/* ---- Functions ---- */

/* Where there is no function, it gives the gap between two. */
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

static bool stays_inside(const struct hart *hart, const struct crossing *jump)
{
    return holds(function_around(hart->sim, jump->site->pc), jump->to);
}

/* ---- The list ---- */

static bool is_open(const struct call_frame *call)
{
    return call && call->return_pc != GROUND;
}

static bool is_trap(const struct call_frame *call)
{
    return is_open(call) && call->return_pc & 1;
}

static void link_calls(struct call_frame *outer, struct call_frame *inner)
{
    outer->inner = inner;
    if (inner)
        inner->outer = outer;
}

/* Puts the calls just past the innermost, where they are spare until the hart points to one. */
static void splice(struct hart *hart, struct thread thread)
{
    link_calls(thread.innermost, hart->call->inner);
    link_calls(hart->call, thread.outermost);
}

static struct thread take_suspended(struct stacks *stacks, size_t index)
{
    struct thread thread = stacks->suspended[index];
    memmove(&stacks->suspended[index], &stacks->suspended[index + 1],
            (--stacks->suspended_count - index) * sizeof thread);
    return thread;
}

static void forget(struct hart *hart, size_t index)
{
    splice(hart, take_suspended(hart->stacks, index));
}

struct call_frame *stacks_grow(struct hart *hart)
{
    struct stacks *stacks = hart->stacks;
    if (stacks->call_count < MAX_CALLS) {
        struct call_frame *fresh = &stacks->calls[stacks->call_count++];
        splice(hart, (struct thread){fresh, fresh});
    } else if (stacks->suspended_count) {
        forget(hart, 0);
    }
    return hart->call->inner ? hart->call->inner : hart->call;
}

/* Sets aside all the calls inside `kept`. */
static void suspend(struct hart *hart, struct call_frame *kept, uint64_t key)
{
    struct stacks *stacks = hart->stacks;
    struct thread thread = {kept->inner, hart->call, key};
    if (hart->call == kept)
        return;
    link_calls(kept, hart->call->inner);
    thread.outermost->outer = NULL;
    hart->call = kept;
    for (size_t i = stacks->suspended_count; i-- > 0;)
        if (stacks->suspended[i].key == key)
            forget(hart, i);
    if (stacks->suspended_count == MAX_SUSPENDED)
        forget(hart, 0);
    stacks->suspended[stacks->suspended_count++] = thread;
}

static void leave_thread(struct hart *hart, uint64_t next_key)
{
    suspend(hart, &hart->stacks->ground, hart->stacks->key);
    hart->stacks->key = next_key;
}

/* ---- Returns ---- */

/* The calls inside `call` are kept, since they may be a coroutine that a call started. */
static scope return_through(struct hart *hart, scope from, struct call_frame *call)
{
    suspend(hart, call, hart->call->sp);
    hart->call = call->outer;
    return (call->before & ~(scope)SCOPE_OF_HART) | (from & SCOPE_OF_HART);
}

/* A handler may resume at any pc. A longjmp lands after a call, but not the one that is open. */
static struct call_frame *find_call(const struct hart *hart, struct call_frame *call,
                                    const struct crossing *jump)
{
    bool is_running = call == hart->call, is_mret = jump->site->insn.kind == KIND_SYSTEM;
    for (size_t depth = 0; is_open(call); depth++, call = call->outer) {
        if (depth >= SEARCH_DEPTH && (!is_running || call->sp > jump->sp))
            break;
        if (call->sp != jump->sp)
            continue;
        if (call->return_pc - is_trap(call) == jump->to || (is_mret && is_trap(call)))
            return call;
        if (!is_open(call->outer) || call->outer->sp != jump->sp)
            return is_trap(call) || follows_call(hart, jump->to) ? call : NULL;
    }
    return NULL;
}

/* Finds the call that the jump returns from, and makes its thread the running one. */
static struct call_frame *find_in_any_thread(struct hart *hart, const struct crossing *jump)
{
    struct stacks *stacks = hart->stacks;
    struct call_frame *call = find_call(hart, hart->call, jump);
    for (size_t i = stacks->suspended_count; !call && i-- > 0;)
        if ((call = find_call(hart, stacks->suspended[i].innermost, jump))) {
            struct thread resumed = take_suspended(stacks, i);
            leave_thread(hart, resumed.key);
            splice(hart, resumed);
            hart->call = resumed.innermost;
        }
    return call;
}

/* After a longjmp to a function that has used alloca since. */
static scope return_above(struct hart *hart, scope from, uint64_t sp)
{
    struct call_frame *outermost = NULL;
    for (struct call_frame *call = hart->call; is_open(call) && call->sp <= sp; call = call->outer)
        outermost = call;
    return outermost ? return_through(hart, from, outermost) : from;
}

static scope return_elsewhere(struct hart *hart, scope from, const struct crossing *jump)
{
    struct call_frame *call = find_in_any_thread(hart, jump);
    if (call)
        return return_through(hart, from, call);
    if (!is_trap(hart->call) && stays_inside(hart, jump))
        return from;
    if (jump->site->insn.kind == KIND_JALR && follows_call(hart, jump->to))
        return return_above(hart, from, jump->sp);
    leave_thread(hart, jump->sp);
    return scope_thread(hart->tally, from, jump->to, jump->sp);
}

/* ---- Jumps ---- */

static bool is_bound_to_return(const struct insn *insn)
{
    return insn->kind == KIND_SYSTEM || (insn->kind == KIND_JALR && insn->rs1 == X_RA);
}

static bool lands_after_call(const struct hart *hart, const struct crossing *jump)
{
    return !stays_inside(hart, jump) && follows_call(hart, jump->to);
}

bool jump_may_return(const struct hart *hart, const struct crossing *jump)
{
    const struct insn *insn = &jump->site->insn;
    return insn->kind != KIND_JAL && !insn_is_call(insn) &&
           (is_bound_to_return(insn) || insn_is_return(insn) || lands_after_call(hart, jump));
}

static scope beneath(const struct hart *hart, scope from, uint64_t caller)
{
    return from | (is_in_region(hart->sim, caller) ? SCOPE_BENEATH : 0);
}

scope stacks_cross(struct hart *hart, scope from, const struct crossing *jump)
{
    const struct insn *insn = &jump->site->insn;
    const ob_call call = {jump->site->pc, jump->to};
    if (insn_is_call(insn))
        return scope_call(hart->tally, beneath(hart, from, call.site), call);
    if (jump_may_return(hart, jump)) {
        if (ends_last_call(hart, insn, jump->to, jump->sp))
            return return_through(hart, from, hart->call);
        /* A tail call leaves sp as the last call had it, and a switch of coroutines does not. */
        if (is_bound_to_return(insn) ||
            (hart->call->sp != jump->sp && lands_after_call(hart, jump)))
            return return_elsewhere(hart, from, jump);
    }
    return stays_inside(hart, jump)
               ? from
               : scope_tail_call(hart->tally, beneath(hart, from, call.site), call);
}

/* An exception is the work of the code that raises it, and an interrupt is not. */
scope stacks_trap(struct hart *hart, scope from)
{
    uint64_t pc = hart->csrs.mepc;
    stacks_push(hart, pc + 1, hart_x(hart, X_SP), from);
    return hart->csrs.mcause >> (hart->isa.xlen - 1)
               ? scope_interrupt(hart->tally, from, hart->pc)
               : scope_call(hart->tally, beneath(hart, from, pc), (ob_call){pc, hart->pc});
}
