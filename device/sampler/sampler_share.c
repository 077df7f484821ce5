/*
 * One timer for the samples and for an RTOS's tick. Each has its own deadline, since a tick that
 * came with a sample would hide the work that it starts.
 */
#include "state.h"

static uint32_t tick_length, next_tick, next_sample;

static int32_t time_until(uint32_t deadline, uint32_t now)
{
    return (int32_t)(deadline - now);
}

void ob_sampler_share_timer(uint32_t ticks)
{
    uintptr_t interrupts = mask_interrupts();
    if (ob_sampler.ring) {
        ob_sampler.is_shared = true;
        tick_length = ticks;
        next_sample = ob_sampler_port_acknowledge();
        next_tick = next_sample + tick_length;
        ob_sampler_port_start(1);
    }
    restore_interrupts(interrupts);
}

bool ob_sampler_shared_interrupt(uintptr_t pc, uintptr_t link)
{
    uint32_t now = ob_sampler_port_acknowledge();
    bool ticks = time_until(next_tick, now) <= 0, samples = time_until(next_sample, now) <= 0;
    if (ticks)
        next_tick += tick_length;
    if (samples || !ob_sampler.is_running)
        next_sample = now + next_interval();

    int32_t wait = time_until(next_tick, now);
    if (ob_sampler.is_running && time_until(next_sample, now) < wait)
        wait = time_until(next_sample, now);
    ob_sampler_port_start(wait > 0 ? (uint32_t)wait : 1);

    /* A host may stop the core here, and QEMU's clock then jumps to the next deadline. */
    if (samples && ob_sampler.is_running)
        record_sample(pc, link);
    return ticks;
}
