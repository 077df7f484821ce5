/* Guest code, compiled by LLVM while the hart waits. */
#include "../guest.h"

static void prepare(void)
{
    guest_prepare(true);
}

static bool run(const uint8_t *data, size_t size)
{
    return guest_run(data, size, OB_ENGINE_JIT);
}

const struct fuzzer fuzz_guest_llvm = {prepare, run, 4};
