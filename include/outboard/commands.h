/*
 * The language of RefSi's command processor. A command buffer is an array of 64-bit chunks in
 * device memory, and each command is a header and its payload. docs/refsi.md says what each one
 * does.
 */
#ifndef OUTBOARD_COMMANDS_H
#define OUTBOARD_COMMANDS_H

#include <outboard/base.h>

typedef enum ob_opcode {
    OB_COMMAND_NOP,
    OB_COMMAND_FINISH,
    OB_COMMAND_WRITE_REG64,
    OB_COMMAND_LOAD_REG64,
    OB_COMMAND_STORE_REG64,
    OB_COMMAND_STORE_IMM64,
    OB_COMMAND_COPY_MEM64,
    OB_COMMAND_RUN_KERNEL_SLICE,
    OB_COMMAND_RUN_INSTANCES,
    OB_COMMAND_SYNC_CACHE,
    OB_COMMAND_COUNT
} ob_opcode;

enum { OB_WINDOW_COUNT = 8 };

/* The command processor's registers. Each of the last four is the first of one for each window. */
enum {
    OB_CMP_SCRATCH,
    OB_CMP_ENTRY,
    OB_CMP_UNIFORM_BLOCK,
    OB_CMP_ARGUMENTS,
    OB_CMP_THREAD_DATA,
    OB_CMP_STACK_TOP,
    OB_CMP_RETURN,
    OB_CMP_WINDOW_BASE = 8,
    OB_CMP_WINDOW_TARGET = 16,
    OB_CMP_WINDOW_MODE = 24,
    OB_CMP_WINDOW_SCALE = 32,
    OB_CMP_REGISTER_COUNT = 40
};

/* In a window's mode, whose upper half is its size less one. */
enum { OB_WINDOW_ACTIVE = 1, OB_WINDOW_PER_HART = 2 };

/* Whose view of memory a copy reads: one of these in bits 31 to 24, and an index in the low 16. */
enum { OB_UNIT_ANY, OB_UNIT_HOST, OB_UNIT_COMMANDS, OB_UNIT_HART, OB_UNIT_CORE };

typedef struct ob_command {
    unsigned opcode;     /* an ob_opcode, if it is a valid one */
    uint32_t operand;    /* the header's inline value */
    size_t count;        /* of payload chunks */
    uint64_t payload[8]; /* the first of them */
    uint64_t value;      /* what a register's load or store has moved */
} ob_command;

static inline uint64_t ob_command_header(unsigned opcode, size_t count, uint32_t operand)
{
    return (uint64_t)operand << 32 | 0xc0000000U | (count & 0x1fff) << 17 | (opcode & 0xff) << 8;
}

/* Returns false if the header's fixed bits are wrong. */
static inline bool ob_command_decode(ob_command *command, uint64_t header)
{
    command->opcode = header >> 8 & 0xff;
    command->count = header >> 17 & 0x1fff;
    command->operand = (uint32_t)(header >> 32);
    return (header & 0xc00000ffU) == 0xc0000000U;
}

/* "WRITE_REG64" and so on; NULL if there is no such command. */
OB_API const char *ob_command_name(unsigned opcode);

#endif
