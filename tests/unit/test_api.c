/* The public API, as a test harness uses it. */
#include "set_up.h"

#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <unistd.h>

struct rig {
    ob_machine *machine;
    ob_image *image;
    ob_session *session;
};

static struct rig open_rig_with(const char *machine, const ob_session_options *options)
{
    struct rig rig = {open_machine(machine, NULL)};
    rig.image = BUILD(rig.machine, "programs/series.c");
    MUST(ob_session_open, &rig.session, rig.machine, options);
    MUST(ob_session_load, rig.session, rig.image);
    return rig;
}

static struct rig open_rig(const char *machine, ob_engine engine)
{
    ob_session_options options = session_options(engine, 1);
    return open_rig_with(machine, &options);
}

static void close_rig(struct rig rig)
{
    ob_session_free(rig.session);
    ob_image_free(rig.image);
    ob_machine_free(rig.machine);
}

static void set(struct rig rig, const char *name, uint32_t value)
{
    MUST(ob_session_write_symbol, rig.session, name, &value, sizeof value);
}

static uint32_t get(struct rig rig, const char *name)
{
    uint32_t value;
    MUST(ob_session_read_symbol, rig.session, name, &value, sizeof value);
    return value;
}

static const ob_result *run(struct rig rig, const ob_run_options *options)
{
    const ob_result *result;
    MUST(ob_session_run, &result, rig.session, options);
    return result;
}

static uint32_t series(uint32_t count, uint32_t factor)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total = total * factor + i;
    return total;
}

static void loads_once_and_runs_often(void **state)
{
    (void)state;
    struct rig rig = open_rig("coral", OB_ENGINE_JIT);
    uint64_t regions = 0;
    for (uint32_t round = 1; round <= 50; round++) {
        set(rig, "count", 100 + round);
        const ob_result *result = run(rig, NULL);
        assert_int_equal(result->outcome, OB_OUTCOME_EXIT);
        assert_int_equal(get(rig, "total"), series(100 + round, 3));
        assert_int_equal(get(rig, "runs"), round);
        regions = round == 40 ? result->counters.regions : regions;
        assert_true(round <= 40 || result->counters.regions == regions);
    }
    assert_true(regions > 0);
    MUST(ob_session_load, rig.session, rig.image);
    assert_int_equal(get(rig, "runs"), 0);
    close_rig(rig);
}

static void runs_the_code_that_was_loaded_last(void **state)
{
    (void)state;
    struct rig rig = open_rig("virt32", OB_ENGINE_JIT);
    ob_image *other = BUILD(rig.machine, "programs/series.c", "-DFACTOR=5");
    for (int round = 0; round < 4; round++) {
        MUST(ob_session_load, rig.session, round % 2 ? other : rig.image);
        set(rig, "count", 1000);
        run(rig, NULL);
        assert_int_equal(get(rig, "total"), series(1000, round % 2 ? 5 : 3));
    }
    close_rig(rig);
    ob_image_free(other);
}

static void *run_on_a_thread(void *session)
{
    const ob_result *result;
    return ob_session_run(&result, session, NULL, NULL) == OB_OK ? (void *)result : NULL;
}

static void machines_in_one_process_are_independent(void **state)
{
    (void)state;
    const char *names[] = {"virt32", "virt32", "virt64", "coral"};
    struct rig rigs[4];
    pthread_t threads[4];
    for (uint32_t i = 0; i < 4; i++) {
        rigs[i] = open_rig(names[i], i % 2 ? OB_ENGINE_JIT : OB_ENGINE_AUTO);
        set(rigs[i], "count", 2000000 + i);
    }
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, run_on_a_thread, rigs[i].session);
    for (uint32_t i = 0; i < 4; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
        assert_int_equal(get(rigs[i], "total"), series(2000000 + i, 3));
        close_rig(rigs[i]);
    }
}

static void stopping_and_resuming_changes_no_count(void **state)
{
    (void)state;
    struct rig rig = open_rig("coral", OB_ENGINE_JIT);
    set(rig, "count", 5000);
    ob_counters whole = run(rig, NULL)->counters;
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    options.max_cycles = 777;
    const ob_result *result = run(rig, &options);
    assert_int_equal(result->limit, OB_LIMIT_CYCLES);
    while (result->outcome == OB_OUTCOME_LIMIT) {
        options.max_cycles += 777;
        MUST(ob_session_resume, &result, rig.session, &options);
    }
    assert_int_equal(result->counters.cycles, whole.cycles);
    assert_int_equal(result->counters.instructions, whole.instructions);
    close_rig(rig);
}

