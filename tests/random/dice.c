#include "dice.h"

static uint64_t edgy_integer(struct dice *dice, unsigned bits)
{
    uint64_t nudge = (uint64_t)between(dice, -1, 1);
    switch (below(dice, 8)) {
    case 0: return nudge;
    case 1: return ((uint64_t)1 << (bits - 1)) + nudge;
    case 2: return ((uint64_t)1 << below(dice, bits)) + nudge;
    case 3: return (UINT64_MAX << below(dice, bits)) + nudge;
    case 4: return (uint64_t)between(dice, -70, 70);
    case 5: return (uint64_t)sign_extend(roll(dice), 1 + below(dice, bits));
    default: return roll(dice);
    }
}

static uint64_t a_float(struct dice *dice, unsigned size, bool calm)
{
    unsigned fraction_bits = size == 4 ? 23 : 52;
    int top = size == 4 ? 255 : 2047, bias = top / 2;
    /* Zeros and subnormals, infinities and NaNs, and where products and conversions overflow. */
    const int edges[] = {0,         0,         1,          2,         top,
                         top,       top - 1,   top - 2,    bias / 2,  bias * 3 / 2,
                         bias - 1,  bias + 7,  bias + 15,  bias + 16, bias + 23,
                         bias + 30, bias + 31, bias + 32,  bias + 52, bias + 62,
                         bias + 63, bias + 64, bias - 126, bias + 127};
    int exponent = calm || one_in(dice, 3) ? bias + between(dice, -3, 6)
                   : one_in(dice, 5)       ? between(dice, 0, top)
                                           : ONE_OF(dice, edges);
    uint64_t fraction = one_in(dice, 4)   ? 0
                        : one_in(dice, 3) ? roll(dice) << (fraction_bits - below(dice, 9))
                                          : edgy_integer(dice, fraction_bits);
    uint64_t sign = one_in(dice, calm ? 8 : 2);
    return sign << (8 * size - 1) | (uint64_t)exponent << fraction_bits |
           (fraction & low_mask(fraction_bits));
}

uint64_t roll_value(struct dice *dice, enum flavour flavour, unsigned size)
{
    if (flavour == SMALL_INTEGERS)
        return below(dice, one_in(dice, 2) ? 16 : 256);
    if (flavour == EDGY_INTEGERS || size < 4)
        return edgy_integer(dice, 8 * size) & low_mask(8 * size);
    return a_float(dice, size, flavour == CALM_FLOATS);
}

void roll_values(struct dice *dice, enum flavour flavour, unsigned size, uint8_t *to, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += size)
        store_le(to + done, size, roll_value(dice, flavour, size));
}
