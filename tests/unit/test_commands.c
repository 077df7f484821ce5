/* RefSi's command processor, windows, DMA and harts, through the public API. */
#include "set_up.h"

enum {
    TCDM = 0x10000000,
    SHARES = 0x10200000,
    WINDOW = 0x14000000,
    DMA = 0x20002000,
    COUNTERS = 0x20100000,
    BUFFER = 0x50000000,
    DATA = 0x60000000,
};

enum { EFFORT = UNDER_TSAN ? 1 : 50 }; /* it sees a race without the race having to go wrong */

static ob_image *kernels;

struct device {
    ob_machine *machine;
    ob_session *session;
    uint64_t *chunks, *data;
    size_t count;
    char printed[64];
};

static void collect(void *context, int stream, const void *bytes, size_t size)
{
    (void)stream;
    strncat(((struct device *)context)->printed, bytes, size);
}

static void open_device_with(struct device *d, ob_session_options options, const char *setting)
{
    *d = (struct device){open_machine("refsi", setting)};
    options.output = collect;
    options.context = d;
    MUST(ob_session_open, &d->session, d->machine, &options);
    MUST(ob_session_load, d->session, kernels);
    MUST(ob_session_map, (void **)&d->chunks, d->session, (ob_range){BUFFER, 4096});
    MUST(ob_session_map, (void **)&d->data, d->session, (ob_range){DATA, 1 << 20});
}

static void open_device(struct device *d, ob_engine engine, unsigned threads, const char *setting)
{
    open_device_with(d, session_options(engine, threads), setting);
}

static void close_device(struct device *d)
{
    ob_session_free(d->session);
    ob_machine_free(d->machine);
}

/* The header is spelt out here, from the manual, and not by the library's own function. */
static void add(struct device *d, uint64_t opcode, uint64_t operand, size_t count,
                const uint64_t *payload)
{
    d->chunks[d->count++] = operand << 32 | 3U << 30 | 2 * count << 16 | opcode << 8;
    for (size_t i = 0; i < count; i++)
        d->chunks[d->count++] = payload[i];
}

#define ADD(d, command, operand, ...)                                            \
    add(d, OB_COMMAND_##command, operand, sizeof((uint64_t[]){__VA_ARGS__}) / 8, \
        (uint64_t[]){__VA_ARGS__})

static const ob_result *execute_with(struct device *d, const ob_run_options *options)
{
    const ob_result *result;
    MUST(ob_session_execute, &result, d->session, (ob_range){BUFFER, 8 * d->count}, options);
    d->count = 0;
    return result;
}

static const ob_result *succeed(struct device *d)
{
    const ob_result *result = execute_with(d, NULL);
    assert_string_equal(result->summary, "");
    assert_int_equal(ob_result_exit_status(result), 0);
    return result;
}

static const ob_result *fail_saying(struct device *d, const char *words)
{
    const ob_result *result = execute_with(d, NULL);
    assert_int_equal(result->outcome, OB_OUTCOME_FAULT);
    if (!result->fault.report || !strstr(result->fault.report, words))
        assert_says(result->summary, words);
    return result;
}

static void choose(struct device *d, const char *kernel)
{
    ob_symbol symbol;
    MUST(ob_image_symbol, &symbol, kernels, kernel);
    ADD(d, WRITE_REG64, OB_CMP_ENTRY, symbol.address);
}

static void add_window(struct device *d, unsigned index, uint64_t base, uint64_t size,
                       uint64_t target, uint64_t scale)
{
    ADD(d, WRITE_REG64, OB_CMP_WINDOW_BASE + index, base);
    ADD(d, WRITE_REG64, OB_CMP_WINDOW_TARGET + index, target);
    ADD(d, WRITE_REG64, OB_CMP_WINDOW_SCALE + index, scale ? (scale / 4 - 1) << 32 | 3 : 0);
    ADD(d, WRITE_REG64, OB_CMP_WINDOW_MODE + index, (size - 1) << 32 | (scale ? 3 : 1));
}

/* With a stack for each hart, in a window. */
static void run(struct device *d, const char *kernel, uint64_t instances, uint64_t a1, uint64_t a2,
                uint64_t a3)
{
    add_window(d, 1, WINDOW, 0x8000, SHARES, 0x8000);
    ADD(d, WRITE_REG64, OB_CMP_STACK_TOP, WINDOW + 0x8000);
    choose(d, kernel);
    ADD(d, RUN_INSTANCES, 3 << 8, instances, a1, a2, a3);
}

