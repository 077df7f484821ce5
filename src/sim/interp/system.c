/* System instructions, CSR instructions and atomics. Each of these runs alone. */
#include "sim/interp/interp.h"

#include "sim/board.h"
#include "sim/csr.h"
#include "sim/isa/integer.h"
#include "sim/isa/softfloat.h"
#include "sim/timing/timing.h"

/* A semihosting request is an ebreak between these two hints. */
enum { SEMIHOSTING_BEFORE = 0x01f01013, SEMIHOSTING_AFTER = 0x40705013 };

static bool is_semihosting(const struct hart *hart, const struct site *site)
{
    uint32_t before, after;
    return site->insn.length == 4 && code_fetch(hart->sim, site->pc - 4, &before) &&
           code_fetch(hart->sim, site->pc + 4, &after) && before == SEMIHOSTING_BEFORE &&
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

bool execute_system(struct hart *hart, struct site *site)
{
    struct csrs *csrs = &hart->csrs;
    switch (site->insn.function) {
    case FN_ECALL: return hart_raise(hart, CAUSE_ECALL, 0);
    case FN_EBREAK: return execute_ebreak(hart, site);
    case FN_FENCE_I: sim_revalidate_code(hart->sim); return true;
    case FN_MPAUSE: hart_stop(hart, OB_STOP_FINISHED); return true;
    case FN_WFI: hart->state = HART_ASLEEP; break;
    default: /* mret */
        hart->pc = csrs->mepc;
        csrs->mie = csrs->mpie;
        csrs->mpie = true;
        hart->stop.in_trap = false;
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

bool execute_atomic(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    unsigned size = insn->row->size;
    uint64_t address = hart_x(hart, insn->rs1), value = hart->x[insn->rs2], old;
    bool is_load = insn->function == FN_LR;
    if (address % size)
        return hart_raise(hart, is_load ? CAUSE_MISALIGNED_LOAD : CAUSE_MISALIGNED_STORE, address);

    if (insn->function == FN_SC) {
        old = hart->reservation != address;
        if (!old && !memory_access(hart, site, STORES, address, size, &value))
            return false;
        hart->reservation = 1;
    } else if (!memory_access(hart, site, LOADS, address, size, &old)) {
        if (hart->raised.cause == CAUSE_LOAD_FAULT)
            hart_raise(hart, is_load ? CAUSE_LOAD_FAULT : CAUSE_STORE_FAULT, address);
        return false;
    } else if (is_load) {
        hart->reservation = address;
    } else {
        value = integer_apply(insn->function, 8 * size, old, value, 0);
        if (!memory_access(hart, site, STORES, address, size, &value))
            return false;
    }
    timing_surcharge(hart, site, memory_latency(hart, address));
    hart_set_x(hart, insn->rd, (uint64_t)sign_extend(old, 8 * size));
    return true;
}
