/* Many small programs in one, for machines on which each build is dear. argv[1] chooses. */
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <outboard/device.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

uint32_t words[3] = {1, 2, 3};
const uint16_t halves[2] = {0x1234, 0x5678};
double reals[2];
uint8_t block[40000];
uint32_t *pointer;
uintptr_t bad_address;
static _Thread_local int own = 7;
static int constructed;

__attribute__((constructor)) static void construct(void)
{
    constructed = (int)words[0];
}

static int library(void)
{
    static jmp_buf back;
    volatile long long large = -1234567890123;
    volatile double two = 2;
    char *text = malloc(64);
    if (setjmp(back) == 0)
        longjmp(back, 1);
    snprintf(text, 64, "%lld %.4f %.3f", large / 1000, sqrt(two), sin(two));
    printf("%s %ld %d %d\n", text, strtol("0x2a", NULL, 0), ++own, constructed);
    fputs("on stderr\n", stderr);
    free(text);
    return 3;
}

static int data(void)
{
    for (size_t i = 0; i < sizeof block; i++)
        block[i] ^= 0xff;
    words[2] = words[0] + *pointer + *(const volatile uint16_t *)&halves[1];
    reals[1] = reals[0] * 2;
    return 0;
}

static int files(void)
{
    char line[32];
    FILE *out = fopen("copy.txt", "w");
    if (!out)
        return 9;
    while (fgets(line, sizeof line, stdin))
        fputs(line, out);
    return fclose(out);
}

APART static int load(volatile int *from)
{
    return *from + 1; /* the load */
}

APART static int store(volatile int *to)
{
    *to = 1; /* the store */
    return 0;
}

APART static int through(int (*access)(volatile int *))
{
    volatile char room[600];
    room[0] = 1;
    return access((volatile int *)bad_address) + room[0]; /* the call */
}

APART static int recur(volatile int depth)
{
    return depth < 0 ? 0 : recur(depth + 1) + depth;
}

/* ---- A timer, whose interrupts add up where they find the main loop ---- */

static volatile unsigned spins, ticks, trail;

static void tick(void)
{
    ticks++;
    trail = trail * 31 + spins;
}

#if defined __arm__
void SysTick_Handler(void)
{
    tick();
}

static void start_timer(void)
{
    volatile uint32_t *systick = (volatile uint32_t *)0xe000e010;
    systick[1] = 99991;
    systick[0] = 7;
}
#elif defined __mips__
static void set_compare(void)
{
    __asm__ volatile("mtc0 %0, $11" : : "r"((uint32_t)(ob_cycles() / 2) + 99991));
}

void ob_interrupt(uintptr_t epc, uint32_t cause, uintptr_t ra)
{
    (void)epc, (void)cause, (void)ra;
    set_compare();
    tick();
}

static void start_timer(void)
{
    set_compare();
    __asm__ volatile("mtc0 %0, $12" : : "r"(0x20008001));
}
#else
#define start_timer tick
#endif

static int timer(void)
{
    start_timer();
    for (unsigned goal = 20; goal <= 200; goal += 20) {
        while (ticks < goal)
            spins++;
        printf("%u\n", trail);
    }
    return 0;
}

static int misbehave(const char *how)
{
    fputs("unfinished", stdout);
    if (strcmp(how, "illegal") == 0)
#if defined __arm__
        __asm__ volatile("udf #7");
#elif defined __mips__
        __asm__ volatile(".word 0xec000000");
#else
        __asm__ volatile("unimp");
#endif
#ifdef __arm__
    if (strcmp(how, "interrupt") == 0)
        *(volatile uint32_t *)0xe000ed04 = 1 << 28; /* PendSV */
    if (strcmp(how, "thread") == 0)
        __asm__ volatile("mov r0, sp; msr psp, r0; msr control, %1; isb; msr msp, %0"
                         :
                         : "r"(0x20010000), "r"(2)
                         : "r0");
#endif
    if (strcmp(how, "hang") == 0)
        for (;;)
            continue;
    while (strcmp(how, "busy") == 0)
        spins++;
    assert(strcmp(how, "assert") != 0);
    if (strcmp(how, "recur") == 0)
        return recur(0);
    if (strcmp(how, "jump") == 0)
        return through((int (*)(volatile int *))bad_address);
    return through(strcmp(how, "store") == 0 ? store : load) + 1;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "library";
    return strcmp(name, "library") == 0 ? library()
           : strcmp(name, "data") == 0  ? data()
           : strcmp(name, "files") == 0 ? files()
           : strcmp(name, "timer") == 0 ? timer()
                                        : misbehave(name);
}