static void registers_and_memory(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    d.data[0] = 11;
    ADD(&d, NOP, 0, 1, 2, 3);
    ADD(&d, LOAD_REG64, OB_CMP_SCRATCH, DATA);
    ADD(&d, STORE_REG64, OB_CMP_SCRATCH, DATA + 8);
    ADD(&d, STORE_IMM64, DATA + 16, 22);
    ADD(&d, WRITE_REG64, 7, 33);
    add(&d, OB_COMMAND_SYNC_CACHE, 3, 0, NULL);
    add(&d, OB_COMMAND_FINISH, 0, 0, NULL);
    ADD(&d, STORE_IMM64, DATA, 99);
    succeed(&d);
    ADD(&d, STORE_REG64, 7, DATA + 24);
    ADD(&d, COPY_MEM64, 2, DATA + 16, DATA + 32, 0);
    ADD(&d, COPY_MEM64, 2, DATA + 40, DATA + 48, 0);
    succeed(&d);
    assert_memory_equal(d.data, ((uint64_t[]){11, 11, 22, 33, 22, 33, 33, 33, 0}),
                        9 * sizeof(uint64_t));
    assert_int_equal(ob_command_header(OB_COMMAND_WRITE_REG64, 1, 1), 0x1c0020200);
    close_device(&d);
}

static void a_bad_command_names_its_offset_and_leaves_the_device_usable(void **unused)
{
    static const struct {
        uint64_t chunks[4];
        size_t count;
        const char *says;
    } cases[] = {
        {{0x12345678}, 1, "is not a header"},
        {{0xc0004200}, 1, "no opcode 66"},
        {{0xc0020200}, 1, "the buffer ends after 0"},
        {{0xc0000200}, 1, "takes 1 payload chunks, not 0"},
        {{0x28c0020200, 0}, 2, "no register 40"},
        {{0xc0020300, 0x30000000}, 2, "no memory at 0x30000000"},
        {{0x1c0060600, DATA + 4, DATA, 0}, 4, "not a multiple of 8"},
        {{0x100000c0060600, TCDM, DATA, 0}, 4, "runs past the end of tcdm"},
        {{0x1c0060600, DATA, DATA, 0x03000004}, 4, "names hart 4"},
        {{0x5c0040700, 1, 0}, 3, "asks for 5 harts"},
        {{0xc0040700, 1, 0}, 3, "nothing would run"},
        {{0x200c0020800, 1}, 2, "takes 3 payload chunks, not 1"},
        {{0x18c0020200, 5}, 2, "neither shared nor per-hart"},
        {{0x18c0020200, 7}, 2, "neither shared nor per-hart"},
        {{0x28c0020400, DATA}, 2, "no register 40"},
        {{0x30000000c0020500, 1}, 2, "no memory at 0x30000000"},
        {{0xc0020900, 0}, 2, "takes 0 payload chunks, not 1"},
        {{0x1c0060600, COUNTERS, DATA, 0}, 4, "one has to be named"},
        {{0x1c0060600, DATA, 8, 0}, 4, "its destination, 0x8, is in no memory"},
        {{0x18c0020200, 1}, 2, "its target, 0x0, is in no memory"},
        {{(uint64_t)DMA << 32 | 0xc0020500, 1}, 2, "needs 1, 2 or 3 dimensions"},
    };
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ADD(&d, STORE_IMM64, DATA, i);
        memcpy(d.chunks + d.count, cases[i].chunks, 8 * cases[i].count);
        d.count += cases[i].count;
        const ob_result *result = fail_saying(&d, cases[i].says);
        assert_says(result->summary, "offset 0x10 of the buffer at 0x50000000");
        assert_int_equal(d.data[0], i);
    }
    const ob_result *result;
    MUST(ob_session_execute, &result, d.session, (ob_range){BUFFER, 20}, NULL);
    assert_says(result->summary, "ends in the middle of a header");
    MUST(ob_session_execute, &result, d.session, (ob_range){TCDM + (4 << 20) - 8, 16}, NULL);
    assert_says(result->summary, "do not lie in one memory");
    close_device(&d);
}

