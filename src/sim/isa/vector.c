/* Section numbers are those of the RVV 1.0 specification. */
#include "sim/isa/vector.h"

static unsigned encoded_size(const struct insn *insn)
{
    return insn->funct3 ? 1U << (insn->funct3 - 4) : 1;
}

/* Returns false if the element width or the group is impossible. */
static bool place(struct vector_operand *operand, const struct isa *isa, const struct insn *insn,
                  unsigned vtype, enum role role, unsigned reg)
{
    unsigned sew = vtype_element_size(vtype), size = sew;
    switch (role) {
    case ROLE_V_MASK: *operand = (struct vector_operand){(uint8_t)reg, 1, 0, 1}; return true;
    case ROLE_V_WIDE:
    case ROLE_V_ONE_WIDE: size = 2 * sew; break;
    case ROLE_V_HALF: size = sew / 2; break;
    case ROLE_V_QUARTER: size = sew / 4; break;
    case ROLE_V_EIGHTH: size = sew / 8; break;
    case ROLE_V_16: size = 2; break;
    case ROLE_V_ENCODED: size = encoded_size(insn); break;
    case ROLE_V:
    case ROLE_V_ONE: break;
    default: return true;
    }
    unsigned eighths = role >= ROLE_V_ONE ? 8 : vtype_eighths(vtype) * size / sew;
    unsigned count = (eighths + 7) / 8;
    *operand =
        (struct vector_operand){(uint8_t)reg, (uint8_t)count, (uint8_t)size, (uint8_t)eighths};
    return size && size <= isa_element_bytes(isa) && count >= 1 && count <= 8 && reg % count == 0;
}

static bool overlap(struct vector_operand x, struct vector_operand y)
{
    return ranges_overlap(x.reg, x.count, y.reg, y.count);
}

/* Section 5.2: a destination may only overlap a source in ways that let elements go in order. */
static bool may_share(struct vector_operand d, struct vector_operand source)
{
    if (!overlap(d, source) || d.size == source.size)
        return true;
    if (d.size < source.size)
        return d.reg == source.reg;
    return source.eighths >= 8 && source.reg + source.count == d.reg + d.count;
}

static bool destination_is_legal(const struct insn *insn, const struct vector_layout *layout)
{
    struct vector_operand d = layout->d;
    d.count = (uint8_t)(d.count * insn->fields);
    if (d.count > 8 || d.reg + d.count > 32) /* section 7.8 */
        return false;
    if (insn->kind == KIND_VSTORE || insn->rd_role >= ROLE_V_ONE || !d.count)
        return true;

    bool disjoint = insn_has(insn, DISJOINT) || insn->fields > 1;
    if (insn->uses_v0 && d.reg == 0 && (d.size || disjoint)) /* section 5.3 */
        return false;
    if (disjoint)
        return !overlap(d, layout->a) && !overlap(d, layout->b);
    return may_share(d, layout->a) && may_share(d, layout->b);
}

static bool holds_floats(const struct isa *isa, unsigned size)
{
    return (size == 4 && isa_has(isa, EXT_ZVE32F)) || (size == 8 && isa_has(isa, EXT_ZVE64D));
}

static bool floats_are_legal(const struct isa *isa, const struct insn *insn,
                             const struct vector_layout *layout)
{
    bool to_integer = insn->function == FN_FTOI || insn->function == FN_FTOU;
    bool from_integer = insn->function == FN_ITOF || insn->function == FN_UTOF;
    if (to_integer || from_integer)
        return holds_floats(isa, to_integer ? layout->a.size : layout->d.size);
    return holds_floats(isa, layout->sew) && holds_floats(isa, layout->width);
}

/* Sections 7.9 and 16.6. */
static struct vector_layout whole_registers(const struct isa *isa, const struct insn *insn,
                                            unsigned vtype)
{
    bool is_move = insn->kind == KIND_VPERMUTE;
    uint8_t count = insn->fields;
    uint8_t size = (uint8_t)(!is_move                ? encoded_size(insn)
                             : vtype & VTYPE_ILLEGAL ? 1
                                                     : vtype_element_size(vtype));
    struct vector_layout layout = {
        .sew = size,
        .width = size,
        .vlmax = (uint16_t)(count * isa->vlen / 8 / size),
        .d = {insn->rd, count, size, (uint8_t)(8 * count)},
    };
    if (is_move)
        layout.a = (struct vector_operand){insn->rs2, count, size, layout.d.eighths};
    layout.legal = is_power_of_two(count) && (layout.d.reg | layout.a.reg) % count == 0 &&
                   size <= isa_element_bytes(isa);
    return layout;
}

struct vector_layout vector_layout_of(const struct isa *isa, const struct insn *insn,
                                      unsigned vtype)
{
    if (insn_ignores_vtype(insn))
        return whole_registers(isa, insn, vtype);

    struct vector_layout layout = {.sew = (uint8_t)vtype_element_size(vtype),
                                   .vlmax = (uint16_t)vtype_vlmax(isa, vtype)};
    if (vtype & VTYPE_ILLEGAL || !place(&layout.d, isa, insn, vtype, insn->rd_role, insn->rd) ||
        !place(&layout.a, isa, insn, vtype, insn->rs2_role, insn->rs2) ||
        !place(&layout.b, isa, insn, vtype, insn->rs1_role, insn->rs1))
        return layout;
    layout.width = MAX(layout.sew, MAX(layout.d.size, layout.a.size));

    /* Sections 18.2 and 18.3. */
    bool left_out = (insn->function == FN_INDEXED && layout.a.size * 8 > isa->xlen) ||
                    (insn_has(insn, NEEDS_V_AT_64) && layout.sew == 8 && !isa_has(isa, EXT_V));
    layout.legal = !left_out && destination_is_legal(insn, &layout) &&
                   (!insn_is_float(insn) || floats_are_legal(isa, insn, &layout));
    return layout;
}
