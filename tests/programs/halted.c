/* For stm32f4. It spends its short life on the way to where a host stops it, under a timer. */
#include <stdint.h>
#include <stdio.h>

volatile uint32_t ticks, trail;

void SysTick_Handler(void)
{
    ticks++;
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
        putchar('\n');
    }
    if (argc > 1)
        for (;;)
            trail++;
    return argc;
}
