/*
 * An interval timer of Toshiba's TX49, which leaves Count and Compare to an RTOS. `timer` is the
 * address of its channel, and it counts at half of IMBUSCLK. The firmware routes its interrupt, and
 * calls ob_sampler_interrupt with ob_sampler_mips_pc.
 *
 * This has run only against a model of the registers, never on a TX49.
 */
#include "state.h"

enum { TMTCR = 0x00, TMTISR = 0x04, TMCPRA = 0x08, TMITMR = 0x10, TMCCDR = 0x20 };

enum {
    TCR_TCE = 0x80,  /* counts */
    TCR_CCDE = 0x40, /* through the divider */
    TCR_CRE = 0x20,  /* goes back to 0 when it stops */
    ITMR_TIIE = 0x8000,
    ITMR_TZCE = 1 /* goes back to 0 at TMCPRA */
};

#ifndef OB_TX49_WRITE
#define OB_TX49_WRITE(address, value) (*(volatile uint32_t *)(address) = (value))
#endif

static void put(unsigned offset, uint32_t value)
{
    OB_TX49_WRITE(ob_sampler.port[0] + offset, value);
}

void ob_sampler_port_setup(uintptr_t timer)
{
    ob_sampler.port[0] = timer;
    ob_sampler_port_stop();
    put(TMCCDR, 0);
    put(TMITMR, ITMR_TIIE | ITMR_TZCE);
}

void ob_sampler_port_start(uint32_t ticks)
{
    put(TMCPRA, ticks);
    put(TMTCR, TCR_TCE | TCR_CCDE | TCR_CRE);
}

/* The timer is stopped, or it might be past its next limit by the time that is written. */
uint32_t ob_sampler_port_acknowledge(void)
{
    ob_sampler_port_stop();
    return 0;
}

void ob_sampler_port_stop(void)
{
    put(TMTCR, TCR_CCDE | TCR_CRE);
    put(TMTISR, 0);
}
