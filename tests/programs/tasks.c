/*
 * Tasks that take turns at a timer's interrupt, as under an RTOS. Each has a known amount of work.
 * The first block is used again, under a new name, once its task has ended.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MTIMECMP (*(volatile uint64_t *)0x2004000)
#define MTIME (*(volatile uint64_t *)0x200bff8)

enum { SAVED_WORDS = 32, STACK_WORDS = 256 };

struct task {
    uintptr_t *sp;
    unsigned rounds;
    volatile int is_done;
    char task_name[12];
    _Alignas(16) uintptr_t stack[STACK_WORDS];
};

static struct task tasks[2];
struct task *volatile current;

/* 2,002 instructions. */
void burn(void);
__asm__(".text\n.type burn, @function\n"
        "burn: li a0, 1000; 1: addi a0, a0, -1; bnez a0, 1b; ret\n"
        ".size burn, . - burn");

static void work(struct task *self)
{
    for (unsigned i = 0; i < self->rounds; i++)
        burn();
    self->is_done = 1;
    for (;;)
        __asm__ volatile("wfi");
}

static void create(struct task *task, const char *name, unsigned rounds)
{
    strncpy(task->task_name, name, sizeof task->task_name - 1);
    task->rounds = rounds;
    task->is_done = 0;
    task->sp = task->stack + STACK_WORDS - SAVED_WORDS;
    task->sp[0] = (uintptr_t)work;
    task->sp[10] = (uintptr_t)task;
}

uintptr_t *schedule(uintptr_t *sp);

uintptr_t *schedule(uintptr_t *sp)
{
    if (current)
        current->sp = sp;
    struct task *next = current == tasks ? &tasks[1] : tasks;
    if (next->is_done && strcmp(next->task_name, "early") == 0)
        create(next, "late", 50);
    if (tasks[0].is_done && tasks[1].is_done)
        _Exit(0);
    current = next;
    MTIMECMP = MTIME + 30;
    return next->sp;
}

void tick(void);
__asm__(".text\n.balign 4\n.type tick, @function\n"
        "tick: addi sp, sp, -128\n"
        ".irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20\n sw x\\n, 4 * \\n(sp)\n.endr\n"
        "csrr t0, mepc; sw t0, 0(sp); mv a0, sp; jal schedule; mv sp, a0\n"
        "lw t0, 0(sp); csrw mepc, t0\n"
        ".irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20\n lw x\\n, 4 * \\n(sp)\n.endr\n"
        "addi sp, sp, 128; mret\n"
        ".size tick, . - tick");

int main(void)
{
    create(&tasks[0], "early", 100);
    create(&tasks[1], "steady", 300);
    MTIMECMP = 0;
    __asm__ volatile("csrw mtvec, %0\n csrs mie, %1\n csrsi mstatus, 8"
                     :
                     : "r"(tick), "r"(0x80)
                     : "memory");
    for (;;)
        continue;
}
