/* One random instruction: a row of the table with its open bits rolled, or any bits at all. */
#include "program.h"

#include "sim/csr.h"
#include "sim/isa/softfloat.h"

unsigned roll_free_register(struct writer *w)
{
    for (;;) {
        unsigned reg = one_in(w->dice, 2) ? w->favourites + below(w->dice, 4) : below(w->dice, 32);
        if (reg && !(w->reserved >> reg & 1))
            return reg;
    }
}

/* Favourites make registers alias; multiples of a group's size make vector operands legal. */
static uint32_t roll_field(struct writer *w, enum role role)
{
    unsigned reg = below(w->dice, 32);
    if (role >= ROLE_V)
        return one_in(w->dice, 4) ? reg : reg & (one_in(w->dice, 2) ? 24 : 30);
    return one_in(w->dice, 2) ? w->favourites + reg % 4 : one_in(w->dice, 10) ? 0 : reg;
}

static uint32_t roll_csr(struct writer *w)
{
    static const uint16_t portable[] = {CSR_FFLAGS, CSR_FRM,      CSR_FCSR, CSR_VXSAT,
                                        CSR_VXRM,   CSR_VCSR,     CSR_VL,   CSR_VTYPE,
                                        CSR_VLENB,  CSR_MSCRATCH, 0x123};
    static const uint16_t timely[] = {CSR_MCYCLE, CSR_MINSTRET, CSR_MIP, CSR_TIME};
    return w->program->style == WILD && one_in(w->dice, 3) ? ONE_OF(w->dice, timely)
                                                           : ONE_OF(w->dice, portable);
}

static uint32_t roll_row(struct writer *w, const struct row *row)
{
    const struct format *format = row->format;
    uint32_t bits = (uint32_t)roll(w->dice);
    if (format->immediate == IMM_CSR)
        bits = (bits & 0xfffff) | roll_csr(w) << 20;
    else if (format->immediate == IMM_VTYPE && !one_in(w->dice, 8))
        bits = (bits & 0xfffff) | roll_vtype(w->dice, w->a->isa) << 20;
    else if (format->immediate == IMM_I && one_in(w->dice, 2))
        bits = (bits & 0xfffff) | (uint32_t)roll_value(w->dice, EDGY_INTEGERS, 2) << 20;
    else if (format->immediate == IMM_J)
        bits = encode(row, 0, 0, 0, 2 * between(w->dice, -300, 300));
    if (format->rounds && one_in(w->dice, 2))
        bits |= ROUND_DYNAMIC << 12;
    if (row->unit == UNIT_MEMORY && row->kind >= KIND_VLOAD && one_in(w->dice, 2))
        bits &= 0x1fffffff; /* one field */

    const struct {
        enum role role;
        unsigned shift;
    } fields[] = {{format->rd, 7}, {format->rs1, 15}, {format->rs2, 20}, {format->rs3, 27}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].role != ROLE_NONE) {
            bool any = fields[i].shift == 15 && row->kind >= KIND_VINTEGER && one_in(w->dice, 2);
            bits = (bits & ~(31U << fields[i].shift)) | roll_field(w, any ? ROLE_X : fields[i].role)
                                                            << fields[i].shift;
        }
    return (bits & ~row_mask(row)) | row->match;
}

static bool is_free(const struct writer *w, unsigned reg)
{
    return reg && !(w->reserved >> reg & 1);
}

/* Whether the program can go on after it, in a way that the rest of this file can set up. */
static bool is_usable(const struct writer *w, const struct insn *insn)
{
    const struct program *program = w->program;
    if ((insn->rd_role == ROLE_X && w->reserved >> insn->rd & 1) ||
        (program->shuns && program->shuns(program, insn, w->vtype)))
        return false;
    if (insn->row->unit == UNIT_MEMORY || insn->kind == KIND_JALR)
        return is_free(w, insn->rs1) && (insn->function != FN_STRIDED || !insn->rs2 ||
                                         (is_free(w, insn->rs2) && insn->rs2 != insn->rs1));
    if (insn->kind == KIND_SYSTEM)
        return insn->function == FN_ECALL || insn->function == FN_FENCE_I ||
               (insn->function == FN_EBREAK && !(program->isa->quirks & QUIRK_EBREAK_HALTS));
    if (insn->kind == KIND_VSET && insn->rs2_role == ROLE_X)
        return is_free(w, insn->rs2);
    /* A jump needs room for its landing, and in a branch's reach there is not much. */
    int distance = insn->imm < 0 ? -insn->imm : insn->imm;
    return !insn_is_jump(insn) ||
           (distance >= 12 && distance <= (program->style == SINGLES ? 4096 : 40) &&
            (distance % 4 == 0 || isa_has(program->isa, EXT_C)));
}

