/* What vector loads and stores do with undefined bits. */
#include "sim/check/vector.h"

#include "sim/interp/transfer.h"

static size_t field_offset(const struct transfer *t, size_t field, size_t index)
{
    return field * t->field_bytes + index * t->size;
}

static uint64_t field_address(const struct hart *hart, const struct transfer *t, size_t field,
                              size_t index)
{
    return hart_wrap(hart, transfer_address(t, index) + field * t->size);
}

static bool is_one_run(const struct transfer *t)
{
    return !t->offset_size && t->stride == t->fields * t->size;
}

/* Everything that decides which bytes it reaches. */
static void check_addresses(struct hart *hart, const struct vector_effect *effect,
                            const struct transfer *t)
{
    const struct insn *insn = &effect->site->insn;
    struct doubt doubt = either_doubt(scalar_doubt(hart, ROLE_X, insn->rs1),
                                      scalar_doubt(hart, insn->rs2_role, insn->rs2));
    bool defined = elements_are_defined(hart, effect->layout.a, t->count) &&
                   (!effect->masked || elements_are_defined(hart, MASK_IN(0), t->count));
    if (!defined && effect->masked && elements_are_defined(hart, MASK_IN(0), t->count))
        defined = active_elements_are_defined(hart, effect->layout.a);
    for (size_t i = effect->start; i < t->count && !defined && !doubt.undefined; i++) {
        if (effect->masked)
            doubt = element_value(hart, MASK_IN(0), i).doubt;
        if (t->offset_size && is_active(hart, insn, i))
            doubt = either_doubt(doubt, element_value(hart, effect->layout.a, i).doubt);
    }
    if (UNLIKELY(doubt.undefined))
        check_use(hart, effect->site, OB_MISUSE_ADDRESS, doubt);
}

/* ---- The common case, in which memory's shadow has nothing to say ---- */

static ALWAYS_INLINE bool is_dull(struct hart *hart, enum direction direction, uint64_t address,
                                  size_t size)
{
    return direction == LOADS ? load_is_dull(hart->shadow, address, size)
                              : store_is_dull(hart->shadow, address, size);
}

static bool transfer_is_dull(struct hart *hart, const struct insn *insn, const struct transfer *t)
{
    size_t segment = t->fields * t->size;
    if (is_one_run(t) && is_dull(hart, t->direction, t->base, t->count * segment))
        return true;
    for (size_t i = 0; i < t->count; i++)
        if (!is_dull(hart, t->direction, field_address(hart, t, 0, i), segment) &&
            is_active(hart, insn, i))
            return false;
    return true;
}

static bool data_is_defined(const struct hart *hart, const struct vector_effect *effect,
                            const struct transfer *t)
{
    struct vector_operand d = effect->layout.d;
    d.size = (uint8_t)t->size;
    for (size_t field = 0; field < t->fields; field++, d.reg += d.count)
        if (!elements_are_defined(hart, d, t->count) &&
            !(effect->masked && active_elements_are_defined(hart, d)))
            return false;
    return true;
}

/* ---- Loads ---- */

static void list_loaded(struct hart *hart, struct vector_effect *effect, const struct transfer *t)
{
    const struct site *site = effect->site;
    for (size_t i = effect->start; i < t->count; i++)
        for (size_t field = 0; field < t->fields && is_active(hart, &site->insn, i); field++)
            list_element(effect, field, i,
                         shadow_load(hart, site, field_address(hart, t, field, i), t->size));
}

/* How many of the bytes from `offset` to `end` can be taken as sharing one origin. */
static size_t piece_at(size_t offset, size_t end)
{
    return offset % GRANULE == 0 && end - offset >= GRANULE ? GRANULE : 1;
}

/* Whole registers have no tail and no mask, so this is a plain copy. */
static void finish_whole_load(struct hart *hart, bool completed)
{
    const struct vector_effect *effect = &hart->shadow->vector;
    struct transfer t = transfer_of(hart, &effect->site->insn, &effect->layout);
    struct shadow group = vector_shadow(hart, effect->layout.d.reg);
    size_t end = (completed ? t.count : MIN(t.count, hart->vstart)) * t.size;
    for (size_t at = effect->start * t.size, size; at < end; at += size) {
        size = piece_at(at, end);
        shadow_set(group, at, size,
                   shadow_load(hart, effect->site, hart_wrap(hart, t.base + at), size));
    }
    review_vectors(hart, effect->layout.d.reg, effect->layout.d.count);
}

