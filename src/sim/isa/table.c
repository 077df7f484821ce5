/* The instruction table. insn.h explains its columns. */
#include "sim/isa/insn.h"

/* clang-format off */

/* ---- Formats ---- */

#define _ ROLE_NONE
#define X ROLE_X
#define F ROLE_F
#define K ROLE_IMMEDIATE
#define V ROLE_V
#define W ROLE_V_WIDE
#define M ROLE_V_MASK
#define E ROLE_V_ENCODED
#define FORMAT(name, mask, rd, rs1, rs2, rs3, immediate, rounds) \
    static const struct format FORMAT_##name = {mask, rd, rs1, rs2, rs3, IMM_##immediate, rounds}

/*     name        mask        rd rs1 rs2 rs3 imm  rounds */
FORMAT(R,          0xfe00707f, X, X, X, _, NONE,  false);
FORMAT(I,          0x0000707f, X, X, _, _, I,     false);
FORMAT(SHIFT,      0xfc00707f, X, X, _, _, SHIFT, false);
FORMAT(UNARY,      0xfff0707f, X, X, _, _, NONE,  false);
FORMAT(S,          0x0000707f, _, X, X, _, S,     false);
FORMAT(B,          0x0000707f, _, X, X, _, B,     false);
FORMAT(U,          0x0000007f, X, _, _, _, U,     false);
FORMAT(J,          0x0000007f, X, _, _, _, J,     false);
FORMAT(FENCE,      0x0000707f, _, _, _, _, NONE,  false);
FORMAT(EXACT,      0xffffffff, _, _, _, _, NONE,  false);
FORMAT(FLUSH,      0xf1f07fff, _, X, _, _, NONE,  false);
FORMAT(CSR,        0x0000707f, X, X, _, _, CSR,   false);
FORMAT(CSRI,       0x0000707f, X, K, _, _, CSR,   false);
FORMAT(AMO,        0xf800707f, X, X, X, _, NONE,  false);
FORMAT(LR,         0xf9f0707f, X, X, _, _, NONE,  false);

FORMAT(FLOAD,      0x0000707f, F, X, _, _, I,     false);
FORMAT(FSTORE,     0x0000707f, _, X, F, _, S,     false);
FORMAT(FUSED,      0x0600007f, F, F, F, F, NONE,  true);
FORMAT(FFF_RM,     0xfe00007f, F, F, F, _, NONE,  true);
FORMAT(FFF,        0xfe00707f, F, F, F, _, NONE,  false);
FORMAT(XFF,        0xfe00707f, X, F, F, _, NONE,  false);
FORMAT(FF_RM,      0xfff0007f, F, F, _, _, NONE,  true);
FORMAT(XF_RM,      0xfff0007f, X, F, _, _, NONE,  true);
FORMAT(FX_RM,      0xfff0007f, F, X, _, _, NONE,  true);
FORMAT(XF,         0xfff0707f, X, F, _, _, NONE,  false);
FORMAT(FX,         0xfff0707f, F, X, _, _, NONE,  false);

FORMAT(VSETVLI,    0x8000707f, X, X, _, _, VTYPE, false);
FORMAT(VSETIVLI,   0xc000707f, X, K, _, _, VTYPE, false);

/* A store's data is in the rd field. */
FORMAT(UNIT,       0x1df0007f, E, X, _, _, NONE,  false);
FORMAT(STRIDED,    0x1c00007f, E, X, X, _, NONE,  false);
FORMAT(INDEXED,    0x1c00007f, V, X, E, _, NONE,  false);
FORMAT(MASK_BYTES, 0xfff0007f, M, X, _, _, NONE,  false);

/* For the scalar forms of vector arithmetic, the decoder replaces rs1's role. */
FORMAT(SAME,       0xfc00007f, V, V, V, _, NONE,  false);
FORMAT(WIDEN,      0xfc00007f, W, V, V, _, NONE,  false);
FORMAT(WIDE,       0xfc00007f, W, V, W, _, NONE,  false);
FORMAT(NARROW,     0xfc00007f, V, V, W, _, NONE,  false);
FORMAT(COMPARE,    0xfc00007f, M, V, V, _, NONE,  false);
FORMAT(MASKS,      0xfe00007f, M, M, M, _, NONE,  false);
FORMAT(SPLAT,      0xfff0007f, V, V, _, _, NONE,  false);
FORMAT(GATHER16,   0xfc00007f, V, ROLE_V_16, V, _, NONE, false);
FORMAT(COMPRESS,   0xfe00007f, V, M, V, _, NONE,  false);
FORMAT(REDUCE,     0xfc00007f, ROLE_V_ONE, ROLE_V_ONE, V, _, NONE, false);
FORMAT(REDUCE_WIDE, 0xfc00007f, ROLE_V_ONE_WIDE, ROLE_V_ONE_WIDE, V, _, NONE, false);
FORMAT(TO_ONE,     0xfff0007f, ROLE_V_ONE, V, _, _, NONE, false);

/* These have one source, and the rs1 field is part of the opcode. */
FORMAT(ONE_SAME,   0xfc0f807f, V, _, V, _, NONE,  false);
FORMAT(ONE_WIDEN,  0xfc0f807f, W, _, V, _, NONE,  false);
FORMAT(ONE_NARROW, 0xfc0f807f, V, _, W, _, NONE,  false);
FORMAT(EXTEND2,    0xfc0f807f, V, _, ROLE_V_HALF, _, NONE, false);
FORMAT(EXTEND4,    0xfc0f807f, V, _, ROLE_V_QUARTER, _, NONE, false);
FORMAT(EXTEND8,    0xfc0f807f, V, _, ROLE_V_EIGHTH, _, NONE, false);
FORMAT(ONE_TO_X,   0xfe0f807f, X, _, ROLE_V_ONE, _, NONE, false);
FORMAT(ONE_TO_F,   0xfe0f807f, F, _, ROLE_V_ONE, _, NONE, false);
FORMAT(MASK_TO_X,  0xfc0f807f, X, _, M, _, NONE,  false);
FORMAT(MASK_TO_M,  0xfc0f807f, M, _, M, _, NONE,  false);
FORMAT(MASK_TO_V,  0xfc0f807f, V, _, M, _, NONE,  false);
FORMAT(NO_SOURCE,  0xfdff807f, V, _, _, _, NONE,  false);
FORMAT(MOVE_WHOLE, 0xfe0f807f, V, _, V, _, NONE,  false);

