/* What vtype makes of a vector instruction's operands, and whether the result is legal. */
#ifndef SIM_ISA_VECTOR_H
#define SIM_ISA_VECTOR_H

#include "sim/isa/insn.h"

enum { MAX_VLENB = MAX_VLEN / 8, MAX_GROUP_BYTES = 8 * MAX_VLENB };

/* vtype is kept as its low eight bits and this flag, wherever XLEN puts that. */
enum { VTYPE_ILLEGAL = 1 << 8 };

struct vector_config {
    uint16_t vtype, vl;
};

/* SEW, in bytes. */
static inline unsigned vtype_element_size(unsigned vtype)
{
    return 1U << bit_field(vtype, 5, 3);
}

/* LMUL, in eighths of a register. */
static inline unsigned vtype_eighths(unsigned vtype)
{
    return 1U << ((vtype + 3) & 7);
}

static inline unsigned vtype_vlmax(const struct isa *isa, unsigned vtype)
{
    return vtype & VTYPE_ILLEGAL ? 0
                                 : isa->vlen * vtype_eighths(vtype) >> (6 + bit_field(vtype, 5, 3));
}

/* What vtype becomes when a program asks for `requested`. */
static inline unsigned vtype_accept(const struct isa *isa, uint64_t requested)
{
    unsigned vtype = requested & 0xff, eighths = vtype_eighths(vtype);
    if (requested == vtype && eighths <= 64 &&
        vtype_element_size(vtype) * 8 <= isa_element_bytes(isa) * MIN(eighths, 8))
        return vtype;
    return VTYPE_ILLEGAL | (isa->quirks & QUIRK_VILL_KEEPS_VTYPE ? vtype : 0);
}

/* The outcome of a vset instruction. Its register operands are ignored if it has none. */
static inline struct vector_config vector_configure(const struct isa *isa, const struct insn *insn,
                                                    struct vector_config old, uint64_t rs1,
                                                    uint64_t rs2)
{
    unsigned vtype = vtype_accept(isa, insn->rs2_role == ROLE_X ? rs2 : (uint64_t)insn->imm);
    uint64_t wanted = insn->rs1_role == ROLE_IMMEDIATE ? insn->rs1
                      : insn->rs1                      ? rs1
                      : insn->rd                       ? UINT64_MAX
                                                       : old.vl;
    unsigned vlmax = vtype_vlmax(isa, vtype);
    return (struct vector_config){(uint16_t)vtype, (uint16_t)MIN(wanted, vlmax)};
}

struct vector_operand {
    uint8_t reg;
    uint8_t count;   /* registers in the group; 0 if the operand is not a vector */
    uint8_t size;    /* bytes per element; 0 for a mask */
    uint8_t eighths; /* EMUL */
};

/* a is vs2 and b is vs1. For a segment access, d is the first field's group. */
struct vector_layout {
    bool legal;
    uint8_t sew;    /* in bytes */
    uint8_t width;  /* the widest element, in which the function is computed */
    uint16_t vlmax; /* the elements in d, for instructions that ignore vtype */
    struct vector_operand d, a, b;
};

struct vector_layout vector_layout_of(const struct isa *isa, const struct insn *insn,
                                      unsigned vtype);

/* Whether it moves whole registers, whatever vtype and vl are. */
static inline bool insn_ignores_vtype(const struct insn *insn)
{
    return insn->function == FN_WHOLE;
}

static inline bool insn_is_masked(const struct insn *insn)
{
    return insn->uses_v0 && !insn_has(insn, V0_OPERAND);
}

/* The groups in d, which follow one another. */
static inline unsigned insn_segment_fields(const struct insn *insn)
{
    return insn_ignores_vtype(insn) ? 1 : insn->fields;
}

#endif
