/* Section numbers are those of the RVV 1.0 specification. */
#include "qemu_faults.h"

#include "sim/csr.h"
#include "sim/isa/softfloat.h"

static bool csr_access_goes_wrong(const struct program *program, const struct insn *insn)
{
    bool from_register = insn->rs1_role == ROLE_X;
    switch (insn_writes_csr(insn) ? insn->imm : 0) {
    /* It keeps bits that these registers do not have. */
    case CSR_VXRM: return from_register || insn->rs1 > 3;
    case CSR_VXSAT: return from_register || insn->rs1 > 1;
    /* Setting no bits of a read-only register is still a write, unless rs1 is x0. It allows it. */
    case CSR_VL:
    case CSR_VTYPE:
    case CSR_VLENB: return from_register && insn->function != FN_CSRW;
    /* A long fragment is kept clear of a reserved frm; see is_beyond_judging. */
    case CSR_FRM:
    case CSR_FCSR: return program->style == TAME;
    default: return false;
    }
}

static bool accepts_reserved(const struct isa *isa, const struct insn *insn, unsigned vtype)
{
    enum { VM = 1 << 25 };
    /* 15.1 and 16.5 reserve the masked forms of mask logic and of vcompress. */
    struct insn unmasked = decode(isa, insn->bits | VM);
    if (insn->kind == KIND_ILLEGAL && unmasked.rs1_role == ROLE_V_MASK)
        return true;
    /* 7.3 and 18.2 rule out elements wider than ELEN in an access, and indices wider than XLEN. */
    if (insn_is_vector(insn) && insn->row->unit == UNIT_MEMORY && insn->funct3 == 7 &&
        (isa_element_bytes(isa) < 8 || (insn->function == FN_INDEXED && isa->xlen == 32)))
        return true;
    /* Its core has supervisor mode. */
    if (insn->kind == KIND_ILLEGAL && (insn->bits & 0x707f) == 0x73)
        return true;
    /* It has half-precision vectors, which V does not include. */
    return insn_is_vector(insn) && insn_is_float(insn) && vtype_element_size(vtype) <= 2 &&
           !vector_layout_of(isa, insn, vtype).legal;
}

bool qemu_gets_wrong(const struct program *program, const struct insn *insn, unsigned vtype)
{
    /* It aborts on translating these. test_programs.py judges them by their definitions. */
    if (insn_has(insn, TOWARD_ZERO | TO_ODD))
        return true;
    /* On RV32 it cuts the scalar of a 64-bit slide down to 32 bits. */
    if ((insn->function == FN_SLIDE1UP || insn->function == FN_SLIDE1DOWN) &&
        program->isa->xlen == 32 && vtype_element_size(vtype) == 8)
        return true;
    /* Where a long fragment could not forgive them, these are kept out; see is_beyond_judging. */
    if (program->style == TAME && (insn->function == FN_FAULT_FIRST || insn->function == FN_CTZ))
        return true;
    return insn->kind == KIND_CSR ? csr_access_goes_wrong(program, insn)
                                  : accepts_reserved(program->isa, insn, vtype);
}

static bool is_beyond_judging(const struct insn *insn, const struct record *before,
                              const struct record *ours, const struct record *theirs)
{
    /* Its ctzw looks past an empty low word. */
    if (insn->function == FN_CTZ && insn_has(insn, WORD))
        return (uint32_t)before->x[insn->rs1] == 0;
    /* 7.7 lets a fault-only-first load stop early for any reason. QEMU's does at a page's end. */
    if (insn->function == FN_FAULT_FIRST)
        return theirs->vl < ours->vl;
    /* 10.1 reserves every vector float instruction under a reserved frm. QEMU traps only some. */
    return insn_is_vector(insn) && insn_is_float(insn) && before->fcsr >> 5 > ROUND_NEAREST_AWAY;
}

void qemu_forgive(const struct program *program, size_t index, const struct record *ours,
                  struct record *theirs)
{
    const struct fragment *fragment = &program->fragments[index];
    if (program->style == SINGLES &&
        is_beyond_judging(&fragment->subject, record_in(program->memory, index), ours, theirs))
        *theirs = *ours;

    /* An AMO's exceptions are a store's. On one thread, QEMU's are a load's. */
    if ((program->style != SINGLES || fragment->subject.kind == KIND_ATOMIC) &&
        theirs->cause + 2 == ours->cause &&
        (ours->cause == CAUSE_MISALIGNED_STORE || ours->cause == CAUSE_STORE_FAULT))
        theirs->cause = ours->cause;
    /* mtval may be 0 or the pc after an ebreak. */
    if (ours->cause == CAUSE_BREAKPOINT)
        theirs->value = ours->value;
    /* For a misaligned access that faults, QEMU gives an aligned address before it. */
    if ((ours->cause == CAUSE_LOAD_FAULT || ours->cause == CAUSE_STORE_FAULT) &&
        ours->value - theirs->value < 8)
        theirs->value = ours->value;
    /* 3.7: every instruction that completes resets vstart. In QEMU, an idle one does not. */
    if (fragment->vstart && !ours->traps)
        theirs->vstart = 0;
}