/* What the profile of a series says of itself. Its first run stops at a limit. */
static void profile_series(char *json, size_t size, bool reloads, bool resumes)
{
    char path[] = "/tmp/outboard-series-XXXXXX";
    close(mkstemp(path));
    ob_session_options profiled = session_options(OB_ENGINE_INTERP, 1);
    profiled.profile = path;
    struct rig rig = open_rig_with("virt32", &profiled);

    ob_run_options options = OB_RUN_OPTIONS_INIT;
    options.in_series = true;
    options.max_cycles = 20;
    const ob_result *result = run(rig, &options);
    options.max_cycles = 0;
    if (reloads)
        MUST(ob_session_load, rig.session, rig.image);
    if (resumes)
        MUST(ob_session_resume, &result, rig.session, &options);
    uint64_t cycles = result->counters.cycles;
    cycles += run(rig, &options)->counters.cycles;
    close_rig(rig);

    ob_profile *profile;
    ob_report *report;
    ob_report_options as_json = {sizeof as_json, OB_FORMAT_JSON, .top = 1};
    FILE *out = fmemopen(json, size, "w");
    MUST(ob_profile_open, &profile, path);
    MUST(ob_report_open, &report, profile, &as_json);
    MUST(ob_report_write, report, out);
    assert_int_equal(ob_report_describe(report).total, cycles);
    fclose(out);
    assert_int_equal(strtoull(strchr(strstr(json, "duration"), ' '), NULL, 10), cycles);
    ob_report_free(report);
    ob_profile_free(profile);
    unlink(path);
}

static void a_series_is_cut_short_only_by_a_run_that_is_not_resumed(void **state)
{
    (void)state;
    char json[2048];
    profile_series(json, sizeof json, false, false);
    assert_says(json, "\"outcome\": \"limit\"");
    profile_series(json, sizeof json, false, true);
    assert_says(json, "\"outcome\": \"exit\"");
}

static void a_load_and_a_resume_add_only_their_own_cycles_to_the_timeline(void **state)
{
    (void)state;
    char json[2048];
    profile_series(json, sizeof json, true, true);
}

static void coral_boots_and_wakes_as_its_hardware_does(void **state)
{
    (void)state;
    enum { RESET_CONTROL = 0x30000, PC_START = 0x30004, STATUS = 0x30008 };
    struct rig rig = open_rig("coral", OB_ENGINE_INTERP);
    const ob_result *result;
    uint32_t status, entry = (uint32_t)ob_image_entry(rig.image);
    set(rig, "sleeps", 1);
    MUST(ob_session_write, rig.session, PC_START, &entry, 4);
    MUST(ob_session_write, rig.session, RESET_CONTROL, &(uint32_t){1}, 4);
    assert_int_equal(ob_session_resume(&result, rig.session, NULL, NULL), OB_ERROR_ARGUMENT);
    MUST(ob_session_write, rig.session, RESET_CONTROL, &(uint32_t){0}, 4);

    for (uint32_t halted = 0; halted <= 1; halted++) {
        MUST(ob_session_resume, &result, rig.session, NULL);
        MUST(ob_session_read, rig.session, STATUS, &status, 4);
        assert_int_equal(status, halted);
        assert_int_equal(result->limit, halted ? OB_LIMIT_NONE : OB_LIMIT_ASLEEP);
        MUST(ob_session_set_irq, rig.session, true);
    }
    close_rig(rig);
}

static uint32_t bus_word(struct rig rig, uint64_t address)
{
    uint32_t word;
    MUST(ob_session_read, rig.session, address, &word, sizeof word);
    return word;
}

