/* The form in which the interpreter keeps a basic block: one switch case away from running. */
#ifndef SIM_INTERP_OPS_H
#define SIM_INTERP_OPS_H

#include "sim/interp/interp.h"

/* The four variants of each scalar integer function. */
enum { WITH_IMMEDIATE = 1, IN_A_WORD = 2 };

enum opcode {
    OP_END, /* after the last instruction, if that is not a decision */
    OP_NOTHING,
    OP_AUIPC,
    OP_GROW_STACK, /* any integer instruction that may */
    OP_ADD_UW,     /* rs2 + (the unsigned word rs1 << imm) */
    OP_LB,
    OP_LH,
    OP_LW,
    OP_LD,
    OP_LBU,
    OP_LHU,
    OP_LWU,
    OP_FLW,
    OP_FLD,
    OP_SB,
    OP_SH,
    OP_SW,
    OP_SD,
    OP_FSW,
    OP_FSD,
    OP_BEQ,
    OP_BNE,
    OP_BLT,
    OP_BGE,
    OP_BLTU,
    OP_BGEU,
    OP_BRANCH_MISALIGNED,
    OP_JAL,
    OP_JALR,
    OP_FLOAT,
    OP_VSET,
    OP_VECTOR,
    OP_INTEGER, /* + 4 * function + variant */
};

struct op {
    uint8_t code; /* enum opcode */
    uint8_t rd, rs1, rs2;
    int32_t imm;
    const struct span *span; /* where its last access went */
    struct site *site;
};

_Static_assert(OP_INTEGER + 4 * SCALAR_FUNCTION_COUNT <= 256, "an opcode is a byte");

struct block {
    struct op *ops;
    struct site *last;
    uint64_t next_pc;
    uint32_t count;           /* 0 if the first instruction runs alone */
    uint32_t worst_case;      /* in cycles */
    const uint64_t *concerns; /* the checker's, for each op, if the hart has a shadow */
};

/* The longest run from `site` that needs nothing but ops. */
struct block *block_build(struct hart *hart, struct site *site);

/* Fills in a block of that one instruction, with `ops` as its room. */
void block_of_one(struct block *block, struct op ops[2], struct hart *hart, struct site *site);

#endif
