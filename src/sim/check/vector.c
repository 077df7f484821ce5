/*
 * What a vector instruction leaves in its destination. The simulator never disturbs a tail or a
 * masked-off element, but under an agnostic policy other cores may, so there they become undefined.
 * Section numbers are those of the RVV 1.0 specification.
 */
#include "sim/check/vector.h"

enum { TAIL_AGNOSTIC = 1 << 6, MASK_AGNOSTIC = 1 << 7 }; /* in vtype */

void review_vectors(struct hart *hart, unsigned first, unsigned count)
{
    size_t size = hart->isa.vlen / 8;
    hart->shadow->doubtful_vectors &= ~group_bits(first, count);
    for (unsigned reg = first; reg < first + count; reg++)
        if (shadow_defined_run(vector_shadow(hart, reg), 0, size) < size)
            hart->shadow->doubtful_vectors |= 1U << reg;
}

/* Section 3.4.3: a mask's tail is agnostic whatever vtype says. */
static bool spoils_tail(const struct hart *hart, const struct vector_effect *effect)
{
    struct vector_operand d = effect->layout.d;
    return (hart->vtype & TAIL_AGNOSTIC || effect->site->insn.rd_role == ROLE_V_MASK) &&
           effect->end * element_width(d) < (size_t)d.count * hart->isa.vlen;
}

static bool spoils_masked(const struct hart *hart, const struct vector_effect *effect)
{
    return effect->masked && hart->vtype & MASK_AGNOSTIC;
}

/* ---- Each of these works on one field's register group ---- */

static void write_mask_body(const struct hart *hart, const struct vector_effect *effect,
                            struct shadow group)
{
    for (size_t word = effect->start / 32; 32 * word < effect->end; word++) {
        uint64_t body = low_mask((unsigned)MIN(effect->end - 32 * word, 32));
        if (effect->start > 32 * word)
            body &= ~low_mask(effect->start % 32);
        uint64_t active = effect->masked ? body & element(effect->mask, 4, word) : body;
        uint64_t spoiled = spoils_masked(hart, effect) ? body & ~active : 0;
        set_element(group.defined, 4, word, (element(group.defined, 4, word) | active) & ~spoiled);
        if (spoiled)
            group.origins[word] = agnostic_origin(effect->site->pc, OB_ORIGIN_MASKED);
    }
}

/* There is no branch on the mask here, since the host could not predict one. */
static ALWAYS_INLINE void write_masked_body(const struct hart *hart,
                                            const struct vector_effect *effect, struct shadow group,
                                            size_t size)
{
    const size_t start = effect->start, end = effect->end;
    const bool spoils = spoils_masked(hart, effect);
    for (size_t i = start; i < end; i++)
        set_element(group.defined, size, i,
                    -(uint64_t)mask_bit(effect->mask, i) |
                        (spoils ? 0 : element(group.defined, size, i)));
    const struct origin origin = agnostic_origin(effect->site->pc, OB_ORIGIN_MASKED);
    for (size_t at = start * size / GRANULE; spoils && at * GRANULE < end * size; at++)
        group.origins[at] = origin;
}

static void write_body(const struct hart *hart, const struct vector_effect *effect,
                       struct shadow group)
{
    size_t size = effect->layout.d.size;
    if (effect->start >= effect->end)
        return;
    if (!size)
        write_mask_body(hart, effect, group);
    else if (effect->masked)
        WITH_CONSTANT_SIZE(size, write_masked_body(hart, effect, group, SIZE));
    else
        memset(group.defined + effect->start * size, 0xff, (effect->end - effect->start) * size);
}

/* A granule that the tail shares with undefined elements keeps their origin. */
static void write_tail(const struct hart *hart, const struct vector_effect *effect,
                       struct shadow group)
{
    const struct origin origin = agnostic_origin(effect->site->pc, OB_ORIGIN_TAIL);
    const size_t start = effect->end * element_width(effect->layout.d),
                 end = (size_t)effect->layout.d.count * hart->isa.vlen / 32;
    size_t at = start / 32;
    uint64_t body = ((uint64_t)1 << start % 32) - 1, kept = element(group.defined, 4, at) & body;
    set_element(group.defined, 4, at, kept);
    if (kept == body)
        group.origins[at] = origin;
    while (++at < end) {
        set_element(group.defined, 4, at, 0);
        group.origins[at] = origin;
    }
}

/* ---- The whole destination ---- */

static struct shadow field_shadow(const struct hart *hart, struct vector_operand d, size_t field)
{
    return vector_shadow(hart, d.reg + (unsigned)field * d.count);
}

static void write_listed(const struct hart *hart, const struct vector_effect *effect)
{
    struct vector_operand d = effect->layout.d;
    for (size_t i = 0; i < effect->listed_count && effect->listed[i].index < effect->end; i++) {
        const struct listed_element *at = &effect->listed[i];
        struct shadow group = field_shadow(hart, d, at->field);
        if (d.size) {
            shadow_set(group, (size_t)at->index * d.size, d.size, at->doubt);
        } else {
            set_mask_bit(group.defined, at->index, false);
            group.origins[at->index / 8 / GRANULE] = at->doubt.origin;
        }
    }
}

/* A load may have stopped part of the way, or have cut vl short. */
static void finish(struct hart *hart, bool completed)
{
    struct vector_effect *effect = &hart->shadow->vector;
    const struct insn *insn = &effect->site->insn;
    const struct vector_operand d = effect->layout.d;
    effect->end = MIN(effect->end, completed ? hart->vl : hart->vstart);
    bool tail = completed && spoils_tail(hart, effect);

    for (size_t field = 0; field < insn->fields; field++)
        write_body(hart, effect, field_shadow(hart, d, field));
    write_listed(hart, effect);
    for (size_t field = 0; field < insn->fields && tail; field++)
        write_tail(hart, effect, field_shadow(hart, d, field));

    if (tail || effect->listed_count || spoils_masked(hart, effect))
        hart->shadow->doubtful_vectors |= group_bits(d.reg, d.count * insn->fields);
    else
        review_vectors(hart, d.reg, d.count * insn->fields);
}

static bool changes_shadow(const struct hart *hart, const struct vector_effect *effect)
{
    const struct insn *insn = &effect->site->insn;
    const struct vector_operand d = effect->layout.d;
    return hart->shadow->doubtful_vectors & group_bits(d.reg, d.count * insn->fields) ||
           effect->listed_count || spoils_tail(hart, effect) || spoils_masked(hart, effect) ||
           insn->function == FN_FAULT_FIRST;
}

void observe_vector(struct hart *hart, const struct site *site)
{
    const struct insn *insn = &site->insn;
    struct vector_effect *effect = &hart->shadow->vector;
    effect->site = site;
    effect->layout = LIKELY(site->config.vtype == hart->vtype)
                         ? site->layout
                         : vector_layout_of(&hart->isa, insn, hart->vtype);
    effect->start = hart->vstart;
    effect->end = hart->vl;
    effect->masked = insn_is_masked(insn);
    effect->listed_count = 0;
    if (!effect->layout.legal)
        return;
    bool writes = insn->kind <= KIND_VSTORE ? observe_transfer(hart, effect)
                                            : observe_computation(hart, effect);
    if (!writes || !changes_shadow(hart, effect))
        return;
    if (effect->masked)
        memcpy(effect->mask, hart->v, sizeof effect->mask);
    hart->shadow->finish = finish;
}
