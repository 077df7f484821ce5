/*
 * A loop of 1,000 instructions, of which three functions have 500, 300 and 200. It is assembly, so
 * that the truth is known on every core. Each function runs on into the next.
 */
#include <stdint.h>

#if defined __arm__
#define LOOP "subs r0, #1\n bne.w first\n bx lr"
#elif defined __mips__
#define LOOP ".set noreorder\n bgtz $a0, first\n addiu $a0, -1\n jr $ra\n nop\n .set reorder"
#else
#define LOOP "addi a0, a0, -1\n bnez a0, first\n ret"
#endif

#define FUNCTION(name, nops, rest)                                                       \
    ".type " #name ", %function\n" #name ":\n .rept " #nops "\n nop\n .endr\n" rest "\n" \
    ".size " #name ", . - " #name "\n"

__asm__(".text\n .balign 4\n" FUNCTION(first, 500, "") FUNCTION(second, 300, "")
            FUNCTION(third, 198, LOOP));

void first(uint32_t count);
uint32_t rounds = 20000;

#ifdef SPARE_TIMER
void SysTick_Handler(void)
{
}
#endif

int main(void)
{
    first(rounds);
    return 0;
}