static void instances_get_their_harts_and_arguments(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    d.data[512] = 77;
    choose(&d, "identify");
    ADD(&d, WRITE_REG64, OB_CMP_UNIFORM_BLOCK, DATA + 4000);
    ADD(&d, WRITE_REG64, OB_CMP_THREAD_DATA, (uint64_t)8 << 40 | 96 << 16);
    ADD(&d, RUN_KERNEL_SLICE, 2, 5, DATA);
    succeed(&d);
    for (uint64_t i = 0, copy, share = 1 << 20; i < 5; i++) {
        uint64_t expected[] = {i, i % 2, DATA + 4000, SHARES + i % 2 * share,
                               SHARES + (i % 2 + 1) * share};
        assert_memory_equal(d.data + 5 * i, expected, sizeof expected);
        MUST(ob_session_read, d.session, expected[3], &copy, sizeof copy);
        assert_int_equal(copy, 77);
    }
    run(&d, "identify", 7, DATA, 8, 9);
    succeed(&d);
    assert_memory_equal(d.data + 30, ((uint64_t[]){6, 2, 8, 9, WINDOW + 0x8000, 0}),
                        6 * sizeof(uint64_t));
    run(&d, "greet", 6, 0, 0, 0);
    succeed(&d);
    assert_string_equal(d.printed, "abcdef");
    close_device(&d);
}

/* Each is a few instructions at the start of TCDM, whose returns go to an illegal one. */
static void run_words(struct device *d, const uint32_t *words, size_t size)
{
    MUST(ob_session_write, d->session, TCDM, words, size);
    ADD(d, WRITE_REG64, OB_CMP_ENTRY, (uint64_t)0xdead << 32 | TCDM);
    ADD(d, WRITE_REG64, OB_CMP_RETURN, TCDM + size);
}

#define RUN_WORDS(d, ...) run_words(d, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))
#define SD(reg, offset) \
    (0x5b023U | (reg) << 20 | (offset) / 32 << 25 | (offset) % 32 << 7) /* off a1 */

static void a_kernel_gets_what_the_command_gives_and_no_more(void **unused)
{
    enum { SP = 2, A2 = 12, A7 = 17, RET = 0x8067, ECALL = 0x73, CSRW_MTVEC_RA = 0x30509073 };
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    RUN_WORDS(&d, SD(A2, 0), SD(A2 + 1, 8), SD(A2 + 2, 16), SD(A7, 24), SD(SP, 32), RET);
    ADD(&d, RUN_INSTANCES, 7 << 8 | 1, 1, DATA, 2, 3, 4, 5, 6, 7);
    ADD(&d, RUN_INSTANCES, 2 << 8 | 1, 1, DATA + 40, 22);
    ADD(&d, WRITE_REG64, OB_CMP_STACK_TOP, 0x1230);
    ADD(&d, WRITE_REG64, OB_CMP_UNIFORM_BLOCK, (uint64_t)1 << 48 | 0x4400);
    ADD(&d, WRITE_REG64, OB_CMP_ARGUMENTS, (uint64_t)8 << 40 | 16 << 16);
    ADD(&d, RUN_KERNEL_SLICE, 1, 1, DATA + 80);
    ADD(&d, RUN_KERNEL_SLICE, 0, 0, DATA + 120);
    succeed(&d);
    assert_memory_equal(d.data,
                        ((uint64_t[]){2, 3, 4, 7, 0, 22, 3, 4, 7, 0, 0x4400, 0, 4, 7, 0x1230, 0}),
                        16 * sizeof(uint64_t));

    RUN_WORDS(&d, CSRW_MTVEC_RA, ECALL);
    ADD(&d, RUN_INSTANCES, 1, 1);
    assert_int_equal(fail_saying(&d, "environment call")->fault.pc, TCDM + 4);
    ADD(&d, RUN_INSTANCES, 7 << 8, 1, 0, 0, 0, 0, 0, 0, 1); /* prints from address 0 */
    assert_int_equal(fail_saying(&d, "load access fault")->fault.pc, TCDM + 4);
    close_device(&d);
}

static bool reads_as(struct device *d, uint64_t address, uint64_t expected)
{
    uint64_t word;
    return ob_session_read(d->session, address, &word, sizeof word, NULL) == OB_OK &&
           word == expected;
}

