/* The driver's functions, as a HAL calls them. The numbers are those of RefSi's own driver. */
#include <refsidrv/refsidrv.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmocka.h>

_Static_assert(sizeof(refsi_device_info_t) == 32 && offsetof(refsi_device_info_t, core_isa) == 16 &&
                   sizeof(refsi_memory_map_entry) == 24,
               "hosts are built with another header");

enum { HOST = REFSI_UNIT_ID(REFSI_UNIT_KIND_EXTERNAL, 0) };

static refsi_device_t device;

static int close_device(void **unused)
{
    (void)unused;
    unsetenv("OUTBOARD_SET");
    unsetenv("OUTBOARD_QUEUE");
    return refsiTerminate();
}

static void open_device(const char *variable, const char *value)
{
    if (variable)
        setenv(variable, value, 1);
    assert_int_equal(refsiInitialize(), refsi_success);
    assert_non_null(device = refsiOpenDevice(REFSI_M));
}

static refsi_addr_t upload(const void *data, size_t size)
{
    refsi_addr_t address = refsiAllocDeviceMemory(device, size, 8, DRAM);
    return refsiWriteDeviceMemory(device, address, data, size, HOST) ? refsi_nullptr : address;
}

static void it_describes_the_m1(void **unused)
{
    static const refsi_memory_map_entry map[] = {{3, 0x10000000, 4 << 20},
                                                 {1, 0x40000000, 2U << 30},
                                                 {6, 0x20002000, 256},
                                                 {7, 0x20100000, 512}};
    refsi_device_info_t info;
    refsi_memory_map_entry entry;
    (void)unused;
    open_device(NULL, NULL);
    assert_int_equal(refsiQueryDeviceInfo(device, &info), refsi_success);
    assert_string_equal(info.core_isa, "RV64GCVZbc");
    assert_true(info.family == 1 && info.num_cores == 1 && info.num_harts_per_core == 4);
    assert_true(info.num_memory_map_entries == 4 && info.core_vlen == 512 && info.core_elen == 64);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(refsiQueryDeviceMemoryMap(device, i, &entry), refsi_success);
        assert_true(entry.kind == map[i].kind && entry.start_addr == map[i].start_addr &&
                    entry.size == map[i].size);
    }
    assert_int_equal(refsiQueryDeviceMemoryMap(device, 4, &entry), refsi_failure);

    refsiShutdownDevice(device);
    open_device("OUTBOARD_SET", "core.harts=16, core.isa=rv64imac_zba_zbb");
    refsiQueryDeviceInfo(device, &info);
    assert_string_equal(info.core_isa, "RV64IMACZba_Zbb");
    assert_true(info.num_harts_per_core == 16 && info.core_vlen == 0 && info.core_elen == 0);
}

static void headers_are_the_manuals(void **unused)
{
    refsi_cmp_command_id opcode;
    uint32_t count, operand;
    (void)unused;
    assert_int_equal(refsiEncodeCMPCommand(CMP_FINISH, 0, 0), 0xc0000100);
    assert_int_equal(refsiEncodeCMPCommand(CMP_WRITE_REG64, 1, 1), 0x1c0020200);
    assert_int_equal(refsiDecodeCMPCommand(0xfedcba98c0060600, &opcode, &count, &operand), 0);
    assert_true(opcode == CMP_COPY_MEM64 && count == 3 && operand == 0xfedcba98);
    assert_int_equal(refsiDecodeCMPCommand(0xc0000100, NULL, NULL, NULL), refsi_success);
    assert_int_equal(refsiDecodeCMPCommand(0xc0000101, NULL, NULL, NULL), refsi_failure);
}

static void the_allocator_gives_the_tutorials_addresses(void **unused)
{
    (void)unused;
    open_device(NULL, NULL);
    assert_int_equal(refsiAllocDeviceMemory(device, 0xf0000, 4096, DRAM), 0xbff10000);
    assert_int_equal(refsiAllocDeviceMemory(device, 72, 8, DRAM), 0xbff0ffb8);
    assert_int_equal(refsiFreeDeviceMemory(device, 0xbff0ffb8), refsi_success);
    assert_int_equal(refsiAllocDeviceMemory(device, 24, 8, DRAM), 0xbff0ffe8);
    assert_int_equal(refsiAllocDeviceMemory(device, 0, 1, DRAM), 0xbff0ffe7);
}

