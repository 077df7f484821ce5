/* Which elements come out undefined, for the vector instructions that do not reach memory. */
#include "sim/check/vector.h"

static const struct value nothing;

/* The operand in the rs1 field, if that is not a vector. */
static struct value scalar_operand(const struct hart *hart, const struct insn *insn)
{
    struct value value = {(uint64_t)insn->imm, scalar_doubt(hart, insn->rs1_role, insn->rs1)};
    if (insn->rs1_role == ROLE_F)
        value.bits = hart->f[insn->rs1];
    if (insn->rs1_role != ROLE_X)
        return value;
    value.bits = hart->x[insn->rs1];
    return value_extended(value, hart->isa.xlen, true);
}

static struct value activity(struct hart *hart, const struct insn *insn, size_t index)
{
    return insn_is_masked(insn) ? element_value(hart, MASK_IN(0), index) : (struct value){1};
}

/* With a mask bit that is undefined, there is no saying what the element holds. */
static void list_result(struct hart *hart, struct vector_effect *effect, size_t index,
                        struct doubt result)
{
    struct value active = activity(hart, &effect->site->insn, index);
    list_element(effect, 0, index,
                 either_doubt(doubt_spread(active.doubt), active.bits ? result : NO_DOUBT));
}

/* ---- Element by element ---- */

static struct value source(struct hart *hart, struct vector_operand operand, size_t index,
                           bool is_signed)
{
    return operand.count ? value_extended(element_value(hart, operand, index),
                                          element_width(operand), is_signed)
                         : nothing;
}

static struct doubt element_result(struct hart *hart, const struct vector_effect *effect,
                                   size_t index)
{
    const struct insn *insn = &effect->site->insn;
    const struct vector_layout *layout = &effect->layout;
    if (layout->b.count && layout->a.count && insn->rs1 == insn->rs2 &&
        layout->a.size == layout->b.size && function_cancels(insn->function))
        return NO_DOUBT;
    struct value a = source(hart, layout->a, index, insn_has(insn, SIGNED_A));
    struct value b = layout->b.count ? source(hart, layout->b, index, insn_has(insn, SIGNED_B))
                                     : value_extended(scalar_operand(hart, insn), 8U * layout->sew,
                                                      insn_has(insn, SIGNED_B));
    struct value c = insn_has(insn, READS_VD) ? element_value(hart, layout->d, index)
                     : insn_has(insn, V0_OPERAND) && insn->uses_v0
                         ? element_value(hart, MASK_IN(0), index)
                         : nothing;
    unsigned width = 8U * layout->width;
    return insn_has(insn, SWAPPED)         ? doubt_of_result(insn->function, width, b, a, c)
           : insn_has(insn, VD_MULTIPLIES) ? doubt_of_result(insn->function, width, c, b, a)
                                           : doubt_of_result(insn->function, width, a, b, c);
}

static void list_elementwise(struct hart *hart, struct vector_effect *effect)
{
    for (size_t i = effect->start; i < effect->end; i++)
        list_result(hart, effect, i, element_result(hart, effect, i));
}

/* ---- Reductions ---- */

static void list_reduction(struct hart *hart, struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    struct doubt total = element_value(hart, effect->layout.b, 0).doubt;
    for (size_t i = 0; i < hart->vl && !total.undefined; i++) {
        struct value active = activity(hart, insn, i);
        total = either_doubt(
            active.doubt, active.bits ? element_value(hart, effect->layout.a, i).doubt : NO_DOUBT);
    }
    list_element(effect, 0, 0, doubt_spread(total));
}

/* ---- Scans of a mask ---- */

/* A bit of the source, which counts as clear if it is masked off. */
static struct value scanned_bit(struct hart *hart, const struct insn *insn, size_t index)
{
    struct value bit = element_value(hart, MASK_IN(insn->rs2), index),
                 active = activity(hart, insn, index);
    return (struct value){bit.bits & active.bits, doubt_of_result(FN_AND, 1, bit, active, nothing)};
}