static void windows_follow_their_registers(void **unused)
{
    enum { BASE = 0x30000001, STEP = 0x1000 }; /* a window needs no alignment */
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    for (unsigned i = 0; i < OB_WINDOW_COUNT; i++) {
        add_window(&d, i, BASE + STEP * i, 16, DATA + 16 * i, 0);
        ADD(&d, STORE_IMM64, BASE + STEP * i + 8, 100 + i);
    }
    succeed(&d);
    for (unsigned i = 0; i < OB_WINDOW_COUNT; i++)
        assert_int_equal(d.data[2 * i + 1], 100 + i);
    ADD(&d, STORE_IMM64, BASE + 9, 0);
    fail_saying(&d, "no memory at 0x30000011");

    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_TARGET, DATA);             /* as it was */
    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_SCALE, (uint64_t)5 << 32); /* still 0 */
    ADD(&d, LOAD_REG64, OB_CMP_WINDOW_TARGET + 1, DATA + 8);
    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_MODE + 1, (uint64_t)15 << 32 | 1);
    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_TARGET + 2, DATA);
    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_MODE + 3, (uint64_t)15 << 32);
    succeed(&d);
    assert_true(reads_as(&d, BASE + 8, 100) && reads_as(&d, BASE + STEP + 8, 101));
    assert_false(reads_as(&d, BASE + 2 * STEP + 8, 100) || reads_as(&d, BASE + 2 * STEP + 8, 102));
    assert_false(reads_as(&d, BASE + 3 * STEP + 8, 103));
    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_MODE + 2, (uint64_t)15 << 32 | 1);
    succeed(&d);
    assert_true(reads_as(&d, BASE + 2 * STEP + 8, 100));

    add_window(&d, 3, BASE + 8, 8, DATA, 0);
    fail_saying(&d, "is inside window 0");
    add_window(&d, 3, 0x1000, 8, BASE, 0);
    fail_saying(&d, "is in another window");
    ADD(&d, STORE_REG64, OB_CMP_WINDOW_MODE + 3, DATA);
    add_window(&d, 3, 0x1000, (uint64_t)1 << 32, COUNTERS + 256, 0);
    ADD(&d, STORE_IMM64, 0x10f8, 55);
    succeed(&d);
    assert_int_equal(d.data[0], (uint64_t)15 << 32); /* a refused write changes no register */
    assert_true(reads_as(&d, COUNTERS + 504, 55));
    close_device(&d);
}

static void commands_reach_a_harts_window_only_as_that_hart(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    for (uint64_t i = 0; i < 4; i++)
        d.data[512 + 3 * i] = 70 + i;
    add_window(&d, 5, 0x30000000, 8, DATA + 4096, 24);
    ADD(&d, COPY_MEM64, 1, 0x30000000, DATA + 2048, 3 << 24 | 2);
    choose(&d, "identify");
    ADD(&d, WRITE_REG64, OB_CMP_UNIFORM_BLOCK, 0x30000000);
    ADD(&d, WRITE_REG64, OB_CMP_THREAD_DATA, (uint64_t)8 << 40);
    ADD(&d, RUN_KERNEL_SLICE, 0, 4, DATA);
    succeed(&d);
    assert_int_equal(d.data[256], 72);
    for (uint64_t i = 0; i < 4; i++)
        assert_true(reads_as(&d, SHARES + (i << 19), 70 + i));
    ADD(&d, LOAD_REG64, OB_CMP_SCRATCH, 0x30000000);
    fail_saying(&d, "except for harts");
    ADD(&d, WRITE_REG64, OB_CMP_THREAD_DATA, (uint64_t)0x80001 << 40);
    ADD(&d, RUN_KERNEL_SLICE, 0, 4, DATA);
    fail_saying(&d, "its thread data has 524,289 bytes");
    close_device(&d);
}

static void each_hart_sees_its_own_side_of_a_window(void **unused)
{
    (void)unused;
    for (ob_engine engine = OB_ENGINE_AUTO; engine <= OB_ENGINE_JIT; engine++) {
        struct device d;
        uint64_t word;
        open_device(&d, engine, 2, "core.harts=64");
        for (uint64_t side = 0; side < 2; side++) {
            add_window(&d, 7, 0x30000000, 32, DATA + side * 4096, 32);
            run(&d, "accumulate", 64, 0x30000000, 400 * EFFORT, 0);
            const ob_counters *counters = &succeed(&d)->counters;
            assert_true(counters->regions || engine != OB_ENGINE_JIT || UNDER_TSAN);
            assert_true(!counters->regions || counters->compiled > counters->instructions / 10 * 9);
            for (uint64_t i = 0; i < 256; i++)
                assert_int_equal(d.data[side * 512 + i], (i / 4 + 1) * 100 * EFFORT);
        }
        assert_int_not_equal(ob_session_read(d.session, 0x30000000, &word, 8, NULL), OB_OK);
        MUST(ob_session_select_hart, d.session, 9);
        MUST(ob_session_read, d.session, 0x30000000, &word, 8);
        assert_int_equal(word, 1000 * EFFORT);

        run(&d, "accumulate", 1, 0x30000008, 4, 0);
        assert_int_equal(fail_saying(&d, "access fault")->fault.address, 0x30000020);
        add_window(&d, 7, 0x30000000, 32, TCDM, 1 << 20);
        run(&d, "accumulate", 64, 0x30000000, 1, 0);
        fail_saying(&d, "for hart 4, window 7 leads past the end of tcdm");
        close_device(&d);
    }
}