static void the_hosts_line_is_the_plics_first_source(void **state)
{
    (void)state;
    enum {
        PLIC = 0xc000000,
        PENDING = PLIC + 0x1000,
        ENABLED = PLIC + 0x2000,
        THRESHOLD = PLIC + 0x200000,
        CLAIM = THRESHOLD + 4
    };
    struct rig rig = open_rig("coral-soc", OB_ENGINE_INTERP);
    const ob_result *result;
    set(rig, "sleeps", 1);
    assert_int_equal(run(rig, NULL)->limit, OB_LIMIT_ASLEEP);
    MUST(ob_session_set_irq, rig.session, true);
    assert_int_equal(bus_word(rig, PENDING), 1 << 1);

    /* It gets through only once it is enabled, and its priority is above the threshold. */
    const uint32_t steps[][2] = {{THRESHOLD, 2}, {PLIC + 4, 2}, {ENABLED, 1 << 1}, {PLIC + 4, 3}};
    for (size_t i = 0; i < 4; i++) {
        MUST(ob_session_write, rig.session, steps[i][0], &steps[i][1], 4);
        MUST(ob_session_resume, &result, rig.session, NULL);
        assert_int_equal(result->limit, i < 3 ? OB_LIMIT_ASLEEP : OB_LIMIT_NONE);
    }
    assert_int_equal(bus_word(rig, CLAIM), 1);
    assert_int_equal(bus_word(rig, CLAIM), 0);
    MUST(ob_session_write, rig.session, CLAIM, &(uint32_t){1}, 4);
    assert_int_equal(bus_word(rig, CLAIM), 1);
    close_rig(rig);
}

static void the_hosts_rounding_mode_and_the_guests_do_not_meet(void **state)
{
    (void)state;
    struct rig rig = open_rig("virt32", OB_ENGINE_JIT);
    set(rig, "count", 3);
    fesetround(FE_DOWNWARD);
    run(rig, NULL);
    assert_int_equal(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    assert_int_equal(get(rig, "reciprocal"), 0x3eaaaaab);
    close_rig(rig);
}

static void errors_come_back_as_values(void **state)
{
    (void)state;
    struct rig rig = open_rig("coral", OB_ENGINE_INTERP);
    ob_error error;
    uint64_t value = 0;
    assert_int_equal(ob_session_write_symbol(rig.session, "cuont", &value, 4, &error),
                     OB_ERROR_NOT_FOUND);
    assert_says(error.message, "'count'");
    assert_int_equal(ob_session_write_symbol(rig.session, "count", &value, 8, NULL), OB_ERROR_FIT);
    assert_int_equal(ob_session_read(rig.session, 0x17ffc, &value, 8, NULL), OB_ERROR_FIT);
    close_rig(rig);
}

/* ---- A target of the user's own: Coral's memories, and a core that counts its starts ---- */

static uint8_t bus[0x18000];
static ob_stop_reason bus_stop = OB_STOP_FINISHED;

static ob_status bus_read(void *target, uint64_t address, void *data, size_t size, ob_error *error)
{
    (void)target, (void)error;
    memcpy(data, bus + address, size);
    return OB_OK;
}

static ob_status bus_write(void *target, uint64_t address, const void *data, size_t size,
                           ob_error *error)
{
    (void)target, (void)error;
    memcpy(bus + address, data, size);
    return OB_OK;
}

static ob_status bus_start(void *runs, uint64_t entry, ob_error *error)
{
    (void)entry, (void)error;
    bus[((ob_symbol *)runs)->address]++;
    return OB_OK;
}

static ob_status bus_wait(void *target, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    (void)target, (void)wait, (void)error;
    stop->reason = bus_stop;
    return OB_OK;
}

static void four_functions_make_a_target(void **state)
{
    (void)state;
    struct rig rig = open_rig("coral", OB_ENGINE_INTERP);
    ob_symbol runs;
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.target_ops =
        &(ob_target_ops){sizeof(ob_target_ops), bus_read, bus_write, bus_start, bus_wait};
    options.target = &runs;
    ob_session_free(rig.session);
    MUST(ob_image_symbol, &runs, rig.image, "runs");
    MUST(ob_session_open, &rig.session, rig.machine, &options);
    MUST(ob_session_load, rig.session, rig.image);
    set(rig, "runs", 41);
    assert_true(run(rig, NULL)->counters.cycles == OB_UNKNOWN);
    assert_int_equal(get(rig, "runs"), 42);

    const ob_result *result;
    ob_error error;
    bus_stop = OB_STOP_SEMIHOSTING;
    assert_int_equal(ob_session_run(&result, rig.session, NULL, &error), OB_ERROR_UNSUPPORTED);
    assert_says(error.message, "a host call that could not be served");
    close_rig(rig);
}

static void a_session_that_is_refused_closes_no_file_of_the_callers(void **state)
{
    ob_machine *machine = open_machine("virt32", NULL);
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    ob_session *session;
    (void)state;
    options.sample_period = 1000;
    assert_int_equal(dup2(STDERR_FILENO, STDIN_FILENO), STDIN_FILENO);
    assert_int_equal(ob_session_open(&session, machine, &options, NULL), OB_ERROR_ARGUMENT);
    assert_true(fcntl(STDIN_FILENO, F_GETFD) >= 0);
    ob_machine_free(machine);
}

struct keyboard {
    ob_session *session;
    const char *rest;
    bool is_ready;
};

/* It has the run halted before each character, while the program waits for that. */
static ptrdiff_t type_slowly(void *context, void *bytes, size_t size, double seconds)
{
    struct keyboard *keyboard = context;
    (void)size, (void)seconds;
    if (!keyboard->is_ready) {
        ob_session_interrupt(keyboard->session);
        return -1;
    }
    keyboard->is_ready = false;
    if (!*keyboard->rest)
        return 0;
    *(char *)bytes = *keyboard->rest++;
    return 1;
}

static void a_read_that_is_interrupted_goes_on_with_the_run(void **state)
{
    static const char *const machines[] = {"virt32", "virt64", "coral", "stm32f4", "malta"};
    (void)state;
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        struct keyboard keyboard = {.rest = "123"};
        ob_session_options options = OB_SESSION_OPTIONS_INIT;
        options.input = type_slowly;
        options.context = &keyboard;
        struct rig rig = {open_machine(machines[i], NULL)};
        rig.image = BUILD(rig.machine, "programs/digits.c");
        MUST(ob_session_open, &rig.session, rig.machine, &options);
        MUST(ob_session_load, rig.session, rig.image);
        keyboard.session = rig.session;

        const ob_result *result = run(rig, NULL);
        while (result->limit == OB_LIMIT_INTERRUPTED) {
            keyboard.is_ready = true;
            MUST(ob_session_resume, &result, rig.session, NULL);
        }
        assert_int_equal(result->exit_code, 123);
        close_rig(rig);
    }
}

