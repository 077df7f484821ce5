/* Firmware for virt that polls the UART and the timer between small jobs, under a 10 kHz tick. */
#include "../bench.h"

#define LINE_STATUS (*(volatile uint8_t *)0x10000005)
#define SCRATCH (*(volatile uint8_t *)0x10000007)
#define MTIMECMP ((volatile uint32_t *)0x2004000)
#define MTIME (*(volatile uint32_t *)0x200bff8)

enum { TICK = 1000, TRANSMITTER_READY = 0x20, MIE_TIMER = 0x80, MSTATUS_MIE = 8 };

static volatile uint32_t ticks;

__attribute__((interrupt("machine"), aligned(4))) static void on_tick(void)
{
    ticks++;
    MTIMECMP[0] = MTIME + TICK;
}

static void prepare(void)
{
    MTIMECMP[1] = 0;
    MTIMECMP[0] = MTIME + TICK;
    __asm__ volatile("csrw mtvec, %0\n\tcsrs mie, %1\n\tcsrs mstatus, %2"
                     :
                     : "r"(on_tick), "r"(MIE_TIMER), "r"(MSTATUS_MIE));
}

/* How often the timer has fired differs between simulators, so the checksum leaves it out. */
static uint32_t work(uint32_t round)
{
    uint32_t hash = round;
    for (int job = 0; job < 100; job++) {
        while (!(LINE_STATUS & TRANSMITTER_READY))
            continue;
        SCRATCH = (uint8_t)hash;
        __asm__ volatile("csrc mstatus, %0" : : "r"(MSTATUS_MIE) : "memory");
        for (int i = 0; i < 8; i++)
            hash = hash * 31 + next_random();
        __asm__ volatile("csrs mstatus, %0" : : "r"(MSTATUS_MIE) : "memory");
        hash += SCRATCH;
        (void)MTIME;
    }
    return hash;
}
