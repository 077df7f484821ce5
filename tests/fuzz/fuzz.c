#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

ob_error last_refusal;
static struct seeds all_seeds;

const struct fuzzer *fuzzer_prepare(const char *name, const struct seeds **seeds)
{
    static const struct {
        const char *name;
        const struct fuzzer *fuzzer;
    } fuzzers[] = {
#define ROW(name) {#name, &fuzz_##name},
        FUZZERS(ROW)
#undef ROW
    };
    for (size_t i = 0; i < COUNT_OF(fuzzers); i++)
        if (strcmp(name, fuzzers[i].name) == 0) {
            fuzzers[i].fuzzer->prepare();
            *seeds = &all_seeds;
            return fuzzers[i].fuzzer;
        }
    fprintf(stderr, "there is no target '%s' in tests/fuzz/targets\n", name);
    exit(2);
}

bool succeeded(ob_status status, const ob_error *error)
{
    assert(status == OB_OK || *error->message);
    if (status != OB_OK)
        last_refusal = *error;
    return status == OB_OK;
}

void add_seed(const void *data, size_t size)
{
    assert(all_seeds.count < COUNT_OF(all_seeds.at) && size <= MAX_INPUT_SIZE);
    all_seeds.at[all_seeds.count++] = (struct bytes){copy_of(data, size), size};
}

void add_packed_seed(struct packer *seed)
{
    add_seed(seed->data, seed->size);
    free(seed->data);
    *seed = (struct packer){0};
}

struct bytes read_source_file(const char *path)
{
    struct bytes file;
    MUST(file_read, &file, path_format(SOURCE_TREE "/%s", path).text, MAX_INPUT_SIZE);
    return file;
}

ob_image *assemble(const ob_machine *machine, const char *path)
{
    ob_image *image;
    struct path source = path_format(SOURCE_TREE "/%s", path);
    ob_build_options build = OB_BUILD_OPTIONS_INIT;
    build.arguments = (const char *[]){"-nostdlib", source.text, NULL};
    MUST(ob_build_image, &image, machine, &build);
    return image;
}

ob_machine *machine_named(const char *name, const char *const *settings)
{
    ob_machine *machine;
    MUST(ob_machine_open, &machine, name, settings);
    return machine;
}

uint8_t *copy_of(const void *data, size_t size)
{
    uint8_t *copy = malloc(size + !size);
    assert(copy);
    return size ? memcpy(copy, data, size) : copy;
}

const char *file_with(const void *data, size_t size)
{
    static struct path path;
    static int file;
    if (!file) {
        file = memfd_create("input", MFD_CLOEXEC);
        path = path_format("/dev/fd/%d", file);
    }
    bool written = ftruncate(file, (off_t)size) == 0 && lseek(file, 0, SEEK_SET) == 0 &&
                   pwrite(file, data, size, 0) == (ssize_t)size;
    assert(written);
    return path.text;
}

unsigned take_choice(const uint8_t **data, size_t *size, unsigned count)
{
    if (!*size)
        return 0;
    --*size;
    return *(*data)++ % count;
}

bool take_line(struct bytes *line, const uint8_t **data, size_t *size)
{
    if (!*size)
        return false;
    const uint8_t *end = memchr(*data, '\n', *size);
    *line = (struct bytes){(uint8_t *)*data, end ? (size_t)(end - *data) : *size};
    *data += line->size + (end != NULL);
    *size -= line->size + (end != NULL);
    return true;
}
