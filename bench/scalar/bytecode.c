/* A stack machine with a switch for a heart, running a program that follows Collatz sequences. */
#include "../bench.h"

enum {
    PUSH,
    LOAD,
    STORE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    AND,
    SHIFT,
    LESS,
    JUMP,
    JUMP_IF_ZERO,
    COPY,
    HALT
};
enum { START, NUMBER, STEPS };

/* clang-format off */
static uint8_t code[] = {
    /*  0 */ LOAD, START, STORE, NUMBER,
    /*  4 */ PUSH, 1, LOAD, NUMBER, LESS, JUMP_IF_ZERO, 43,
    /* 11 */ LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS,
    /* 18 */ LOAD, NUMBER, COPY, PUSH, 1, AND, JUMP_IF_ZERO, 36,
    /* 26 */ PUSH, 3, MULTIPLY, PUSH, 1, ADD, STORE, NUMBER, JUMP, 4,
    /* 36 */ PUSH, 1, SHIFT, STORE, NUMBER, JUMP, 4,
    /* 43 */ LOAD, START, PUSH, 1, SUBTRACT, COPY, STORE, START, PUSH, 31, AND, JUMP_IF_ZERO, 58, JUMP, 0,
    /* 58 */ HALT,
};
/* clang-format on */

static void prepare(void)
{
    __asm__ volatile("" : : "r"(code) : "memory");
}

KERNEL void interpret(const uint8_t *program, uint32_t *variables)
{
    uint32_t stack[16] = {0}, *top = stack + 2;
    for (const uint8_t *pc = program;;)
        switch (*pc++) {
        case PUSH: *++top = *pc++; break;
        case LOAD: *++top = variables[*pc++]; break;
        case STORE: variables[*pc++] = *top--; break;
        case ADD: top--, top[0] += top[1]; break;
        case SUBTRACT: top--, top[0] -= top[1]; break;
        case MULTIPLY: top--, top[0] *= top[1]; break;
        case AND: top--, top[0] &= top[1]; break;
        case SHIFT: top--, top[0] >>= top[1]; break;
        case LESS: top--, top[0] = top[0] < top[1]; break;
        case JUMP: pc = program + *pc; break;
        case JUMP_IF_ZERO: pc = *top-- ? pc + 1 : program + *pc; break;
        case COPY: top++, top[0] = top[-1]; break;
        default: return;
        }
}

static uint32_t work(uint32_t round)
{
    uint32_t variables[] = {[START] = 32 + round % 512 * 32, [STEPS] = 0};
    interpret(code, variables);
    return variables[STEPS];
}
