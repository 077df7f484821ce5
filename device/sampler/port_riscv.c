/* RISC-V's machine timer, for hart 0. `timer` is the address of a CLINT. */
#include "state.h"

enum { CLINT_MTIMECMP = 0x4000, CLINT_MTIME = 0xbff8, MIE_MTIE = 0x80 };

/* ORDER: trap_riscv.S */
#define MTIME ((volatile uint32_t *)ob_sampler.port[0])
#define MTIMECMP ((volatile uint32_t *)ob_sampler.port[1])

void ob_sampler_port_setup(uintptr_t timer)
{
    ob_sampler.port[0] = timer + CLINT_MTIME;
    ob_sampler.port[1] = timer + CLINT_MTIMECMP;
}

/* The upper half is read first, so a carry in between makes the interrupt early and never late. */
void ob_sampler_port_start(uint32_t ticks)
{
    uint32_t high = MTIME[1], low = MTIME[0] + ticks;
    MTIMECMP[0] = low;
    MTIMECMP[1] = high + (low < ticks);
    __asm__ volatile("csrs mie, %0" : : "r"(MIE_MTIE));
}

/* Only a new deadline ends the interrupt. */
uint32_t ob_sampler_port_acknowledge(void)
{
    return MTIME[0];
}

void ob_sampler_port_stop(void)
{
    __asm__ volatile("csrc mie, %0" : : "r"(MIE_MTIE));
}