#undef _
#undef X
#undef F
#undef K
#undef V
#undef W
#undef M
#undef E

/* ---- Ways to write a row. Whatever follows the named columns sets the remaining fields. ---- */

#define ROW(name_, match_, format_, kind_, function_, unit_, extensions_, ...)          \
    {.name = (name_), .match = (match_), .format = &FORMAT_##format_,                   \
     .kind = KIND_##kind_, .function = FN_##function_, .unit = UNIT_##unit_,            \
     .extensions = (extensions_), __VA_ARGS__}

#define INT(name, match, format, function, extension, ...) \
    ROW(name, match, format, INTEGER, function, ALU, EXT_##extension, __VA_ARGS__)
#define MULDIV(name, match, function, unit, ...) \
    ROW(name, match, R, INTEGER, function, unit, EXT_M, __VA_ARGS__)
#define W32 .flags = ONLY_RV64 | WORD
#define UW  .flags = ONLY_RV64 | UNSIGNED_WORD

#define BRANCH(name, match, function) ROW(name, match, B, BRANCH, function, BRANCH, EXT_I, )
#define LOAD(name, match, format, bytes, extension, ...) \
    ROW(name, match, format, LOAD, FIRST, MEMORY, EXT_##extension, .size = (bytes), __VA_ARGS__)
#define STORE(name, match, format, bytes, extension, ...) \
    ROW(name, match, format, STORE, FIRST, MEMORY, EXT_##extension, .size = (bytes), __VA_ARGS__)
#define SYSTEM(name, match, function, ...) \
    ROW(name, match, EXACT, SYSTEM, function, SYSTEM, EXT_I, __VA_ARGS__)
#define CSR(name, match, format, function) ROW(name, match, format, CSR, function, SYSTEM, EXT_ZICSR, )

/* A word and a doubleword row. */
#define ATOMIC(name, match, format, function)                                          \
    ROW(name ".w", (match) | 0x2000, format, ATOMIC, function, MEMORY, EXT_A, .size = 4), \
    ROW(name ".d", (match) | 0x3000, format, ATOMIC, function, MEMORY, EXT_A, .size = 8,  \
        .flags = ONLY_RV64)

#define FLOAT1(name, match, format, function, unit, extension, bytes, source_bytes, ...) \
    ROW(name, match, format, FLOAT, function, unit, EXT_##extension, .size = (bytes),    \
        .source_size = (source_bytes), __VA_ARGS__)
/* A single- and a double-precision row. */
#define FLOAT(name, match, format, function, unit)                   \
    FLOAT1(name ".s", match, format, function, unit, F, 4, 4, ),     \
    FLOAT1(name ".d", (match) | 1 << 25, format, function, unit, D, 8, 8, )
/* Conversions in both directions between an integer type and both precisions. */
#define CONVERT(type, code, bytes, to, from, ...)                                                   \
    FLOAT1("fcvt." type ".s", 0xc0000053 | (code) << 20, XF_RM, to, FLOAT, F, bytes, 4, __VA_ARGS__), \
    FLOAT1("fcvt." type ".d", 0xc2000053 | (code) << 20, XF_RM, to, FLOAT, D, bytes, 8, __VA_ARGS__), \
    FLOAT1("fcvt.s." type, 0xd0000053 | (code) << 20, FX_RM, from, FLOAT, F, 4, bytes, __VA_ARGS__),  \
    FLOAT1("fcvt.d." type, 0xd2000053 | (code) << 20, FX_RM, from, FLOAT, D, 8, bytes, __VA_ARGS__)

#define VM (1U << 25)

/* funct3 gives the element width: 8, 16, 32 or 64. */
#define WIDTHS (1 << 0 | 1 << 5 | 1 << 6 | 1 << 7)
#define VLOAD(name, match, format, function, ...) \
    ROW(name, match, format, VLOAD, function, MEMORY, EXT_ZVE32X, __VA_ARGS__)
#define VSTORE(name, match, format, function, ...) \
    ROW(name, match, format, VSTORE, function, MEMORY, EXT_ZVE32X, __VA_ARGS__)

/* The forms that an operation has: .vv, .vx, .vi and .vf, in the I, M and F opcode spaces. */
#define I_V   (1 << IVV)
#define I_I   (1 << IVI)
#define I_VX  (1 << IVV | 1 << IVX)
#define I_XI  (1 << IVX | 1 << IVI)
#define I_VXI (1 << IVV | 1 << IVX | 1 << IVI)
#define M_V   (1 << MVV)
#define M_X   (1 << MVX)
#define M_VX  (1 << MVV | 1 << MVX)
#define F_V   (1 << FVV)
#define F_F   (1 << FVF)
#define F_VF  (1 << FVV | 1 << FVF)

/* `more` holds any opcode bits outside funct6, and `fixed_` any that the format leaves open. */
#define VOP(name, funct6, more, fixed_, forms, format, kind, function, unit, flags_)            \
    ROW(name, (uint32_t)(funct6) << 26 | (more) | 0x57, format, kind, function, unit, EXT_ZVE32X, \
        .funct3s = (forms), .flags = (flags_), .fixed = (fixed_))
#define VINT(name, funct6, forms, format, function, unit, flags) \
    VOP(name, funct6, 0, 0, forms, format, VINTEGER, function, unit, flags)
#define VFLOAT(name, funct6, forms, format, function, unit, flags) \
    VOP(name, funct6, 0, 0, forms, format, VFLOAT, function, unit, flags)
#define VEXTEND(name, code, format, flags) \
    VOP(name, 0x12, (code) << 15, 0, M_V, format, VINTEGER, FIRST, ALU, flags)
#define VFLOAT1(name, funct6, code, format, function, unit, flags) \
    VOP(name, funct6, (code) << 15, 0, F_V, format, VFLOAT, function, unit, flags)
#define VCONVERT(name, code, format, function, flags) \
    VFLOAT1(name, 0x12, code, format, function, FLOAT, flags)
#define VREDUCE(name, funct6, forms, format, function, flags) \
    VOP(name, funct6, 0, 0, forms, format, VREDUCE, function, PERMUTE, (flags) | FROM_START)
#define VLOGIC(name, funct6, function) VOP(name, funct6, VM, 0, M_V, MASKS, VMASK, function, ALU, 0)
#define VMASK(name, funct6, code, format, function, flags) \
    VOP(name, funct6, (code) << 15, 0, M_V, format, VMASK, function, ALU, flags)
#define VPERMUTE(name, funct6, more, forms, format, function, flags) \
    VOP(name, funct6, more, 0, forms, format, VPERMUTE, function, PERMUTE, flags)
#define VMOVE(name, count) \
    VOP(name, 0x27, VM | ((count) - 1) << 15, 0, I_I, MOVE_WHOLE, VPERMUTE, WHOLE, ALU, 0)

#define SIGNED (SIGNED_A | SIGNED_B)
#define INTO_VD (READS_VD | VD_MULTIPLIES)

/* No two rows match one encoding, except where one is marked as coming before another. */
const struct row isa_table[] = {
    /* ---- RV32I, RV64I ---- */
    ROW("lui",   0x00000037, U, LUI,   FIRST, ALU,    EXT_I, ),
    ROW("auipc", 0x00000017, U, AUIPC, FIRST, ALU,    EXT_I, ),
    ROW("jal",   0x0000006f, J, JAL,   FIRST, BRANCH, EXT_I, ),
    ROW("jalr",  0x00000067, I, JALR,  FIRST, BRANCH, EXT_I, ),
    BRANCH("beq",  0x00000063, EQ),
    BRANCH("bne",  0x00001063, NE),
    BRANCH("blt",  0x00004063, LT),
    BRANCH("bge",  0x00005063, GE),
    BRANCH("bltu", 0x00006063, LTU),
    BRANCH("bgeu", 0x00007063, GEU),
    LOAD("lb",  0x00000003, I, 1, I, .flags = SIGNED_A),
    LOAD("lh",  0x00001003, I, 2, I, .flags = SIGNED_A),
    LOAD("lw",  0x00002003, I, 4, I, .flags = SIGNED_A),
    LOAD("ld",  0x00003003, I, 8, I, .flags = ONLY_RV64),
    LOAD("lbu", 0x00004003, I, 1, I, ),
    LOAD("lhu", 0x00005003, I, 2, I, ),
    LOAD("lwu", 0x00006003, I, 4, I, .flags = ONLY_RV64),
    STORE("sb", 0x00000023, S, 1, I, ),
    STORE("sh", 0x00001023, S, 2, I, ),
    STORE("sw", 0x00002023, S, 4, I, ),
    STORE("sd", 0x00003023, S, 8, I, .flags = ONLY_RV64),
    INT("addi",  0x00000013, I,     ADD, I, ),
    INT("slti",  0x00002013, I,     LT,  I, ),
    INT("sltiu", 0x00003013, I,     LTU, I, ),
    INT("xori",  0x00004013, I,     XOR, I, ),
    INT("ori",   0x00006013, I,     OR,  I, ),
    INT("andi",  0x00007013, I,     AND, I, ),
    INT("slli",  0x00001013, SHIFT, SLL, I, ),
    INT("srli",  0x00005013, SHIFT, SRL, I, ),
    INT("srai",  0x40005013, SHIFT, SRA, I, ),
    INT("add",   0x00000033, R,     ADD, I, ),
    INT("sub",   0x40000033, R,     SUB, I, ),
    INT("sll",   0x00001033, R,     SLL, I, ),
    INT("slt",   0x00002033, R,     LT,  I, ),
    INT("sltu",  0x00003033, R,     LTU, I, ),
    INT("xor",   0x00004033, R,     XOR, I, ),
    INT("srl",   0x00005033, R,     SRL, I, ),
    INT("sra",   0x40005033, R,     SRA, I, ),
    INT("or",    0x00006033, R,     OR,  I, ),
    INT("and",   0x00007033, R,     AND, I, ),
    INT("addiw", 0x0000001b, I,     ADD, I, W32),
    INT("slliw", 0x0000101b, SHIFT, SLL, I, W32),
    INT("srliw", 0x0000501b, SHIFT, SRL, I, W32),
    INT("sraiw", 0x4000501b, SHIFT, SRA, I, W32),
    INT("addw",  0x0000003b, R,     ADD, I, W32),
    INT("subw",  0x4000003b, R,     SUB, I, W32),
    INT("sllw",  0x0000103b, R,     SLL, I, W32),
    INT("srlw",  0x0000503b, R,     SRL, I, W32),
    INT("sraw",  0x4000503b, R,     SRA, I, W32),
    ROW("fence.tso", 0x8330000f, EXACT, FENCE, FIRST, SYSTEM, EXT_I, .flags = NOT_ON_CORAL),
    ROW("fence",     0x0000000f, FENCE, FENCE, FIRST, SYSTEM, EXT_I, ), /* after fence.tso */

    /* ---- Machine mode, Zicsr, Zifencei, and Coral's own ---- */
    SYSTEM("ecall",  0x00000073, ECALL, ),
    SYSTEM("ebreak", 0x00100073, EBREAK, ),
    SYSTEM("mret",   0x30200073, MRET, ),
    SYSTEM("wfi",    0x10500073, WFI, ),
    SYSTEM("mpause", 0x08000073, MPAUSE, .flags = ONLY_CORAL),
    ROW("flushat", 0x20000077, FLUSH, FENCE,  FIRST,   SYSTEM, EXT_I, .flags = ONLY_CORAL),
    ROW("fence.i", 0x0000100f, FENCE, SYSTEM, FENCE_I, SYSTEM, EXT_ZIFENCEI, ),
    CSR("csrrw",  0x00001073, CSR,  CSRW),
    CSR("csrrs",  0x00002073, CSR,  CSRS),
    CSR("csrrc",  0x00003073, CSR,  CSRC),
    CSR("csrrwi", 0x00005073, CSRI, CSRW),
    CSR("csrrsi", 0x00006073, CSRI, CSRS),
    CSR("csrrci", 0x00007073, CSRI, CSRC),

    /* ---- M ---- */
    MULDIV("mul",    0x02000033, MUL,    MULTIPLY, ),
    MULDIV("mulh",   0x02001033, MULH,   MULTIPLY, ),
    MULDIV("mulhsu", 0x02002033, MULHSU, MULTIPLY, ),
    MULDIV("mulhu",  0x02003033, MULHU,  MULTIPLY, ),
    MULDIV("div",    0x02004033, DIV,    DIVIDE, ),
    MULDIV("divu",   0x02005033, DIVU,   DIVIDE, ),
    MULDIV("rem",    0x02006033, REM,    DIVIDE, ),
    MULDIV("remu",   0x02007033, REMU,   DIVIDE, ),
    MULDIV("mulw",   0x0200003b, MUL,    MULTIPLY, W32),
    MULDIV("divw",   0x0200403b, DIV,    DIVIDE,   W32),
    MULDIV("divuw",  0x0200503b, DIVU,   DIVIDE,   W32),
    MULDIV("remw",   0x0200603b, REM,    DIVIDE,   W32),
    MULDIV("remuw",  0x0200703b, REMU,   DIVIDE,   W32),

    /* ---- A ---- */
    ATOMIC("lr",      0x1000002f, LR,  LR),
    ATOMIC("sc",      0x1800002f, AMO, SC),
    ATOMIC("amoswap", 0x0800002f, AMO, SECOND),
    ATOMIC("amoadd",  0x0000002f, AMO, ADD),
    ATOMIC("amoxor",  0x2000002f, AMO, XOR),
    ATOMIC("amoand",  0x6000002f, AMO, AND),
    ATOMIC("amoor",   0x4000002f, AMO, OR),
    ATOMIC("amomin",  0x8000002f, AMO, MIN),
    ATOMIC("amomax",  0xa000002f, AMO, MAX),
    ATOMIC("amominu", 0xc000002f, AMO, MINU),
    ATOMIC("amomaxu", 0xe000002f, AMO, MAXU),

    /* ---- F, D ---- */
    LOAD("flw",  0x00002007, FLOAD,  4, F, ),
    LOAD("fld",  0x00003007, FLOAD,  8, D, ),
    STORE("fsw", 0x00002027, FSTORE, 4, F, ),
    STORE("fsd", 0x00003027, FSTORE, 8, D, ),
    FLOAT("fmadd",  0x00000043, FUSED,  FMADD,  FLOAT),
    FLOAT("fmsub",  0x00000047, FUSED,  FMSUB,  FLOAT),
    FLOAT("fnmsub", 0x0000004b, FUSED,  FNMSUB, FLOAT),
    FLOAT("fnmadd", 0x0000004f, FUSED,  FNMADD, FLOAT),
    FLOAT("fadd",   0x00000053, FFF_RM, FADD,   FLOAT),
    FLOAT("fsub",   0x08000053, FFF_RM, FSUB,   FLOAT),
    FLOAT("fmul",   0x10000053, FFF_RM, FMUL,   FLOAT),
    FLOAT("fdiv",   0x18000053, FFF_RM, FDIV,   FLOAT_DIVIDE),
    FLOAT("fsqrt",  0x58000053, FF_RM,  FSQRT,  FLOAT_DIVIDE),
    FLOAT("fsgnj",  0x20000053, FFF,    FSGNJ,  FLOAT),
    FLOAT("fsgnjn", 0x20001053, FFF,    FSGNJN, FLOAT),
    FLOAT("fsgnjx", 0x20002053, FFF,    FSGNJX, FLOAT),
    FLOAT("fmin",   0x28000053, FFF,    FMIN,   FLOAT),
    FLOAT("fmax",   0x28001053, FFF,    FMAX,   FLOAT),
    FLOAT("fle",    0xa0000053, XFF,    FLE,    FLOAT),
    FLOAT("flt",    0xa0001053, XFF,    FLT,    FLOAT),
    FLOAT("feq",    0xa0002053, XFF,    FEQ,    FLOAT),
    FLOAT("fclass", 0xe0001053, XF,     FCLASS, FLOAT),
    CONVERT("w",  0, 4, FTOI, ITOF, ),
    CONVERT("wu", 1, 4, FTOU, UTOF, ),
    CONVERT("l",  2, 8, FTOI, ITOF, .flags = ONLY_RV64),
    CONVERT("lu", 3, 8, FTOU, UTOF, .flags = ONLY_RV64),
    FLOAT1("fcvt.s.d", 0x40100053, FF_RM, FTOF,  FLOAT, D, 4, 8, ),
    FLOAT1("fcvt.d.s", 0x42000053, FF_RM, FTOF,  FLOAT, D, 8, 4, ),
    FLOAT1("fmv.x.w",  0xe0000053, XF,    FMOVE, FLOAT, F, 4, 4, ),
    FLOAT1("fmv.w.x",  0xf0000053, FX,    FMOVE, FLOAT, F, 4, 4, ),
    FLOAT1("fmv.x.d",  0xe2000053, XF,    FMOVE, FLOAT, D, 8, 8, .flags = ONLY_RV64),
    FLOAT1("fmv.d.x",  0xf2000053, FX,    FMOVE, FLOAT, D, 8, 8, .flags = ONLY_RV64),

    /* ---- Zba, Zbb, Zbc, Zbs ---- */
    INT("sh1add",    0x20002033, R,     SH1ADD, ZBA, ),
    INT("sh2add",    0x20004033, R,     SH2ADD, ZBA, ),
    INT("sh3add",    0x20006033, R,     SH3ADD, ZBA, ),
    INT("add.uw",    0x0800003b, R,     ADD,    ZBA, UW),
    INT("sh1add.uw", 0x2000203b, R,     SH1ADD, ZBA, UW),
    INT("sh2add.uw", 0x2000403b, R,     SH2ADD, ZBA, UW),
    INT("sh3add.uw", 0x2000603b, R,     SH3ADD, ZBA, UW),
    INT("slli.uw",   0x0800101b, SHIFT, SLL,    ZBA, UW),
    INT("andn",      0x40007033, R,     ANDN,   ZBB, ),
    INT("orn",       0x40006033, R,     ORN,    ZBB, ),
    INT("xnor",      0x40004033, R,     XNOR,   ZBB, ),
    INT("clz",       0x60001013, UNARY, CLZ,    ZBB, ),
    INT("ctz",       0x60101013, UNARY, CTZ,    ZBB, ),
    INT("cpop",      0x60201013, UNARY, CPOP,   ZBB, ),
    INT("clzw",      0x6000101b, UNARY, CLZ,    ZBB, W32),
    INT("ctzw",      0x6010101b, UNARY, CTZ,    ZBB, W32),
    INT("cpopw",     0x6020101b, UNARY, CPOP,   ZBB, W32),
    INT("min",       0x0a004033, R,     MIN,    ZBB, ),
    INT("minu",      0x0a005033, R,     MINU,   ZBB, ),
    INT("max",       0x0a006033, R,     MAX,    ZBB, ),
    INT("maxu",      0x0a007033, R,     MAXU,   ZBB, ),
    INT("sext.b",    0x60401013, UNARY, SEXTB,  ZBB, ),
    INT("sext.h",    0x60501013, UNARY, SEXTH,  ZBB, ),
    INT("zext.h",    0x08004033, UNARY, ZEXTH,  ZBB, .flags = ONLY_RV32),
    INT("zext.h",    0x0800403b, UNARY, ZEXTH,  ZBB, .flags = ONLY_RV64),
    INT("rol",       0x60001033, R,     ROL,    ZBB, ),
    INT("ror",       0x60005033, R,     ROR,    ZBB, ),
    INT("rori",      0x60005013, SHIFT, ROR,    ZBB, ),
    INT("rolw",      0x6000103b, R,     ROL,    ZBB, W32),
    INT("rorw",      0x6000503b, R,     ROR,    ZBB, W32),
    INT("roriw",     0x6000501b, SHIFT, ROR,    ZBB, W32),
    INT("orc.b",     0x28705013, UNARY, ORCB,   ZBB, ),
    INT("rev8",      0x69805013, UNARY, REV8,   ZBB, .flags = ONLY_RV32),
    INT("rev8",      0x6b805013, UNARY, REV8,   ZBB, .flags = ONLY_RV64),
    INT("clmul",     0x0a001033, R,     CLMUL,  ZBC, ),
    INT("clmulr",    0x0a002033, R,     CLMULR, ZBC, ),
    INT("clmulh",    0x0a003033, R,     CLMULH, ZBC, ),
    INT("bclr",      0x48001033, R,     BCLR,   ZBS, ),
    INT("bclri",     0x48001013, SHIFT, BCLR,   ZBS, ),
    INT("bext",      0x48005033, R,     BEXT,   ZBS, ),
    INT("bexti",     0x48005013, SHIFT, BEXT,   ZBS, ),
    INT("binv",      0x68001033, R,     BINV,   ZBS, ),
    INT("binvi",     0x68001013, SHIFT, BINV,   ZBS, ),
    INT("bset",      0x28001033, R,     BSET,   ZBS, ),
    INT("bseti",     0x28001013, SHIFT, BSET,   ZBS, ),

    /* ---- V: configuration, loads and stores. Segment forms differ only in their nf field. ---- */
    ROW("vsetvli",  0x00007057, VSETVLI,  VSET, FIRST, ALU, EXT_ZVE32X, ),
    ROW("vsetivli", 0xc0007057, VSETIVLI, VSET, FIRST, ALU, EXT_ZVE32X, ),
    ROW("vsetvl",   0x80007057, R,        VSET, FIRST, ALU, EXT_ZVE32X, ),
    VLOAD("vle",     0x00000007, UNIT,       UNIT,        .funct3s = WIDTHS),
    VLOAD("vleff",   0x01000007, UNIT,       FAULT_FIRST, .funct3s = WIDTHS),
    VLOAD("vlse",    0x08000007, STRIDED,    STRIDED,     .funct3s = WIDTHS),
    VLOAD("vluxei",  0x04000007, INDEXED,    INDEXED,     .funct3s = WIDTHS),
    VLOAD("vloxei",  0x0c000007, INDEXED,    INDEXED,     .funct3s = WIDTHS),
    VLOAD("vlre",    0x02800007, UNIT,       WHOLE,       .funct3s = WIDTHS, .fixed = VM),
    VLOAD("vlm",     0x02b00007, MASK_BYTES, MASK_BYTES,  .funct3s = 1),
    VSTORE("vse",    0x00000027, UNIT,       UNIT,        .funct3s = WIDTHS),
    VSTORE("vsse",   0x08000027, STRIDED,    STRIDED,     .funct3s = WIDTHS),
    VSTORE("vsuxei", 0x04000027, INDEXED,    INDEXED,     .funct3s = WIDTHS),
    VSTORE("vsoxei", 0x0c000027, INDEXED,    INDEXED,     .funct3s = WIDTHS),
    VSTORE("vsr",    0x02800027, UNIT,       WHOLE,       .funct3s = 1, .fixed = VM),
    VSTORE("vsm",    0x02b00027, MASK_BYTES, MASK_BYTES,  .funct3s = 1),

    /* ---- V: integer ---- */
    VINT("vadd",     0x00, I_VXI, SAME,    ADD,    ALU, 0),
    VINT("vsub",     0x02, I_VX,  SAME,    SUB,    ALU, 0),
    VINT("vrsub",    0x03, I_XI,  SAME,    SUB,    ALU, SWAPPED),
    VINT("vminu",    0x04, I_VX,  SAME,    MINU,   ALU, 0),
    VINT("vmin",     0x05, I_VX,  SAME,    MIN,    ALU, 0),
    VINT("vmaxu",    0x06, I_VX,  SAME,    MAXU,   ALU, 0),
    VINT("vmax",     0x07, I_VX,  SAME,    MAX,    ALU, 0),
    VINT("vand",     0x09, I_VXI, SAME,    AND,    ALU, 0),
    VINT("vor",      0x0a, I_VXI, SAME,    OR,     ALU, 0),
    VINT("vxor",     0x0b, I_VXI, SAME,    XOR,    ALU, 0),
    VINT("vmadc",    0x11, I_VXI, COMPARE, CARRY,  ALU, V0_OPERAND),
    VINT("vmsbc",    0x13, I_VX,  COMPARE, BORROW, ALU, V0_OPERAND),
    VINT("vmseq",    0x18, I_VXI, COMPARE, EQ,     ALU, 0),
    VINT("vmsne",    0x19, I_VXI, COMPARE, NE,     ALU, 0),
    VINT("vmsltu",   0x1a, I_VX,  COMPARE, LTU,    ALU, 0),
    VINT("vmslt",    0x1b, I_VX,  COMPARE, LT,     ALU, 0),
    VINT("vmsleu",   0x1c, I_VXI, COMPARE, GEU,    ALU, SWAPPED),
    VINT("vmsle",    0x1d, I_VXI, COMPARE, GE,     ALU, SWAPPED),
    VINT("vmsgtu",   0x1e, I_XI,  COMPARE, LTU,    ALU, SWAPPED),
    VINT("vmsgt",    0x1f, I_XI,  COMPARE, LT,     ALU, SWAPPED),
    VINT("vsll",     0x25, I_VXI, SAME,    SLL,    ALU, UNSIGNED_IMM),
    VINT("vsrl",     0x28, I_VXI, SAME,    SRL,    ALU, UNSIGNED_IMM),
    VINT("vsra",     0x29, I_VXI, SAME,    SRA,    ALU, UNSIGNED_IMM),
    VINT("vnsrl",    0x2c, I_VXI, NARROW,  SRL,    ALU, UNSIGNED_IMM),
    VINT("vnsra",    0x2d, I_VXI, NARROW,  SRA,    ALU, UNSIGNED_IMM),
    VINT("vwaddu",   0x30, M_VX,  WIDEN,   ADD,    ALU, 0),
    VINT("vwadd",    0x31, M_VX,  WIDEN,   ADD,    ALU, SIGNED),
    VINT("vwsubu",   0x32, M_VX,  WIDEN,   SUB,    ALU, 0),
    VINT("vwsub",    0x33, M_VX,  WIDEN,   SUB,    ALU, SIGNED),
    VINT("vwaddu.w", 0x34, M_VX,  WIDE,    ADD,    ALU, 0),
    VINT("vwadd.w",  0x35, M_VX,  WIDE,    ADD,    ALU, SIGNED),
    VINT("vwsubu.w", 0x36, M_VX,  WIDE,    SUB,    ALU, 0),
    VINT("vwsub.w",  0x37, M_VX,  WIDE,    SUB,    ALU, SIGNED),
    VINT("vdivu",    0x20, M_VX,  SAME,    DIVU,   DIVIDE,   0),
    VINT("vdiv",     0x21, M_VX,  SAME,    DIV,    DIVIDE,   0),
    VINT("vremu",    0x22, M_VX,  SAME,    REMU,   DIVIDE,   0),
    VINT("vrem",     0x23, M_VX,  SAME,    REM,    DIVIDE,   0),
    VINT("vmulhu",   0x24, M_VX,  SAME,    MULHU,  MULTIPLY, NEEDS_V_AT_64),
    VINT("vmul",     0x25, M_VX,  SAME,    MUL,    MULTIPLY, 0),
    VINT("vmulhsu",  0x26, M_VX,  SAME,    MULHSU, MULTIPLY, NEEDS_V_AT_64),
    VINT("vmulh",    0x27, M_VX,  SAME,    MULH,   MULTIPLY, NEEDS_V_AT_64),
    VINT("vmadd",    0x29, M_VX,  SAME,    MACC,   MULTIPLY, INTO_VD),
    VINT("vnmsub",   0x2b, M_VX,  SAME,    MSAC,   MULTIPLY, INTO_VD),
    VINT("vmacc",    0x2d, M_VX,  SAME,    MACC,   MULTIPLY, READS_VD),
    VINT("vnmsac",   0x2f, M_VX,  SAME,    MSAC,   MULTIPLY, READS_VD),
    VINT("vwmulu",   0x38, M_VX,  WIDEN,   MUL,    MULTIPLY, 0),
    VINT("vwmulsu",  0x3a, M_VX,  WIDEN,   MUL,    MULTIPLY, SIGNED_A),
    VINT("vwmul",    0x3b, M_VX,  WIDEN,   MUL,    MULTIPLY, SIGNED),
    VINT("vwmaccu",  0x3c, M_VX,  WIDEN,   MACC,   MULTIPLY, READS_VD),
    VINT("vwmacc",   0x3d, M_VX,  WIDEN,   MACC,   MULTIPLY, READS_VD | SIGNED),
    VINT("vwmaccus", 0x3e, M_X,   WIDEN,   MACC,   MULTIPLY, READS_VD | SIGNED_A),
    VINT("vwmaccsu", 0x3f, M_VX,  WIDEN,   MACC,   MULTIPLY, READS_VD | SIGNED_B),
    VOP("vadc",    0x10, 0,  VM, I_VXI, SAME,  VINTEGER, ADC,    ALU, V0_OPERAND),
    VOP("vsbc",    0x12, 0,  VM, I_VX,  SAME,  VINTEGER, SBC,    ALU, V0_OPERAND),
    VOP("vmerge",  0x17, 0,  VM, I_VXI, SAME,  VINTEGER, MERGE,  ALU, V0_OPERAND),
    VOP("vfmerge", 0x17, 0,  VM, F_F,   SAME,  VINTEGER, MERGE,  ALU, V0_OPERAND),
    VOP("vmv.v",   0x17, VM, 0,  I_VXI, SPLAT, VINTEGER, SECOND, ALU, 0),
    VOP("vfmv.v",  0x17, VM, 0,  F_F,   SPLAT, VINTEGER, SECOND, ALU, 0),
    VEXTEND("vzext.vf8", 2, EXTEND8, 0),
    VEXTEND("vsext.vf8", 3, EXTEND8, SIGNED_A),
    VEXTEND("vzext.vf4", 4, EXTEND4, 0),
    VEXTEND("vsext.vf4", 5, EXTEND4, SIGNED_A),
    VEXTEND("vzext.vf2", 6, EXTEND2, 0),
    VEXTEND("vsext.vf2", 7, EXTEND2, SIGNED_A),

    /* ---- V: fixed point ---- */
    VINT("vsaddu",  0x20, I_VXI, SAME,   SADDU, ALU, 0),
    VINT("vsadd",   0x21, I_VXI, SAME,   SADD,  ALU, 0),
    VINT("vssubu",  0x22, I_VX,  SAME,   SSUBU, ALU, 0),
    VINT("vssub",   0x23, I_VX,  SAME,   SSUB,  ALU, 0),
    VINT("vaaddu",  0x08, M_VX,  SAME,   AADDU, ALU, 0),
    VINT("vaadd",   0x09, M_VX,  SAME,   AADD,  ALU, 0),
    VINT("vasubu",  0x0a, M_VX,  SAME,   ASUBU, ALU, 0),
    VINT("vasub",   0x0b, M_VX,  SAME,   ASUB,  ALU, 0),
    VINT("vssrl",   0x2a, I_VXI, SAME,   SSRL,  ALU, UNSIGNED_IMM),
    VINT("vssra",   0x2b, I_VXI, SAME,   SSRA,  ALU, UNSIGNED_IMM),
    VINT("vnclipu", 0x2e, I_VXI, NARROW, CLIPU, ALU, UNSIGNED_IMM),
    VINT("vnclip",  0x2f, I_VXI, NARROW, CLIP,  ALU, UNSIGNED_IMM),
    VINT("vsmul",   0x27, I_VX,  SAME,   SMUL,  MULTIPLY, NEEDS_V_AT_64),

    /* ---- V: floating point ---- */
    VFLOAT("vfadd",    0x00, F_VF, SAME,    FADD,   FLOAT, 0),
    VFLOAT("vfsub",    0x02, F_VF, SAME,    FSUB,   FLOAT, 0),
    VFLOAT("vfrsub",   0x27, F_F,  SAME,    FSUB,   FLOAT, SWAPPED),
    VFLOAT("vfmul",    0x24, F_VF, SAME,    FMUL,   FLOAT, 0),
    VFLOAT("vfdiv",    0x20, F_VF, SAME,    FDIV,   FLOAT_DIVIDE, 0),
    VFLOAT("vfrdiv",   0x21, F_F,  SAME,    FDIV,   FLOAT_DIVIDE, SWAPPED),
    VFLOAT("vfmin",    0x04, F_VF, SAME,    FMIN,   FLOAT, 0),
    VFLOAT("vfmax",    0x06, F_VF, SAME,    FMAX,   FLOAT, 0),
    VFLOAT("vfsgnj",   0x08, F_VF, SAME,    FSGNJ,  FLOAT, 0),
    VFLOAT("vfsgnjn",  0x09, F_VF, SAME,    FSGNJN, FLOAT, 0),
    VFLOAT("vfsgnjx",  0x0a, F_VF, SAME,    FSGNJX, FLOAT, 0),
    VFLOAT("vmfeq",    0x18, F_VF, COMPARE, FEQ,    FLOAT, 0),
    VFLOAT("vmfle",    0x19, F_VF, COMPARE, FLE,    FLOAT, 0),
    VFLOAT("vmflt",    0x1b, F_VF, COMPARE, FLT,    FLOAT, 0),
    VFLOAT("vmfne",    0x1c, F_VF, COMPARE, FNE,    FLOAT, 0),
    VFLOAT("vmfgt",    0x1d, F_F,  COMPARE, FLT,    FLOAT, SWAPPED),
    VFLOAT("vmfge",    0x1f, F_F,  COMPARE, FLE,    FLOAT, SWAPPED),
    VFLOAT("vfmadd",   0x28, F_VF, SAME,    FMADD,  FLOAT, INTO_VD),
    VFLOAT("vfnmadd",  0x29, F_VF, SAME,    FNMADD, FLOAT, INTO_VD),
    VFLOAT("vfmsub",   0x2a, F_VF, SAME,    FMSUB,  FLOAT, INTO_VD),
    VFLOAT("vfnmsub",  0x2b, F_VF, SAME,    FNMSUB, FLOAT, INTO_VD),
    VFLOAT("vfmacc",   0x2c, F_VF, SAME,    FMADD,  FLOAT, READS_VD),
    VFLOAT("vfnmacc",  0x2d, F_VF, SAME,    FNMADD, FLOAT, READS_VD),
    VFLOAT("vfmsac",   0x2e, F_VF, SAME,    FMSUB,  FLOAT, READS_VD),
    VFLOAT("vfnmsac",  0x2f, F_VF, SAME,    FNMSUB, FLOAT, READS_VD),
    VFLOAT("vfwadd",   0x30, F_VF, WIDEN,   FADD,   FLOAT, 0),
    VFLOAT("vfwsub",   0x32, F_VF, WIDEN,   FSUB,   FLOAT, 0),
    VFLOAT("vfwadd.w", 0x34, F_VF, WIDE,    FADD,   FLOAT, 0),
    VFLOAT("vfwsub.w", 0x36, F_VF, WIDE,    FSUB,   FLOAT, 0),
    VFLOAT("vfwmul",   0x38, F_VF, WIDEN,   FMUL,   FLOAT, 0),
    VFLOAT("vfwmacc",  0x3c, F_VF, WIDEN,   FMADD,  FLOAT, READS_VD),
    VFLOAT("vfwnmacc", 0x3d, F_VF, WIDEN,   FNMADD, FLOAT, READS_VD),
    VFLOAT("vfwmsac",  0x3e, F_VF, WIDEN,   FMSUB,  FLOAT, READS_VD),
    VFLOAT("vfwnmsac", 0x3f, F_VF, WIDEN,   FNMSUB, FLOAT, READS_VD),
    VFLOAT1("vfsqrt",   0x13, 0x00, ONE_SAME, FSQRT,   FLOAT_DIVIDE, 0),
    VFLOAT1("vfrsqrt7", 0x13, 0x04, ONE_SAME, FRSQRT7, FLOAT, 0),
    VFLOAT1("vfrec7",   0x13, 0x05, ONE_SAME, FREC7,   FLOAT, 0),
    VFLOAT1("vfclass",  0x13, 0x10, ONE_SAME, FCLASS,  FLOAT, 0),
    VCONVERT("vfcvt.xu.f",      0x00, ONE_SAME,   FTOU, 0),
    VCONVERT("vfcvt.x.f",       0x01, ONE_SAME,   FTOI, 0),
    VCONVERT("vfcvt.f.xu",      0x02, ONE_SAME,   UTOF, 0),
    VCONVERT("vfcvt.f.x",       0x03, ONE_SAME,   ITOF, 0),
    VCONVERT("vfcvt.rtz.xu.f",  0x06, ONE_SAME,   FTOU, TOWARD_ZERO),
    VCONVERT("vfcvt.rtz.x.f",   0x07, ONE_SAME,   FTOI, TOWARD_ZERO),
    VCONVERT("vfwcvt.xu.f",     0x08, ONE_WIDEN,  FTOU, 0),
    VCONVERT("vfwcvt.x.f",      0x09, ONE_WIDEN,  FTOI, 0),
    VCONVERT("vfwcvt.f.xu",     0x0a, ONE_WIDEN,  UTOF, 0),
    VCONVERT("vfwcvt.f.x",      0x0b, ONE_WIDEN,  ITOF, 0),
    VCONVERT("vfwcvt.f.f",      0x0c, ONE_WIDEN,  FTOF, 0),
    VCONVERT("vfwcvt.rtz.xu.f", 0x0e, ONE_WIDEN,  FTOU, TOWARD_ZERO),
    VCONVERT("vfwcvt.rtz.x.f",  0x0f, ONE_WIDEN,  FTOI, TOWARD_ZERO),
    VCONVERT("vfncvt.xu.f",     0x10, ONE_NARROW, FTOU, 0),
    VCONVERT("vfncvt.x.f",      0x11, ONE_NARROW, FTOI, 0),
    VCONVERT("vfncvt.f.xu",     0x12, ONE_NARROW, UTOF, 0),
    VCONVERT("vfncvt.f.x",      0x13, ONE_NARROW, ITOF, 0),
    VCONVERT("vfncvt.f.f",      0x14, ONE_NARROW, FTOF, 0),
    VCONVERT("vfncvt.rod.f.f",  0x15, ONE_NARROW, FTOF, TO_ODD),
    VCONVERT("vfncvt.rtz.xu.f", 0x16, ONE_NARROW, FTOU, TOWARD_ZERO),
    VCONVERT("vfncvt.rtz.x.f",  0x17, ONE_NARROW, FTOI, TOWARD_ZERO),

    /* ---- V: reductions. The unordered sums are free to add in order, and do. ---- */
    VREDUCE("vredsum",    0x00, M_V, REDUCE,      ADD,  0),
    VREDUCE("vredand",    0x01, M_V, REDUCE,      AND,  0),
    VREDUCE("vredor",     0x02, M_V, REDUCE,      OR,   0),
    VREDUCE("vredxor",    0x03, M_V, REDUCE,      XOR,  0),
    VREDUCE("vredminu",   0x04, M_V, REDUCE,      MINU, 0),
    VREDUCE("vredmin",    0x05, M_V, REDUCE,      MIN,  0),
    VREDUCE("vredmaxu",   0x06, M_V, REDUCE,      MAXU, 0),
    VREDUCE("vredmax",    0x07, M_V, REDUCE,      MAX,  0),
    VREDUCE("vwredsumu",  0x30, I_V, REDUCE_WIDE, ADD,  0),
    VREDUCE("vwredsum",   0x31, I_V, REDUCE_WIDE, ADD,  SIGNED_A),
    VREDUCE("vfredusum",  0x01, F_V, REDUCE,      FADD, 0),
    VREDUCE("vfredosum",  0x03, F_V, REDUCE,      FADD, 0),
    VREDUCE("vfredmin",   0x05, F_V, REDUCE,      FMIN, 0),
    VREDUCE("vfredmax",   0x07, F_V, REDUCE,      FMAX, 0),
    VREDUCE("vfwredusum", 0x31, F_V, REDUCE_WIDE, FADD, 0),
    VREDUCE("vfwredosum", 0x33, F_V, REDUCE_WIDE, FADD, 0),

    /* ---- V: masks ---- */
    VLOGIC("vmandn", 0x18, ANDN),
    VLOGIC("vmand",  0x19, AND),
    VLOGIC("vmor",   0x1a, OR),
    VLOGIC("vmxor",  0x1b, XOR),
    VLOGIC("vmorn",  0x1c, ORN),
    VLOGIC("vmnand", 0x1d, NAND),
    VLOGIC("vmnor",  0x1e, NOR),
    VLOGIC("vmxnor", 0x1f, XNOR),
    VMASK("vcpop",  0x10, 0x10, MASK_TO_X, VCPOP,  FROM_START),
    VMASK("vfirst", 0x10, 0x11, MASK_TO_X, VFIRST, FROM_START),
    VMASK("vmsbf",  0x14, 0x01, MASK_TO_M, VMSBF,  FROM_START | DISJOINT),
    VMASK("vmsof",  0x14, 0x02, MASK_TO_M, VMSOF,  FROM_START | DISJOINT),
    VMASK("vmsif",  0x14, 0x03, MASK_TO_M, VMSIF,  FROM_START | DISJOINT),
    VMASK("viota",  0x14, 0x10, MASK_TO_V, VIOTA,  FROM_START | DISJOINT),
    VMASK("vid",    0x14, 0x11, NO_SOURCE, VID,    0),

    /* ---- V: permutations ---- */
    VPERMUTE("vmv.x.s",      0x10, VM, M_V,   ONE_TO_X, TO_SCALAR,   0),
    VPERMUTE("vfmv.f.s",     0x10, VM, F_V,   ONE_TO_F, TO_SCALAR,   0),
    VPERMUTE("vmv.s.x",      0x10, VM, M_X,   TO_ONE,   FROM_SCALAR, 0),
    VPERMUTE("vfmv.s.f",     0x10, VM, F_F,   TO_ONE,   FROM_SCALAR, 0),
    VPERMUTE("vrgather",     0x0c, 0,  I_VXI, SAME,     GATHER,      UNSIGNED_IMM | DISJOINT),
    VPERMUTE("vrgatherei16", 0x0e, 0,  I_V,   GATHER16, GATHER,      DISJOINT),
    VPERMUTE("vslideup",     0x0e, 0,  I_XI,  SAME,     SLIDEUP,     UNSIGNED_IMM | DISJOINT),
    VPERMUTE("vslidedown",   0x0f, 0,  I_XI,  SAME,     SLIDEDOWN,   UNSIGNED_IMM),
    VPERMUTE("vslide1up",    0x0e, 0,  M_X,   SAME,     SLIDE1UP,    DISJOINT),
    VPERMUTE("vslide1down",  0x0f, 0,  M_X,   SAME,     SLIDE1DOWN,  0),
    VPERMUTE("vfslide1up",   0x0e, 0,  F_F,   SAME,     SLIDE1UP,    DISJOINT),
    VPERMUTE("vfslide1down", 0x0f, 0,  F_F,   SAME,     SLIDE1DOWN,  0),
    VPERMUTE("vcompress",    0x17, VM, M_V,   COMPRESS, COMPRESS,    FROM_START | DISJOINT),
    VMOVE("vmv1r", 1),
    VMOVE("vmv2r", 2),
    VMOVE("vmv4r", 4),
    VMOVE("vmv8r", 8),
};

/* clang-format on */

const size_t isa_table_size = COUNT_OF(isa_table);