enum { SMALL_BASE = 0x40000000, SMALL_SIZE = 4096 };

/* The rule, byte by byte: the top of the lowest gap that fits, with all that is left above it. */
static refsi_addr_t model_take(refsi_addr_t *owners, size_t size, size_t alignment)
{
    for (size_t start = 0, end = 0; start < SMALL_SIZE; start = ++end) {
        while (end < SMALL_SIZE && !owners[end])
            end++;
        size_t at = (end - size) / alignment * alignment;
        if (end - start < size || at < start)
            continue;
        for (size_t i = at; i < end; i++)
            owners[i] = SMALL_BASE + at;
        return SMALL_BASE + at;
    }
    return refsi_nullptr;
}

static void the_allocator_agrees_with_a_map_of_bytes(void **unused)
{
    static refsi_addr_t owners[SMALL_SIZE];
    refsi_addr_t held[24] = {0};
    unsigned seed = 5;
    (void)unused;
    open_device("OUTBOARD_SET", "dram.size=4K,toolchain.stack=1K");
    for (int i = 0; i < 2000; i++) {
        refsi_addr_t *block = &held[rand_r(&seed) % 24];
        size_t size = 1 + (size_t)rand_r(&seed) % 200, alignment = 1U << rand_r(&seed) % 8;
        assert_int_equal(refsiFreeDeviceMemory(device, *block), refsi_success);
        for (size_t byte = 0; byte < SMALL_SIZE; byte++)
            owners[byte] = owners[byte] == *block ? 0 : owners[byte];
        if ((*block = model_take(owners, size, alignment)))
            assert_int_equal(refsiAllocDeviceMemory(device, size, alignment, DRAM), *block);
    }
}

static void a_unit_has_its_own_view(void **unused)
{
    const uint64_t commands[] = {0x08c0020200, 0x1000,       0x10c0020200, 0x10000000,
                                 0x20c0020200, 0xff00000001, 0x18c0020200, 0x700000003};
    uint8_t byte = 42;
    (void)unused;
    open_device(NULL, NULL);
    assert_int_equal(
        refsiExecuteCommandBuffer(device, upload(commands, sizeof commands), sizeof commands), 0);
    assert_int_equal(refsiWriteDeviceMemory(device, 0x1001, &byte, 1, 3 << 24 | 2), refsi_success);
    const uint8_t *tcdm = refsiGetMappedAddress(device, 0x10000000, 4096);
    assert_int_equal(refsiInvalidateDeviceMemory(device, 0x10000000, 4096), refsi_success);
    assert_int_equal(tcdm[513], 42);
    assert_null(refsiGetMappedAddress(device, 0x1000, 1));
    assert_int_equal(refsiReadDeviceMemory(device, &byte, 0x1001, 1, HOST), refsi_failure);
    assert_int_equal(refsiReadDeviceMemory(device, &byte, 0x1001, 1, 3 << 24 | 4), refsi_failure);
    assert_int_equal(refsiReadDeviceMemory(device, &byte, 0x1001, 1, 3 << 24 | 1), refsi_success);
    assert_int_equal(byte, 0);
}