/* vcpop and vfirst. The bits after the first that is set do not matter to vfirst. */
static struct doubt scan_result(struct hart *hart, const struct insn *insn)
{
    for (size_t i = 0; i < hart->vl; i++) {
        struct value bit = scanned_bit(hart, insn, i);
        if (bit.doubt.undefined)
            return doubt_spread(bit.doubt);
        if (bit.bits && insn->function == FN_VFIRST)
            break;
    }
    return NO_DOUBT;
}

/* viota counts the bits before each element. The other three look only as far as the first. */
static void list_scan(struct hart *hart, struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    bool counts = insn->function == FN_VIOTA, found = false;
    bool includes_own = insn->function == FN_VMSBF || insn->function == FN_VMSOF;
    struct doubt before = NO_DOUBT;
    for (size_t i = 0; i < effect->end; i++) {
        struct value bit = found ? nothing : scanned_bit(hart, insn, i);
        struct doubt so_far = either_doubt(before, doubt_spread(bit.doubt));
        list_result(hart, effect, i, includes_own ? so_far : before);
        found |= !counts && bit.bits && !bit.doubt.undefined;
        before = so_far;
    }
}

/* ---- Permutations ---- */

static uint64_t slide_amount(const struct hart *hart, const struct vector_effect *effect)
{
    return MIN(hart_wrap(hart, scalar_operand(hart, &effect->site->insn).bits),
               effect->layout.vlmax);
}

static struct doubt moved_element(struct hart *hart, const struct vector_effect *effect,
                                  size_t index)
{
    const struct insn *insn = &effect->site->insn;
    const struct vector_layout *layout = &effect->layout;
    struct value b =
        layout->b.count ? element_value(hart, layout->b, index) : scalar_operand(hart, insn);
    uint64_t from;
    switch (insn->function) {
    case FN_SLIDE1UP: return index ? element_value(hart, layout->a, index - 1).doubt : b.doubt;
    case FN_SLIDE1DOWN:
        return index + 1 < hart->vl ? element_value(hart, layout->a, index + 1).doubt : b.doubt;
    case FN_SLIDEUP: from = index - slide_amount(hart, effect); break;
    case FN_SLIDEDOWN: from = index + slide_amount(hart, effect); break;
    default: from = layout->b.count ? b.bits : slide_amount(hart, effect);
    }
    return either_doubt(doubt_spread(b.doubt), from < layout->vlmax
                                                   ? element_value(hart, layout->a, from).doubt
                                                   : NO_DOUBT);
}

static void list_moved(struct hart *hart, struct vector_effect *effect)
{
    for (size_t i = effect->start; i < effect->end; i++)
        list_result(hart, effect, i, moved_element(hart, effect, i));
}

/* After a selector that is undefined, there is no saying where an element lands. */
static void list_compressed(struct hart *hart, struct vector_effect *effect)
{
    struct doubt place = NO_DOUBT;
    for (size_t i = 0, kept = 0; i < hart->vl; i++) {
        struct value selector = element_value(hart, effect->layout.b, i);
        place = either_doubt(place, doubt_spread(selector.doubt));
        if (selector.bits)
            list_element(effect, 0, kept++,
                         either_doubt(place, element_value(hart, effect->layout.a, i).doubt));
    }
}

static size_t selected_count(struct hart *hart, unsigned reg)
{
    size_t count = 0;
    for (size_t first = 0; first < hart->vl; first += 32)
        count += (unsigned)__builtin_popcountll(element(hart_v(hart, reg), 4, first / 32) &
                                                low_mask((unsigned)MIN(hart->vl - first, 32)));
    return count;
}

