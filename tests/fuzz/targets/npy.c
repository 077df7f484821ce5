/* NumPy's files. An array that is read has to come back the same from a file of our own. */
#include "../fuzz.h"

#include "array/formats.h"

static void add_array(uint8_t version, const char *header, size_t data_size)
{
    struct packer seed = {0};
    uint32_t length = strlen(header);
    pack_bytes(&seed, "\x93NUMPY", 6);
    pack_bytes(&seed, (uint8_t[]){version, 0}, 2);
    pack_bytes(&seed, &length, version == 1 ? 2 : 4);
    pack_bytes(&seed, header, length);
    for (size_t i = 0; i < data_size; i++)
        pack_number(&seed, i);
    add_packed_seed(&seed);
}

static void prepare(void)
{
    add_array(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }\n", 12);
    add_array(2, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3, 4), }\n", 48);
    add_array(3, "{\"shape\": (), \"descr\": \"|b1\", \"fortran_order\": False}", 1);
    add_array(1, "{'descr': '>u8', 'fortran_order': True, 'shape': (5L, 0L), }\n", 0);
}

static bool run(const uint8_t *data, size_t size)
{
    ob_array array, again;
    ob_error error = {0};
    if (!succeeded(npy_decode(&array, &(struct bytes){(uint8_t *)data, size}, &error), &error))
        return false;
    struct bytes file;
    MUST(npy_encode, &file, &array);
    MUST(npy_decode, &again, &file);
    assert(again.layout.type == array.layout.type && again.layout.rank == array.layout.rank);
    assert(memcmp(again.layout.shape, array.layout.shape, array.layout.rank * sizeof(size_t)) == 0);
    assert(memcmp(again.data, array.data, ob_layout_bytes(&array.layout)) == 0);
    free(file.data);
    ob_array_free(&again);
    ob_array_free(&array);
    return true;
}

const struct fuzzer fuzz_npy = {prepare, run, 10000};
