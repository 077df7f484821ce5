/* The interpreter. It is complete, and it is the reference for what every instruction does. */
#ifndef SIM_INTERP_INTERP_H
#define SIM_INTERP_INTERP_H

#include "sim/code.h"
#include "sim/hart.h"

/*
 * Runs from `site`, which is at the hart's pc, for at least one instruction or trap. It stops at
 * the deadline, at the pc `until`, and wherever the JIT has code or may want some.
 */
void interpret(struct hart *hart, struct site *site, uint64_t until);

/* Runs that one instruction, whatever it is, or takes its trap. */
void interpret_one(struct hart *hart, struct site *site);

/* A scalar integer instruction, away from any block. Returns the cycles that its operands add. */
uint64_t execute_integer(struct hart *hart, const struct site *site);

/* Whether a routine runs it, and not an op of a block. */
static inline bool insn_has_routine(const struct insn *insn)
{
    enum kind kind = insn->kind;
    return kind == KIND_CSR || kind == KIND_SYSTEM || kind == KIND_ATOMIC || kind == KIND_ILLEGAL;
}

/* Whether it has to run alone: it needs an exact clock, or changes what the next one does. */
static inline bool site_runs_alone(const struct site *site)
{
    return insn_has_routine(&site->insn) || site->insn.function == FN_FAULT_FIRST ||
           site->breakpoint || site->traced || site->profile.spans & 1 ||
           insn_jumps_to_itself(&site->insn);
}

/* Whether a jump there traps. */
static inline bool target_is_misaligned(const struct isa *isa, uint64_t target)
{
    return target & 2 && !isa_has(isa, EXT_C);
}

/* ---- For the files of this folder. Each routine returns false if it has raised something. ---- */

static inline bool raise_illegal(struct hart *hart, const struct site *site)
{
    return hart_raise(hart, CAUSE_ILLEGAL, site->insn.bits);
}

/* These find the hart's pc already past the instruction, and may set it. */
bool execute_system(struct hart *hart, struct site *site);
bool execute_csr(struct hart *hart, struct site *site);
bool execute_atomic(struct hart *hart, struct site *site);

bool execute_float(struct hart *hart, struct site *site);
bool execute_vset(struct hart *hart, struct site *site);
bool execute_vector(struct hart *hart, struct site *site);

#endif
