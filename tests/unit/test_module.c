/* The device's loader, on the host: files that are damaged, and files that lie. */
#define OB_THIS_CPU OB_CPU_RV32
#define OB_THIS_FLOAT_ABI OB_FLOAT_ABI_DOUBLE
#define OB_THIS_FEATURES 0xfff
#include "../../device/module/module.c" /* NOLINT(bugprone-suspicious-include) */

#include "../random/dice.h"
#include "base/file.h"
#include <outboard/pack.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

enum { RAM_SIZE = 256, GUARD = 64, UNTOUCHED = 0xa5 };

static const ob_module_symbol symbols[] = {{"puts", 0x1000}, {"printf", 0x2000}, {0}};
static struct bytes sample;
static ob_module module;
static struct {
    _Alignas(16) uint8_t before[GUARD], ram[RAM_SIZE], after[GUARD];
} memory;

/* Of just this size, so that a sanitizer sees any read past it. */
static uint8_t *copy_of_sample(size_t size)
{
    uint8_t *copy = malloc(size + !size);
    assert_non_null(copy);
    return memcpy(copy, sample.data, size);
}

static void seal(uint8_t *file)
{
    store_le(file + sample.size - 4, 4, crc32(0, file, (unsigned)sample.size - 4));
}

/* The host cannot run its constructor. */
static uint8_t *inert_sample(void)
{
    uint8_t *file = copy_of_sample(sample.size);
    char *name = memmem(file, sample.size, OB_MODULE_INIT, sizeof OB_MODULE_INIT);
    assert_non_null(name);
    *name = '_';
    seal(file);
    return file;
}

static size_t touched(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    while (size--)
        count += *bytes++ != UNTOUCHED;
    return count;
}

static ob_module_status load(const void *file, size_t size, size_t offset, size_t ram_size)
{
    ob_module_unload(&module);
    memset(&memory, UNTOUCHED, sizeof memory);
    return ob_module_load(&module, file, size, memory.ram + offset, ram_size, symbols);
}

static void assert_refused(const void *file, size_t size)
{
    assert_int_not_equal(load(file, size, 0, RAM_SIZE), OB_MODULE_OK);
    assert_int_equal(touched(memory.ram, RAM_SIZE), 0);
    assert_null(ob_modules);
    assert_null(ob_module_find(&module, "main"));
}

/* What `inspect` and `run` make of it. */
static ob_status open_on_host(const void *file, size_t size)
{
    ob_packed *packed;
    int scratch = memfd_create("module", 0);
    assert_int_equal(write(scratch, file, size), size);
    ob_status status = ob_packed_open(&packed, path_format("/dev/fd/%d", scratch).text, NULL);
    ob_packed_free(packed);
    close(scratch);
    return status;
}

static void the_sample_is_linked_and_unlinked(void **state)
{
    (void)state;
    uint8_t *file = inert_sample();
    assert_int_equal(open_on_host(file, sample.size), OB_OK);
    assert_int_equal(load(file, sample.size, 4, ob_module_ram(file, sample.size)), OB_MODULE_OK);
    assert_int_equal(load_le(ob_module_find(&module, "where"), 4),
                     (uint32_t)(uintptr_t)ob_module_find(&module, "number"));
    assert_int_equal(load_le(ob_module_find(&module, "number"), 4), 0);
    assert_non_null(memmem(memory.ram, RAM_SIZE, "\0\x20\0\0", 4));
    assert_null(ob_module_find(&module, "mai"));

    assert_int_equal(ob_module_load(&module, file, sample.size, memory.ram, RAM_SIZE, symbols), 0);
    assert_ptr_equal(ob_modules, &module);
    assert_null(module.next);
    ob_module_unload(&module);
    ob_module_unload(&module);
    assert_null(ob_modules);
    free(file);
}

