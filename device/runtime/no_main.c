/* On a machine that launches kernels, a program needs no main of its own. */
#include "host.h"

REPLACEABLE int main(void)
{
    static const char advice[] =
        "This program has no main. If it has kernels, use outboard launch.\n";
    ob_host_write(OB_STDERR, advice, sizeof advice - 1);
    return 125;
}
