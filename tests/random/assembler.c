#include "assembler.h"

#include <assert.h>

const struct row *row_named(const char *name)
{
    const struct row *row = isa_table;
    while (strcmp(row->name, name) != 0) {
        row++;
        assert(row < isa_table + isa_table_size);
    }
    return row;
}

static uint32_t place_immediate(enum immediate kind, uint32_t imm)
{
    switch (kind) {
    case IMM_S: return (uint32_t)(bit_field(imm, 11, 5) << 25 | bit_field(imm, 4, 0) << 7);
    case IMM_B:
        return (uint32_t)(bit_field(imm, 12, 12) << 31 | bit_field(imm, 10, 5) << 25 |
                          bit_field(imm, 4, 1) << 8 | bit_field(imm, 11, 11) << 7);
    case IMM_J:
        return (uint32_t)(bit_field(imm, 20, 20) << 31 | bit_field(imm, 10, 1) << 21 |
                          bit_field(imm, 11, 11) << 20 | bit_field(imm, 19, 12) << 12);
    case IMM_U: return imm & 0xfffff000;
    default: return imm << 20;
    }
}

uint32_t encode(const struct row *row, unsigned rd, unsigned rs1, unsigned rs2, int32_t imm)
{
    return row->match | rd << 7 | rs1 << 15 | rs2 << 20 |
           place_immediate(row->format->immediate, (uint32_t)imm);
}

void emit_bits(struct assembler *a, uint32_t bits)
{
    unsigned length = (bits & 3) == 3 ? 4 : 2;
    assert(a->here + length <= a->end);
    store_le(a->bytes + a->here, length, bits);
    a->here += length;
}

uint32_t emit(struct assembler *a, const char *name, unsigned rd, unsigned rs1, unsigned rs2,
              int32_t imm)
{
    emit_bits(a, encode(row_named(name), rd, rs1, rs2, imm));
    return a->here - 4;
}

void emit_number(struct assembler *a, unsigned rd, int32_t number)
{
    int32_t low = (int32_t)sign_extend((uint32_t)number, 12);
    if (low != number)
        emit(a, "lui", rd, 0, 0, number - low);
    emit(a, "addi", rd, low != number ? rd : 0, 0, low);
}

void emit_address(struct assembler *a, unsigned rd, uint32_t place)
{
    int32_t distance = (int32_t)(place - a->here);
    int32_t low = (int32_t)sign_extend((uint32_t)distance, 12);
    emit(a, "auipc", rd, 0, 0, distance - low);
    emit(a, "addi", rd, rd, 0, low);
}

void emit_load(struct assembler *a, unsigned rd, unsigned base, size_t offset)
{
    emit(a, a->isa->xlen == 32 ? "lw" : "ld", rd, base, 0, (int32_t)offset);
}

void emit_store(struct assembler *a, unsigned rs, unsigned base, size_t offset)
{
    emit(a, a->isa->xlen == 32 ? "sw" : "sd", 0, base, rs, (int32_t)offset);
}

void emit_whole(struct assembler *a, const char *name, unsigned reg, unsigned count, unsigned base)
{
    emit_bits(a, encode(row_named(name), reg, base, 0, 0) | (count - 1) << 29);
}

void aim(struct assembler *a, uint32_t from, uint32_t to)
{
    uint32_t bits = (uint32_t)load_le(a->bytes + from, 4);
    enum immediate kind = decode(a->isa, bits).row->format->immediate;
    assert(sign_extend(to - from, kind == IMM_B ? 13 : 21) == (int32_t)(to - from));
    store_le(a->bytes + from, 4, bits | place_immediate(kind, to - from));
}
