/* For coral-soc: a timer counts in the very line that the host writes stdin's bytes to. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define MTIMECMP ((volatile uint32_t *)0x2004000)
#define MTIME ((volatile uint32_t *)0x200bff8)

static _Alignas(16) volatile struct {
    uint32_t ticks;
    char byte;
} line;
static _Alignas(16) volatile uint32_t ticks[4];

__attribute__((interrupt)) void coralnpu_exception_handler(void)
{
    line.ticks++;
    ticks[0]++;
    MTIMECMP[0] = MTIME[0] + 300;
}

int main(void)
{
    MTIMECMP[1] = MTIMECMP[0] = 0;
    __asm__ volatile("csrs mie, %0\n\tcsrsi mstatus, 8" : : "r"(1 << 7));
    while (read(STDIN_FILENO, (char *)&line.byte, 1) == 1)
        putchar(line.byte);
    __asm__ volatile("csrci mstatus, 8");
    return ticks[0] < 5 ? 2 : line.ticks != ticks[0];
}
