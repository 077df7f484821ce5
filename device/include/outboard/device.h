/* For programs that run on the device. `outboard cc` has this header on its path. */
#ifndef OUTBOARD_DEVICE_H
#define OUTBOARD_DEVICE_H

#include <outboard/markers.h>
#include <stdint.h>

/*
 * Places a variable or a function in one of the machine file's memories:
 *
 *     OB_IN(extmem) int8_t weights[1 << 20];
 *
 * The loader puts it there with its initial value, and start-up code leaves it alone.
 */
#define OB_IN(memory) OB_IN_(memory, __COUNTER__)
/*
 * Each gets a section of its own, since constants, variables and code cannot share one. By its name
 * `outboard cc` knows one that has found no memory.
 */
#define OB_IN_(memory, serial) OB_IN__(memory, serial)
#define OB_IN__(memory, serial) __attribute__((section("." #memory ".ob_in." #serial)))

/*
 * The cycle counter. On Cortex-M and MIPS it has 32 bits, and wraps. QEMU's Cortex-M has none, and
 * gives 0.
 */
static inline uint64_t ob_cycles(void)
{
#if defined __arm__
    return *(volatile const uint32_t *)0xe0001004; /* DWT_CYCCNT */
#elif defined __mips__
    uint32_t count; /* of every other cycle */
    __asm__ volatile("mfc0 %0, $9" : "=r"(count) : : "memory");
    return 2 * (uint64_t)count;
#elif __riscv_xlen == 32
    for (;;) {
        uint32_t high, low, again;
        __asm__ volatile("csrr %0, mcycleh\n\tcsrr %1, mcycle\n\tcsrr %2, mcycleh"
                         : "=r"(high), "=r"(low), "=r"(again)
                         :
                         : "memory");
        if (high == again)
            return (uint64_t)high << 32 | low;
    }
#else
    uint64_t cycles;
    __asm__ volatile("csrr %0, mcycle" : "=r"(cycles) : : "memory");
    return cycles;
#endif
}

#ifdef __mips__
/*
 * A program that defines this gets each interrupt, with EPC, Cause and ra as they were. It must not
 * use the FPU.
 */
#ifdef __cplusplus
extern "C"
#endif
    void
    ob_interrupt(uintptr_t epc, uint32_t cause, uintptr_t ra);
#endif

#endif