static void misuse_is_refused(void **unused)
{
    refsi_device_info_t info;
    uint8_t bytes[8] = {0};
    (void)unused;
    open_device(NULL, NULL);
    assert_ptr_equal(refsiOpenDevice(REFSI_DEFAULT), device);
    assert_null(refsiOpenDevice(REFSI_G));
    assert_int_equal(refsiExecuteKernel(device, 0, 1), refsi_not_supported);
    assert_int_equal(refsiQueryDeviceInfo(NULL, &info), refsi_invalid_device);
    assert_int_equal(refsiFlushDeviceMemory(NULL, 0, 0), refsi_invalid_device);
    assert_int_equal(refsiQueryDeviceInfo(device, NULL), refsi_failure);
    assert_int_equal(refsiAllocDeviceMemory(device, 8, 8, TCDM), refsi_nullptr);
    assert_int_equal(refsiAllocDeviceMemory(device, 8, 3, DRAM), refsi_nullptr);
    assert_int_equal(refsiAllocDeviceMemory(device, SIZE_MAX, 8, DRAM), refsi_nullptr);
    assert_int_equal(refsiFreeDeviceMemory(device, 0x40000000), refsi_failure);
    assert_null(refsiGetMappedAddress(device, 0xbffffffc, 8));
    assert_int_equal(refsiWriteDeviceMemory(device, 0xbffffffc, bytes, 8, HOST), refsi_failure);
    assert_int_equal(refsiWriteDeviceMemory(device, 0x40000000, NULL, 8, HOST), refsi_failure);
    assert_int_equal(refsiExecuteCommandBuffer(device, 0x48, 8), refsi_failure);
    assert_int_equal(refsiExecuteCommandBuffer(device, upload(&(uint64_t){0xc0000100}, 8), 8), 0);

    assert_int_equal(refsiShutdownDevice(device), refsi_success);
    assert_int_equal(refsiShutdownDevice(device), refsi_failure);
    assert_int_equal(refsiFreeDeviceMemory(device, 0), refsi_device_closed);
    refsiWaitForDeviceIdle(device);
}

static refsi_result launch(refsi_addr_t code, refsi_addr_t argument, refsi_addr_t buffer)
{
    const uint64_t commands[] = {0x1c0020200, code, 0x101c0040800, 1, argument};
    refsiWriteDeviceMemory(device, buffer, (const uint8_t *)commands, sizeof commands, HOST);
    return refsiExecuteCommandBuffer(device, buffer, sizeof commands);
}

enum { RET = 0x8067, BUFFER_SIZE = 40 };

/* Each has a kernel of its own, which it rewrites through a pointer with no cache command. */
static void *work(void *own)
{
    enum { LI_A0 = 0x513, SD_A0_0_A1 = 0xa5b023 };
    uint32_t *number = own, correct = 0;
    for (uint32_t i = 0; i < 100; i++) {
        refsi_addr_t block = refsiAllocDeviceMemory(device, 24 + BUFFER_SIZE, 8, DRAM);
        uint32_t *words = refsiGetMappedAddress(device, block, 24), value = *number * 100 + i;
        const uint32_t code[] = {value << 20 | LI_A0, SD_A0_0_A1, RET};
        memcpy(words, code, sizeof code);
        correct += launch(block, block + 16, block + 24) == refsi_success && words[4] == value;
        refsiFreeDeviceMemory(device, block);
    }
    *number = correct;
    return NULL;
}

static void threads_take_turns(void **unused)
{
    pthread_t threads[4];
    uint32_t numbers[4] = {0, 1, 2, 3};
    (void)unused;
    open_device(NULL, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, &numbers[i]);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_memory_equal(numbers, ((uint32_t[]){100, 100, 100, 100}), sizeof numbers);
}

static void a_queued_kernel_runs_beside_its_host(void **unused)
{
    enum { LW_A0_0_A1 = 0x5a503, BEQZ_A0_BACK = (int)0xfe050ee3, SW_A0_4_A1 = 0xa5a223 };
    const int32_t code[] = {LW_A0_0_A1, BEQZ_A0_BACK, SW_A0_4_A1, RET};
    (void)unused;
    open_device("OUTBOARD_QUEUE", "1");
    refsi_addr_t block = refsiAllocDeviceMemory(device, 8 + BUFFER_SIZE, 8, DRAM);
    volatile uint32_t *words = refsiGetMappedAddress(device, block, 8);
    assert_int_equal(launch(upload(code, sizeof code), block, block + 8), refsi_success);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    words[0] = 77;
    refsiWaitForDeviceIdle(device);
    assert_int_equal(words[1], 77);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(it_describes_the_m1, close_device),
        cmocka_unit_test(headers_are_the_manuals),
        cmocka_unit_test_teardown(the_allocator_gives_the_tutorials_addresses, close_device),
        cmocka_unit_test_teardown(the_allocator_agrees_with_a_map_of_bytes, close_device),
        cmocka_unit_test_teardown(a_unit_has_its_own_view, close_device),
        cmocka_unit_test_teardown(misuse_is_refused, close_device),
        cmocka_unit_test_teardown(threads_take_turns, close_device),
        cmocka_unit_test_teardown(a_queued_kernel_runs_beside_its_host, close_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