static void finish_whole_move(struct hart *hart, bool completed)
{
    const struct vector_effect *effect = &hart->shadow->vector;
    const struct vector_layout *layout = &effect->layout;
    struct shadow to = vector_shadow(hart, layout->d.reg),
                  from = vector_shadow(hart, layout->a.reg);
    size_t start = effect->start * layout->sew, end = (size_t)layout->vlmax * layout->sew;
    if (!completed || start >= end)
        return;
    memmove(to.defined + start, from.defined + start, end - start);
    memmove(to.origins + start / GRANULE, from.origins + start / GRANULE,
            (end / GRANULE - start / GRANULE) * sizeof *to.origins);
    review_vectors(hart, layout->d.reg, layout->d.count);
}

/* ---- Choosing among them ---- */

/* How many of vs2's elements it may read. */
static size_t reach(const struct hart *hart, const struct vector_effect *effect)
{
    switch (effect->site->insn.function) {
    case FN_GATHER: return effect->layout.vlmax;
    case FN_SLIDEDOWN: return MIN(hart->vl + slide_amount(hart, effect), effect->layout.vlmax);
    case FN_SLIDEUP: return hart->vl - MIN(hart->vl, slide_amount(hart, effect));
    default: return hart->vl;
    }
}

static ALWAYS_INLINE bool sources_are_defined(const struct hart *hart,
                                              const struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    const struct vector_layout *layout = &effect->layout;
    if (scalar_doubt(hart, insn->rs1_role, insn->rs1).undefined)
        return false;
    return elements_are_defined(hart, layout->a,
                                insn->kind == KIND_VPERMUTE ? reach(hart, effect) : hart->vl) &&
           elements_are_defined(hart, layout->b, insn->kind == KIND_VREDUCE ? 1 : hart->vl) &&
           (!insn_has(insn, READS_VD) || elements_are_defined(hart, layout->d, hart->vl)) &&
           (!insn->uses_v0 || elements_are_defined(hart, MASK_IN(0), hart->vl));
}

static void observe_to_scalar(struct hart *hart, const struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    struct doubt result = NO_DOUBT;
    if (insn->function == FN_TO_SCALAR)
        result = doubt_extended(element_value(hart, effect->layout.a, 0).doubt,
                                8U * effect->layout.sew, insn->rd_role == ROLE_X);
    else if (!sources_are_defined(hart, effect))
        result = scan_result(hart, insn);
    expect_scalar_result(hart, insn, result);
}

/* For the instructions whose body is not from vstart to vl. */
static void adjust_body(struct hart *hart, struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    if (insn->rd_role >= ROLE_V_ONE) {
        effect->start = 0;
        effect->end = 1;
        effect->masked = false;
    } else if (insn->function == FN_SLIDEUP) {
        effect->start = MAX(effect->start, slide_amount(hart, effect));
    } else if (insn->function == FN_COMPRESS) {
        effect->end = selected_count(hart, insn->rs1);
    }
}

static void list_undefined(struct hart *hart, struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    if (insn->kind == KIND_VREDUCE)
        list_reduction(hart, effect);
    else if (insn->function >= FN_VMSBF && insn->function <= FN_VIOTA)
        list_scan(hart, effect);
    else if (insn->function == FN_FROM_SCALAR)
        list_element(effect, 0, 0, scalar_operand(hart, insn).doubt);
    else if (insn->function == FN_COMPRESS)
        list_compressed(hart, effect);
    else if (insn->kind == KIND_VPERMUTE)
        list_moved(hart, effect);
    else
        list_elementwise(hart, effect);
}

bool observe_computation(struct hart *hart, struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    if (insn->rd_role < ROLE_V) {
        observe_to_scalar(hart, effect);
        return false;
    }
    if (insn_ignores_vtype(insn)) {
        hart->shadow->finish = finish_whole_move;
        return false;
    }
    if (effect->start >= effect->end) /* then even the tail stays as it is */
        return false;
    adjust_body(hart, effect);
    if (!sources_are_defined(hart, effect))
        list_undefined(hart, effect);
    return true;
}