static void code_in_a_window_is_seen_afresh_without_a_cache_command(void **unused)
{
    enum { SD_A0_0_A1 = 0x00a5b023, RET = 0x00008067 };
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_JIT, 1, NULL);
    add_window(&d, 0, 0x10000, 0x1000, DATA + 4096, 0);
    ADD(&d, WRITE_REG64, OB_CMP_ENTRY, 0x10000);
    for (uint32_t value = 1; value < 4; value++) {
        memcpy(d.data + 512, (uint32_t[]){value << 20 | 0x513 /* li a0 */, SD_A0_0_A1, RET}, 12);
        ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA);
        succeed(&d);
        assert_int_equal(d.data[0], value);
    }
    ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA);
    ADD(&d, STORE_IMM64, 0x10000, (uint64_t)SD_A0_0_A1 << 32 | 9 << 20 | 0x513);
    ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA + 8);
    uint64_t regions = succeed(&d)->counters.regions;
    assert_memory_equal(d.data, ((uint64_t[]){3, 9}), 2 * sizeof(uint64_t));

    /* The same code, loaded again behind the same window, stays compiled. */
    uint64_t code[2] = {d.data[512], d.data[513]};
    MUST(ob_session_write, d.session, 0x10000, ((uint64_t[2]){0}), sizeof code);
    MUST(ob_session_write, d.session, 0x10000, code, sizeof code);
    add_window(&d, 0, 0x10000, 0x1000, DATA + 4096, 0);
    add(&d, OB_COMMAND_SYNC_CACHE, 3, 0, NULL);
    ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA);
    assert_int_equal(succeed(&d)->counters.regions, regions);
    ob_session_stop_compiling(d.session);
    ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA);
    assert_int_equal(succeed(&d)->counters.interpreted, 3);

    ADD(&d, WRITE_REG64, OB_CMP_WINDOW_TARGET, DATA);
    ADD(&d, RUN_INSTANCES, 1 << 8, 1, DATA);
    fail_saying(&d, "instruction access fault");
    add_window(&d, 2, TCDM + 16, 16, DATA, 0);
    fail_saying(&d, "is inside tcdm");
    close_device(&d);
}

static void add_transfer(struct device *d, uint64_t control, const uint64_t settings[9])
{
    for (uint64_t i = 0; i < 9; i++)
        ADD(d, STORE_IMM64, DMA + 24 + 8 * i, settings[i]);
    ADD(d, STORE_IMM64, DMA, control | 1);
}

static void dma_agrees_with_a_loop(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    uint8_t *from = (uint8_t *)d.data, *to = from + 4096;
    for (size_t i = 0; i < 4096; i++)
        from[i] = (uint8_t)(i * 7 + i / 256 + 1);
    for (uint64_t form = 0, started = 0; form < 12; form++) {
        uint64_t dimensions = 1 + form / 4, strided_to = form & 1, strided_from = form >> 1 & 1;
        uint8_t expected[4096] = {0};
        memset(to, 0, sizeof expected);
        add_transfer(&d, dimensions << 4 | strided_to << 6 | strided_from << 7,
                     (uint64_t[]){DATA + 1, DATA + 4096, 5, 3, 2, 9, 100, 16, 256});
        ADD(&d, LOAD_REG64, OB_CMP_SCRATCH, DMA + 16);
        ADD(&d, STORE_REG64, OB_CMP_SCRATCH, DATA + 8192);
        if (dimensions == 1 && form) {
            fail_saying(&d, "has no strides");
            continue;
        }
        succeed(&d);
        for (size_t z = 0; z < (dimensions > 2 ? 2U : 1); z++)
            for (size_t y = 0; y < (dimensions > 1 ? 3U : 1); y++)
                memcpy(expected + (strided_to ? 256 * z + 16 * y : 15 * z + 5 * y),
                       from + 1 + (strided_from ? 100 * z + 9 * y : 15 * z + 5 * y), 5);
        assert_memory_equal(to, expected, sizeof expected);
        assert_int_equal(d.data[1024], ++started);
    }
    add_transfer(&d, 2 << 4 | 1 << 7, (uint64_t[]){DATA, DATA + 4096, 2, 2, 0, 0, 0, 0, 0});
    succeed(&d);
    assert_memory_equal(to, ((uint8_t[]){1, 8, 1, 8}), 4);
    add_transfer(&d, 1 << 4, (uint64_t[]){DATA, TCDM + (4 << 20) - 8, 9, 0, 0, 0, 0, 0, 0});
    fail_saying(&d, "the destination, from 0x103ffff8, runs past the end");
    close_device(&d);
}

