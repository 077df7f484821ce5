/* What the planner needs to know about one instruction. It must agree with the lifters. */
#include "sim/jit/planner.h"

#include "sim/csr.h"
#include "sim/interp/interp.h"
#include "sim/isa/integer.h"
#include "sim/isa/softfloat.h"
#include "sim/jit/host_float.h"
#include "sim/timing/pipeline.h"

/* Fewer awkward floats than this are left to side exits. */
enum { MAX_AWKWARD = 32 };

static bool csr_is_native(const struct isa *isa, const struct insn *insn)
{
    switch (insn->imm) {
    case CSR_FFLAGS: return isa_has(isa, EXT_F);
    case CSR_FRM:
        return isa_has(isa, EXT_F) && (insn->function == FN_CSRW || !insn_writes_csr(insn));
    case CSR_VXRM:
    case CSR_VXSAT: return isa->vlen;
    case CSR_VL:
    case CSR_VLENB: return isa->vlen && !insn_writes_csr(insn);
    default: return false;
    }
}

/* The host rounds as frm says. Any other mode is only native where it costs nothing. */
static bool rounding_is_native(const struct insn *insn)
{
    const struct row *row = insn->row;
    if (insn_has(insn, TO_ODD))
        return false;
    if (!row->format->rounds || insn->funct3 == ROUND_DYNAMIC)
        return true;
    if (insn->function == FN_FTOI || insn->function == FN_FTOU)
        return insn->funct3 != ROUND_NEAREST_AWAY;
    return row->size > row->source_size; /* exact */
}

static bool may_underflow(const struct insn *insn)
{
    enum function function = insn->function;
    return function == FN_FMUL || function == FN_FDIV || function_is_fused(function) ||
           function == FN_FTOF;
}

enum fallback fallback_for(const struct isa *isa, const struct site *site,
                           const struct vector_layout *layout)
{
    const struct insn *insn = &site->insn;
    enum function function = insn->function;
    uint64_t target = site_target_pc(site, isa->xlen);
    if (site->traced)
        return FALLBACK_TRACED;
    if (insn->kind == KIND_SYSTEM || insn->kind == KIND_ILLEGAL || site->breakpoint ||
        insn_jumps_to_itself(insn) || (insn_is_vector(insn) && !layout->legal) ||
        (insn_is_jump(insn) && insn->kind != KIND_JALR &&
         (target_is_misaligned(isa, target) || !target))) /* see jump_is_astray */
        return FALLBACK_SYSTEM;
    if (insn->kind == KIND_ATOMIC)
        return FALLBACK_ATOMIC;
    if (insn->kind == KIND_CSR && !csr_is_native(isa, insn))
        return FALLBACK_CSR;
    if (site->profile.spans & 1)
        return FALLBACK_DEVICE;
    if (site->profile.awkward >= MAX_AWKWARD)
        return insn->kind == KIND_CSR ? FALLBACK_ROUNDING : FALLBACK_AWKWARD_FLOAT;
    if (!rounding_is_native(insn))
        return FALLBACK_ROUNDING;
    if (function == FN_CLMUL || function == FN_CLMULH || function == FN_CLMULR ||
        function == FN_FRSQRT7 || function == FN_FREC7 ||
        (!HOST_UNDERFLOWS_ALIKE && may_underflow(insn)))
        return FALLBACK_RARE;
    return FALLBACK_NONE;
}

static bool keeps_vl(const struct insn *insn)
{
    return insn->kind == KIND_VSET && insn->rs1_role == ROLE_X && !insn->rs1 && !insn->rd;
}

bool insn_needs_config(const struct insn *insn)
{
    return (insn_is_vector(insn) && !insn_ignores_vtype(insn)) ||
           (keeps_vl(insn) && !insn_configures_dynamically(insn));
}

bool insn_needs_vxrm(const struct insn *insn)
{
    return function_uses_vxrm(insn->function);
}

uint16_t vxrm_after(const struct insn *insn, uint16_t old)
{
    if (insn->kind != KIND_CSR || insn->imm != CSR_VXRM || !insn_writes_csr(insn))
        return old;
    bool constant = insn->rs1_role == ROLE_IMMEDIATE || insn->rs1 == 0;
    return insn->function == FN_CSRW && constant ? insn->rs1 & 3 : UNKNOWN;
}

bool step_has_guard(const struct step *step)
{
    const struct insn *insn = &step->insn;
    if (insn->kind == KIND_CSR)
        return insn->imm == CSR_FRM;
    /* Reading a single out of a register that may hold a double is guarded, too. */
    return step->slide || step->grows_stack || insn->kind == KIND_FLOAT ||
           (insn_is_vector(insn) && insn_is_float(insn));
}

uint32_t step_access_size(const struct step *step)
{
    const struct insn *insn = &step->insn;
    if (!insn_is_vector(insn))
        return insn->row->size;
    if (!insn_is_contiguous(insn) || step_has_tail(step))
        return 0;
    unsigned lanes = step_lanes(step);
    return step->layout.d.size ? lanes * step->layout.d.size * insn_segment_fields(insn)
                               : (lanes + 7) / 8;
}

