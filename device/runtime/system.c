/* The few things that a C library leaves to the system: the heap, and ways to end. */
#include "host.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

extern char __heap_start__[], __heap_end__[];

void (*ob_before_exit)(void);

REPLACEABLE void _exit(int status)
{
    if (ob_before_exit)
        ob_before_exit();
    ob_host_exit(status);
}

#if __riscv_xlen == 32 && defined OB_SMALL_LIBC
/* picolibc's own two, with the helpers that they call, take a twentieth of Coral's ITCM. */
typedef void (*const hook)(void);
extern hook __preinit_array_start[], __preinit_array_end[], __init_array_start[],
    __init_array_end[], __fini_array_start[], __fini_array_end[];

__attribute__((weak)) void __call_exitprocs(int status, void *module); /* atexit brings it in */

__attribute__((noinline)) static void call_each(hook *at, hook *end)
{
    while (at != end)
        (*at++)();
}

REPLACEABLE void __libc_init_array(void)
{
    call_each(__preinit_array_start, __preinit_array_end);
    call_each(__init_array_start, __init_array_end);
}

REPLACEABLE void exit(int status)
{
    /* Or the weak reference would need a GOT. */
    static void (*const volatile call_handlers)(int, void *) = __call_exitprocs;
    if (call_handlers)
        call_handlers(status, NULL);
    for (hook *at = __fini_array_end; at != __fini_array_start;)
        (*--at)();
    _exit(status);
}
#endif

/* It counts from zero in .bss, so a program that is started again gets its whole heap back. */
REPLACEABLE void *sbrk(ptrdiff_t change)
{
    static size_t used;
    /* The end may be more than 2 GiB away, which is further than code can reach from its pc. */
    static char *const volatile end = __heap_end__;
    size_t wanted = used + (size_t)change;
    if ((wanted < used) != (change < 0) || wanted > (uintptr_t)end - (uintptr_t)__heap_start__) {
        errno = ENOMEM;
        return (void *)-1;
    }
    char *old = __heap_start__ + used;
    used = wanted;
    return old;
}

REPLACEABLE pid_t getpid(void)
{
    return 1;
}

/* abort ends up here, and exits as a shell would report it. */
REPLACEABLE int kill(pid_t process, int signal)
{
    (void)process;
    _exit(128 + signal);
}

#if __riscv_xlen == 64
/*
 * picolibc refers to these weakly. Left undefined they are at address 0, which lld cannot reach
 * from code above 2 GiB.
 */
REPLACEABLE void _init(void)
{
}

REPLACEABLE void _fini(void)
{
}

__asm__(".globl __call_exitprocs");
#ifdef OB_RUNTIME_SEMIHOSTING
__asm__(".globl gettimeofday, __semihost_creat_time, __semihost_write_time");
#endif
#endif

#if __riscv_xlen == 32 && !defined OB_SMALL_LIBC
/* printf divides in 64 bits for every digit, and libgcc takes 40 instructions to find 32 enough. */
uint64_t __real___udivdi3(uint64_t a, uint64_t b), __real___umoddi3(uint64_t a, uint64_t b);

uint64_t __wrap___udivdi3(uint64_t a, uint64_t b)
{
    return (a | b) >> 32 ? __real___udivdi3(a, b) : (uint32_t)a / (uint32_t)b;
}

uint64_t __wrap___umoddi3(uint64_t a, uint64_t b)
{
    return (a | b) >> 32 ? __real___umoddi3(a, b) : (uint32_t)a % (uint32_t)b;
}
#endif
