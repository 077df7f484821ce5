/*
 * The targets under libFuzzer, which ignores an option that starts with two dashes. A folder gets
 * the target's seeds, and is the corpus.
 *
 *     libfuzzer --TARGET FOLDER|FILE... [-OPTION=VALUE]...
 */
#include "fuzz.h"

#include <sys/stat.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzzer *fuzzer;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    char **arguments = *argv;
    if (*argc < 3 || strncmp(arguments[1], "--", 2) != 0) {
        fputs("usage: libfuzzer --TARGET FOLDER|FILE... [-OPTION=VALUE]...\n", stderr);
        exit(2);
    }
    const struct seeds *seeds;
    struct stat about;
    fuzzer = fuzzer_prepare(arguments[1] + 2, &seeds);
    if (stat(arguments[2], &about) == 0 && S_ISDIR(about.st_mode))
        for (size_t i = 0; i < seeds->count; i++)
            MUST(file_write, path_format("%s/seed-%zu", arguments[2], i).text, seeds->at[i].data,
                 seeds->at[i].size, 0666);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzzer->run(data, MIN(size, MAX_INPUT_SIZE));
    return 0;
}
