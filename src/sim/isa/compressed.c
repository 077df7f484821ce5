/* The C extension: each row rebuilds the 32-bit instruction that it abbreviates. */
#include "sim/isa/insn.h"

/* Where a register number comes from. */
enum source { X0, RA, SP, HIGH, LOW, HIGH3, LOW3 };

/* Where the immediate goes in the 32-bit instruction. */
enum place { NONE, I, S, B, U, J };

enum { SIGNED = 1, NONZERO_IMM = 2, NONZERO_HIGH = 4, RV32 = 8, RV64 = 16 };

/*
 * `scatter` lists, as the specification does, which bit of the immediate is in each instruction bit
 * from 12 down to 2; '.' is none, and letters go on from 10. The first row that matches decides.
 */
static const struct compressed_row {
    uint16_t mask, match;
    uint32_t full;
    enum source rd, rs1, rs2;
    enum place place;
    const char *scatter;
    unsigned flags;
} rows[] = {
    /* clang-format off */
    {0xe003, 0x0000, 0x00000013, LOW3,  SP,    X0,   I,    "54987623...", NONZERO_IMM},    /* addi4spn */
    {0xe003, 0x2000, 0x00003007, LOW3,  HIGH3, X0,   I,    "543...76...", 0},              /* fld */
    {0xe003, 0x4000, 0x00002003, LOW3,  HIGH3, X0,   I,    "543...26...", 0},              /* lw */
    {0xe003, 0x6000, 0x00002007, LOW3,  HIGH3, X0,   I,    "543...26...", RV32},           /* flw */
    {0xe003, 0x6000, 0x00003003, LOW3,  HIGH3, X0,   I,    "543...76...", RV64},           /* ld */
    {0xe003, 0xa000, 0x00003027, X0,    HIGH3, LOW3, S,    "543...76...", 0},              /* fsd */
    {0xe003, 0xc000, 0x00002023, X0,    HIGH3, LOW3, S,    "543...26...", 0},              /* sw */
    {0xe003, 0xe000, 0x00002027, X0,    HIGH3, LOW3, S,    "543...26...", RV32},           /* fsw */
    {0xe003, 0xe000, 0x00003023, X0,    HIGH3, LOW3, S,    "543...76...", RV64},           /* sd */

    {0xe003, 0x0001, 0x00000013, HIGH,  HIGH,  X0,   I,    "5.....43210", SIGNED},         /* addi */
    {0xe003, 0x2001, 0x0000006f, RA,    X0,    X0,   J,    "b498a673215", SIGNED | RV32},  /* jal */
    {0xe003, 0x2001, 0x0000001b, HIGH,  HIGH,  X0,   I,    "5.....43210", SIGNED | NONZERO_HIGH},
    {0xe003, 0x4001, 0x00000013, HIGH,  X0,    X0,   I,    "5.....43210", SIGNED},         /* li */
    {0xef83, 0x6101, 0x00000013, SP,    SP,    X0,   I,    "9.....46875", SIGNED | NONZERO_IMM},
    {0xe003, 0x6001, 0x00000037, HIGH,  X0,    X0,   U,    "h.....gfedc", SIGNED | NONZERO_IMM},
    {0xec03, 0x8001, 0x00005013, HIGH3, HIGH3, X0,   I,    "5.....43210", 0},              /* srli */
    {0xec03, 0x8401, 0x40005013, HIGH3, HIGH3, X0,   I,    "5.....43210", 0},              /* srai */
    {0xec03, 0x8801, 0x00007013, HIGH3, HIGH3, X0,   I,    "5.....43210", SIGNED},         /* andi */
    {0xfc63, 0x8c01, 0x40000033, HIGH3, HIGH3, LOW3, NONE, "", 0},                         /* sub */
    {0xfc63, 0x8c21, 0x00004033, HIGH3, HIGH3, LOW3, NONE, "", 0},                         /* xor */
    {0xfc63, 0x8c41, 0x00006033, HIGH3, HIGH3, LOW3, NONE, "", 0},                         /* or */
    {0xfc63, 0x8c61, 0x00007033, HIGH3, HIGH3, LOW3, NONE, "", 0},                         /* and */
    {0xfc63, 0x9c01, 0x4000003b, HIGH3, HIGH3, LOW3, NONE, "", RV64},                      /* subw */
    {0xfc63, 0x9c21, 0x0000003b, HIGH3, HIGH3, LOW3, NONE, "", RV64},                      /* addw */
    {0xe003, 0xa001, 0x0000006f, X0,    X0,    X0,   J,    "b498a673215", SIGNED},         /* j */
    {0xe003, 0xc001, 0x00000063, X0,    HIGH3, X0,   B,    "843...76215", SIGNED},         /* beqz */
    {0xe003, 0xe001, 0x00001063, X0,    HIGH3, X0,   B,    "843...76215", SIGNED},         /* bnez */

    {0xe003, 0x0002, 0x00001013, HIGH,  HIGH,  X0,   I,    "5.....43210", 0},              /* slli */
    {0xe003, 0x2002, 0x00003007, HIGH,  SP,    X0,   I,    "5.....43876", 0},              /* fldsp */
    {0xe003, 0x4002, 0x00002003, HIGH,  SP,    X0,   I,    "5.....43276", NONZERO_HIGH},   /* lwsp */
    {0xe003, 0x6002, 0x00002007, HIGH,  SP,    X0,   I,    "5.....43276", RV32},           /* flwsp */
    {0xe003, 0x6002, 0x00003003, HIGH,  SP,    X0,   I,    "5.....43876", NONZERO_HIGH},   /* ldsp */
    {0xf07f, 0x8002, 0x00000067, X0,    HIGH,  X0,   NONE, "", NONZERO_HIGH},              /* jr */
    {0xf003, 0x8002, 0x00000033, HIGH,  X0,    LOW,  NONE, "", 0},                         /* mv */
    {0xffff, 0x9002, 0x00100073, X0,    X0,    X0,   NONE, "", 0},                         /* ebreak */
    {0xf07f, 0x9002, 0x00000067, RA,    HIGH,  X0,   NONE, "", 0},                         /* jalr */
    {0xf003, 0x9002, 0x00000033, HIGH,  HIGH,  LOW,  NONE, "", 0},                         /* add */
    {0xe003, 0xa002, 0x00003027, X0,    SP,    LOW,  S,    "543876.....", 0},              /* fsdsp */
    {0xe003, 0xc002, 0x00002023, X0,    SP,    LOW,  S,    "543276.....", 0},              /* swsp */
    {0xe003, 0xe002, 0x00002027, X0,    SP,    LOW,  S,    "543276.....", RV32},           /* fswsp */
    {0xe003, 0xe002, 0x00003023, X0,    SP,    LOW,  S,    "543876.....", RV64},           /* sdsp */
    /* clang-format on */
};