static void each_refusal_has_its_reason(void **state)
{
    (void)state;
    static const struct {
        size_t offset;
        uint8_t value;
        ob_module_status status;
    } cases[] = {
        {1, 'E', OB_MODULE_NOT_A_MODULE},
        {offsetof(ob_module_header, format), 2, OB_MODULE_WRONG_FORMAT},
        {offsetof(ob_module_header, cpu), OB_CPU_THUMB2, OB_MODULE_WRONG_CPU},
        {offsetof(ob_module_header, features) + 2, 1, OB_MODULE_WRONG_CPU},
        {offsetof(ob_module_header, float_abi), OB_FLOAT_ABI_SOFT, OB_MODULE_WRONG_FLOAT_ABI},
        {offsetof(ob_module_header, image.size) + 2, 1, OB_MODULE_TRUNCATED},
        {offsetof(ob_module_header, names) + 2, 1, OB_MODULE_DAMAGED},
        {offsetof(ob_module_header, file_align), 0, OB_MODULE_MISALIGNED},
        {offsetof(ob_module_header, ram_size) + 1, 1, OB_MODULE_NO_ROOM},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t *file = inert_sample();
        file[cases[i].offset] = cases[i].value;
        seal(file);
        assert_int_equal(load(file, sample.size, 0, RAM_SIZE), cases[i].status);
        free(file);
    }
    assert_int_equal(load(sample.data + 1, sample.size - 1, 0, RAM_SIZE), OB_MODULE_MISALIGNED);
    assert_int_equal(ob_module_load(&module, sample.data, sample.size, memory.ram, RAM_SIZE, NULL),
                     OB_MODULE_MISSING_IMPORT);
    assert_string_equal(module.missing, "printf");
    assert_null(ob_modules);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    for (size_t size = 0; size < sample.size; size++) {
        uint8_t *file = copy_of_sample(size);
        assert_refused(file, size);
        assert_int_equal(open_on_host(file, size), OB_ERROR_FORMAT);
        free(file);
    }
}

static void every_flipped_bit_is_refused(void **state)
{
    (void)state;
    for (size_t bit = 0; bit < 8 * sample.size; bit++) {
        uint8_t *file = copy_of_sample(sample.size);
        file[bit / 8] ^= 1 << bit % 8;
        assert_refused(file, sample.size);
        assert_int_equal(open_on_host(file, sample.size), OB_ERROR_FORMAT);
        free(file);
    }
}

static uint32_t wild_word(struct dice *dice, uint32_t old)
{
    const uint32_t choices[] = {(uint32_t)roll(dice),
                                below(dice, 64),
                                -below(dice, 64),
                                old + below(dice, 64) - 32,
                                1U << below(dice, 32),
                                4 * (RAM_SIZE - below(dice, 8)),
                                (uint32_t)sample.size - below(dice, 8),
                                4 * (uint32_t)sample.size - below(dice, 32)};
    return ONE_OF(dice, choices);
}

static void wild_offsets_write_only_to_the_given_ram(void **state)
{
    (void)state;
    const ob_module_header *header = (const void *)sample.data;
    struct dice dice = {0};
    unsigned loaded = 0, refused = 0;
    for (unsigned round = 0; round < 100000; round++) {
        uint8_t *file = inert_sample();
        for (unsigned count = 1 + below(&dice, 3); count--;) {
            size_t at = one_in(&dice, 2)
                            ? offsetof(ob_module_header, file_align) + below(&dice, 32)
                            : header->fixups + below(&dice, header->names - header->fixups);
            store_le(file + at / 4 * 4, 4,
                     wild_word(&dice, (uint32_t)load_le(file + at / 4 * 4, 4)));
        }
        seal(file);
        size_t offset = below(&dice, 16), size = below(&dice, RAM_SIZE - offset);
        *(load(file, sample.size, offset, size) == OB_MODULE_OK ? &loaded : &refused) += 1;
        ob_module_find(&module, "no such name");
        ob_module_unload(&module);
        assert_int_equal(touched((uint8_t *)&memory, sizeof memory),
                         touched(memory.ram + offset, size));
        ob_status on_host = round % 32 ? OB_OK : open_on_host(file, sample.size);
        assert_true(on_host == OB_OK || on_host == OB_ERROR_FORMAT);
        free(file);
    }
    assert_true(loaded > 5000 && refused > 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_is_linked_and_unlinked),
        cmocka_unit_test(each_refusal_has_its_reason),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(every_flipped_bit_is_refused),
        cmocka_unit_test(wild_offsets_write_only_to_the_given_ram),
    };
    if (file_read(&sample, "samples/module-format-1.obm", 1 << 20, NULL) != OB_OK)
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(sample.data);
    return failed;
}
