/* A session on QEMU, at moments that the command line cannot choose. */
#include "set_up.h"

#include <unistd.h>

enum { RUNS = 20, END_OF_RAM = 0x20030000 /* on the board; the machine is given more */ };

struct rig {
    ob_machine *machine;
    ob_image *image;
    ob_session *session;
};

static void dawdle(void *context, const ob_counters *counters, double seconds)
{
    (void)context, (void)counters, (void)seconds;
    usleep(200000);
}

static int open_rig(void **state)
{
    static struct rig rig;
    rig.machine = open_machine("stm32f4", "sram3.size=128K");
    rig.image = BUILD(rig.machine, "programs/halted.c");

    /* Now QEMU goes wrong whenever it looks at a watchpoint that it has freed. */
    setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255", 1);
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    options.progress = dawdle;
    MUST(ob_session_open, &rig.session, rig.machine, &options);
    MUST(ob_session_load, rig.session, rig.image);
    *state = &rig;
    return 0;
}

static int close_rig(void **state)
{
    const struct rig *rig = *state;
    ob_session_free(rig->session);
    ob_image_free(rig->image);
    ob_machine_free(rig->machine);
    return 0;
}

static ob_session *session_of(void **state)
{
    return ((struct rig *)*state)->session;
}

struct ending {
    uint64_t instructions;
    uint32_t trail;
};

/* The first halt comes within `longest` seconds, unless that is 0. A busy host needs later ones. */
static struct ending run_to_the_end(ob_session *session, double longest, unsigned short seed[3])
{
    const ob_result *result = NULL;
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    do {
        options.timeout = (longest *= 1.1) * erand48(seed);
        MUST((result ? ob_session_resume : ob_session_run), &result, session, &options);
    } while (result->outcome == OB_OUTCOME_LIMIT);
    assert_int_equal(result->outcome, OB_OUTCOME_EXIT);
    assert_int_equal(result->exit_code, 1);

    struct ending ending = {result->counters.instructions};
    MUST(ob_session_read_symbol, session, "trail", &ending.trail, sizeof ending.trail);
    return ending;
}

/* A halt may reach QEMU just as its core stops for some other reason. */
static void halts_change_nothing(void **state)
{
    unsigned short seed[3] = {1};
    struct ending calm = run_to_the_end(session_of(state), 0, seed);
    for (int i = 0; i < RUNS; i++) {
        struct ending halted = run_to_the_end(session_of(state), 0.0005, seed);
        assert_int_equal(halted.instructions, calm.instructions);
        assert_int_equal(halted.trail, calm.trail);
    }
}

static void a_timeout_during_a_report_of_progress_halts_the_core(void **state)
{
    const ob_result *result;
    ob_run_options options = OB_RUN_OPTIONS_INIT;
    options.arguments = (const char *[]){"for ever", NULL};
    options.timeout = 0.3;
    MUST(ob_session_run, &result, session_of(state), &options);
    assert_int_equal(result->limit, OB_LIMIT_TIME);
    assert_int_not_equal(result->fault.pc, OB_UNKNOWN);
}

/* Many requests are under way when the first is refused. */
static void a_refusal_leaves_the_two_ends_in_step(void **state)
{
    enum { KEPT = 5000, FROM = END_OF_RAM - KEPT };
    static uint8_t written[4 * KEPT], read[4 * KEPT];
    for (size_t i = 0; i < sizeof written; i++)
        written[i] = (uint8_t)(i % 251);
    ob_session *session = session_of(state);
    assert_int_equal(ob_session_write(session, FROM, written, sizeof written, NULL), OB_ERROR_FIT);
    assert_int_equal(ob_session_read(session, FROM, read, sizeof read, NULL), OB_ERROR_FIT);
    MUST(ob_session_write, session, FROM, written + 1, KEPT);
    MUST(ob_session_read, session, FROM, read, KEPT);
    assert_memory_equal(read, written + 1, KEPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halts_change_nothing),
        cmocka_unit_test(a_timeout_during_a_report_of_progress_halts_the_core),
        cmocka_unit_test(a_refusal_leaves_the_two_ends_in_step)};
    return cmocka_run_group_tests(tests, open_rig, close_rig);
}
