/* Where to start a region. A hot block is deep in a loop nest, best compiled from outside. */
#include "sim/jit/internal.h"

#include "sim/board.h"

enum {
    OFTEN = 4,            /* trips or calls that make a loop or a function a better root */
    FUNCTION_SPAN = 8192, /* how far to look for one, in bytes */
};

static bool is_taken(const struct site *site, enum purpose purpose)
{
    return purpose == FOR_QUICK_TIER ? site->translation != NULL : site->optimised;
}

static struct site *enclosing_function(const struct code *code, struct site *site,
                                       enum purpose purpose)
{
    for (uint64_t back = 0; back < FUNCTION_SPAN && back <= site->pc; back += 2) {
        struct site *entry = code_find(code, site->pc - back);
        if (entry && entry->called)
            return entry->heat >= OFTEN && !is_taken(entry, purpose) ? entry : NULL;
    }
    return NULL;
}

static struct site *enclosing_loop(const struct code *code, struct site *site, enum purpose purpose)
{
    struct site *top = site;
    for (uint64_t ahead = 0; ahead < FUNCTION_SPAN; ahead += 2) {
        const struct site *jump = code_find(code, site->pc + ahead);
        if (jump && ahead && jump->called)
            break;
        if (!jump || jump->profile.went[1] < OFTEN || !insn_is_jump(&jump->insn) ||
            jump->insn.kind == KIND_JALR || insn_is_call(&jump->insn))
            continue;
        struct site *target = jump->successor[1];
        if (target && target->pc < top->pc && !target->called && !is_taken(target, purpose))
            top = target;
    }
    return top;
}

static bool covers(const struct plan *plan, const struct site *site)
{
    for (uint32_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].site == site)
            return true;
    return false;
}

struct plan *plan_around(struct hart *hart, struct site *site, enum purpose purpose)
{
    static struct site *(*const searches[])(const struct code *, struct site *,
                                            enum purpose) = {enclosing_function, enclosing_loop};
    for (size_t i = 0; i < COUNT_OF(searches) && !site->seam && purpose != FOR_LLVM_UNSEEN; i++) {
        struct site *root = searches[i](&hart->engine->code, site, purpose);
        if (root == site)
            break;
        struct plan *plan = root ? plan_discover(hart, root, purpose) : NULL;
        if (plan && covers(plan, site))
            return plan;
        plan_free(plan);
    }
    return plan_discover(hart, site, purpose);
}
