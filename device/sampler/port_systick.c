/* Any Cortex-M's SysTick, if the firmware has no other use for it. It counts the core's cycles. */
#include "cortex_m.h"

#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
#define ICSR REGISTER(0xe000ed04)
#define SHPR3 REGISTER(0xe000ed20)

enum { CSR_ENABLE = 1, CSR_TICKINT = 2, CSR_CLKSOURCE = 4, ICSR_PENDSTCLR = 1 << 25 };

SAMPLING_HANDLER(SysTick_Handler)

/* At the highest priority it sees into other handlers. */
void ob_sampler_port_setup(uintptr_t timer)
{
    (void)timer;
    SHPR3 &= 0x00ffffff;
}

void ob_sampler_port_start(uint32_t ticks)
{
    SYST_RVR = ticks;
    SYST_CVR = 0;
    SYST_CSR = CSR_ENABLE | CSR_TICKINT | CSR_CLKSOURCE;
}

uint32_t ob_sampler_port_acknowledge(void)
{
    return 0;
}

void ob_sampler_port_stop(void)
{
    SYST_CSR = 0;
    ICSR = ICSR_PENDSTCLR;
}
