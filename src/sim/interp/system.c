/* System instructions and CSR instructions. Each of these runs alone. */
#include "sim/interp/interp.h"

#include "sim/accelerator/kernel.h"
#include "sim/board.h"
#include "sim/csr.h"
#include "sim/isa/softfloat.h"
#include "sim/timeline.h"
#include "sim/traps.h"

/* A semihosting request is an ebreak between these two hints. */
enum { SEMIHOSTING_BEFORE = 0x01f01013, SEMIHOSTING_AFTER = 0x40705013 };

static bool is_semihosting(const struct hart *hart, const struct site *site)
{
    uint32_t before, after;
    return site->insn.length == 4 && code_fetch(hart, site->pc - 4, &before) &&
           code_fetch(hart, site->pc + 4, &after) && before == SEMIHOSTING_BEFORE &&
           after == SEMIHOSTING_AFTER;
}

static bool execute_ebreak(struct hart *hart, const struct site *site)
{
    if (hart_has_quirk(hart, QUIRK_EBREAK_HALTS)) {
        hart->csrs.mcause = CAUSE_CORAL_USAGE;
        hart->csrs.mtval = hart->pc = site->pc;
        hart_stop(hart, OB_STOP_FAILED);
        return true;
    }
    if (!is_semihosting(hart, site))
        return hart_raise(hart, CAUSE_BREAKPOINT, site->pc);
    hart_stop(hart, OB_STOP_SEMIHOSTING);
    return true;
}

/*
 * With interrupts off, as in a handler, one that is pending ends a wfi and is never taken. A loop
 * around that wfi is then as good as a jump to itself.
 */
static void execute_wfi(struct hart *hart, const struct site *site)
{
    hart->state = HART_ASLEEP;
    if (hart->csrs.mie || !(hart_pending_interrupts(hart) & hart->csrs.enabled))
        return;
    struct insn next = code_peek(hart, site_next_pc(site, hart->isa.xlen));
    if (next.kind == KIND_JAL && next.imm == -(int64_t)site->insn.length) {
        hart->state = HART_RUNNING;
        hart_stop(hart, OB_STOP_SPINNING);
    }
}

bool execute_system(struct hart *hart, struct site *site)
{
    struct csrs *csrs = &hart->csrs;
    switch (site->insn.function) {
    case FN_ECALL: return hart->in_kernel ? kernel_call(hart) : hart_raise(hart, CAUSE_ECALL, 0);
    case FN_EBREAK: return execute_ebreak(hart, site);
    case FN_FENCE_I: engine_revalidate_code(hart->engine); return true;
    case FN_MPAUSE: hart_stop(hart, OB_STOP_FINISHED); return true;
    case FN_WFI: execute_wfi(hart, site); break;
    default: /* mret */
        hart->pc = csrs->mepc;
        csrs->mie = csrs->mpie;
        csrs->mpie = true;
        traps_return(hart);
        timeline_return(hart);
        break;
    }
    hart_demand_attention(hart);
    return true;
}

bool execute_csr(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    unsigned number = (unsigned)insn->imm;
    uint64_t old, operand = insn->rs1_role == ROLE_X ? hart_x(hart, insn->rs1) : insn->rs1;
    if (!csr_read(hart, number, &old))
        return raise_illegal(hart, site);
    uint64_t value = insn->function == FN_CSRW   ? operand
                     : insn->function == FN_CSRS ? old | operand
                                                 : old & ~operand;
    if (insn_writes_csr(insn) && !csr_write(hart, number, value))
        return raise_illegal(hart, site);
    if (number == CSR_FRM && hart->frm >= ROUND_NEAREST_AWAY)
        profile_note_awkward(&site->profile);
    hart_set_x(hart, insn->rd, old);
    return true;
}
