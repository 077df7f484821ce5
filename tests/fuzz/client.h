/* What a session does with a remote target, for the targets that fuzz its replies. */
#ifndef TESTS_FUZZ_CLIENT_H
#define TESTS_FUZZ_CLIENT_H

#include "peer.h"

/*
 * Connects, loads one instruction and some zeros, runs to a stop and reads memory. Returns whether
 * all that worked.
 */
bool client_visit(const ob_machine *machine, const char *target_name, uint32_t instruction);

#endif