static void each_hart_has_its_own_dma_and_sees_through_its_windows(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 2, NULL);
    for (uint64_t i = 0; i < 8; i++)
        d.data[2 * i] = 500 + i;
    run(&d, "fetch_by_dma", 8, DATA, WINDOW, 0);
    ADD(&d, LOAD_REG64, OB_CMP_SCRATCH, DMA + 8);
    ADD(&d, STORE_REG64, OB_CMP_SCRATCH, DATA);
    succeed(&d);
    assert_int_equal(d.data[0], 0);
    for (uint64_t i = 0; i < 8; i++)
        assert_int_equal(d.data[2 * i + 1], (500 + i) * 10 + i / 4 + 1);
    close_device(&d);
}

static void counters_count_each_harts_own_work(void **unused)
{
    struct device d;
    ob_session_options options = session_options(OB_ENGINE_AUTO, 1);
    (void)unused;
    options.usage = true;
    open_device_with(&d, options, NULL);
    run(&d, "accumulate", 2, DATA + 4096, 1000, 0);
    for (uint64_t hart = 0; hart < 4; hart++)
        ADD(&d, COPY_MEM64, 18, COUNTERS, DATA + 256 * hart, 3 << 24 | hart);
    const ob_result *result = succeed(&d);
    const uint64_t *first = d.data, *second = d.data + 32, *idle = d.data + 64;
    assert_int_equal(first[2] + second[2], result->counters.instructions);
    assert_int_equal(first[0], result->counters.cycles);
    assert_memory_equal(first + 3, ((uint64_t[]){0, 0, 0, 1000, 0, 1000, 0, 0, 0, 1000, 0, 1000}),
                        12 * sizeof(uint64_t));
    assert_int_equal(first[8] + first[14] + first[15] + first[17], first[2]);
    assert_int_equal(idle[2], 0);

    /* They go on from buffer to buffer, and from whatever is written to them. */
    uint64_t retired = first[2];
    MUST(ob_session_select_hart, d.session, 0);
    MUST(ob_session_write, d.session, COUNTERS + 16, &(uint32_t){7}, 4);
    run(&d, "accumulate", 1, DATA + 4096, 1000, 0);
    ADD(&d, COPY_MEM64, 18, COUNTERS, DATA, 3 << 24);
    assert_int_equal(succeed(&d)->usage->instructions, retired);
    assert_int_equal(first[2], 7 + retired);
    assert_int_equal(first[8], 2000);
    close_device(&d);
}

static void barriers_give_the_same_on_any_number_of_threads(void **unused)
{
    enum { HARTS = 8, INSTANCES = 3 * HARTS, TURNS = 3 + 4 * EFFORT };
    ob_counters first = {0};
    (void)unused;
    for (unsigned threads = 1; threads <= 4; threads++) {
        struct device d;
        open_device(&d, (ob_engine)(threads % 3), threads, "core.harts=8");
        for (uint64_t i = 0; i < INSTANCES; i++)
            d.data[i] = i;
        run(&d, "rotate", INSTANCES, DATA, HARTS, TURNS);
        ob_counters counters = succeed(&d)->counters;
        for (uint64_t i = 0; i < INSTANCES; i++)
            assert_int_equal(d.data[i], i / HARTS * HARTS + (i + TURNS) % HARTS);
        first = threads == 1 ? counters : first;
        assert_int_equal(counters.cycles, first.cycles);
        assert_int_equal(counters.instructions, first.instructions);
        close_device(&d);
    }
}