/* ---- Registers read and written ---- */

static void read_scalar(struct effects *effects, enum role role, unsigned reg, unsigned size)
{
    if (role == ROLE_X && reg) {
        effects->reads |= reg_bit(REG_X + reg);
    } else if (role == ROLE_F) {
        effects->reads |= reg_bit(REG_F + reg);
        *(size == 4 ? &effects->as_single : &effects->as_other) |= reg_bit(REG_F + reg);
    }
}

static void use_vector(struct effects *effects, const struct plan *plan,
                       struct vector_operand operand, unsigned lanes, bool writes)
{
    if (!operand.count)
        return;
    unsigned bytes = operand.size ? lanes * operand.size : (lanes + 7) / 8,
             vlenb = plan->isa.vlen / 8;
    effects->uses[effects->use_count++] =
        (struct vector_use){operand.reg, MAX(operand.size, 1), (uint16_t)bytes, writes};
    for (unsigned i = 0; i * vlenb < bytes; i++)
        *(writes ? &effects->writes : &effects->reads) |= reg_bit(REG_V + operand.reg + i);
}

/* Whether any of the old destination, within the step's lanes, is used or survives. */
static bool reads_destination(const struct step *step)
{
    const struct insn *insn = &step->insn;
    bool partial_byte = !step->layout.d.size && step_lanes(step) % 8 && insn->kind != KIND_VLOAD;
    return step_is_partial(step) || partial_byte || insn->kind == KIND_VSTORE ||
           insn_has(insn, READS_VD) || insn->function == FN_SLIDEUP ||
           insn->function == FN_COMPRESS;
}

static void vector_effects(struct effects *effects, const struct plan *plan,
                           const struct step *step)
{
    const struct insn *insn = &step->insn;
    const struct vector_layout *layout = &step->layout;
    unsigned lanes = step_lanes(step);
    bool reaches_past_vl = insn->function == FN_GATHER || insn->function == FN_SLIDEDOWN;
    use_vector(effects, plan, layout->a,
               insn->rs2_role >= ROLE_V_ONE ? 1
               : reaches_past_vl            ? layout->vlmax
                                            : lanes,
               false);
    use_vector(effects, plan, layout->b, insn->rs1_role >= ROLE_V_ONE ? 1 : lanes, false);
    if (insn->uses_v0)
        use_vector(effects, plan, (struct vector_operand){.count = 1}, lanes, false);

    for (int writes = !reads_destination(step); writes <= (insn->kind != KIND_VSTORE); writes++) {
        struct vector_operand d = layout->d;
        for (unsigned field = 0; field < insn_segment_fields(insn); field++, d.reg += d.count)
            use_vector(effects, plan, d, insn->rd_role >= ROLE_V_ONE ? 1 : lanes, writes);
    }
    if (step_has_tail(step))
        effects->reads |= reg_bit(REG_VL);
    if (function_is_fixed_point(insn->function)) {
        effects->reads |= reg_bit(REG_VXSAT);
        effects->writes |= reg_bit(REG_VXSAT);
    }
}

static void csr_effects(struct effects *effects, const struct insn *insn)
{
    regset reg = insn->imm == CSR_VL      ? reg_bit(REG_VL)
                 : insn->imm == CSR_VXRM  ? reg_bit(REG_VXRM)
                 : insn->imm == CSR_VXSAT ? reg_bit(REG_VXSAT)
                                          : 0;
    if (insn->rd || insn->function != FN_CSRW)
        effects->reads |= reg;
    if (insn_writes_csr(insn))
        effects->writes |= reg;
}

struct effects step_effects(const struct plan *plan, const struct step *step)
{
    const struct insn *insn = &step->insn;
    struct effects effects = {0};
    if (step->fallback)
        return effects; /* it works on the hart itself */

    unsigned size = insn_is_vector(insn)       ? step->layout.sew
                    : insn->kind == KIND_STORE ? insn->row->size
                                               : insn->row->source_size;
    read_scalar(&effects, insn->rs1_role, insn->rs1, size);
    read_scalar(&effects, insn->rs2_role, insn->rs2, size);
    read_scalar(&effects, insn->row->format->rs3, insn->rs3, size);
    if (insn->rd_role == ROLE_F || (insn->rd_role == ROLE_X && insn->rd))
        effects.writes |= reg_bit((insn->rd_role == ROLE_F ? REG_F : REG_X) + insn->rd);

    if (step->grows_stack || step->crosses)
        effects.reads |= reg_bit(REG_X + X_SP);
    if (insn_is_vector(insn)) {
        vector_effects(&effects, plan, step);
    } else if (insn->kind == KIND_CSR) {
        csr_effects(&effects, insn);
    } else if (insn->kind == KIND_VSET) {
        effects.reads |= keeps_vl(insn) && !step->known.vl_is_lanes ? reg_bit(REG_VL) : 0;
        effects.writes |= reg_bit(REG_VL) | reg_bit(REG_VTYPE);
    }
    return effects;
}
