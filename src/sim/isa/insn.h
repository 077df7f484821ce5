/*
 * The instruction set, described once. RISC-V Unprivileged ISA 20240411, with RVV 1.0.
 *
 * A row of the table gives an instruction's encoding and three independent facts about it:
 *  - its kind: how operands get to it and its result away, which is what an engine dispatches on;
 *  - its function: the arithmetic, shared by `add`, `addiw`, `vadd`, `vwaddu` and `vredsum`;
 *  - its format: which fields are operands, in which register file, and how wide.
 */
#ifndef SIM_ISA_INSN_H
#define SIM_ISA_INSN_H

#include "machine/isa.h"

enum kind {
    /* rd = function(rs1, rs2 or the immediate) */
    KIND_INTEGER,
    KIND_LUI,
    KIND_AUIPC,
    KIND_LOAD, /* to either scalar file */
    KIND_STORE,
    KIND_BRANCH,
    KIND_JAL,
    KIND_JALR,
    KIND_FENCE,
    KIND_ATOMIC,
    KIND_FLOAT,
    KIND_CSR,
    KIND_SYSTEM,
    KIND_VSET,
    /* ORDER: the vector kinds come last. */
    KIND_VLOAD,
    KIND_VSTORE,
    KIND_VINTEGER, /* vd[i] = function(vs2[i], vs1[i] or a scalar, vd[i]) */
    KIND_VFLOAT,
    KIND_VREDUCE,
    KIND_VMASK,
    KIND_VPERMUTE,
    KIND_ILLEGAL,
};

/* Functions that have a scalar integer instruction. */
/* clang-format off */
#define SCALAR_FUNCTIONS(X)                                                                      \
    X(ADD) X(SUB) X(AND) X(OR) X(XOR) X(SLL) X(SRL) X(SRA) X(LT) X(LTU) X(MUL) X(MULH) X(MULHU)  \
    X(MULHSU) X(DIV) X(DIVU) X(REM) X(REMU) X(SH1ADD) X(SH2ADD) X(SH3ADD) X(ANDN) X(ORN) X(XNOR) \
    X(CLZ) X(CTZ) X(CPOP) X(MIN) X(MINU) X(MAX) X(MAXU) X(SEXTB) X(SEXTH) X(ZEXTH) X(ROL) X(ROR) \
    X(ORCB) X(REV8) X(CLMUL) X(CLMULH) X(CLMULR) X(BCLR) X(BEXT) X(BINV) X(BSET)

enum function {
#define X(name) FN_##name,
    SCALAR_FUNCTIONS(X)
#undef X
    SCALAR_FUNCTION_COUNT,

    /* More integer functions of a, b and c. */
    FN_EQ = SCALAR_FUNCTION_COUNT, FN_NE, FN_GE, FN_GEU, FN_NAND, FN_NOR,
    FN_FIRST, FN_SECOND, /* just a; just b */
    FN_MACC, FN_MSAC,    /* c + a * b; c - a * b */
    FN_ADC, FN_SBC, FN_CARRY, FN_BORROW, FN_MERGE, /* c is v0's bit */
    FN_SADD, FN_SADDU, FN_SSUB, FN_SSUBU, FN_AADD, FN_AADDU, FN_ASUB, FN_ASUBU,
    FN_SMUL, FN_SSRL, FN_SSRA, FN_CLIP, FN_CLIPU,

    /* Floating point. ORDER: the four fused forms are +ab+c, +ab-c, -ab+c, -ab-c. */
    FN_FADD, FN_FSUB, FN_FMUL, FN_FDIV, FN_FSQRT, FN_FMADD, FN_FMSUB, FN_FNMSUB, FN_FNMADD,
    FN_FMIN, FN_FMAX, FN_FSGNJ, FN_FSGNJN, FN_FSGNJX, FN_FEQ, FN_FNE, FN_FLT, FN_FLE, FN_FCLASS,
    FN_FTOF, FN_FTOI, FN_FTOU, FN_ITOF, FN_UTOF, FN_FRSQRT7, FN_FREC7,
    FN_FMOVE, /* the bits, between register files */

    /* One each. */
    FN_LR, FN_SC, FN_CSRW, FN_CSRS, FN_CSRC,
    FN_ECALL, FN_EBREAK, FN_MRET, FN_WFI, FN_FENCE_I, FN_MPAUSE,
    FN_UNIT, FN_FAULT_FIRST, FN_STRIDED, FN_INDEXED, FN_WHOLE, FN_MASK_BYTES,
    FN_VCPOP, FN_VFIRST, FN_VMSBF, FN_VMSIF, FN_VMSOF, FN_VIOTA, FN_VID,
    FN_TO_SCALAR, FN_FROM_SCALAR, FN_SLIDEUP, FN_SLIDEDOWN, FN_SLIDE1UP, FN_SLIDE1DOWN,
    FN_GATHER, FN_COMPRESS,
};
/* clang-format on */

enum row_flag {
    ONLY_RV32 = 1 << 0,
    ONLY_RV64 = 1 << 1,
    WORD = 1 << 2,          /* computes in 32 bits and sign-extends */
    UNSIGNED_WORD = 1 << 3, /* zero-extends rs1 from 32 bits first */
    SIGNED_A = 1 << 4,      /* a widens by sign extension; so does a load's result */
    SIGNED_B = 1 << 5,
    SWAPPED = 1 << 6,       /* computes function(b, a) */
    READS_VD = 1 << 7,      /* c is the old vd */
    VD_MULTIPLIES = 1 << 8, /* ... and trades places with a */
    UNSIGNED_IMM = 1 << 9,
    V0_OPERAND = 1 << 10,    /* vm = 0 makes v0 an operand, not a mask */
    DISJOINT = 1 << 11,      /* vd may overlap no source */
    FROM_START = 1 << 12,    /* illegal unless vstart is 0 */
    NEEDS_V_AT_64 = 1 << 13, /* the Zve subsets lack it at SEW 64 */
    TOWARD_ZERO = 1 << 14,   /* has its own rounding mode */
    TO_ODD = 1 << 15,
    NOT_ON_CORAL = 1 << 16,
    ONLY_CORAL = 1 << 17,
};

