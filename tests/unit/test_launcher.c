/* The launcher, through the public API. */
#include "set_up.h"

#include "../random/dice.h"

static ob_image *ours, *bare;

struct device {
    ob_machine *machine;
    ob_session *session;
    ob_launcher *launcher;
    const ob_image *image;
    ob_kernel kernel;
    ob_error error;
};

static void load(struct device *d, const ob_image *image)
{
    MUST(ob_launcher_load, d->launcher, d->image = image);
}

static void open_device(struct device *d, ob_engine engine, unsigned threads, const char *setting)
{
    ob_session_options options = session_options(engine, threads);
    MUST(ob_machine_for_kernels, &d->machine, ours, (const char *[]){setting, NULL});
    MUST(ob_session_open, &d->session, d->machine, &options);
    MUST(ob_launcher_open, &d->launcher, d->session, 16384);
    load(d, ours);
}

static void close_device(struct device *d)
{
    ob_launcher_free(d->launcher);
    ob_session_free(d->session);
    ob_machine_free(d->machine);
}

static ob_argument buffer(struct device *d, const void *data, size_t size)
{
    uint64_t address;
    MUST(ob_launcher_allocate, &address, d->launcher, data, size);
    return ob_argument_buffer(address);
}

static void read_back(struct device *d, ob_argument from, void *data, size_t size)
{
    MUST(ob_session_read, d->session, from.address, data, size);
    MUST(ob_launcher_release, d->launcher, from.address);
}

static ob_launch line_of(uint64_t global, uint64_t local)
{
    ob_launch launch = OB_LAUNCH_INIT;
    launch.global[0] = global;
    launch.local[0] = local;
    return launch;
}

/* NULL if it is refused. */
static const ob_result *attempt(struct device *d, const char *name, ob_launch launch,
                                const ob_argument *arguments, size_t count)
{
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    const ob_result *result;
    MUST(ob_kernel_find, &d->kernel, d->image, name);
    options.max_cycles = 500000;
    launch.kernel = &d->kernel;
    launch.arguments = arguments;
    launch.argument_count = count;
    return ob_launcher_run(&result, d->launcher, &launch, &options, &d->error) == OB_OK ? result
                                                                                        : NULL;
}

#define ATTEMPT(d, name, launch, ...)                      \
    attempt(d, name, launch, (ob_argument[]){__VA_ARGS__}, \
            sizeof((ob_argument[]){__VA_ARGS__}) / sizeof(ob_argument))

static ob_counters succeeded(struct device *d, const ob_result *result)
{
    assert_string_equal(result ? result->summary : d->error.message, "");
    return result ? result->counters : (ob_counters){0};
}

static void was_refused(struct device *d, const ob_result *result, const char *words)
{
    assert_null(result);
    assert_says(d->error.message, words);
}

/* ---- Ranges ---- */

static ob_launch random_range(struct dice *dice)
{
    ob_launch launch = OB_LAUNCH_INIT;
    launch.abi = (ob_abi)below(dice, 4);
    launch.dimensions = 1 + below(dice, 3);
    for (unsigned axis = 0; axis < launch.dimensions; axis++) {
        launch.local[axis] = 1 + below(dice, axis ? 2 : 3);
        launch.global[axis] = launch.local[axis] * (1 + below(dice, axis ? 3 : 15));
        launch.offset[axis] = below(dice, 100);
    }
    return launch;
}

/* Returns the cycles that it took. */
static uint64_t check_ids(struct device *d, ob_launch launch)
{
    size_t items = launch.global[0] * launch.global[1] * launch.global[2];
    uint32_t(*ids)[10] = test_malloc(items * sizeof *ids);
    ob_argument out = buffer(d, NULL, items * sizeof *ids);
    uint64_t cycles = succeeded(d, ATTEMPT(d, "identify", launch, out)).cycles;
    read_back(d, out, ids, items * sizeof *ids);
    for (size_t item = 0; item < items; item++) {
        for (size_t axis = 0, rest = item; axis < 3; rest /= launch.global[axis++]) {
            size_t id = rest % launch.global[axis];
            assert_int_equal(ids[item][axis], id + launch.offset[axis]);
            assert_int_equal(ids[item][3 + axis], id % launch.local[axis]);
            assert_int_equal(ids[item][6 + axis], id / launch.local[axis]);
        }
        assert_int_equal(ids[item][9], launch.dimensions);
    }
    test_free(ids);
    return cycles;
}

