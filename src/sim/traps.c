#include "sim/traps.h"

#include "sim/board.h"
#include "sim/csr.h"

enum { PROBE_BYTES = 64, MAX_REPEATS = 10000 };

/*
 * Native code leaves no note of a jump whose target it has foreseen, so the last note may be an old
 * one, and is believed only if it fits. A jalr after an auipc is a call by name.
 */
uint64_t hart_jumped_from(const struct hart *hart)
{
    uint64_t from = hart->jumped_from;
    struct insn jump = code_peek(hart, from), before = code_peek(hart, from - 4);
    if (jump.kind != KIND_JALR || !jump.rs1 || (before.kind == KIND_AUIPC && before.rd == jump.rs1))
        return 0;
    uint64_t base = hart_x(hart, jump.rs1);
    bool fits = jump.rd == jump.rs1
                    ? base == from + jump.length
                    : hart_wrap(hart, (base + (uint64_t)jump.imm) & ~(uint64_t)1) == hart->pc;
    return fits ? from : 0;
}

void trap_describe(struct hart *hart, ob_trap *trap, uint64_t cause, uint64_t value)
{
    *trap = (ob_trap){cause, hart->pc, value, .handler = OB_UNKNOWN};
    for (unsigned reg = 0; reg < COUNT_OF(trap->x); reg++)
        trap->x[reg] = hart_x(hart, reg);
    if ((cause == CAUSE_FETCH_FAULT || cause == CAUSE_ILLEGAL) &&
        code_site(hart->engine, hart->pc)->insn.kind == KIND_ILLEGAL)
        trap->jumped_from = hart_jumped_from(hart);
    if ((cause == CAUSE_LOAD_FAULT || cause == CAUSE_STORE_FAULT) && hart->refusal.text[0])
        trap->refusal = hart->refusal.text;
    csr_read(hart, CSR_VTYPE, &trap->vtype);
    csr_read(hart, CSR_MSTATUS, &trap->mstatus);
}

/* The outermost and the innermost tell the most. One from the same call again has been left. */
static ob_trap *make_room(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    const ob_trap *inner = traps->depth ? &traps->open[traps->depth - 1] : NULL;
    if (inner && inner->pc == hart->pc && inner->x[X_SP] == hart_x(hart, X_SP) &&
        inner->x[X_RA] == hart_x(hart, X_RA))
        traps->depth--;
    if (traps->depth == OB_MAX_OPEN_TRAPS)
        memmove(&traps->open[1], &traps->open[2], (--traps->depth - 1) * sizeof *traps->open);
    return &traps->open[traps->depth++];
}

/*
 * With no mret since the last time, either each handler runs beneath the one before, or it starts
 * afresh for an earlier trap. After a longjmp out of the handler neither holds.
 */
static bool recurs_in_handler(const struct hart *hart, const ob_trap *trap)
{
    const ob_traps *traps = &hart->traps;
    return trap->x[X_SP] < traps->last.x[X_SP] ||
           (traps->depth > 1 && memcmp(trap->x, traps->last.x, sizeof trap->x) == 0);
}

/* A handler may be counting, and an interrupt may remove the cause, so this is in no hurry. */
static void count_repeats(struct hart *hart, const ob_trap *trap)
{
    ob_traps *traps = &hart->traps;
    traps->recurses = hart->resumed_at == NEVER;
    bool again =
        traps->handled && traps->last.pc == trap->pc &&
        (traps->recurses ? recurs_in_handler(hart, trap) : hart->retired == hart->resumed_at);
    traps->repeats = again ? traps->repeats + 1 : 0;
    traps->endless = traps->repeats + 1 >= MAX_REPEATS && !(hart->csrs.mie && hart->csrs.enabled);
    hart->resumed_at = NEVER;
}

bool traps_enter(struct hart *hart, uint64_t cause, uint64_t value, uint64_t handler)
{
    ob_traps *traps = &hart->traps;
    ob_trap *trap = make_room(hart);
    trap_describe(hart, trap, cause, value);
    hart->jumped_from = NO_PC;
    trap->handler = handler;
    if (!trap_is_exception(trap))
        return true;
    count_repeats(hart, trap);
    trap->handler = traps->endless ? OB_UNKNOWN : handler;
    traps->last = *trap;
    if (trap->handler == OB_UNKNOWN)
        return false;
    if (!traps->handled++ || (traps->first.cause == CAUSE_ECALL && cause != CAUSE_ECALL))
        traps->first = *trap;
    return true;
}

void traps_return(struct hart *hart)
{
    hart->traps.depth -= hart->traps.depth > 0;
    hart->resumed_at = hart->retired + 1;
    hart->jumped_from = NO_PC;
}

/*
 * Start-up code tries a feature with mtvec pointing a little further on in the same routine, and
 * then sets mtvec again with no mret.
 */
static bool is_probe(const struct hart *hart, const ob_trap *trap)
{
    if (trap->handler - trap->pc > PROBE_BYTES)
        return false;
    for (uint64_t pc = trap->pc; pc < trap->handler;) {
        struct insn insn = code_peek(hart, pc);
        if (insn.kind == KIND_JALR)
            return false;
        pc += insn.length;
    }
    return true;
}

void traps_change_handler(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    while (traps->depth && is_probe(hart, &traps->open[traps->depth - 1]))
        traps->depth--;
}

void traps_abandon(struct hart *hart)
{
    ob_traps *traps = &hart->traps;
    for (size_t i = 0; i < traps->depth; i++)
        if (trap_is_exception(&traps->open[i]))
            traps->depth = i;
    traps->repeats = 0;
    traps->endless = false;
    hart->jumped_from = NO_PC;
}
