/* The server for GDB. Each line of an input is a packet, which is sent when the server waits. */
#include "../peer.h"

static ob_machine *machine;
static ob_image *program;

static const uint8_t *script;
static size_t script_size;
static bool was_refused;

static void prepare(void)
{
    static const char *const seeds[] = {
        "qSupported:swbreak+\nQStartNoAckMode\nqXfer:features:read:target.xml:0,fff\n?\nqC\n"
        "qfThreadInfo\nqThreadExtraInfo,1\nT1\nHg1\nHc-1\nqAttached\nvCont?\ng\nD",

        "Z0,80000018,4\nc\np20\nz0,80000018,4\nvCont;s:1;c\nS05\nZ2,80000000,10000\nC05\n"
        "z2,80000000,10000\nP0a=00000080\np21\np341\np2000\ns80000000\nvKill;1",

        "m80000000,20\nM80000000,4:73001000\nX80000004,3:}]ab\nm200bff8,8\n~\3\ns\nc\n~-\n?\nc\nk",

        "qXfer:exec-file:read::0,fff\nvFile:open:2f70726f6772616d2e656c66,0,0\nvFile:fstat:"
        "1\nvFile:pread:1,40,0\n"
        "vFile:close:1\nG00000000" /* x0, and then the rest in runs */ "0*}0*}0*R00000080\nc",
    };
    machine = machine_named("virt32", (const char *[]){"ram.size=64K", "toolchain.stack=4K", NULL});
    program = assemble(machine, "tests/fuzz/counter.s");
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        add_seed(seeds[i], strlen(seeds[i]));
}

static void say_next_line(void)
{
    struct bytes line;
    if (take_line(&line, &script, &script_size))
        peer_say_packet(line);
}

static void hear(const uint8_t *bytes, size_t size)
{
    was_refused |= size > 5 && memcmp(bytes, "$E01#", 5) == 0;
}

static bool run(const uint8_t *data, size_t size)
{
    script = data;
    script_size = size;
    was_refused = false;
    peer_begin((struct peer){hear, say_next_line});

    ob_session *session;
    const ob_result *result;
    ob_error error = {0};
    ob_session_options options = OB_SESSION_OPTIONS_INIT;
    ob_run_options debugged = OB_RUN_OPTIONS_INIT;
    options.engine = OB_ENGINE_INTERP;
    debugged.gdb = "peer:0";
    debugged.max_cycles = 2000;
    MUST(ob_session_open, &session, machine, &options);
    MUST(ob_session_load, session, program);
    bool ran = succeeded(ob_session_run(&result, session, &debugged, &error), &error);
    ob_session_free(session);
    return ran && !was_refused;
}

const struct fuzzer fuzz_gdb_server = {prepare, run, 300};
