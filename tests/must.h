/* For the calls that a test relies on, but is not about. */
#ifndef TESTS_MUST_H
#define TESTS_MUST_H

#include <outboard/base.h>
#include <stdio.h>
#include <stdlib.h>

/* Calls a function whose last parameter is the error. A failure ends the program, and says why. */
#define MUST(function, ...)                                                \
    do {                                                                   \
        ob_error error_;                                                   \
        must(function(__VA_ARGS__, &error_), &error_, __FILE__, __LINE__); \
    } while (0)

static inline void must(ob_status status, const ob_error *error, const char *file, int line)
{
    if (status != OB_OK) {
        fprintf(stderr, "%s:%d: %s\n", file, line, error->message);
        abort();
    }
}

#endif
