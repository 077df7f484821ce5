/* Element-wise floating-point instructions, and the reductions. */
#include "sim/interp/vector.h"

#include "sim/interp/float.h"
#include "sim/isa/integer.h"

static struct float_env environment(const struct hart *hart, const struct insn *insn)
{
    return (struct float_env){insn_has(insn, TOWARD_ZERO) ? ROUND_TOWARD_ZERO
                              : insn_has(insn, TO_ODD)    ? ROUND_TO_ODD
                                                          : hart->frm,
                              hart->fflags};
}

static ALWAYS_INLINE uint64_t widened(uint64_t value, unsigned size, unsigned width,
                                      struct float_env *env)
{
    return size == width ? value : softfloat_apply(FN_FTOF, width, size, value, 0, 0, env);
}

/* `plain` promises that every vector operand has elements of `width`, so that nothing widens. */
static ALWAYS_INLINE void arithmetic(struct hart *hart, struct site *site, enum function function,
                                     unsigned width, bool plain)
{
    const struct insn *insn = &site->insn;
    const struct vector_layout layout = site->layout;
    const unsigned a_size = plain ? width : layout.a.size, b_size = plain ? width : layout.sew;
    const bool swapped = insn_has(insn, SWAPPED), reads_d = insn_has(insn, READS_VD);
    const bool d_multiplies = insn_has(insn, VD_MULTIPLIES);
    const uint8_t *as = hart_v(hart, layout.a.reg), *bs = hart_v(hart, layout.b.reg);
    uint8_t *ds = hart_v(hart, layout.d.reg);
    uint64_t scalar = vector_scalar(hart, site);
    struct float_env env = environment(hart, insn);

    for (size_t i = hart->vstart, count = hart->vl; i < count; i++) {
        if (!is_active(hart, insn, i))
            continue;
        uint64_t a = widened(element(as, a_size, i), a_size, width, &env);
        uint64_t b = widened(layout.b.count ? element(bs, b_size, i) : scalar, b_size, width, &env);
        uint64_t c = reads_d ? element(ds, width, i) : 0;
        uint64_t result = float_apply(site, function, width, width,
                                      swapped        ? b
                                      : d_multiplies ? c
                                                     : a,
                                      swapped ? a : b, d_multiplies ? a : c, &env);
        if (layout.d.size)
            set_element(ds, width, i, result);
        else
            set_mask_bit(ds, i, result);
    }
    hart->fflags = env.flags;
}

static void convert(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    struct vector_operand d = site->layout.d, a = site->layout.a;
    struct float_env env = environment(hart, insn);
    for (size_t i = hart->vstart; i < hart->vl; i++)
        if (is_active(hart, insn, i))
            set_element(hart_v(hart, d.reg), d.size, i,
                        float_exactly(site, insn->function, d.size, a.size,
                                      element(hart_v(hart, a.reg), a.size, i), 0, 0, &env));
    hart->fflags = env.flags;
}

void vector_float(struct hart *hart, struct site *site)
{
    enum function function = site->insn.function;
    unsigned width = site->layout.width;
    if (function >= FN_FTOF && function <= FN_UTOF) {
        convert(hart, site);
        return;
    }
    switch (width == site->layout.sew ? function : FN_FMOVE) {
#define X(name)                                         \
    case FN_##name:                                     \
        if (width == 4)                                 \
            arithmetic(hart, site, FN_##name, 4, true); \
        else                                            \
            arithmetic(hart, site, FN_##name, 8, true); \
        break;
        HOST_FLOAT_FUNCTIONS(X)
#undef X
    default: arithmetic(hart, site, function, width, false);
    }
}

/* clang-format off */
#define REDUCING_FUNCTIONS(X) X(ADD) X(AND) X(OR) X(XOR) X(MIN) X(MINU) X(MAX) X(MAXU)
/* clang-format on */

static ALWAYS_INLINE uint64_t fold_integers(struct hart *hart, const struct site *site,
                                            enum function function, unsigned size, uint64_t total)
{
    const uint8_t *group = hart_v(hart, site->layout.a.reg);
    bool is_signed = insn_has(&site->insn, SIGNED_A);
    for (size_t i = 0, count = hart->vl; i < count; i++) {
        uint64_t value = element(group, size, i);
        if (is_signed)
            value = (uint64_t)sign_extend(value, 8 * size);
        /* Only sums widen, and they do not care how wide they are. */
        if (is_active(hart, &site->insn, i))
            total = integer_apply(function, 8 * size, total, value, 0);
    }
    return total;
}

static uint64_t fold_floats(struct hart *hart, struct site *site, uint64_t total)
{
    const struct vector_layout *layout = &site->layout;
    struct float_env env = environment(hart, &site->insn);
    for (size_t i = 0; i < hart->vl; i++) {
        if (!is_active(hart, &site->insn, i))
            continue;
        uint64_t value = element(hart_v(hart, layout->a.reg), layout->sew, i);
        total = float_apply(site, site->insn.function, layout->width, layout->width, total,
                            widened(value, layout->sew, layout->width, &env), 0, &env);
    }
    hart->fflags = env.flags;
    return total;
}

void vector_reduce(struct hart *hart, struct site *site)
{
    const struct vector_layout *layout = &site->layout;
    if (hart->vl == 0)
        return;
    uint64_t total = element(hart_v(hart, layout->b.reg), layout->width, 0);
    switch (site->insn.function) {
#define X(name)                                                                        \
    case FN_##name:                                                                    \
        WITH_CONSTANT_SIZE(layout->sew,                                                \
                           total = fold_integers(hart, site, FN_##name, SIZE, total)); \
        break;
        REDUCING_FUNCTIONS(X)
#undef X
    default: total = fold_floats(hart, site, total);
    }
    set_element(hart_v(hart, layout->d.reg), layout->width, 0, total);
}
