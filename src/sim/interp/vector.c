/* Vector configuration, and the checks that come before every other vector instruction. */
#include "sim/interp/vector.h"

#include "sim/isa/softfloat.h"
#include "sim/timing/timing.h"

/* Brings the site's layout and profile up to date with the hart's configuration. */
static __attribute__((noinline)) void note_config(const struct hart *hart, struct site *site)
{
    struct vector_config config = hart_vector_config(hart);
    struct config_profile *seen = &site->profile.config;
    if (config.vtype != site->config.vtype && site->insn.kind != KIND_VSET)
        site->layout = vector_layout_of(&hart->isa, &site->insn, config.vtype);
    site->config = config;

    seen->vtype_varies |= (seen->full || seen->partial) && seen->vtype != config.vtype;
    seen->vtype = config.vtype;
    if (config.vl == vtype_vlmax(&hart->isa, config.vtype)) {
        seen->full = true;
    } else {
        seen->partial_varies |= seen->partial && seen->partial_vl != config.vl;
        seen->partial = true;
        seen->partial_vl = MAX(seen->partial_vl, config.vl);
    }
}

static inline void observe_config(const struct hart *hart, struct site *site)
{
    if (UNLIKELY(config_key(site->config) != config_key(hart_vector_config(hart))))
        note_config(hart, site);
}

bool execute_vset(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    if (UNLIKELY(!hart->csrs.vector_on))
        return raise_illegal(hart, site);
    struct vector_config config =
        vector_configure(&hart->isa, insn, hart_vector_config(hart), hart_x(hart, insn->rs1),
                         hart_x(hart, insn->rs2));
    hart->vtype = config.vtype;
    hart->vl = config.vl;
    vector_restart_at(hart, 0);
    hart_set_x(hart, insn->rd, config.vl);
    observe_config(hart, site);
    return true;
}

uint64_t vector_scalar(const struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    switch (insn->rs1_role) {
    case ROLE_X: return (uint64_t)sign_extend(hart->x[insn->rs1], hart->isa.xlen);
    case ROLE_F: return float_unbox(hart->f[insn->rs1], site->layout.sew);
    default: return (uint64_t)insn->imm;
    }
}

bool execute_vector(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    if (UNLIKELY(!hart->csrs.vector_on))
        return raise_illegal(hart, site);
    observe_config(hart, site);
    if (UNLIKELY(!site->layout.legal || (hart->vstart && insn_has(insn, FROM_START)) ||
                 ((!hart->csrs.float_on || hart->frm > ROUND_NEAREST_AWAY) && insn_is_float(insn))))
        return raise_illegal(hart, site);

    switch (insn->kind) {
    case KIND_VINTEGER: vector_integer(hart, site); break;
    case KIND_VFLOAT: vector_float(hart, site); break;
    case KIND_VREDUCE: vector_reduce(hart, site); break;
    case KIND_VMASK: vector_mask(hart, site); break;
    case KIND_VPERMUTE: vector_permute(hart, site); break;
    default:
        if (!vector_access(hart, site))
            return false;
    }
    vector_restart_at(hart, 0);
    return true;
}
