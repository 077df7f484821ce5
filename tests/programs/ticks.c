/* Timer and software interrupts, during work and during sleep. It prints where they landed. */
#include <outboard/device.h>
#include <stdio.h>

#define MSIP (*(volatile uint32_t *)0x2000000)
#define MTIMECMP (*(volatile uint64_t *)0x2004000)
#define MTIME (*(volatile uint64_t *)0x200bff8)

static volatile unsigned long ticks, requests, landings;

__attribute__((interrupt("machine"), aligned(4))) static void handle(void)
{
    unsigned long cause, pc;
    __asm__ volatile("csrr %0, mcause\n csrr %1, mepc" : "=r"(cause), "=r"(pc));
    landings = landings * 31 + pc;
    if ((cause & 15) == 3) {
        requests++;
        MSIP = 0;
    } else {
        ticks++;
        MTIMECMP += ticks < 2000 ? 101 : 1000000000;
    }
}

int main(void)
{
    MTIMECMP = MTIME + 100;
    __asm__ volatile("csrw mtvec, %0\n csrs mie, %1\n csrsi mstatus, 8" : : "r"(handle), "r"(0x88));
    unsigned work = 1;
    while (ticks < 2000)
        for (int i = 0; i < 10; i++)
            work = work & 1 ? 3 * work + 7 : work / 2;
    MSIP = 1;
    while (ticks < 2003)
        __asm__ volatile("wfi");
    printf("%lu %lu %llu %lx %x\n", ticks, requests, ob_cycles() / 10000000000ULL, landings, work);
    return 0;
}