static struct insn roll_instruction(struct writer *w)
{
    const struct isa *isa = w->a->isa;
    bool anything_goes = one_in(w->dice, w->program->style == SINGLES ? 8 : 40);
    for (;;) {
        /* Scalar code has fewer rows, but is what holds a real program together. */
        bool common = w->program->style != SINGLES && one_in(w->dice, 4);
        const struct row *row =
            &isa_table[below(w->dice, (unsigned)(common ? row_named("fence") - isa_table
                                                        : (ptrdiff_t)isa_table_size))];
        enum { FROM_ROW, COMPRESSED, ONE_BIT_OFF } source = FROM_ROW;
        if (one_in(w->dice, 8) && isa_has(isa, EXT_C))
            source = COMPRESSED;
        else if (anything_goes && one_in(w->dice, 2))
            source = ONE_BIT_OFF;
        for (int attempt = 0; attempt < 60; attempt++) {
            uint32_t bits = source == COMPRESSED
                                ? (below(w->dice, 1 << 14) << 2) + below(w->dice, 3)
                                : roll_row(w, row);
            if (source == ONE_BIT_OFF)
                bits ^= 1U << between(w->dice, 2, 31);
            struct insn insn = decode(isa, bits);
            bool legal = insn.kind != KIND_ILLEGAL &&
                         (!insn_is_vector(&insn) || vector_layout_of(isa, &insn, w->vtype).legal);
            bool as_meant = source == FROM_ROW ? insn.row == row || insn.kind == KIND_ILLEGAL
                                               : insn.kind != KIND_CSR;
            if ((legal || anything_goes) && as_meant && is_usable(w, &insn))
                return insn;
        }
    }
}

/* ---- Giving it something to work on ---- */

static void point_at_pool(struct writer *w, unsigned reg, enum flavour flavour, unsigned size)
{
    emit_address(w->a, reg,
                 pool_place(flavour, size) + 8 * below(w->dice, (POOL_SIZE - MAX_GROUP_BYTES) / 8));
}

static enum flavour floats(const struct writer *w)
{
    return w->calm ? CALM_FLOATS : EDGY_FLOATS;
}

static void refresh_float(struct writer *w, enum role role, unsigned reg, unsigned size)
{
    if (role != ROLE_F || (size != 4 && size != 8) ||
        !isa_has(w->a->isa, size == 4 ? EXT_F : EXT_D) || one_in(w->dice, 6))
        return;
    unsigned base = roll_free_register(w);
    point_at_pool(w, base, floats(w), size);
    emit(w->a, size == 4 ? "flw" : "fld", reg, base, 0, 0);
}

static void refresh_vector(struct writer *w, struct vector_operand operand, enum flavour flavour)
{
    if (!operand.size)
        return;
    unsigned base = roll_free_register(w);
    point_at_pool(w, base, flavour, operand.size);
    emit_whole(w->a, "vlre", operand.reg, operand.count, base);
}

static void prepare_vector(struct writer *w, const struct insn *insn)
{
    struct vector_layout layout = vector_layout_of(w->a->isa, insn, w->vtype);
    bool from_integer = insn->function == FN_ITOF || insn->function == FN_UTOF;
    enum flavour flavour = insn_is_float(insn) && !from_integer ? floats(w) : EDGY_INTEGERS;
    if (!layout.legal)
        return;
    if (w->program->style == SINGLES || one_in(w->dice, flavour == CALM_FLOATS ? 1 : 4)) {
        if (insn_has(insn, READS_VD))
            refresh_vector(w, layout.d, flavour);
        refresh_vector(w, layout.a, flavour);
        refresh_vector(w, layout.b, insn->function == FN_GATHER ? SMALL_INTEGERS : flavour);
    }
    if (insn->function == FN_INDEXED)
        refresh_vector(w, layout.a, SMALL_INTEGERS);
    refresh_float(w, insn->rs1_role, insn->rs1, layout.sew);
    if (insn->kind == KIND_VPERMUTE && insn->rs1_role == ROLE_X && is_free(w, insn->rs1) &&
        !one_in(w->dice, 4))
        emit(w->a, "addi", insn->rs1, 0, 0, between(w->dice, 0, layout.vlmax));
}

static void prepare_address(struct writer *w, const struct insn *insn)
{
    int32_t offset = between(w->dice, -SCRATCH_SIZE / 2 - 100, -SCRATCH_SIZE / 2 + 100);
    /* Whether an sc that would fail anyway can trap is for the implementation to say. */
    bool must_work = insn->function == FN_SC && w->program->style != WILD;
    if (must_work || !one_in(w->dice, 4))
        offset &= -8;
    if (insn->function == FN_STRIDED && insn->rs2) {
        int most = 1800 / (int)MAX(vtype_vlmax(w->a->isa, w->vtype), 16);
        emit_number(w->a, insn->rs2, between(w->dice, -most, most));
    }
    if (!must_work && one_in(w->dice, 30)) {
        emit_number(w->a, insn->rs1, NOWHERE);
    } else if (w->program->style == WILD && one_in(w->dice, 20)) {
        uint32_t edge = one_in(w->dice, 2) ? MEMORY_SIZE : RAM_AT;
        emit_address(w->a, insn->rs1, edge - (uint32_t)insn->imm - below(w->dice, 40));
    } else {
        emit_number(w->a, insn->rs1, offset - insn->imm);
        emit(w->a, "add", insn->rs1, insn->rs1, X_RECORD, 0);
    }
}

