/*
 * Takes turns between two instances of each module that its arguments name. With -DSTATIC it has
 * subject.c linked in instead, and its argument is the one instance's seed.
 */
#include "subject.h"

#include <errno.h>
#include <math.h>
#include <outboard/fat.h>
#include <outboard/module.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int firmware_counter = 77;
const char firmware_name[] = "badge";
int firmware_table[3000] = {[2999] = 5};

void report(int seed, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    printf("%d: ", seed);
    vprintf(format, rest);
    putchar('\n');
    va_end(rest);
}

/* Puts something else in the base register for the length of a call, and checks it afterwards. */
#if defined __arm__
#define BASE "r9"
#elif defined __riscv
#define BASE "s11"
#endif
#if defined STATIC
#define WITH_OTHER_BASE(statement) statement
#elif defined BASE
#define WITH_OTHER_BASE(statement)                \
    register uint32_t base __asm__(BASE) = 0xbad; \
    __asm__ volatile("" : "+r"(base));            \
    statement;                                    \
    __asm__ volatile("" : "+r"(base));            \
    if (base != 0xbad)                            \
    abort()
#else
#define WITH_OTHER_BASE(statement)                                                        \
    uint32_t old, base;                                                                   \
    __asm__ volatile("move %0, $gp\n\tli $gp, 0xbad" : "=r"(old) : : "memory");           \
    statement;                                                                            \
    __asm__ volatile("move %0, $gp\n\tmove $gp, %1" : "=&r"(base) : "r"(old) : "memory"); \
    if (base != 0xbad)                                                                    \
    abort()
#endif

int64_t firmware_spread(int64_t (*function)(int, int64_t, char, double, int, int, int64_t, int,
                                            short, int, int, float))
{
    WITH_OTHER_BASE(int64_t total =
                        function(1, 2LL << 33, 3, 4.5, 5, 6, -(7LL << 35), 8, -9, 10, 11, 12.5F));
    return total;
}

int firmware_wide(struct wide (*function)(int, struct wide))
{
    WITH_OTHER_BASE(struct wide wide = function(3, (struct wide){{1, 2, 3, 4, 5, 6, 7}}));
    return wide.values[0] + 100 * wide.values[3] + 10000 * wide.values[6];
}

#ifdef STATIC

extern int seed;
extern const char motto[];
void exercise(void);

void firmware_meddle(int own)
{
    (void)own;
}

int main(int argc, char **argv)
{
    seed = atoi(argv[argc - 1]);
    exercise();
    exercise();
    report(seed, "%s", motto);
    return 0;
}

#else

#ifdef __PICOLIBC__
static int *__errno(void)
{
    return &errno;
}
#endif

const ob_module_symbol ob_module_exports[] = {
    OB_SYMBOL(firmware_counter),
    OB_SYMBOL(firmware_name),
    OB_SYMBOL(firmware_table),
    OB_SYMBOL(firmware_spread),
    OB_SYMBOL(firmware_wide),
    OB_SYMBOL(firmware_meddle),
    OB_SYMBOL(report),
    OB_SYMBOL(abs),
    OB_SYMBOL(qsort),
    OB_SYMBOL(strlen),
    OB_SYMBOL(strtol),
    OB_SYMBOL(memcpy),
    OB_SYMBOL(memset),
    OB_SYMBOL(sin),
    OB_SYMBOL(sqrtf),
    OB_SYMBOL(__errno),
    {0},
};

#define CHECK(condition) ((condition) ? (void)0 : (void)(puts("failed: " #condition), exit(1)))

static ob_module instances[2];
static uint32_t sorted[2];
static ob_image_event events[4];
static unsigned event_count, meddlings;

void ob_image_changed(const ob_image_event *event)
{
    events[event_count++ % 4] = *event;
}

static uint32_t sort(int instance)
{
    return ((uint32_t (*)(void))ob_module_find(&instances[instance], "sort"))();
}

void firmware_meddle(int seed)
{
    static bool is_meddling;
    int other = 2 - seed;
    if (is_meddling || !sorted[other])
        return;
    is_meddling = true;
    CHECK(sort(other) == sorted[other]);
    meddlings++;
    is_meddling = false;
}

/* ---- Calls from an interrupt ---- */

#define REGISTER(address) (*(volatile uint32_t *)(address))

static void (*volatile tick)(void);
static volatile int ticks_left;