/* The build makes this locale, and CTest says where it is. */
static void numbers_have_a_point_in_the_hosts_locale_too(void **state)
{
    ob_array array;
    char text[OB_MAX_ELEMENT_TEXT];
    (void)state;
    assert_non_null(setlocale(LC_NUMERIC, "de_DE"));
    MUST(ob_array_parse, &array, "f32:0.5,1.25");
    assert_true(((const float *)array.data)[0] == 0.5f);
    assert_string_equal(ob_array_format(text, &array, 1), "1.25");
    ob_array_free(&array);
    ob_machine_free(open_machine("coral", "core.frequency=1.5MHz"));
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_once_and_runs_often),
        cmocka_unit_test(runs_the_code_that_was_loaded_last),
        cmocka_unit_test(machines_in_one_process_are_independent),
        cmocka_unit_test(stopping_and_resuming_changes_no_count),
        cmocka_unit_test(a_series_is_cut_short_only_by_a_run_that_is_not_resumed),
        cmocka_unit_test(a_load_and_a_resume_add_only_their_own_cycles_to_the_timeline),
        cmocka_unit_test(coral_boots_and_wakes_as_its_hardware_does),
        cmocka_unit_test(the_hosts_line_is_the_plics_first_source),
        cmocka_unit_test(the_hosts_rounding_mode_and_the_guests_do_not_meet),
        cmocka_unit_test(a_read_that_is_interrupted_goes_on_with_the_run),
        cmocka_unit_test(numbers_have_a_point_in_the_hosts_locale_too),
        cmocka_unit_test(errors_come_back_as_values),
        cmocka_unit_test(a_session_that_is_refused_closes_no_file_of_the_callers),
        cmocka_unit_test(four_functions_make_a_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
