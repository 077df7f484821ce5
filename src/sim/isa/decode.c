/* From an instruction's bits to its row and operands. */
#include "sim/isa/insn.h"

static const struct format no_operands = {0};
static const struct row illegal = {
    .name = "illegal", .format = &no_operands, .kind = KIND_ILLEGAL, .unit = UNIT_SYSTEM};

static int32_t immediate(enum immediate kind, uint32_t bits)
{
    switch (kind) {
    case IMM_NONE: return 0;
    case IMM_I: return (int32_t)bits >> 20;
    case IMM_S:
        return (int32_t)sign_extend(bit_field(bits, 31, 25) << 5 | bit_field(bits, 11, 7), 12);
    case IMM_B:
        return (int32_t)sign_extend(bit_field(bits, 31, 31) << 12 | bit_field(bits, 7, 7) << 11 |
                                        bit_field(bits, 30, 25) << 5 | bit_field(bits, 11, 8) << 1,
                                    13);
    case IMM_U: return (int32_t)(bits & 0xfffff000);
    case IMM_J:
        return (int32_t)sign_extend(bit_field(bits, 31, 31) << 20 | bit_field(bits, 19, 12) << 12 |
                                        bit_field(bits, 20, 20) << 11 |
                                        bit_field(bits, 30, 21) << 1,
                                    21);
    case IMM_SHIFT: return (int32_t)bit_field(bits, 25, 20);
    case IMM_CSR: return (int32_t)bit_field(bits, 31, 20);
    case IMM_VTYPE: return (int32_t)bit_field(bits, bits >> 31 ? 29 : 30, 20);
    }
    return 0;
}

static const struct row *find_row(const struct isa *isa, uint32_t bits)
{
    unsigned other_xlen = isa->xlen == 32 ? ONLY_RV64 : ONLY_RV32;
    unsigned other_core = isa->quirks & QUIRK_CORAL_INSTRUCTIONS ? NOT_ON_CORAL : ONLY_CORAL;
    for (const struct row *row = isa_table; row < isa_table + isa_table_size; row++) {
        if ((bits ^ row->match) & 0x7f || (bits & row_mask(row)) != row->match ||
            (row->funct3s && !(row->funct3s >> bit_field(bits, 14, 12) & 1)))
            continue;
        bool present = isa_has(isa, row->extensions) && !(row->flags & (other_xlen | other_core));
        return present ? row : &illegal;
    }
    return &illegal;
}

/* In vector arithmetic, funct3 says what the rs1 field holds. */
static void apply_vector_form(struct insn *insn)
{
    if (insn->rs1_role == ROLE_NONE)
        return;
    if (insn->funct3 == IVX || insn->funct3 == MVX) {
        insn->rs1_role = ROLE_X;
    } else if (insn->funct3 == FVF) {
        insn->rs1_role = ROLE_F;
    } else if (insn->funct3 == IVI) {
        insn->rs1_role = ROLE_IMMEDIATE;
        insn->imm = insn_has(insn, UNSIGNED_IMM) ? insn->rs1 : (int32_t)sign_extend(insn->rs1, 5);
    }
}

static struct insn take_apart(const struct row *row, uint32_t bits)
{
    const struct format *format = row->format;
    struct insn insn = {
        .row = row,
        .imm = immediate(format->immediate, bits),
        .kind = row->kind,
        .function = row->function,
        .rd = (uint8_t)bit_field(bits, 11, 7),
        .rs1 = (uint8_t)bit_field(bits, 19, 15),
        .rs2 = (uint8_t)bit_field(bits, 24, 20),
        .rs3 = (uint8_t)bit_field(bits, 31, 27),
        .rd_role = format->rd,
        .rs1_role = format->rs1,
        .rs2_role = format->rs2,
        .funct3 = (uint8_t)bit_field(bits, 14, 12),
        .fields = 1,
    };
    if (insn_is_vector(&insn)) {
        insn.uses_v0 = !bit_field(bits, 25, 25);
        if (insn.kind == KIND_VLOAD || insn.kind == KIND_VSTORE)
            insn.fields = (uint8_t)(bit_field(bits, 31, 29) + 1);
        else if (insn.function == FN_WHOLE)
            insn.fields = (uint8_t)(insn.rs1 + 1);
        else
            apply_vector_form(&insn);
    }
    return insn;
}

static bool is_reserved(const struct isa *isa, const struct insn *insn)
{
    const struct format *format = insn->row->format;
    if (format->immediate == IMM_SHIFT)
        return insn->imm >= (int32_t)(insn_has(insn, WORD) ? 32 : isa->xlen);
    return format->rounds && (insn->funct3 == 5 || insn->funct3 == 6);
}

struct insn decode(const struct isa *isa, uint32_t bits)
{
    bool compressed = (bits & 3) != 3 && isa_has(isa, EXT_C);
    if (compressed)
        bits &= 0xffff;
    uint32_t full = compressed ? compressed_expand((uint16_t)bits, isa->xlen) : bits;

    struct insn insn = take_apart(find_row(isa, full), full);
    if (is_reserved(isa, &insn))
        insn = take_apart(&illegal, full);
    insn.bits = bits;
    insn.length = compressed ? 2 : 4;
    return insn;
}