static uint32_t register_from(enum source source, uint16_t bits)
{
    switch (source) {
    case HIGH: return (uint32_t)bit_field(bits, 11, 7);
    case LOW: return (uint32_t)bit_field(bits, 6, 2);
    case HIGH3: return (uint32_t)bit_field(bits, 9, 7) + 8;
    case LOW3: return (uint32_t)bit_field(bits, 4, 2) + 8;
    default: return source;
    }
}

static uint64_t gather_immediate(const struct compressed_row *row, uint16_t bits)
{
    uint64_t value = 0;
    for (unsigned i = 0; row->scatter[i]; i++) {
        char digit = row->scatter[i];
        if (digit == '.' || !bit_field(bits, 12 - i, 12 - i))
            continue;
        uint64_t bit = (uint64_t)1 << (digit <= '9' ? digit - '0' : digit - 'a' + 10);
        value += i == 0 && row->flags & SIGNED ? -bit : bit;
    }
    return value;
}

static uint64_t place_immediate(enum place place, uint64_t value)
{
    switch (place) {
    case I: return value << 20;
    case S: return value >> 5 << 25 | bit_field(value, 4, 0) << 7;
    case B:
        return bit_field(value, 12, 12) << 31 | bit_field(value, 10, 5) << 25 |
               bit_field(value, 4, 1) << 8 | bit_field(value, 11, 11) << 7;
    case J:
        return bit_field(value, 20, 20) << 31 | bit_field(value, 10, 1) << 21 |
               bit_field(value, 11, 11) << 20 | bit_field(value, 19, 12) << 12;
    default: return value;
    }
}

uint32_t compressed_expand(uint16_t bits, unsigned xlen)
{
    for (const struct compressed_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if ((bits & row->mask) != row->match || row->flags & (xlen == 32 ? RV64 : RV32))
            continue;
        uint64_t immediate = gather_immediate(row, bits);
        if ((row->flags & NONZERO_IMM && !immediate) ||
            (row->flags & NONZERO_HIGH && !register_from(HIGH, bits)))
            return 0;
        return row->full | register_from(row->rd, bits) << 7 | register_from(row->rs1, bits) << 15 |
               register_from(row->rs2, bits) << 20 |
               (uint32_t)place_immediate(row->place, immediate);
    }
    return 0;
}
