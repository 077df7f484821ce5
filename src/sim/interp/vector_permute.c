/* Instructions whose elements are not independent: those on masks, and the permutations. */
#include "sim/interp/vector.h"

#include "sim/isa/integer.h"
#include "sim/isa/softfloat.h"

/* The elements from vstart to vl among the 64 that start at `first`, less the masked-off ones. */
static uint64_t active_bits(const struct hart *hart, const struct insn *insn, size_t first)
{
    uint64_t bits = low_mask((unsigned)MIN(hart->vl - first, 64));
    if (hart->vstart > first)
        bits &= ~low_mask((unsigned)MIN(hart->vstart - first, 64));
    return insn->uses_v0 ? bits & element(hart->v, 8, first / 64) : bits;
}

/* vmsbf, vmsif and vmsof, on one word. `found` says that an earlier word had the first bit. */
static uint64_t around_first(enum function function, uint64_t bits, bool found)
{
    uint64_t first = bits & -bits;
    return found                  ? 0
           : function == FN_VMSOF ? first
                                  : (first - 1) | (function == FN_VMSIF ? first : 0);
}

static void mask_words(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    enum function function = insn->function;
    uint8_t *d = hart_v(hart, insn->rd);
    uint64_t population = 0, first_set = UINT64_MAX;
    for (size_t word = 0; 64 * word < hart->vl; word++) {
        uint64_t active = active_bits(hart, insn, 64 * word);
        uint64_t a = element(hart_v(hart, insn->rs2), 8, word);
        if (insn->rd_role == ROLE_V_MASK) {
            uint64_t result =
                insn->rs1_role == ROLE_V_MASK
                    ? integer_apply(function, 64, a, element(hart_v(hart, insn->rs1), 8, word), 0)
                    : around_first(function, a & active, population);
            set_element(d, 8, word, (element(d, 8, word) & ~active) | (result & active));
        }
        if (!population && a & active)
            first_set = 64 * word + (unsigned)__builtin_ctzll(a & active);
        population += (unsigned)__builtin_popcountll(a & active);
    }
    if (insn->rd_role == ROLE_X)
        hart_set_x(hart, insn->rd, function == FN_VCPOP ? population : first_set);
}

void vector_mask(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    if (insn->rd_role != ROLE_V) {
        mask_words(hart, site);
        return;
    }
    for (size_t i = hart->vstart, seen = 0; i < hart->vl; i++)
        if (is_active(hart, insn, i)) {
            set_element(hart_v(hart, insn->rd), site->layout.sew, i,
                        insn->function == FN_VID ? i : seen);
            seen += mask_bit(hart_v(hart, insn->rs2), i);
        }
}

/* Slides and gathers. Going upward is safe: only the downward slides may overlap their source. */
static ALWAYS_INLINE void rearrange(struct hart *hart, const struct site *site, size_t size)
{
    const struct insn *insn = &site->insn;
    const struct vector_layout layout = site->layout;
    const uint8_t *a = hart_v(hart, layout.a.reg), *indices = hart_v(hart, layout.b.reg);
    uint8_t *d = hart_v(hart, layout.d.reg);
    const uint64_t scalar = vector_scalar(hart, site),
                   amount = MIN(hart_wrap(hart, scalar), layout.vlmax);
    const size_t count = hart->vl;

#define EACH(start, value)                                    \
    for (size_t i = MAX(hart->vstart, start); i < count; i++) \
        if (is_active(hart, insn, i))                         \
            set_element(d, size, i, value);                   \
    break
#define OR_ZERO(index) ((index) < layout.vlmax ? element(a, size, index) : 0)
    switch (insn->function) {
    case FN_SLIDEUP: EACH(amount, element(a, size, i - amount));
    case FN_SLIDEDOWN: EACH(0U, OR_ZERO(i + amount));
    case FN_SLIDE1UP: EACH(0U, i == 0 ? scalar : element(a, size, i - 1));
    case FN_SLIDE1DOWN: EACH(0U, i == count - 1 ? scalar : element(a, size, i + 1));
    default: EACH(0U, OR_ZERO(layout.b.count ? element(indices, layout.b.size, i) : amount));
    }
#undef OR_ZERO
#undef EACH
}

static void compress(struct hart *hart, const struct site *site)
{
    const struct vector_layout *layout = &site->layout;
    for (size_t i = 0, kept = 0; i < hart->vl; i++)
        if (mask_bit(hart_v(hart, layout->b.reg), i))
            set_element(hart_v(hart, layout->d.reg), layout->sew, kept++,
                        element(hart_v(hart, layout->a.reg), layout->sew, i));
}

static void note_slide(const struct hart *hart, struct site *site)
{
    uint32_t *seen = &site->profile.slide,
             slide = (uint32_t)MIN(hart_x(hart, site->insn.rs1), SLIDE_VARIES - 1) + 1;
    if (hart->vl == site->layout.vlmax)
        *seen = !*seen || *seen == slide ? slide : SLIDE_VARIES;
}

void vector_permute(struct hart *hart, struct site *site)
{
    const struct insn *insn = &site->insn;
    size_t size = site->layout.sew, skipped = hart->vstart * size;
    uint8_t *d = hart_v(hart, site->layout.d.reg), *a = hart_v(hart, site->layout.a.reg);
    switch (insn->function) {
    case FN_TO_SCALAR:
        if (insn->rd_role == ROLE_F)
            hart->f[insn->rd] = float_box(element(a, size, 0), (unsigned)size);
        else
            hart_set_x(hart, insn->rd,
                       (uint64_t)sign_extend(element(a, size, 0), 8 * (unsigned)size));
        break;
    case FN_FROM_SCALAR:
        if (hart->vstart < hart->vl)
            set_element(d, size, 0, vector_scalar(hart, site));
        break;
    case FN_WHOLE:
        if (hart->vstart < site->layout.vlmax)
            memmove(d + skipped, a + skipped, site->layout.vlmax * size - skipped);
        break;
    case FN_COMPRESS: compress(hart, site); break;
    default: note_slide(hart, site); WITH_CONSTANT_SIZE(size, rearrange(hart, site, SIZE));
    }
}
