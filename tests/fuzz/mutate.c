/*
 * The targets with no fuzzer: their seeds, then the files, then mutants of the seeds that are the
 * same every time. After a failure, the input to blame is in TARGET.input.
 *
 *     mutate TARGET [FILE]...
 */
#include "../random/dice.h"
#include "fuzz.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { SECONDS_TO_HANG = 60 };

struct mutant {
    uint8_t data[MAX_INPUT_SIZE];
    size_t size;
};

/* Puts `size` bytes in place of `removed` ones, as far as there is room. */
static void splice_in(struct mutant *mutant, size_t at, size_t removed, const void *bytes,
                      size_t size)
{
    removed = MIN(removed, mutant->size - at);
    size = MIN(size, MAX_INPUT_SIZE - (mutant->size - removed));
    memmove(mutant->data + at + size, mutant->data + at + removed, mutant->size - at - removed);
    memcpy(mutant->data + at, bytes, size);
    mutant->size += size - removed;
}

static void mutate(struct mutant *mutant, const struct bytes *other, struct dice *dice)
{
    assert(other->size);
    size_t at = below(dice, mutant->size + 1), from = below(dice, other->size);
    size_t length = 1 + below(dice, MIN(other->size - from, 32));
    unsigned width = 1U << below(dice, 4);
    uint64_t number = roll_value(dice, EDGY_INTEGERS, width);
    char digits[24];
    switch (below(dice, 10)) {
    case 0: splice_in(mutant, at, length, other->data + from, length); break;
    case 1: splice_in(mutant, at, 0, other->data + from, length); break;
    case 2: splice_in(mutant, at, one_in(dice, 4) ? SIZE_MAX : length, "", 0); break;
    case 3:
        snprintf(digits, sizeof digits, one_in(dice, 2) ? "%" PRIu64 : "%" PRIx64, number);
        splice_in(mutant, at, 1, digits, strlen(digits));
        break;
    case 4:
    case 5: splice_in(mutant, at, width, &number, width); break;
    default: mutant->data[at % MAX_INPUT_SIZE] ^= 1 << below(dice, 8); break;
    }
}

static bool attempt(const struct fuzzer *fuzzer, int evidence, const uint8_t *data, size_t size)
{
    bool saved =
        ftruncate(evidence, (off_t)size) == 0 && pwrite(evidence, data, size, 0) == (ssize_t)size;
    assert(saved);
    uint8_t *copy = copy_of(data, size);
    alarm(SECONDS_TO_HANG);
    bool accepted = fuzzer->run(copy, size);
    free(copy);
    return accepted;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: mutate TARGET [FILE]...\n", stderr);
        return 2;
    }
    const struct seeds *seeds;
    const struct fuzzer *fuzzer = fuzzer_prepare(argv[1], &seeds);
    struct path evidence_path = path_format("%s.input", argv[1]);
    int evidence = open(evidence_path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    for (size_t i = 0; i < seeds->count; i++)
        if (!attempt(fuzzer, evidence, seeds->at[i].data, seeds->at[i].size)) {
            printf("seed %zu is refused. %s\n", i, last_refusal.message);
            return 1;
        }
    for (int i = 2; i < argc; i++) {
        struct bytes file;
        MUST(file_read, &file, argv[i], MAX_INPUT_SIZE);
        attempt(fuzzer, evidence, file.data, file.size);
        free(file.data);
    }

    assert(seeds->count);
    struct dice dice = {0};
    unsigned accepted = 0;
    for (unsigned i = 0; i < fuzzer->mutants; i++) {
        const struct bytes *seed = &seeds->at[below(&dice, seeds->count)];
        struct mutant mutant = {0};
        splice_in(&mutant, 0, 0, seed->data, seed->size);
        for (int count = between(&dice, 1, 3); count > 0; count--)
            mutate(&mutant, &seeds->at[below(&dice, seeds->count)], &dice);
        accepted += attempt(fuzzer, evidence, mutant.data, mutant.size);
    }
    unlink(evidence_path.text);
    printf("%zu seeds, %d files and %u mutants, of which %u were accepted\n", seeds->count,
           argc - 2, fuzzer->mutants, accepted);
    /* Surviving means little if they all stopped at the first check. */
    return 20 * accepted < fuzzer->mutants;
}
