/* MIPS's Count and Compare, on interrupt 7. Most cores need a `divider` of 2. */
#include "state.h"

enum { STATUS_IM7 = 0x8000 };

static uint32_t read_count(void)
{
    uint32_t count;
    __asm__ volatile("mfc0 %0, $9" : "=r"(count));
    return count;
}

void ob_sampler_port_setup(uintptr_t timer)
{
    (void)timer;
}

/* If Count is past Compare by the time that is written, nothing comes until it has wrapped. */
void ob_sampler_port_start(uint32_t ticks)
{
    for (uint32_t compare;; ticks *= 2) {
        compare = read_count() + ticks;
        __asm__ volatile("mtc0 %0, $11" : : "r"(compare));
        if ((int32_t)(compare - read_count()) > 0)
            break;
    }
    write_status(read_status() | STATUS_IM7);
}

/* Only a new deadline ends the interrupt. */
uint32_t ob_sampler_port_acknowledge(void)
{
    return read_count();
}

void ob_sampler_port_stop(void)
{
    write_status(read_status() & ~(uint32_t)STATUS_IM7);
}
