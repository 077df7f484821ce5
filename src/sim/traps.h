/* What a hart remembers for the host's reports: its traps, and the jump that led it astray. */
#ifndef SIM_TRAPS_H
#define SIM_TRAPS_H

#include "sim/code.h"
#include "sim/hart.h"

/* A trap that the instruction at the hart's pc is taking. */
void trap_describe(struct hart *hart, ob_trap *trap, uint64_t cause, uint64_t value);

/* `handler` is OB_UNKNOWN if none can take it. Returns false then, and in an endless loop. */
bool traps_enter(struct hart *hart, uint64_t cause, uint64_t value, uint64_t handler);

/* At an mret, and at a write to mtvec. */
void traps_return(struct hart *hart);
void traps_change_handler(struct hart *hart);

/* Forgets the exceptions that are open, and all that came after them. */
void traps_abandon(struct hart *hart);

/*
 * The jump through a pointer that has just brought the hart to its pc, or 0. Only a jump to a place
 * that is `astray` is sure to be known.
 */
uint64_t hart_jumped_from(const struct hart *hart);

/* Neither engine takes a short cut to such a place, so both leave `jumped_from` right. */
static inline bool jump_is_astray(const struct site *from, const struct site *to)
{
    return to->insn.kind == KIND_ILLEGAL || !to->pc ||
           (to == from && from->insn.kind == KIND_JALR && !from->insn.rd);
}

#endif
