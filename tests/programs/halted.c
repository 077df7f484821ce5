/* Spends its short life on the way to the places where a host stops it, under a timer. */
#include <stdint.h>

volatile uint32_t ticks, trail;

void SysTick_Handler(void)
{
    ticks++;
}

static void ask_for_errno(void)
{
    __asm__ volatile("movs r0, #0x13; movs r1, #0; bkpt 0xab" : : : "r0", "r1", "cc");
}

int main(int argc, char **argv)
{
    volatile uint32_t *systick = (volatile uint32_t *)0xe000e010;
    (void)argv;
    systick[1] = 997;
    systick[0] = 7;
    for (int call = 0; call < 4; call++) {
        for (int i = 0; i < 1000; i++)
            trail = trail * 31 + ticks;
        ask_for_errno();
    }
    while (argc > 1)
        trail++;
    return argc;
}