static void every_item_runs_once_in_the_same_cycles_on_any_threads(void **unused)
{
    struct device one, several;
    (void)unused;
    open_device(&one, OB_ENGINE_INTERP, 1, "core.harts=13");
    open_device(&several, OB_ENGINE_AUTO, 3, "core.harts=13");
    struct dice dice = {1};
    for (unsigned i = 0; i < 40; i++) {
        ob_launch launch = random_range(&dice);
        assert_int_equal(check_ids(&one, launch), check_ids(&several, launch));
    }
    close_device(&one);
    close_device(&several);
}

/* ---- From launch to launch ---- */

static ob_counters check_scan(struct device *d, unsigned group)
{
    uint32_t values[48], sums[48];
    for (uint32_t i = 0; i < 48; i++)
        values[i] = i * i + 1;
    ob_argument data = buffer(d, values, sizeof values);
    ob_counters counters =
        succeeded(d, ATTEMPT(d, "scan", line_of(48, group), data, ob_argument_local(4 * group)));
    read_back(d, data, sums, sizeof sums);
    for (unsigned i = 0; i < 48; i++)
        assert_int_equal(sums[i], values[i] + (i % group ? sums[i - 1] : 0));
    return counters;
}

static void barriers_hold_on_any_threads(void **unused)
{
    uint64_t cycles[17];
    (void)unused;
    for (unsigned threads = 1; threads <= 4; threads++) {
        struct device d;
        open_device(&d, OB_ENGINE_AUTO, threads, "core.harts=16");
        for (unsigned group = 1; group <= 16; group++) {
            uint64_t taken = 48 % group ? 0 : check_scan(&d, group).cycles;
            cycles[group] = threads == 1 ? taken : cycles[group];
            assert_int_equal(taken, cycles[group]);
        }
        close_device(&d);
    }
}

static void a_program_stays_compiled_and_keeps_its_variables(void **unused)
{
    struct device d;
    uint32_t total;
    (void)unused;
    open_device(&d, OB_ENGINE_JIT, 1, NULL);
    ob_counters first = {0};
    for (unsigned i = 0; i < 12; i++) {
        ob_launch launch = line_of(8, 2);
        launch.abi = i % 2 ? OB_ABI_WG : OB_ABI_SLICE;
        if (i == 10)
            load(&d, ours);
        ob_counters counters = succeeded(&d, attempt(&d, "tally", launch, NULL, 0));
        MUST(ob_session_read_symbol, d.session, "total", &total, sizeof total);
        assert_int_equal(total, (28 + 8 * 5) * (i % 10 + 1));
        first = i <= 5 ? counters : first;
        assert_int_equal(counters.regions, first.regions);
    }
    assert_true(UNDER_TSAN || (first.regions && first.compiled));
    close_device(&d);
}

static void buffers_outlast_a_change_of_program(void **unused)
{
    struct device d;
    uint32_t sums[8];
    const uint8_t a = 1;
    const uint16_t b = 10;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 2, NULL);
    ob_argument data = buffer(&d, NULL, sizeof sums);
    for (int round = 0; round < 2; round++) {
        load(&d, bare);
        succeeded(&d, ATTEMPT(&d, "by_group", line_of(8, 2), ob_argument_value(OB_U8, &a), data,
                              ob_argument_value(OB_U16, &b), ob_argument_local(100)));
        load(&d, ours);
        succeeded(&d, ATTEMPT(&d, "scan", line_of(8, 2), data, ob_argument_local(8)));
    }
    read_back(&d, data, sums, sizeof sums);
    for (unsigned i = 0; i < 8; i += 2) {
        uint32_t left = 1101 + 5 * i, right = left + 1;
        assert_int_equal(sums[i], 2 * left);
        assert_int_equal(sums[i + 1], 3 * left + 2 * right);
    }
    close_device(&d);
}

static void an_interruption_waits_out_a_load_and_ends_one_launch(void **unused)
{
    struct device d;
    (void)unused;
    open_device(&d, OB_ENGINE_AUTO, 1, NULL);
    load(&d, bare);
    ob_session_interrupt(d.session);
    load(&d, ours);
    const ob_result *result = attempt(&d, "tally", line_of(8, 2), NULL, 0);
    assert_true(result && result->limit == OB_LIMIT_INTERRUPTED);
    check_scan(&d, 4);
    close_device(&d);
}

