/* Bad input returns an error through these. Only a broken invariant of our own asserts. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/util.h"
#include <outboard/base.h>

void error_set(ob_error *error, ob_status status, const char *format, ...) PRINTF_LIKE(3);

/* Puts context in front of the message that is already there. */
void error_prefix(ob_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Adds to the end of the message that is already there. */
void error_append(ob_error *error, const char *format, ...) PRINTF_LIKE(2);

/* Records a failure and evaluates to its status. */
#define FAIL(error, status, ...) (error_set(error, status, __VA_ARGS__), status)
#define OUT_OF_MEMORY(error) FAIL(error, OB_ERROR_SYSTEM, "out of memory")

/* Passes a failure up, in a function that has nothing to release. */
#define TRY(call)                   \
    do {                            \
        ob_status status_ = (call); \
        if (status_ != OB_OK)       \
            return status_;         \
    } while (0)

/* Copies a caller's versioned struct, which starts with its size, over our own defaults. */
ob_status options_adopt(void *ours, size_t size, const void *theirs, ob_error *error);

#endif
