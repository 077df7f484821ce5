/* Clocks where there is no semihosting to ask: the cycle count, from 1970 at reset. */
#include "host.h"

#include <outboard/device.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#ifndef OB_FREQUENCY
#define OB_FREQUENCY 100000000 /* in hertz; `outboard cc` gives the machine's */
#endif

REPLACEABLE int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    uint64_t cycles = ob_cycles();
    now->tv_sec = (time_t)(cycles / OB_FREQUENCY);
    now->tv_usec = (suseconds_t)(cycles % OB_FREQUENCY * 1000000 / OB_FREQUENCY);
    return 0;
}

REPLACEABLE clock_t times(struct tms *spent)
{
    _Static_assert(CLOCKS_PER_SEC == 1000000, "a tick is a microsecond");
    struct timeval now;
    gettimeofday(&now, NULL);
    *spent = (struct tms){.tms_utime = (clock_t)now.tv_sec * CLOCKS_PER_SEC + (clock_t)now.tv_usec};
    return spent->tms_utime;
}
