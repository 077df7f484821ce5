/* A run: start the core, serve it until it stops for good, and keep an eye on the time. */
#include "run/session.h"

#include "base/error.h"
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

/* How long a program gets to store the other half of an HTIF command, in cycles. */
enum { HTIF_GRACE = 32 };

static void halt(ob_session *session, ob_limit reason)
{
    session->halt_reason = reason;
    if (session->target.ops.halt)
        session->target.ops.halt(session->target.self);
}

void ob_session_interrupt(ob_session *session)
{
    halt(session, OB_LIMIT_INTERRUPTED);
}

/* ---- The timeout ---- */

struct watchdog {
    ob_session *session;
    struct timespec deadline;
    sem_t cancelled;
    pthread_t thread;
};

static void *watch(void *context)
{
    struct watchdog *watchdog = context;
    while (sem_clockwait(&watchdog->cancelled, CLOCK_MONOTONIC, &watchdog->deadline) != 0)
        if (errno != EINTR) {
            halt(watchdog->session, OB_LIMIT_TIME);
            break;
        }
    return NULL;
}

static ob_status watchdog_start(struct watchdog *watchdog, ob_session *session, double seconds,
                                ob_error *error)
{
    if (!session->target.ops.halt)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "this target cannot be halted, so it cannot have a timeout");
    double end = seconds_now() + MIN(seconds, 1e9);
    *watchdog = (struct watchdog){
        session, {(time_t)end, (long)((end - (double)(time_t)end) * 1e9)}, .thread = 0};
    sem_init(&watchdog->cancelled, 0, 0);
    if (pthread_create(&watchdog->thread, NULL, watch, watchdog) != 0)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot start a thread to keep the timeout");
    return OB_OK;
}

static void watchdog_stop(struct watchdog *watchdog)
{
    sem_post(&watchdog->cancelled);
    pthread_join(watchdog->thread, NULL);
    sem_destroy(&watchdog->cancelled);
}

/* ---- Serving the program ---- */

static bool serve(void *context, const ob_stop *stop)
{
    ob_session *session = context;
    if (stop->reason == OB_STOP_SEMIHOSTING)
        return semihosting_serve(session);
    if (stop->reason == OB_STOP_WATCHPOINT)
        return htif_serve(session);
    bool first_time = !session->progress.reached_main;
    session->progress.reached_main = true;
    return !first_time || inputs_apply(session, NULL) == OB_OK;
}

static void transmit(void *context, uint8_t byte)
{
    guest_output(context, 1, &byte, 1);
}

static int receive(void *context)
{
    const ob_session_options *options = &((ob_session *)context)->options;
    uint8_t byte;
    return options->input && options->input(options->context, &byte, 1, 0) == 1 ? byte : -1;
}

/*
 * Our runtime sends whole lines. One that it never finished is still in its buffer, after a count.
 */
static void drain_console(ob_session *session)
{
    const struct symbol *console = session->symbols.console;
    uint32_t count;
    if (!console || !session->progress.reached_main ||
        !guest_read(session, console->address, &count, sizeof count) || !count ||
        sizeof count + (uint64_t)count > console->size || session->progress.exited)
        return;
    guest_send(session, 1, console->address + sizeof count, count, -1);
    guest_write_number(session, console->address, sizeof count, 0);
}

static ob_status wait_for_end(ob_session *session, uint64_t cycle_limit, ob_stop *stop,
                              ob_error *error)
{
    const struct target *target = &session->target;
    ob_wait wait = {cycle_limit, serve, transmit, receive, session};
    for (;;) {
        bool in_grace = session->progress.htif_unsure;
        wait.cycle_limit =
            MIN(cycle_limit, in_grace ? add_saturating(session_counters(session).cycles, HTIF_GRACE)
                                      : UINT64_MAX);
        if (session->halt_reason)
            halt(session, session->halt_reason); /* it may have come before the core was started */
        *stop = (ob_stop){0};
        TRY(target->ops.wait(target->self, &wait, stop, error));

        /* A target with no watchpoints leaves an exit status to be found afterwards. */
        bool asked = stop->reason == OB_STOP_WATCHPOINT;
        session->progress.htif_unsure |= !target->ops.watch;
        if (session->progress.htif_unsure && !asked)
            htif_serve(session);
        bool passing =
            asked || (stop->reason == OB_STOP_CYCLE_LIMIT && wait.cycle_limit < cycle_limit) ||
            (stop->reason == OB_STOP_HALTED && !session->halt_reason && target->ops.halt);
        if (session->progress.exited || !passing)
            return OB_OK;
    }
}

static ob_status proceed(const ob_result **result, ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    struct watchdog watchdog;
    ob_stop stop;
    double start = seconds_now();
    bool was_refused = session->files.refused;
    if (options->timeout > 0)
        TRY(watchdog_start(&watchdog, session, options->timeout, error));
    ob_status status =
        wait_for_end(session, options->max_cycles ? options->max_cycles : UINT64_MAX, &stop, error);
    if (options->timeout > 0)
        watchdog_stop(&watchdog);
    if (status == OB_OK) {
        outcome_describe(session, &stop, options);
        session->result.seconds = seconds_now() - start;
        usage_describe(session);
        *result = &session->result;
        drain_console(session);
    }
    session->halt_reason = OB_LIMIT_NONE;
    if (session->files.refused && !was_refused && session->options.notice)
        session->options.notice(
            session->options.context,
            "the program asked for a file and was refused; --dir gives it a folder");
    return status;
}

static ob_status prepare(ob_run_options *own, const ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    *own = (ob_run_options)OB_RUN_OPTIONS_INIT;
    TRY(options_adopt(own, sizeof *own, options, error));
    return session->image ? OB_OK : FAIL(error, OB_ERROR_ARGUMENT, "no program is loaded");
}

ob_status ob_session_run(const ob_result **result, ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    ob_run_options own;
    TRY(prepare(&own, session, options, error));
    const char *name = session->image->name, *slash = strrchr(name, '/');
    strings_free(&session->arguments);
    strings_add(&session->arguments, "%s", slash ? slash + 1 : name);
    for (const char *const *argument = own.arguments; argument && *argument; argument++)
        strings_add(&session->arguments, "%s", *argument);
    if (session->arguments.failed)
        return OUT_OF_MEMORY(error);

    session->progress = (struct progress){0};
    files_reset(&session->files);
    const struct symbol *tohost = session->symbols.tohost;
    if (tohost)
        guest_write_number(session, tohost->address, htif_word_size(tohost), 0);
    TRY(arguments_apply(session, error));
    TRY(session->target.ops.start(session->target.self, session->image->entry, error));
    return proceed(result, session, &own, error);
}

ob_status ob_session_resume(const ob_result **result, ob_session *session,
                            const ob_run_options *options, ob_error *error)
{
    ob_run_options own;
    TRY(prepare(&own, session, options, error));
    /* A count of zero means that the caller has reset the core through its registers. */
    if (session_counters(session).instructions == 0)
        session->progress = (struct progress){0};
    if (session->progress.exited)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s has exited, so it cannot be resumed",
                    session->image->name);
    return proceed(result, session, &own, error);
}