static void the_device_is_usable_after_anything(void **unused)
{
    static const int statuses[] = {126, 126, 42, 126, 126, 126, 124};
    (void)unused;
    for (unsigned threads = 1; threads <= 2; threads++) {
        struct device d;
        open_device(&d, OB_ENGINE_AUTO, threads, NULL);
        ob_argument word = buffer(&d, NULL, 4);
        for (int32_t how = 0; how < 7 * 3; how++) {
            ob_launch launch = {sizeof launch, NULL, OB_ABI_WG + how / 7, 2, {16, 4}, {2, 1}};
            const ob_result *result = ATTEMPT(&d, "stumble", launch,
                                              ob_argument_value(OB_I32, &(int32_t){how % 7}), word);
            assert_non_null(result);
            assert_int_equal(ob_result_exit_status(result), statuses[how % 7]);
            assert_int_equal(result->fault.hart, launch.abi == OB_ABI_WI);
            assert_memory_equal(result->fault.work_group, ((uint64_t[]){4, 2, 0}), 24);
            check_scan(&d, 4);
            check_ids(&d, line_of(12, 3));
        }
        const ob_result *result =
            ATTEMPT(&d, "stray", line_of(16, 4), ob_argument_value(OB_U32, &(uint32_t){1}),
                    ob_argument_value(OB_I32, &(int32_t){0}));
        assert_string_equal(result->fault.cause, "barrier not reached");
        check_scan(&d, 4);
        close_device(&d);
    }
}

static void what_cannot_be_launched_is_refused(void **unused)
{
    struct device d;
    uint64_t address;
    (void)unused;
    open_device(&d, OB_ENGINE_INTERP, 1, NULL);
    ob_argument data = buffer(&d, NULL, 64), local = ob_argument_local(64);
    ob_launch deep = line_of(4, 1);
    deep.dimensions = 4;
    was_refused(&d, ATTEMPT(&d, "scan", deep, data, local), "1, 2 or 3 dimensions");
    was_refused(&d, ATTEMPT(&d, "scan", line_of(9, 2), data, local), "does not divide");
    was_refused(&d, ATTEMPT(&d, "scan", line_of(8, 8), data, local), "raise core.harts");
    was_refused(&d, ATTEMPT(&d, "scan", line_of(8, 4), data, ob_argument_local(UINT64_MAX)),
                "local memory");
    d.image = bare;
    was_refused(&d, ATTEMPT(&d, "by_group", line_of(8, 4), data), "has not loaded");
    d.image = ours;
    assert_int_equal(ob_launcher_allocate(&address, d.launcher, NULL, 1UL << 31, NULL),
                     OB_ERROR_FIT);
    assert_int_equal(ob_launcher_release(d.launcher, data.address + 8, NULL), OB_ERROR_ARGUMENT);

    /* Buffers can take all the memory but the program's. */
    for (size_t size = 1 << 30; size; size /= 2)
        ob_launcher_allocate(&address, d.launcher, NULL, size, NULL);
    succeeded(&d, ATTEMPT(&d, "scan", line_of(8, 4), data, local));
    close_device(&d);
}

static int build_kernels(void **unused)
{
    ob_machine *machine = open_machine("refsi", NULL);
    (void)unused;
    ours = BUILD(machine, "programs/kernels.c");
    bare = BUILD(machine, "programs/bare_kernels.c", "-nostdlib", "-T", "programs/bare_kernels.ld");
    ob_machine_free(machine);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_runs_once_in_the_same_cycles_on_any_threads),
        cmocka_unit_test(barriers_hold_on_any_threads),
        cmocka_unit_test(a_program_stays_compiled_and_keeps_its_variables),
        cmocka_unit_test(buffers_outlast_a_change_of_program),
        cmocka_unit_test(an_interruption_waits_out_a_load_and_ends_one_launch),
        cmocka_unit_test(the_device_is_usable_after_anything),
        cmocka_unit_test(what_cannot_be_launched_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, build_kernels, NULL);
    ob_image_free(ours);
    ob_image_free(bare);
    return failures;
}
