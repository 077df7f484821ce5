/* Just enough of an assembler to write the scaffolding around random instructions. */
#ifndef TESTS_RANDOM_ASSEMBLER_H
#define TESTS_RANDOM_ASSEMBLER_H

#include "sim/isa/insn.h"

/* Places are offsets from the start of `bytes`. */
struct assembler {
    const struct isa *isa;
    uint8_t *bytes;
    uint32_t here, end;
};

const struct row *row_named(const char *name);

/* Fields that the instruction lacks are to be 0. */
uint32_t encode(const struct row *row, unsigned rd, unsigned rs1, unsigned rs2, int32_t imm);

/* Its low two bits tell its length. */
void emit_bits(struct assembler *a, uint32_t bits);

/* Returns its place. */
uint32_t emit(struct assembler *a, const char *name, unsigned rd, unsigned rs1, unsigned rs2,
              int32_t imm);

void emit_number(struct assembler *a, unsigned rd, int32_t number);
void emit_address(struct assembler *a, unsigned rd, uint32_t place);

/* A whole x register, to or from memory. */
void emit_load(struct assembler *a, unsigned rd, unsigned base, size_t offset);
void emit_store(struct assembler *a, unsigned rs, unsigned base, size_t offset);

/* Moves `count` vector registers, whatever vtype is. `name` is "vlre" or "vsr". */
void emit_whole(struct assembler *a, const char *name, unsigned reg, unsigned count, unsigned base);

/* Points the branch or jal at `from`, whose offset is still 0, to `to`. */
void aim(struct assembler *a, uint32_t from, uint32_t to);

#endif
