/* What the ports for Cortex-M share, by the Armv7-M Architecture Reference Manual, B1.5 and B3. */
#ifndef OB_SAMPLER_CORTEX_M_H
#define OB_SAMPLER_CORTEX_M_H

#include "state.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* ob_sampler_interrupt again, where the port's functions can be inlined into it. */
__attribute__((used, flatten)) static void sample_frame(const uint32_t *frame)
{
    enum { STACKED_LR = 5, STACKED_PC };
    ob_sampler_port_acknowledge();
    record_sample(frame[STACKED_PC], frame[STACKED_LR]);
    ob_sampler_port_start(next_interval());
}

/* Bit 2 of lr says which stack has the saved registers. A Cortex-M0 can run this too. */
#define SAMPLING_HANDLER(name)                  \
    void name(void);                            \
    __attribute__((naked)) void name(void)      \
    {                                           \
        __asm__(".syntax unified\n\t"           \
                "mov r0, sp\n\t"                \
                "mov r1, lr\n\t"                \
                "lsls r1, r1, #29\n\t"          \
                "bpl 1f\n\t"                    \
                "mrs r0, psp\n"                 \
                "1:\tldr r1, =sample_frame\n\t" \
                "bx r1\n\t"                     \
                ".ltorg");                      \
    }

#endif
