/* The same work wherever it is done, so that each function's share of the time is known. */
#include <stdint.h>

enum { ROUNDS_IN_A_UNIT = 4000 };

static inline __attribute__((always_inline, nodebug)) uint32_t work(uint32_t state, int units)
{
#pragma clang loop unroll(disable)
    for (int left = units * ROUNDS_IN_A_UNIT; left; left--) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    return state;
}