/* The part of the core that does the work: the timing model's class. */
enum unit {
    UNIT_ALU,
    UNIT_MULTIPLY,
    UNIT_DIVIDE,
    UNIT_MEMORY,
    UNIT_BRANCH,
    UNIT_FLOAT,
    UNIT_FLOAT_DIVIDE,
    UNIT_PERMUTE,
    UNIT_SYSTEM,
};

/* What an operand field names. For vectors it also gives the element width, relative to SEW. */
enum role {
    ROLE_NONE,
    ROLE_X,
    ROLE_F,
    ROLE_IMMEDIATE,
    /* ORDER: the vector roles come last. */
    ROLE_V,
    ROLE_V_WIDE,
    ROLE_V_HALF,
    ROLE_V_QUARTER,
    ROLE_V_EIGHTH,
    ROLE_V_16,      /* 16-bit elements whatever SEW is */
    ROLE_V_ENCODED, /* the width is in the instruction */
    ROLE_V_MASK,
    ROLE_V_ONE, /* element 0 alone */
    ROLE_V_ONE_WIDE,
};

enum immediate { IMM_NONE, IMM_I, IMM_S, IMM_B, IMM_U, IMM_J, IMM_SHIFT, IMM_CSR, IMM_VTYPE };

/* Vector arithmetic has a row per operation. Its funct3 says what rs1 is: a vector or a scalar. */
enum vector_form { IVV, FVV, MVV, IVI, IVX, FVF, MVX };

struct format {
    uint32_t mask;             /* the bits that are not operands */
    uint8_t rd, rs1, rs2, rs3; /* enum role */
    uint8_t immediate;         /* enum immediate */
    bool rounds;               /* funct3 is a rounding mode */
};

struct row {
    const char *name;
    uint32_t match;
    const struct format *format;
    uint8_t kind, function, unit;
    uint32_t extensions;
    uint32_t flags;
    uint8_t size;        /* bytes in a scalar access or a floating-point row's result */
    uint8_t source_size; /* ... and in its sources */
    uint8_t funct3s;     /* a bit for each funct3 allowed, where the mask leaves it open; or 0 */
    uint32_t fixed;      /* more bits that are not operands */
};

extern const struct row isa_table[];
extern const size_t isa_table_size;

enum { ROUND_DYNAMIC = 7 };

struct insn {
    const struct row *row;
    uint32_t bits; /* as fetched, so 16 of them if it is compressed */
    int32_t imm;
    uint8_t length;
    uint8_t kind, function; /* the row's */
    uint8_t rd, rs1, rs2, rs3;
    uint8_t rd_role, rs1_role, rs2_role;
    uint8_t funct3; /* a rounding mode, or a vector form or width */
    uint8_t fields; /* in a vector segment */
    bool uses_v0;   /* vm is 0 */
};

/* Whatever the ISA lacks comes out as KIND_ILLEGAL. */
struct insn decode(const struct isa *isa, uint32_t bits);

/* The 32-bit instruction that a compressed one abbreviates, or 0 if it is reserved. */
uint32_t compressed_expand(uint16_t bits, unsigned xlen);

static inline uint32_t row_mask(const struct row *row)
{
    return row->format->mask | row->fixed;
}

static inline bool insn_has(const struct insn *insn, enum row_flag flag)
{
    return insn->row->flags & flag;
}

/* Numbers the x registers and then the f ones. x0 stands for an operand that names neither. */
enum { SCALAR_F0 = 32, SCALAR_REGISTERS = 64 };

static inline unsigned scalar_number(enum role role, unsigned reg)
{
    return role == ROLE_X ? reg : role == ROLE_F ? SCALAR_F0 + reg : 0;
}

static inline bool insn_accesses_memory(const struct insn *insn)
{
    return insn->row->unit == UNIT_MEMORY;
}

static inline bool insn_is_vector(const struct insn *insn)
{
    return insn->kind >= KIND_VLOAD && insn->kind != KIND_ILLEGAL;
}

/* Whether it is illegal while mstatus.FS is off. */
static inline bool insn_is_float(const struct insn *insn)
{
    if (insn_is_vector(insn))
        return insn->kind >= KIND_VINTEGER && (insn->funct3 == FVV || insn->funct3 == FVF);
    return insn->row->extensions & (EXT_F | EXT_D);
}

static inline bool insn_is_jump(const struct insn *insn)
{
    return insn->kind == KIND_BRANCH || insn->kind == KIND_JAL || insn->kind == KIND_JALR;
}

/* Whether it sets vl or vtype from a register, so that the result cannot be read off the code. */
static inline bool insn_configures_dynamically(const struct insn *insn)
{
    return insn->kind == KIND_VSET &&
           (insn->rs2_role == ROLE_X || (insn->rs1_role == ROLE_X && insn->rs1 != 0));
}

static inline bool function_divides(enum function function)
{
    return function >= FN_DIV && function <= FN_REMU;
}

#endif
