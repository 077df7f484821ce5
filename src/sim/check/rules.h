/* Which bits of a function's result are undefined, given which of its operands' are. */
#ifndef SIM_CHECK_RULES_H
#define SIM_CHECK_RULES_H

#include "sim/check/shadow.h"

struct value {
    uint64_t bits;
    struct doubt doubt;
};

/* As integer_apply and its kin have them. Only the low `width` bits of each operand count. */
struct doubt doubt_of_result(enum function function, unsigned width, struct value a, struct value b,
                             struct value c);

/* Whether the result is the same for any value, so long as a and b are one register. */
bool function_cancels(enum function function);

/* The bits that may differ among the numbers from `least` to `most`. */
static inline uint64_t bits_between(uint64_t least, uint64_t most)
{
    return least == most ? 0 : low_mask(bit_length(least ^ most));
}

static inline uint64_t extended(uint64_t bits, unsigned width, bool is_signed)
{
    return is_signed ? (uint64_t)sign_extend(bits, width) : bits & low_mask(width);
}

static inline struct doubt doubt_extended(struct doubt doubt, unsigned width, bool is_signed)
{
    return (struct doubt){extended(doubt.undefined, width, is_signed), doubt.origin};
}

static inline struct value value_extended(struct value value, unsigned width, bool is_signed)
{
    return (struct value){extended(value.bits, width, is_signed),
                          doubt_extended(value.doubt, width, is_signed)};
}

/* For a result of which every bit depends on every bit of the operand. */
static inline struct doubt doubt_spread(struct doubt doubt)
{
    return (struct doubt){doubt.undefined ? UINT64_MAX : 0, doubt.origin};
}

#endif
