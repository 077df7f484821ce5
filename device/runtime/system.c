/* The few things that picolibc leaves to the system: the heap, and ways to end. */
#include "host.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

extern char __heap_start__[], __heap_end__[];

void (*ob_before_exit)(void);

REPLACEABLE void _exit(int status)
{
    if (ob_before_exit)
        ob_before_exit();
    ob_host_exit(status);
}

/* It counts from zero in .bss, so a program that is started again gets its whole heap back. */
REPLACEABLE void *sbrk(ptrdiff_t change)
{
    static ptrdiff_t used;
    if (change < -used || change > __heap_end__ - __heap_start__ - used) {
        errno = ENOMEM;
        return (void *)-1;
    }
    used += change;
    return __heap_start__ + used - change;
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
