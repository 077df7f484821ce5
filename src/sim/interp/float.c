/* The scalar instructions of F and D. */
#include "sim/interp/float.h"

static bool is_nan(uint64_t bits, unsigned size)
{
    return (bits & low_mask(8 * size - 1)) > (size == 4 ? 0x7f800000 : 0x7ff0000000000000);
}

/* Mirrors the guards in jit/llvm/float.c. */
static bool is_awkward(enum function function, unsigned size, unsigned source_size, uint64_t a,
                       uint64_t b, uint64_t result)
{
    switch (function) {
    case FN_FMIN:
    case FN_FMAX: return is_nan(a, size) || is_nan(b, size);
    case FN_FTOI: return result == low_mask(8 * size - 1) || result == low_mask(8 * size - 1) + 1;
    case FN_FTOU:
        return result >> (8 * size - 1) ||
               (a >> (8 * source_size - 1) && a << (65 - 8 * source_size));
    case FN_UTOF: return a >> 63;
    default: return (function <= FN_FNMADD || function == FN_FTOF) && is_nan(result, size);
    }
}

uint64_t float_exactly(struct site *site, enum function function, unsigned size,
                       unsigned source_size, uint64_t a, uint64_t b, uint64_t c,
                       struct float_env *env)
{
    uint64_t result = softfloat_apply(function, size, source_size, a, b, c, env);
    if (is_awkward(function, size, source_size, a, b, result))
        profile_note_awkward(&site->profile);
    return result;
}

static ALWAYS_INLINE uint64_t compute(struct hart *hart, struct site *site, unsigned size,
                                      struct float_env *env)
{
    const struct insn *insn = &site->insn;
    unsigned source = insn->row->source_size;
    uint64_t b = float_unbox(hart->f[insn->rs2], size), c = float_unbox(hart->f[insn->rs3], size);
    uint64_t a = insn->rs1_role == ROLE_X ? hart->x[insn->rs1] & low_mask(8 * source)
                                          : float_unbox(hart->f[insn->rs1], source);
    switch (insn->function) {
#define X(name) \
    case FN_##name: return float_apply(site, FN_##name, size, size, a, b, c, env);
        HOST_FLOAT_FUNCTIONS(X)
#undef X
    case FN_FMOVE: return insn->rs1_role == ROLE_X ? a : hart->f[insn->rs1];
    default: return float_exactly(site, insn->function, size, source, a, b, c, env);
    }
}

bool execute_float(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    struct float_env env = {ROUND_NEAREST_EVEN, hart->fflags};
    if (insn->row->format->rounds)
        env.rounding = insn->funct3 == ROUND_DYNAMIC ? hart->frm : insn->funct3;
    if (UNLIKELY(!hart->csrs.float_on || env.rounding > ROUND_NEAREST_AWAY))
        return raise_illegal(hart, site);

    unsigned size = insn->row->size;
    uint64_t result = size == 4 ? compute(hart, site, 4, &env) : compute(hart, site, 8, &env);
    hart->fflags = env.flags;
    if (insn->rd_role == ROLE_F)
        hart->f[insn->rd] = float_box(result, size);
    else
        hart_set_x(hart, insn->rd, (uint64_t)sign_extend(result, 8 * size));
    return true;
}
