/* Guest code in the quick tier. A run is over before LLVM would be opened. */
#include "../guest.h"

#include "sim/jit/quick/quick.h"

static void prepare(void)
{
    guest_prepare(false);
}

static bool run(const uint8_t *data, size_t size)
{
    return guest_run(data, size, OB_ENGINE_AUTO) || !HAS_QUICK_TIER;
}

const struct fuzzer fuzz_guest_quick = {prepare, run, 100};
