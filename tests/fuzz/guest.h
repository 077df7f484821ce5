/*
 * Any bytes as the body of a loop, on the interpreter and on the JIT, which have to agree. An
 * input's first byte chooses the machine.
 */
#ifndef TESTS_FUZZ_GUEST_H
#define TESTS_FUZZ_GUEST_H

#include "fuzz.h"

/* Opens the machines, and adds seeds of random instructions for each. */
void guest_prepare(bool with_vectors);

/* Returns whether any of it ran as native code. */
bool guest_run(const uint8_t *data, size_t size, ob_engine engine);

#endif
