/* Firmware that sets the sampler up itself, and has its own handler. `mode` says what it does. */
#include <fcntl.h>
#include <outboard/device.h>
#include <outboard/sampler.h>
#include <unistd.h>

enum { PLAIN, DRAINS, SHARES };
enum { PERIOD = 2000, TICK = 5000 /* counts of the timer */ };

int mode;
uintptr_t ring[900];
volatile uint32_t ticks, counts, sink;
const volatile void *task;
char first[4], second[4];

#define WORKER(name)                                                          \
    __attribute__((noinline)) void name(uint32_t rounds)                      \
    {                                                                         \
        _Pragma("clang loop unroll(disable)") while (rounds--) sink = rounds; \
    }

WORKER(three_parts)
WORKER(one_part)
WORKER(unseen)
WORKER(after_tick)

#if defined __arm__
#define TIMER 0, 125, 21

void SysTick_Handler(void)
{
    ticks++;
}

static uint32_t now(void)
{
    return 0;
}

static void take_interrupts(void)
{
    volatile uint32_t *systick = (volatile uint32_t *)0xe000e010;
    systick[1] = TICK - 1;
    systick[0] = mode == SHARES ? 7 : 0;
}

#define ob_sampler_share_timer(ticks) (void)0
#else
static void interrupt(uintptr_t pc, uintptr_t link)
{
    if (mode == SHARES)
        ticks += ob_sampler_shared_interrupt(pc, link);
    else
        ob_sampler_interrupt(pc, link);
}
#endif

#if defined __mips__
#define TIMER 0, 1, 2

void ob_interrupt(uintptr_t epc, uint32_t cause, uintptr_t ra)
{
    interrupt(ob_sampler_mips_pc(epc, cause), ra);
}

static uint32_t now(void)
{
    return (uint32_t)(ob_cycles() / 2);
}

static void take_interrupts(void)
{
    __asm__ volatile("ei");
}
#elif defined __riscv
#define TIMER 0x2000000, 1, 10

__attribute__((interrupt, aligned(4))) static void trap(void)
{
    uintptr_t pc;
    __asm__ volatile("csrr %0, mepc" : "=r"(pc));
    interrupt(pc, (uintptr_t)__builtin_return_address(0));
}

static uint32_t now(void)
{
    return *(volatile uint32_t *)0x200bff8;
}

static void take_interrupts(void)
{
    __asm__ volatile("csrw mtvec, %0\n\tcsrsi mstatus, 8" : : "r"(trap));
}
#endif

static void send(void *file, const void *bytes, size_t size)
{
    write(*(int *)file, bytes, size);
}

int main(void)
{
    int uart = mode == DRAINS ? open("uart.bin", O_WRONLY | O_CREAT, 0666) : -1;
    if (!ob_sampler_setup(&(ob_sampler_config){ring, sizeof ring, PERIOD, 0, TIMER, &task}))
        return 1;
    uint32_t began = now();
    if (mode == SHARES)
        ob_sampler_share_timer(TICK);
    take_interrupts();
    unseen(100000);
    ob_sampler_start();
    for (int round = 0; round < 400; round++) {
        task = first;
        three_parts(3000);
        task = second;
        one_part(1000);
        if (mode == DRAINS && round % 8 == 7) {
            ob_sampler_drain(send, &uart);
            send(&uart, "a line for the console\r\n", 24);
        }
    }

    /* A little work after each tick, which samples that came with the ticks would never see. */
    task = 0;
    for (int round = 0; mode == SHARES && round < 400; round++) {
        for (uint32_t seen = ticks; ticks == seen;)
            continue;
        after_tick(60);
    }
    ob_sampler_stop();
    unseen(100000);
    counts = now() - began;
    return 0;
}
