/* Random numbers that are the same on the host and on a 32-bit core, which has nothing of src/. */
#include "trial.h"

static uint32_t state;

void seed_dice(uint32_t seed)
{
    state = stir(stir(seed, 1), 2);
}

uint32_t roll(void)
{
    uint32_t value = stir(stir(state += 0x9e3779b9U, 0), 0);
    return value ^ value >> 16;
}

int32_t between(int32_t least, int32_t most)
{
    return least + (int32_t)(roll() % (uint32_t)(most - least + 1));
}

bool one_in(int32_t odds)
{
    return between(1, odds) == 1;
}

int32_t any_scale(int32_t most)
{
    int32_t least = 1 << between(0, 31 - __builtin_clz((unsigned)most));
    return between(least, 2 * least - 1 < most ? 2 * least - 1 : most);
}
