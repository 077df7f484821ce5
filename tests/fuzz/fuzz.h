/*
 * A fuzz target gives any bytes to one reader of untrusted input. It fails by a crash, a hang, a
 * sanitizer's report or an assertion. libfuzzer.c and mutate.c each drive them all.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "../must.h"
#include "base/file.h"
#include "profile/packing.h"
#include <assert.h>
#include <outboard/outboard.h>
#include <stdlib.h>

enum { MAX_INPUT_SIZE = 4096 };

struct fuzzer {
    /* Comes once, before any run. It makes what all runs share, and calls add_seed. */
    void (*prepare)(void);
    /* Returns whether the input got past the reader's checks, as each seed has to. */
    bool (*run)(const uint8_t *data, size_t size);
    unsigned mutants; /* that the tests have time for */
};

/* Each is defined by the file of its name in targets/. */
#define FUZZERS(X)   \
    X(bridge_client) \
    X(bridge_server) \
    X(commands)      \
    X(fat)           \
    X(gdb_client)    \
    X(gdb_server)    \
    X(guest_llvm)    \
    X(guest_quick)   \
    X(host_calls)    \
    X(machine)       \
    X(module)        \
    X(npy)           \
    X(profile)       \
    X(ring)

#define DECLARE(name) extern const struct fuzzer fuzz_##name;
FUZZERS(DECLARE)
#undef DECLARE

/* ---- For the drivers ---- */

struct seeds {
    struct bytes at[32];
    size_t count;
};

/* Exits if there is none of that name. */
const struct fuzzer *fuzzer_prepare(const char *name, const struct seeds **seeds);

extern ob_error last_refusal;

/* ---- For the targets ---- */

/* Whether a call has succeeded. One that has not must have said why. */
bool succeeded(ob_status status, const ob_error *error);

void add_seed(const void *data, size_t size);

/* Frees the packer's bytes. */
void add_packed_seed(struct packer *seed);

/* Paths are from the top of the source tree. */
struct bytes read_source_file(const char *path);
ob_image *assemble(const ob_machine *machine, const char *path);

/* `settings` are as for ob_machine_open. */
ob_machine *machine_named(const char *name, const char *const *settings);

/* With no room to spare, so that a sanitizer sees any access past its end. */
uint8_t *copy_of(const void *data, size_t size);

/* The path of a file in memory that has these bytes, until the next call. */
const char *file_with(const void *data, size_t size);

/* Takes the first byte of an input, to choose among `count` ways of trying the rest. */
unsigned take_choice(const uint8_t **data, size_t *size, unsigned count);

/* Returns false at the end of the input. The line has no newline. */
bool take_line(struct bytes *line, const uint8_t **data, size_t *size);

/* ---- reports.c ---- */

/* Writes every view and format of a profile, and checks that what should be JSON is. */
void report_in_every_way(const ob_profile *profile);

#endif
