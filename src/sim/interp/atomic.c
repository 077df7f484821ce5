/*
 * The A extension. One lock orders all atomics, and lets each break the other harts' reservations.
 * A plain store takes no lock, so it is caught by comparing values as the result is written.
 */
#include "sim/interp/interp.h"

#include "sim/accelerator/kernel.h"
#include "sim/board.h"
#include "sim/isa/integer.h"
#include "sim/timing/timing.h"

struct atomic {
    struct hart *hart;
    struct site *site;
    uint64_t address, physical;
    unsigned size;
    void *host; /* NULL unless it is plain, writable memory */
};

static bool read_old(const struct atomic *a, uint64_t *old)
{
    if (!a->host)
        return memory_access(a->hart, a->site, LOADS, a->address, a->size, old);
    *old = a->size == 4 ? __atomic_load_n((uint32_t *)a->host, __ATOMIC_SEQ_CST)
                        : __atomic_load_n((uint64_t *)a->host, __ATOMIC_SEQ_CST);
    return true;
}

/* Returns false if it has raised something. `*done` is false if memory no longer holds `old`. */
static bool replace(const struct atomic *a, uint64_t old, uint64_t new, bool *done)
{
    *done = !a->host ? memory_access(a->hart, a->site, STORES, a->address, a->size, &new)
            : a->size == 4
                ? __sync_bool_compare_and_swap((uint32_t *)a->host, (uint32_t)old, (uint32_t)new)
                : __sync_bool_compare_and_swap((uint64_t *)a->host, old, new);
    FOR_EACH_HART (other, a->hart->sim)
        if (*done && other != a->hart && other->reservation / 8 == a->physical / 8)
            hart_drop_reservation(other);
    return *done || a->host;
}

static bool perform(const struct atomic *a, uint64_t *result)
{
    struct hart *hart = a->hart;
    enum function function = a->site->insn.function;
    uint64_t operand = hart->x[a->site->insn.rs2];
    bool done = false;
    if (function == FN_SC) {
        if (hart->reservation == a->physical && !replace(a, hart->reserved_value, operand, &done))
            return false;
        hart_drop_reservation(hart);
        *result = !done;
        return true;
    }
    while (!done) {
        if (!read_old(a, result)) {
            if (function != FN_LR && hart->raised.cause == CAUSE_LOAD_FAULT)
                hart->raised.cause = CAUSE_STORE_FAULT;
            return false;
        }
        if (function == FN_LR) {
            atomic_store_explicit(&hart->reservation, a->physical, memory_order_relaxed);
            hart->reserved_value = *result;
            return true;
        }
        if (!replace(a, *result, integer_apply(function, 8 * a->size, *result, operand, 0), &done))
            return false;
    }
    return true;
}

bool execute_atomic(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    struct sim *sim = hart->sim;
    struct atomic a = {hart, site, hart_x(hart, insn->rs1), .size = insn->row->size};
    if (a.address % a.size)
        return hart_raise(hart,
                          insn->function == FN_LR ? CAUSE_MISALIGNED_LOAD : CAUSE_MISALIGNED_STORE,
                          a.address);
    const struct span *span = memory_plain_span(hart, site, LOADS, a.address, a.size)
                                  ? memory_plain_span(hart, site, STORES, a.address, a.size)
                                  : NULL;
    a.physical = span ? span->physical + (a.address - span->base)
                      : bus_locate(sim, hart, a.address).physical;
    a.host = span && a.physical % a.size == 0 ? span->host + (a.address - span->base) : NULL;

    if (hart->in_kernel)
        kernel_shorten_turn(hart);

    uint64_t result;
    if (sim->engine_count > 1)
        pthread_mutex_lock(&sim->atomics_lock);
    bool ok = perform(&a, &result);
    if (sim->engine_count > 1)
        pthread_mutex_unlock(&sim->atomics_lock);
    if (ok) {
        timing_surcharge(hart, site, memory_latency(hart, a.address));
        hart_set_x(hart, insn->rd, (uint64_t)sign_extend(result, 8 * a.size));
    }
    return ok;
}