static void atomics_and_partial_stores_lose_nothing(void **unused)
{
    enum { TRIPS = 600 * EFFORT };
    uint64_t cycles[2];
    (void)unused;
    for (unsigned i = 0; i < 4; i++) {
        struct device d;
        open_device(&d, i % 2 ? OB_ENGINE_JIT : OB_ENGINE_INTERP, i < 2 ? 1 : 4, NULL);
        run(&d, "count", 4, DATA, TRIPS, 0);
        cycles[i % 2] = succeed(&d)->counters.cycles;
        assert_memory_equal(d.data, ((uint64_t[]){4 * TRIPS, 0, 4 * TRIPS}), 3 * sizeof(uint64_t));
        assert_true(i != 1 || cycles[0] == cycles[1]); /* on one thread, even a race repeats */

        run(&d, "interleave", 4, DATA + 64, 7 * TRIPS, 0);
        succeed(&d);
        for (size_t byte = 0; byte < 12; byte++)
            assert_int_equal(((uint8_t *)d.data)[64 + byte], 7 * TRIPS % 256);
        close_device(&d);
    }
}

static void no_kernel_fails_in_silence(void **unused)
{
    (void)unused;
    for (unsigned threads = 1; threads <= 4; threads += 3) {
        struct device d;
        ob_run_options limited = OB_RUN_OPTIONS_INIT;
        open_device(&d, OB_ENGINE_AUTO, threads, NULL);
        run(&d, "misbehave", 12, 0, 0, 0);
        ADD(&d, STORE_IMM64, DATA, 1);
        assert_int_equal(execute_with(&d, NULL)->exit_code, 42);
        assert_int_equal(d.data[0], 0);

        run(&d, "misbehave", 12, 1, 0, 0);
        const ob_fault *fault = &fail_saying(&d, "on hart 2, instance 6, address 0x48")->fault;
        assert_string_equal(fault->function, "misbehave");
        run(&d, "misbehave", 12, 2, 0, 0);
        fail_saying(&d, "hart 2 has ended instance 6 without reaching it");
        run(&d, "misbehave", 12, 3, 0, 0);
        fail_saying(&d, "hart 2 (instance 6) waits at another barrier");
        run(&d, "misbehave", 1, 4, 0, 0);
        fail_saying(&d, "wait for ever for transfer 9");

        run(&d, "misbehave", 12, 5, 0, 0);
        limited.timeout = 0.05;
        assert_int_equal(execute_with(&d, &limited)->limit, OB_LIMIT_TIME);
        run(&d, "accumulate", UINT64_MAX, WINDOW, 0, 0);
        limited = (ob_run_options){sizeof limited, .max_cycles = 10000};
        assert_int_equal(execute_with(&d, &limited)->counters.cycles, 10000);
        run(&d, "greet", 1, 0, 0, 0);
        succeed(&d);
        assert_string_equal(d.printed, "a");
        close_device(&d);
    }
}

static int build_kernels(void **unused)
{
    ob_machine *machine = open_machine("refsi", NULL);
    (void)unused;
    kernels =
        BUILD(machine, "programs/instances.c", "-nostdlib", "-Wl,-e,identify", "-fno-vectorize");
    ob_machine_free(machine);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_and_memory),
        cmocka_unit_test(a_bad_command_names_its_offset_and_leaves_the_device_usable),
        cmocka_unit_test(instances_get_their_harts_and_arguments),
        cmocka_unit_test(a_kernel_gets_what_the_command_gives_and_no_more),
        cmocka_unit_test(windows_follow_their_registers),
        cmocka_unit_test(commands_reach_a_harts_window_only_as_that_hart),
        cmocka_unit_test(each_hart_sees_its_own_side_of_a_window),
        cmocka_unit_test(code_in_a_window_is_seen_afresh_without_a_cache_command),
        cmocka_unit_test(dma_agrees_with_a_loop),
        cmocka_unit_test(each_hart_has_its_own_dma_and_sees_through_its_windows),
        cmocka_unit_test(counters_count_each_harts_own_work),
        cmocka_unit_test(barriers_give_the_same_on_any_number_of_threads),
        cmocka_unit_test(atomics_and_partial_stores_lose_nothing),
        cmocka_unit_test(no_kernel_fails_in_silence),
    };
    int failures = cmocka_run_group_tests(tests, build_kernels, NULL);
    ob_image_free(kernels);
    return failures;
}