static void prepare_vset(struct writer *w, const struct insn *insn)
{
    uint64_t vtype = (uint64_t)insn->imm;
    if (insn->rs1_role == ROLE_X && is_free(w, insn->rs1) && !one_in(w->dice, 4))
        emit(w->a, "andi", insn->rs1, insn->rs1, 0, (1 << between(w->dice, 1, 8)) - 1);
    if (insn->rs2_role == ROLE_X) {
        vtype = one_in(w->dice, 8) ? below(w->dice, 1024) : roll_vtype(w->dice, w->a->isa);
        emit_number(w->a, insn->rs2, (int32_t)vtype);
    }
    w->vtype = vtype_accept(w->a->isa, vtype);
}

/* Zeros, which are illegal, fill the gap. The way on that is not taken counts in a register. */
static void write_jump(struct writer *w, const struct insn *insn)
{
    struct assembler *a = w->a;
    unsigned witness = roll_free_register(w);
    int32_t distance = insn->kind == KIND_JALR ? 16 : insn->imm;
    if (insn->kind == KIND_JALR) {
        uint32_t askew = below(w->dice, isa_has(a->isa, EXT_C) ? 2 : 3);
        emit_address(a, insn->rs1, a->here + 8 + (uint32_t)(distance - insn->imm) + askew);
    }
    uint32_t place = a->here, out = 0;
    if (distance < 0) {
        emit(a, "jal", 0, 0, 0, 4 - distance);
        out = emit(a, "jal", 0, 0, 0, 0);
        a->here = place + (uint32_t)(4 - distance);
    }
    emit_bits(a, insn->bits);
    emit(a, "addi", witness, witness, 0, 1);
    if (distance > 0) {
        out = emit(a, "jal", 0, 0, 0, 0);
        a->here = place + (uint32_t)distance;
    }
    aim(a, out, a->here);
}

struct insn write_instruction(struct writer *w)
{
    struct insn insn = roll_instruction(w);
    if (insn.kind != KIND_ILLEGAL)
        w->program->uses[insn.row - isa_table]++;
    if (insn_is_jump(&insn)) {
        write_jump(w, &insn);
        return insn;
    }
    if (insn_is_vector(&insn)) {
        prepare_vector(w, &insn);
    } else if (insn.kind == KIND_VSET) {
        prepare_vset(w, &insn);
    } else if (insn.kind == KIND_FLOAT && (w->program->style == SINGLES || w->calm)) {
        refresh_float(w, insn.rs1_role, insn.rs1, insn.row->source_size);
        refresh_float(w, insn.rs2_role, insn.rs2, insn.row->source_size);
        refresh_float(w, insn.row->format->rs3, insn.rs3, insn.row->source_size);
    }
    if (insn.row->unit == UNIT_MEMORY)
        prepare_address(w, &insn);

    unsigned vlmax = insn_is_vector(&insn) ? vector_layout_of(w->a->isa, &insn, w->vtype).vlmax : 0;
    bool resumes = w->program->style != TAME && insn_is_vector(&insn) &&
                   one_in(w->dice, w->program->style == WILD ? 40 : 10);
    w->vstart = resumes ? below(w->dice, MIN(MAX(vlmax, 1), 32)) : 0;
    if (resumes)
        emit(w->a, "csrrwi", 0, w->vstart, 0, CSR_VSTART);
    if (insn.function == FN_SC) {
        emit(w->a, insn.row->size == 4 ? "lr.w" : "lr.d", 0, insn.rs1, 0, 0);
        if (one_in(w->dice, 3))
            emit(w->a, insn.row->name, 0, insn.rs1, 0, 0); /* uses the reservation up */
    }
    emit_bits(w->a, insn.bits);
    return insn;
}

void write_access(struct writer *w, unsigned base)
{
    for (;;) {
        const struct row *row = &isa_table[below(w->dice, (unsigned)isa_table_size)];
        uint32_t bits = roll_row(w, row);
        if (row->kind == KIND_LOAD || row->kind == KIND_STORE)
            bits =
                encode(row, row->kind == KIND_LOAD ? roll_free_register(w) : 0, 0,
                       row->kind == KIND_STORE ? below(w->dice, 32) : 0, between(w->dice, -24, 24));
        else if ((row->kind != KIND_VLOAD && row->kind != KIND_VSTORE) || row->function != FN_UNIT)
            continue;
        struct insn insn = decode(w->a->isa, (bits & ~(31U << 15)) | base << 15);
        if (insn.row == row &&
            (!insn_is_vector(&insn) || vector_layout_of(w->a->isa, &insn, w->vtype).legal)) {
            emit_bits(w->a, insn.bits);
            return;
        }
    }
}
