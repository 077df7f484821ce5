/* Seeded random numbers, with a taste for the values at which arithmetic goes wrong. */
#ifndef TESTS_RANDOM_DICE_H
#define TESTS_RANDOM_DICE_H

#include "base/util.h"

struct dice {
    uint64_t state;
};

static inline uint64_t roll(struct dice *dice)
{
    return hash_mix(dice->state += 0x9e3779b97f4a7c15U, 0);
}

static inline unsigned below(struct dice *dice, unsigned limit)
{
    return (unsigned)(roll(dice) % limit);
}

static inline int between(struct dice *dice, int least, int most)
{
    return least + (int)below(dice, (unsigned)(most - least + 1));
}

static inline bool one_in(struct dice *dice, unsigned odds)
{
    return below(dice, odds) == 0;
}

#define ONE_OF(dice, array) ((array)[below(dice, COUNT_OF(array))])

enum flavour {
    EDGY_INTEGERS,
    SMALL_INTEGERS, /* fit to be indices */
    EDGY_FLOATS,
    CALM_FLOATS, /* that stay finite through a few operations, and so stay in native code */
    FLAVOUR_COUNT
};

/* Floats come in sizes 4 and 8; any other size gives an integer. */
uint64_t roll_value(struct dice *dice, enum flavour flavour, unsigned size);
void roll_values(struct dice *dice, enum flavour flavour, unsigned size, uint8_t *to, size_t bytes);

#endif
