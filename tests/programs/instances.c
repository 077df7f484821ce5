/* Kernels for RefSi's tests. Each takes its instance's number and the command's arguments. */
#include <riscv_vector.h>
#include <stdint.h>

static inline uint64_t hart(void)
{
    uint64_t id;
    __asm__ volatile("csrr %0, mhartid" : "=r"(id));
    return id;
}

static inline void call(uint64_t service, uint64_t argument)
{
    register uint64_t a0 __asm__("a0") = argument, a7 __asm__("a7") = service;
    __asm__ volatile("ecall" : : "r"(a0), "r"(a7) : "memory");
}

enum { EXIT, PRINT, BARRIER };

#define KERNEL __attribute__((used, retain)) void

KERNEL identify(uint64_t instance, uint64_t *out, uint64_t a2, uint64_t a3)
{
    uint64_t sp;
    __asm__("mv %0, sp" : "=r"(sp));
    out += 5 * instance;
    out[0] = instance, out[1] = hart(), out[2] = a2, out[3] = a3, out[4] = sp;
}

/* Adds up through a window that is each hart's own, often enough to be compiled. */
KERNEL accumulate(uint64_t instance, volatile uint64_t *own, uint64_t trips)
{
    for (uint64_t i = 0; i < trips; i++)
        own[i % 4] += instance + 1;
}

/* Each takes its neighbour's value, again and again, with uneven work between the barriers. */
KERNEL rotate(uint64_t instance, volatile uint64_t *ring, uint64_t size, uint64_t turns)
{
    ring += instance / size * size;
    for (uint64_t turn = 0; turn < turns; turn++) {
        uint64_t next = ring[(hart() + 1) % size];
        call(BARRIER, 1);
        for (uint64_t i = 0; i <= hart() * 7 % 5 * turn; i++)
            ring[hart()] = next;
        call(BARRIER, 2);
    }
}

KERNEL count(uint64_t instance, uint64_t *words, uint64_t trips)
{
    (void)instance;
    for (uint64_t i = 0; i < trips; i++) {
        __atomic_fetch_add(&words[0], 1, __ATOMIC_RELAXED);
        for (uint64_t free = 0; !__atomic_compare_exchange_n(&words[1], &free, 1, 0,
                                                             __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);)
            free = 0;
        words[2]++;
        __atomic_exchange_n(&words[1], 0, __ATOMIC_RELEASE);
    }
}

/* Neighbours' bytes lie within each vector's reach, and must survive its stores. */
KERNEL interleave(uint64_t instance, uint8_t *bytes, uint64_t trips)
{
    for (bytes += 3 * instance; trips--;) {
        size_t vl = __riscv_vsetvl_e8m1(3);
        __riscv_vse8_v_u8m1(bytes, __riscv_vadd_vx_u8m1(__riscv_vle8_v_u8m1(bytes, vl), 1, vl), vl);
        __asm__ volatile("" : : : "memory");
    }
}

/* Leaves beside its word ten times that, plus the transfer's number. */
KERNEL fetch_by_dma(uint64_t instance, uint64_t *words, volatile uint64_t *own)
{
    enum { CONTROL, STARTED, DONE, SOURCE, DESTINATION, SIZE };
    volatile uint64_t *dma = (volatile uint64_t *)0x20002000;
    words += 2 * instance;
    dma[SOURCE] = (uintptr_t)words, dma[DESTINATION] = (uintptr_t)own, dma[SIZE] = sizeof *words;
    dma[CONTROL] = 1 << 4 | 1;
    dma[DONE] = dma[STARTED];
    words[1] = *own * 10 + dma[DONE];
}

KERNEL greet(uint64_t instance)
{
    const char text[] = {(char)('a' + instance), 0};
    call(PRINT, (uintptr_t)text);
    call(EXIT, 0);
    call(PRINT, (uintptr_t)"never");
}

KERNEL misbehave(uint64_t instance, uint64_t how)
{
    if (how == 0 && instance == 6)
        call(EXIT, 42);
    if (how == 1 && instance == 6)
        (void)*(volatile int *)0x48;
    if (how == 2 && instance != 6)
        call(BARRIER, 1);
    if (how == 3)
        call(BARRIER, instance == 6);
    if (how == 4)
        ((volatile uint64_t *)0x20002000)[2] = 9;
    if (how == 5)
        for (;;)
            call(BARRIER, 1);
}
