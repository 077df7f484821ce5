/*
 * What `--sample` links in: it samples a program from before its constructors, unless the program
 * sets the sampler up itself. The macros come from the machine file.
 */
#include "state.h"

#pragma weak ob_sampler_setup

/* Coral's bridge writes no less than 16 bytes. */
__attribute__((aligned(16))) uintptr_t ob_sampler_memory[OB_SAMPLER_SIZE / WORD_SIZE];

#if defined __riscv
static void take_interrupts(void)
{
    __asm__ volatile("csrw mtvec, %0\n\tcsrsi mstatus, 8" : : "r"(ob_sampler_trap));
}

/* With no handler to go to, the instruction is tried again, and faults as it would have done. */
__attribute__((naked, weak)) void ob_sampler_other_trap(void)
{
#ifdef OB_RUNTIME_CORAL
    __asm__("j coralnpu_exception_handler");
#else
    __asm__("csrw mtvec, zero\n\tcsrw mie, zero\n\tmret");
#endif
}
#elif defined __mips__
/* Interrupts get a vector of their own, so exceptions go where they did. */
static void take_interrupts(void)
{
    enum { CAUSE_IV = 1 << 23, STATUS_IE = 1, JUMP = 0x08000000, JUMP_TARGET = 0x03ffffff };
    volatile uint32_t *vector = (volatile uint32_t *)0x80000200;
    uint32_t cause;
    vector[0] = JUMP | ((uintptr_t)ob_sampler_trap / 4 & JUMP_TARGET);
    vector[1] = 0;
    __asm__ volatile("synci 0(%1)\n\tsync\n\tmfc0 %0, $13" : "=r"(cause) : "r"(vector) : "memory");
    __asm__ volatile("mtc0 %0, $13" : : "r"(cause | CAUSE_IV));
    write_status(read_status() | STATUS_IE);
}

__asm__(".pushsection .text.ob_sampler_other_trap, \"ax\"\n"
        ".weak ob_sampler_other_trap\n"
        "ob_sampler_other_trap: j ob_exception\n"
        "nop\n"
        ".popsection");
#else
static void take_interrupts(void)
{
}
#endif

__attribute__((constructor(101))) static void ob_sampler_begin(void)
{
    static const ob_sampler_config config = {
        ob_sampler_memory, sizeof ob_sampler_memory, OB_SAMPLER_PERIOD,  OB_FREQUENCY,
        OB_SAMPLER_TIMER,  OB_SAMPLER_MULTIPLIER,    OB_SAMPLER_DIVIDER, NULL};
    /* Volatile, since code cannot always reach address 0 from its pc. */
    static bool (*const volatile programs_own)(const ob_sampler_config *) = ob_sampler_setup;
    if (programs_own || !ob_sampler_attach(&config))
        return;
    take_interrupts();
    ob_sampler_start();
}
