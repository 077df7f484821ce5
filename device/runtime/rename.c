/* The one call on files that semihosting has and picolibc's libsemihost leaves out. */
#include "host.h"

#include <errno.h>
#include <semihost.h>
#include <stdio.h>

REPLACEABLE int rename(const char *from, const char *to)
{
    if (sys_semihost_rename(from, to) == 0)
        return 0;
    errno = sys_semihost_errno();
    return -1;
}
