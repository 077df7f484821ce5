/*
 * A sampling profiler. A timer's interrupt notes the pc, the caller and the thread in a ring:
 *
 *     static uintptr_t ring[2048];
 *
 *     ob_sampler_setup(&(ob_sampler_config){ring, sizeof ring, .period = 100000});
 *     ob_sampler_start();
 *
 * `outboard run --sample` does that for a program that does not. Until then, all the other calls
 * do nothing. They may be made from any privileged thread or handler of one core.
 *
 * This is C99, and needs no heap and no C library. Compile sampler*.c and one port_*.c.
 * docs/sampling.md says more.
 */
#ifndef OUTBOARD_SAMPLER_H
#define OUTBOARD_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OB_SAMPLER_MIN_PERIOD 200
#define OB_SAMPLER_MAX_PERIOD 8000000
#define OB_SAMPLER_MIN_SIZE (128 * sizeof(uintptr_t))

typedef struct ob_sampler_config {
    uintptr_t *memory; /* for the ring. A sample takes three words */
    size_t size;       /* in bytes */
    uint32_t period;   /* the mean cycles from one sample to the next */
    uint32_t hertz;    /* cycles in a second; 0 if you do not care */

    uintptr_t timer; /* where its registers are, if the port has to be told */
    /* The timer's clock is the core's, times `multiplier`, over `divider`. 0 stands for 1. */
    uint8_t multiplier;
    uint32_t divider;

    /* A variable, as wide as a pointer, that tells threads apart. NULL: see ob_sampler_switch. */
    const volatile void *thread;
} ob_sampler_config;

/*
 * Once. Returns false if the size or the period is out of range, or the period is less than 8 ticks
 * of the timer.
 */
bool ob_sampler_setup(const ob_sampler_config *config);

/* Interrupts as a whole are the firmware's to enable. */
void ob_sampler_start(void);
void ob_sampler_stop(void);

/* `thread` is any number but 0, such as the address of a task's block. 16 bytes of a name count. */
void ob_sampler_switch(uintptr_t thread);
void ob_sampler_name(uintptr_t thread, const char *name);

/*
 * Empties the ring through `send`, as a small ring of its own. `outboard report` reads any number
 * of those from one file. Sampling goes on meanwhile, but only one thread may drain.
 */
typedef void ob_sampler_send_fn(void *context, const void *bytes, size_t size);
void ob_sampler_drain(ob_sampler_send_fn *send, void *context);

/* ---- The timer's interrupt. The ports for Cortex-M have their own handlers. ---- */

/* For a handler of yours to call, with the interrupted code's pc and link register. */
void ob_sampler_interrupt(uintptr_t pc, uintptr_t link);

/* On MIPS, EPC is the branch if Cause says that the interrupt came in its delay slot. */
static inline uintptr_t ob_sampler_mips_pc(uintptr_t epc, uint32_t cause)
{
    return epc + (cause >> 31) * 4;
}

/*
 * Or, on RISC-V and MIPS, a vector in trap_*.S that costs half as much. It jumps to
 * ob_sampler_other_trap with any trap that is not the timer's.
 */
void ob_sampler_trap(void);

/*
 * For an RTOS whose tick needs the same timer, on RISC-V or MIPS. After ob_sampler_setup,
 * ob_sampler_share_timer starts a tick every `ticks` counts, whether the sampler runs or not. The
 * handler then calls the shared interrupt in place of the plain one, and gets true for a tick.
 */
void ob_sampler_share_timer(uint32_t ticks);
bool ob_sampler_shared_interrupt(uintptr_t pc, uintptr_t link);

/* ---- A port, which is called with the timer's interrupt masked ---- */

void ob_sampler_port_setup(uintptr_t timer);
void ob_sampler_port_start(uint32_t ticks); /* asks for an interrupt after that many */
uint32_t ob_sampler_port_acknowledge(void); /* returns the count, if the timer can be shared */
void ob_sampler_port_stop(void);

#ifdef __cplusplus
}
#endif

#endif
