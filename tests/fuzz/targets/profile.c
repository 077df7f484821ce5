/*
 * Profiles, and every report of them. An input is what the file's gzip stream holds, since no
 * mutant of a stream passes its checksum; or, if it starts as one does, a whole file.
 */
#include "../fuzz.h"

static const uint8_t header[20] = "OUTBOARD PROFILE\1";

static void prepare(void)
{
    struct bytes file = read_source_file("tests/samples/profile-format-1.prof");
    struct packer body = {0};
    pack_gunzipped(&body, file.data + sizeof header, file.size - sizeof header, MAX_INPUT_SIZE);
    add_packed_seed(&body);
    add_seed(file.data, file.size);
    free(file.data);
}

static bool run(const uint8_t *data, size_t size)
{
    struct packer file = {0};
    if (size && *data == *header) {
        pack_bytes(&file, data, size);
    } else {
        pack_bytes(&file, header, sizeof header);
        pack_gzipped(&file, &(struct packer){(uint8_t *)data, size});
    }
    ob_profile *profile;
    ob_error error = {0};
    bool accepted =
        succeeded(ob_profile_open(&profile, file_with(file.data, file.size), &error), &error);
    if (accepted)
        report_in_every_way(profile);
    ob_profile_free(profile);
    free(file.data);
    return accepted;
}

const struct fuzzer fuzz_profile = {prepare, run, 500};
