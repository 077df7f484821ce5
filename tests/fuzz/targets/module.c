/*
 * Modules, with their CRC put right, in the host's reader and in the device's loader. The loader
 * must not find damage in a file that the host has passed.
 */
#define OB_THIS_CPU OB_CPU_RV32
#define OB_THIS_FLOAT_ABI OB_FLOAT_ABI_DOUBLE
#define OB_THIS_FEATURES 0xfff
#include "../../../device/module/module.c" /* NOLINT(bugprone-suspicious-include) */

#include "../fuzz.h"
#include "pack/packed.h"

enum { MAX_RAM = 1 << 16 };

static void prepare(void)
{
    struct bytes file = read_source_file("tests/samples/module-format-1.obm");
    add_seed(file.data, file.size);
    free(file.data);
}

static void seal(uint8_t *file, size_t size)
{
    if (size < sizeof(ob_module_header))
        return;
    ob_module_header header = module_header_from(file);
    struct bytes own = {file, header.image.size};
    if (own.size >= sizeof header && own.size <= size)
        store_ordered(file + own.size - 4, 4, module_crc(&own), header.cpu == OB_CPU_MIPS32_BIG);
}

static bool read_on_host(const uint8_t *file, size_t size)
{
    ob_packed *packed;
    ob_error error = {0};
    if (!succeeded(ob_packed_open(&packed, file_with(file, size), &error), &error))
        return false;
    const ob_packed_contents *contents = ob_packed_describe(packed);
    assert(strlen(contents->machine) < size && contents->code_size < size &&
           contents->zeros_size <= contents->ram_size);
    for (size_t i = 0; i < contents->import_count; i++)
        assert(strlen(contents->imports[i].name) < size);
    for (size_t i = 0; i < contents->export_count; i++)
        assert(strlen(contents->exports[i].name) < size);
    ob_packed_free(packed);
    return true;
}

static ob_module_status load_on_device(const uint8_t *file, size_t size)
{
    static const ob_module_symbol symbols[] = {{"puts", 0x1000}, {"printf", 0x2000}, {0}};
    ob_module module = {0};
    size_t ram_size = MIN(ob_module_ram(file, size), MAX_RAM);
    void *ram = malloc(ram_size + !ram_size);
    ob_module_status status = ob_module_load(&module, file, size, ram, ram_size, symbols);
    ob_module_find(&module, "main");
    ob_module_unload(&module);
    assert(!ob_modules);
    free(ram);
    return status;
}

/* The loader would call these, and their code is not the host's. */
static void hide_export(uint8_t *file, size_t size, const char *name)
{
    for (uint8_t *found; (found = memmem(file, size, name, strlen(name)));)
        *found = '_';
}

static bool run(const uint8_t *data, size_t size)
{
    uint8_t *file = copy_of(data, size);
    seal(file, size);
    read_on_host(file, size);
    hide_export(file, size, OB_MODULE_INIT);
    hide_export(file, size, OB_MODULE_FINI);
    seal(file, size);
    bool is_sound = read_on_host(file, size);
    ob_module_status status = load_on_device(file, size);
    assert(!is_sound || (status != OB_MODULE_DAMAGED && status != OB_MODULE_TRUNCATED));
    free(file);
    return is_sound && status == OB_MODULE_OK;
}

const struct fuzzer fuzz_module = {prepare, run, 5000};
