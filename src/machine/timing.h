/* The [timing] section of a machine file. docs/timing.md explains each number. */
#ifndef MACHINE_TIMING_H
#define MACHINE_TIMING_H

#include <stdint.h>

/* ORDER: timing_models. */
enum timing_model { TIMING_NONE, TIMING_IN_ORDER };

/* The model's state has a fixed size, which these set. */
enum {
    MAX_BUFFER_DEPTH = 16,
    MAX_MEMORY_QUEUE = 8,
    MAX_VECTOR_QUEUE = 24,
    MAX_UNIT_COPIES = 4,
    MAX_FETCH_INTERVAL = 8,
    MAX_RUN_AHEAD = 2048,
};

/* Key, least, most, default. */
#define TIMING_PARAMETERS(X)                         \
    X(fetch_bytes, 4, 64, 16)                        \
    X(fetch_interval, 1, MAX_FETCH_INTERVAL, 2)      \
    X(fetch_buffer, 1, MAX_BUFFER_DEPTH, 8)          \
    X(mispredict, 1, 16, 4)                          \
    X(dispatch_width, 1, 8, 4)                       \
    X(retire_buffer, 1, MAX_BUFFER_DEPTH, 8)         \
    X(run_ahead, 16, MAX_RUN_AHEAD, MAX_RUN_AHEAD)   \
    X(multiply, 1, 16, 2)                            \
    X(divide, 1, 64, 3)                              \
    X(divide_per_bit, 0, 4, 1)                       \
    X(floating, 1, 16, 2)                            \
    X(float_divide, 1, 64, 18)                       \
    X(memory_queue, 1, MAX_MEMORY_QUEUE, 4)          \
    X(bus_bytes, 8, 128, 16)                         \
    X(load, 1, 64, 4)                                \
    X(store, 1, 64, 2)                               \
    X(vector_decode, 1, 16, 4)                       \
    X(vector_queue, 1, MAX_VECTOR_QUEUE, 19)         \
    X(vector_issue_width, 1, 8, 3)                   \
    X(vector_reorder_buffer, 1, MAX_BUFFER_DEPTH, 8) \
    X(vector_alus, 1, MAX_UNIT_COPIES, 2)            \
    X(vector_multipliers, 1, MAX_UNIT_COPIES, 2)     \
    X(vector_float_units, 1, MAX_UNIT_COPIES, 2)     \
    X(vector_logic, 2, 16, 3)                        \
    X(vector_add, 2, 16, 4)                          \
    X(vector_multiply, 2, 16, 4)                     \
    X(vector_float, 2, 16, 6)                        \
    X(vector_reduce, 2, 16, 5)                       \
    X(vector_permute, 3, 16, 5)                      \
    X(vector_divide_bits, 1, 64, 3)                  \
    X(vector_float_divide, 1, 64, 8)                 \
    X(vector_float_reduce, 1, 16, 3)

struct timing_parameters {
    unsigned model; /* enum timing_model */
#define X(key, least, most, fallback) uint64_t key;
    TIMING_PARAMETERS(X)
#undef X
};

#endif
