/* Drives the DMA registers directly. `scenario` says what to do, and tests/test_dma.py why. */
#include <outboard/device.h>
#include <stdbool.h>

#define APART __attribute__((noinline, nomerge))

_Alignas(16) volatile uint8_t a[8192], b[8192], c[8192];
uint32_t scenario, took[4];

#ifdef CORAL
enum { CONTROL, STATUS, FIRST };
static volatile uint32_t *const registers = (uint32_t *)0x40050000;
static _Alignas(32) volatile uint32_t descriptors[9][8];

/* Rows of 16 bytes, 64 apart; or one row. */
APART static void start(unsigned channel, volatile void *to, volatile void *from, unsigned bytes,
                        unsigned rows)
{
    (void)channel;
    volatile uint32_t(*chain)[8] = descriptors + (rows > 1 ? 0 : 8); /* so that two share none */
    for (unsigned row = 0; row < rows; row++) {
        chain[row][0] = (uintptr_t)from + 64 * row;
        chain[row][1] = (uintptr_t)to + 64 * row;
        chain[row][2] = bytes | 4 << 24;
        chain[row][3] = row + 1 < rows ? (uintptr_t)chain[row + 1] : 0;
    }
    registers[FIRST] = (uintptr_t)chain;
    registers[CONTROL] = 3;
}

static void wait(unsigned channel)
{
    (void)channel;
    while (registers[STATUS] & 1)
        continue;
}
#else
enum { CONTROL, STARTED, DONE, FROM, TO, BYTES, ROWS, FROM_STRIDE = 8, TO_STRIDE = 10 };
#define REGISTER(slot) (*(volatile uintptr_t *)(0x20002000UL + 256 * channel + 8 * (slot)))

APART static void start(unsigned channel, volatile void *to, volatile void *from, unsigned bytes,
                        unsigned rows)
{
    REGISTER(FROM) = (uintptr_t)from;
    REGISTER(TO) = (uintptr_t)to;
    REGISTER(BYTES) = bytes;
    REGISTER(ROWS) = rows;
    REGISTER(FROM_STRIDE) = REGISTER(TO_STRIDE) = rows > 1 ? 64 : bytes;
    REGISTER(CONTROL) = 0xe1;
}

static void wait(unsigned channel)
{
    REGISTER(DONE) = REGISTER(STARTED);
}
#endif

/* Long enough for any transfer here to have ended. */
static void dawdle(void)
{
    for (uint64_t end = ob_cycles() + 20000; ob_cycles() < end;)
        continue;
}

static void load_vector(const volatile void *from)
{
    __asm__ volatile("vsetivli zero, 8, e8, m1, ta, ma; vle8.v v1, (%0)" : : "r"(from) : "v1");
}

static void store_vector(volatile void *to)
{
    __asm__ volatile("vsetivli zero, 8, e8, m1, ta, ma; vse8.v v2, (%0)" : : "r"(to) : "memory");
}

static void time_sharing(void)
{
    uint64_t begin = ob_cycles();
    start(0, b, a, 8000, 1);
    start(1, c, a, 1600, 1);
    wait(1);
    took[0] = (uint32_t)(ob_cycles() - begin);
    wait(0);
    took[1] = (uint32_t)(ob_cycles() - begin);
}

static bool copy_rows(void)
{
    uint64_t begin = ob_cycles();
    start(0, b, a, 16, 8);
    b[16] = a[16] = a[0]; /* between the rows, and a source that is only read */
    wait(0);
    took[0] = (uint32_t)(ob_cycles() - begin);
    for (unsigned i = 17; i < 512; i++)
        if (b[i] != (i % 64 < 16 ? a[i] : 0))
            return false;
    return true;
}

int main(void)
{
    for (unsigned i = 0; i < 512; i++)
        a[i] = (uint8_t)(7 * i + 1);
    if (scenario == 0)
        return !copy_rows();
    if (scenario == 1) {
        time_sharing();
        return 0;
    }

    start(0, b, a, 16, 8); /* the transfer */
    dawdle();
    switch (scenario) {
    case 2: took[0] = b[7 * 64 + 15]; break;
    case 3: b[64] = 1; break;
    case 4: a[128] = 1; break;
    case 5: start(0, c, b + 64, 16, 1); break;
    case 6: start(0, a + 64, c, 16, 1); break;
    case 7: load_vector(b + 60); break;
    case 9: store_vector(b + 60); break;
#ifdef CORAL
    case 10: descriptors[7][1] = (uintptr_t)c; break;
#endif
    default: return 0;
    }
    wait(0);
    return 0;
}
