/* The [timing] section of a machine file. docs/timing.md explains each number. */
#ifndef MACHINE_TIMING_H
#define MACHINE_TIMING_H

#include <stdint.h>

/* ORDER: timing_models. */
enum timing_model { TIMING_NONE, TIMING_IN_ORDER };

/* Key, least, most, default. */
#define TIMING_PARAMETERS(X)   \
    X(dispatch_width, 1, 8, 1) \
    X(branch_taken, 0, 16, 1)  \
    X(mispredict, 0, 16, 2)    \
    X(load, 1, 16, 2)          \
    X(store, 1, 16, 1)         \
    X(multiply, 1, 16, 2)      \
    X(divide, 1, 16, 4)        \
    X(divide_per_bit, 0, 4, 1) \
    X(floating, 1, 16, 2)      \
    X(vector, 1, 16, 4)

struct timing_parameters {
    unsigned model; /* enum timing_model */
#define X(key, least, most, fallback) uint64_t key;
    TIMING_PARAMETERS(X)
#undef X
};

#endif