static void set_timer(bool on)
{
#if defined __arm__
    REGISTER(0xe000e014) = 500;
    REGISTER(0xe000e010) = on ? 7 : 0;
#elif defined __riscv
    REGISTER(0x2004000) = REGISTER(0x200bff8) + 50;
    REGISTER(0x2004004) = 0;
    __asm__ volatile("csrw mie, %0" : : "r"(on << 7));
#else
    uint32_t count;
    __asm__ volatile("mfc0 %0, $9" : "=r"(count));
    __asm__ volatile("mtc0 %0, $11" : : "r"(count + (on ? 1000 : -1000)));
#endif
}

#if defined __arm__
void SysTick_Handler(void)
#elif defined __riscv
__attribute__((interrupt, aligned(4))) static void on_timer(void)
#else
void ob_interrupt(void)
#endif
{
    tick();
    set_timer(--ticks_left);
}

static int spin(int instance)
{
    return ((int (*)(const volatile int *))ob_module_find(&instances[instance], "spin"))(
        &ticks_left);
}

static void check_interrupts(void)
{
    tick = (void (*)(void))ob_module_find(&instances[1], "tick");
    ticks_left = 5;
    set_timer(true);
#if defined __riscv
    __asm__ volatile("csrw mtvec, %0\n\tcsrsi mstatus, 8" : : "r"(on_timer));
#elif defined __mips__
    __asm__ volatile("mtc0 %0, $12\n\tehb" : : "r"(1 << 29 | 0x8001));
#endif
    CHECK(spin(0) == 0 && spin(1) == 5 * 2);
}

/* ---- Turns ---- */

static void check_events(ob_fat_span file)
{
    for (int i = 0; i < 4; i++) {
        CHECK(events[i].kind == (i < 2 ? OB_IMAGE_LOADED : OB_IMAGE_UNLOADED));
        CHECK(events[i].code == (uintptr_t)file.data && events[i].image.size == file.size);
        CHECK(events[i].base == events[(i + 2) % 4].base && events[i].base != events[i ^ 1].base);
    }
}

/* Each turn has the RAM start at another offset, and full of something else. */
static void take_turns(ob_fat_span file, unsigned turn)
{
    size_t size = ob_module_ram(file.data, file.size);
    unsigned char *block = malloc(2 * size + 4096), *ram = block + turn * 412 % 2048;
    memset(block, 0xa5, 2 * size + 4096);
    memset(firmware_table, 0, 3 * sizeof(int));
    sorted[0] = sorted[1] = meddlings = 0;
    for (int i = 0; i < 2; i++) {
        ob_module_status status = ob_module_load(&instances[i], file.data, file.size,
                                                 ram + i * (size + 4), size, ob_module_exports);
        if (status != OB_MODULE_OK)
            printf("it %s: %s\n", ob_module_explain(status), instances[i].missing), exit(1);
        *(int *)ob_module_find(&instances[i], "seed") = i + 1;
    }
    for (int i = 0; i < 2; i++)
        sorted[i] = sort(i);
    for (int i = 0; i < 4; i++)
        ((void (*)(void))ob_module_find(&instances[i % 2], "exercise"))();
    check_interrupts();
    CHECK(meddlings > 8 && !ob_module_find(&instances[0], "compare"));
    for (int i = 0; i < 2; i++) {
        const char *motto = ob_module_find(&instances[i], "motto");
        CHECK((size_t)(motto - (const char *)file.data) < file.size);
        report(i + 1, "%s", motto);
        ob_module_unload(&instances[i]);
    }
    CHECK(!ob_modules && !ob_module_find(&instances[0], "sort"));
    CHECK(ram[size] == 0xa5 && ram[2 * size + 4] == 0xa5 && (ram == block || ram[-1] == 0xa5));
    for (size_t i = 0; i < 2 * size; i++)
        CHECK(ram[i] == 0xa5 || ram[i] == 0xff);
    check_events(file);
    free(block);
}

extern const char __volume_start__[], __volume_end__[];

int main(int argc, char **argv)
{
    ob_fat fat;
    CHECK(ob_fat_mount(&fat, __volume_start__, __volume_end__ - __volume_start__) == OB_FAT_OK);
    for (int i = 1; i < argc; i++) {
        ob_fat_span file;
        CHECK(ob_fat_mmap(&file, &fat, argv[i]) == OB_FAT_OK);
        printf("== %s\n", argv[i]);
        take_turns(file, (unsigned)i);
    }
    return 0;
}

#endif
