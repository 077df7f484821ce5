/* The console and the exit by semihosting. Files and clocks come from picolibc's libsemihost. */
#include "host.h"

#include <semihost.h>

static int handle_of(int stream)
{
    static int handles[3];
    if (!handles[stream])
        handles[stream] = sys_semihost_open(":tt", stream == OB_STDIN    ? SH_OPEN_R
                                                   : stream == OB_STDOUT ? SH_OPEN_W
                                                                         : SH_OPEN_A);
    return handles[stream];
}

void ob_host_write(int stream, const char *bytes, size_t size)
{
    sys_semihost_write(handle_of(stream), bytes, size);
}

size_t ob_host_read(char *bytes, size_t size)
{
    return size - sys_semihost_read(handle_of(OB_STDIN), bytes, size);
}

void ob_host_exit(int status)
{
    sys_semihost_exit_extended((uintptr_t)status);
}
