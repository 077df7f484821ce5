/* Dumps of the sampler's ring. The profile that one makes has to be a sound one. */
#include "../fuzz.h"

#include "image/image.h"
#include "profile/ring.h"

static ob_image *program;

static void prepare(void)
{
    ob_machine *machine = machine_named("virt32", NULL);
    program = assemble(machine, "tests/samples/ring-format-1.s");
    ob_machine_free(machine);

    struct packer seed = {0};
    size_t size;
    const void *ring = image_section(program, ".data", &size);
    add_seed(ring, size);
    pack_bytes(&seed, ring, size);
    pack_bytes(&seed, "a line of the console's\n", 24);
    pack_bytes(&seed, ring, size);
    add_packed_seed(&seed);
}

static bool run(const uint8_t *data, size_t size)
{
    ob_profile *profile;
    ob_error error = {0};
    if (!succeeded(ob_profile_open_ring(&profile, file_with(data, size), program, NULL, NULL, NULL,
                                        &error),
                   &error))
        return false;
    const char *path = file_with("", 0);
    MUST(ob_profile_save, profile, path);
    ob_profile_free(profile);
    MUST(ob_profile_open, &profile, path);
    report_in_every_way(profile);
    ob_profile_free(profile);
    return true;
}

const struct fuzzer fuzz_ring = {prepare, run, 200};