static bool observe_load(struct hart *hart, struct vector_effect *effect, const struct transfer *t)
{
    bool dull = transfer_is_dull(hart, &effect->site->insn, t);
    if (insn_ignores_vtype(&effect->site->insn)) {
        if (!dull || !data_is_defined(hart, effect, t))
            hart->shadow->finish = finish_whole_load;
        return false;
    }
    /* vlm loads bytes, though its tail is a mask's. */
    effect->layout.d.size = (uint8_t)t->size;
    effect->end = t->count;
    if (!dull)
        list_loaded(hart, effect, t);
    return true;
}

/* ---- Stores ---- */

typedef void store_fn(struct hart *hart, uint64_t address, size_t size, struct doubt doubt);

/* Goes through what the elements up to `end` store. */
static ALWAYS_INLINE void visit_stores(struct hart *hart, const struct transfer *t, size_t end,
                                       store_fn *visit)
{
    const struct vector_effect *effect = &hart->shadow->vector;
    const struct insn *insn = &effect->site->insn;
    struct shadow data = vector_shadow(hart, effect->layout.d.reg);
    if (is_one_run(t) && t->fields == 1 && !effect->masked) {
        for (size_t at = effect->start * t->size, size; at < end * t->size; at += size) {
            size = piece_at(at, end * t->size);
            visit(hart, hart_wrap(hart, t->base + at), size, shadow_get(data, at, size));
        }
        return;
    }
    for (size_t i = effect->start; i < end; i++)
        for (size_t field = 0; field < t->fields && is_active(hart, insn, i); field++)
            visit(hart, field_address(hart, t, field, i), t->size,
                  shadow_get(data, field_offset(t, field, i), t->size));
}

static void check_piece(struct hart *hart, uint64_t address, size_t size, struct doubt doubt)
{
    check_store(hart, hart->shadow->vector.site, address, size, doubt);
}

/* Whoever saves whole registers does not claim that every element is a result. */
static void store_piece(struct hart *hart, uint64_t address, size_t size, struct doubt doubt)
{
    if (origin_is_agnostic(doubt.origin))
        doubt.origin.detail = (doubt.origin.detail & ~(unsigned)SPILLED) |
                              (insn_ignores_vtype(&hart->shadow->vector.site->insn) ? SPILLED : 0);
    shadow_store(hart, address, size, doubt);
}

static void finish_store(struct hart *hart, bool completed)
{
    const struct vector_effect *effect = &hart->shadow->vector;
    struct transfer t = transfer_of(hart, &effect->site->insn, &effect->layout);
    visit_stores(hart, &t, completed ? t.count : MIN(t.count, hart->vstart), store_piece);
}

/* Whether it fills one run of a memory, and can be no finding. */
static bool is_plain_store(struct hart *hart, const struct vector_effect *effect,
                           const struct transfer *t)
{
    if (!is_one_run(t) || effect->masked || effect->start)
        return false;
    size_t size = t->count * t->stride;
    const struct shadow_memory *memory = memory_holding(hart->shadow, t->base, size);
    return memory && store_is_harmless(memory, t->base, size);
}

/* For a plain store of defined data, which is how most memory gets to be written. */
static void finish_plain_store(struct hart *hart, bool completed)
{
    const struct vector_effect *effect = &hart->shadow->vector;
    struct transfer t = transfer_of(hart, &effect->site->insn, &effect->layout);
    ob_range run = {t.base, t.count * t.stride};
    if (completed)
        shadow_memory_set(memory_holding(hart->shadow, run.address, run.size), run, true);
    else
        finish_store(hart, false);
}

static void observe_store(struct hart *hart, const struct vector_effect *effect,
                          const struct transfer *t)
{
    bool defined = data_is_defined(hart, effect, t);
    if (defined && transfer_is_dull(hart, &effect->site->insn, t))
        return;
    if (defined && is_plain_store(hart, effect, t)) {
        hart->shadow->finish = finish_plain_store;
        return;
    }
    visit_stores(hart, t, t->count, check_piece);
    hart->shadow->finish = finish_store;
}

bool observe_transfer(struct hart *hart, struct vector_effect *effect)
{
    struct transfer t = transfer_of(hart, &effect->site->insn, &effect->layout);
    if (effect->start >= t.count)
        return false;
    check_addresses(hart, effect, &t);
    if (t.direction == LOADS)
        return observe_load(hart, effect, &t);
    observe_store(hart, effect, &t);
    return false;
}
