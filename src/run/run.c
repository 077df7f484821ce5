/* A run: start the core, serve it until it stops for good, and make a result of that. */
#include "run/session.h"

#include "base/error.h"
#include "run/debugger/debugger.h"
#include "run/diagnosis/diagnosis.h"
#include "run/host/host.h"
#include "run/profiler/profiler.h"
#include "run/watchdog.h"
#include <elf.h>
#include <stdlib.h>

/* How long a program gets to store the other half of an HTIF command, in cycles. */
enum { HTIF_GRACE = 32 };

/* ---- Serving the program ---- */

ob_status session_set_breakpoints(ob_session *session, const uint64_t *addresses, size_t count,
                                  ob_error *error)
{
    const struct target *target = &session->target;
    enum { UNTIL_MAIN = 2 }; /* a probe has few, so it gets these first ones back after main */
    const struct symbol *own[] = {session->symbols.constructors, session->symbols.main,
                                  session->symbols.abort, session->symbols.ring_full,
                                  session->symbols.image_changed};
    uint64_t *all = calloc(count + COUNT_OF(own), sizeof *all);
    if (!all)
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        all[i] = addresses[i];
    size_t total = count;
    bool is_past_main = session->progress.reached_main && session_is_remote(session);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i] && (!is_past_main || i >= UNTIL_MAIN))
            all[total++] = own[i]->address;
    free(session->breakpoints);
    session->breakpoints = all;
    session->breakpoint_count = count;
    return target->ops.set_breakpoints(target->self, all, total, error);
}

ob_status session_instrument(ob_session *session, uint64_t *until, ob_error *error)
{
    const struct target *target = &session->target;
    ob_instruments instruments = {session->symbols.stack, !session->options.unguarded_stack,
                                  session->options.check,
                                  .guards_null = session->symbols.starts_at_null};
    uint64_t next = tracer_plan(session, &instruments);
    findings_plan(session, &instruments);
    usage_plan(session, &instruments);
    if (until)
        *until = next;
    if (target->ops.instrument)
        return target->ops.instrument(target->self, &instruments, error);
    return instruments.checks ? target_refuse_option("--check", "on this target", error) : OB_OK;
}

static bool serve_breakpoint(ob_session *session, const ob_stop *stop)
{
    uint64_t pc = stop->pc;
    if (session->symbols.abort && pc == session->symbols.abort->address && stop->hart < MAX_HARTS) {
        ob_trap *at = &session->at_abort[stop->hart];
        at->pc = pc;
        session->progress.aborted |= (uint64_t)session_registers(session, at->x) << stop->hart;
    }
    if (session->symbols.ring_full && pc == session->symbols.ring_full->address)
        sampled_collect(session);
    if (session->symbols.image_changed && pc == session->symbols.image_changed->address)
        exact_follow_module(session);
    ob_error *failure = &session->failure;
    if (failure->status != OB_OK || inputs_apply(session, pc, failure) != OB_OK ||
        (session_is_remote(session) && session_set_breakpoints(session, NULL, 0, failure) != OB_OK))
        return false;
    for (size_t i = 0; i < session->breakpoint_count; i++)
        if (session->breakpoints[i] == pc)
            return false;
    return true;
}

static bool serve(void *context, const ob_stop *stop)
{
    ob_session *session = context;
    if (stop->reason == OB_STOP_SEMIHOSTING)
        return semihosting_serve(session);
    return stop->reason == OB_STOP_DOORBELL
               ? htif_serve(session) && session->failure.status == OB_OK
               : serve_breakpoint(session, stop);
}

static void pass_command_on(void *context, const ob_command *command)
{
    const ob_session_options *options = &((ob_session *)context)->options;
    options->commanded(options->context, command);
}

/*
 * Our runtime sends whole lines. One that it never finished is still in its buffer, after a count.
 * Under newlib the count is all ones, and the line ends at a NUL.
 */
static void drain_console(ob_session *session)
{
    const struct symbol *console = session->symbols.console;
    uint64_t count;
    struct path line;
    if (!console || session->progress.exited ||
        !(session->progress.reached_main || session->buffer.size || session_is_polled(session)) ||
        !guest_read_number(session, console->address, 4, &count))
        return;
    if (count == UINT32_MAX &&
        guest_read_path(session, console->address + 4, console->size - 4, &line))
        count = strlen(line.text);
    if (!count || 4 + count > console->size)
        return;
    guest_send(session, 1, console->address + 4, count, -1);
    guest_write_number(session, console->address, 4, 0);
}

static ob_status check_target(const ob_session *session, ob_error *error)
{
    const ob_error *failure = &session->failure;
    return failure->status == OB_OK ? OB_OK : FAIL(error, failure->status, "%s", failure->message);
}

static void report_progress(ob_session *session)
{
    if (!atomic_exchange(&session->progress_is_due, false))
        return;
    ob_counters counters = session_counters(session);
    session->options.progress(session->options.context, &counters,
                              seconds_now() - session->started_at);
}

ob_status session_wait(ob_session *session, uint64_t cycle_limit, bool step, ob_stop *stop,
                       ob_error *error)
{
    const struct target *target = &session->target;
    ob_wait wait = {.step = step,
                    .serve = serve,
                    .transmit = guest_transmit_byte,
                    .receive = guest_receive_byte,
                    .commanded = session->options.commanded ? pass_command_on : NULL,
                    .traced = tracer_write,
                    .found = findings_add,
                    .context = session};
    for (;;) {
        TRY(session_instrument(session, &wait.cycle_limit, error));
        wait.cycle_limit = MIN(wait.cycle_limit, cycle_limit);
        if (session->progress.htif_unsure)
            wait.cycle_limit =
                MIN(wait.cycle_limit, add_saturating(session_counters(session).cycles, HTIF_GRACE));
        if (session->halt_reason && target->ops.halt)
            target->ops.halt(target->self); /* it may have come before the core was started */
        *stop = (ob_stop){0};
        TRY(target->ops.wait(target->self, &wait, stop, error));
        /* A reason that comes later has yet to reach the target, whose core may be running on. */
        bool is_ending = session->halt_reason;
        if (session_polls_ring(session))
            sampled_collect(session);
        TRY(check_target(session, error));
        report_progress(session);

        /* A target with no doorbell leaves an exit status to be found afterwards. */
        bool rang = stop->reason == OB_STOP_DOORBELL;
        session->progress.htif_unsure |= !target->ops.set_doorbell;
        if (session->progress.htif_unsure && !rang)
            htif_serve(session);
        if (rang && step)
            stop->reason = OB_STOP_STEPPED;
        bool passing = (rang && !step) ||
                       (stop->reason == OB_STOP_CYCLE_LIMIT && wait.cycle_limit < cycle_limit) ||
                       (stop->reason == OB_STOP_HALTED && !is_ending && target->ops.halt);
        if (session->progress.exited || !passing)
            break;
    }
    traps_choose(session, stop);
    return OB_OK;
}

/* ---- From a start to a result ---- */

static ob_status wait_for_end(ob_session *session, const ob_run_options *options, ob_stop *stop,
                              ob_error *error)
{
    struct watchdog watchdog;
    uint64_t limit = options->max_cycles ? options->max_cycles : UINT64_MAX;
    if (options->gdb && !session->target.ops.get_register)
        return target_refuse_option("--gdb", "on this target", error);
    if (options->gdb && session_is_remote(session))
        return FAIL(
            error, OB_ERROR_UNSUPPORTED,
            "--gdb needs the simulator; here, connect GDB to QEMU's or the probe's own server");
    TRY(watchdog_start(&watchdog, session, options->timeout, error));
    ob_status status = options->gdb ? debugger_attend(session, options, limit, stop, error)
                                    : session_wait(session, limit, false, stop, error);
    watchdog_stop(&watchdog);
    return status == OB_OK ? outcome_check(session, stop, options, error) : status;
}

/* The trace and the profile. If one cannot be written, the other still is. */
static ob_status end_records(ob_session *session, const ob_result *result,
                             const ob_run_options *options, ob_error *error)
{
    ob_status traced = (options->in_series ? tracer_pause : tracer_close)(session, error);
    ob_status profiled = profiler_end(session, result, traced == OB_OK ? error : NULL);
    return traced == OB_OK ? profiled : traced;
}

static ob_status proceed(const ob_result **result, ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    ob_stop stop;
    bool was_refused = session->files.refused;
    session->failure.status = OB_OK;
    strings_free(&session->notes);
    findings_forget(session);
    TRY(profiler_begin(session, options->in_series, error));
    TRY(tracer_open(session, options, error));
    session->started_at = seconds_now();
    ob_status status = wait_for_end(session, options, &stop, error);
    double seconds = seconds_now() - session->started_at;
    if (status == OB_OK) {
        remains_gather(session, &stop);
        outcome_describe(session, &stop, options);
        session->result.seconds = seconds;
        traps_describe_handled(session, &stop);
        usage_describe(session);
        drain_console(session);
        findings_describe(session);
        status = check_target(session, error);
    }
    if (status == OB_OK) {
        *result = &session->result;
        status = end_records(session, *result, options, error);
    } else {
        end_records(session, NULL, options, NULL);
    }
    session->halt_reason = OB_LIMIT_NONE;
    if (session->files.refused && !was_refused)
        session_notice(
            session,
            session->files.folder < 0
                ? "the program asked for a file and was refused; --dir gives it a folder"
                : "the program asked for a file by a path that is absolute or leaves --dir, and "
                  "was refused; name it relative to that folder");
    return status;
}

static ob_status prepare(ob_run_options *own, const ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    *own = (ob_run_options)OB_RUN_OPTIONS_INIT;
    TRY(options_adopt(own, sizeof *own, options, error));
    return session->image && (session->image != &session->blank || session->buffer.size)
               ? OB_OK
               : FAIL(error, OB_ERROR_ARGUMENT, "no program is loaded");
}

ob_status ob_session_run(const ob_result **result, ob_session *session,
                         const ob_run_options *options, ob_error *error)
{
    ob_run_options own;
    *result = NULL;
    TRY(prepare(&own, session, options, error));
    strings_free(&session->arguments);
    strings_add(&session->arguments, "%s", basename(session->image->name));
    strings_add_all(&session->arguments, own.arguments);
    if (session->arguments.failed)
        return OUT_OF_MEMORY(error);

    session->buffer = (ob_range){0};
    session->progress = (struct progress){0};
    files_reset(&session->files);
    const struct symbol *tohost = session->symbols.tohost;
    if (tohost)
        guest_write_number(session, tohost->address, htif_word_size(tohost), 0);
    TRY(arguments_apply(session, error));
    TRY(sampled_request(session, error));
    if (session_is_remote(session))
        TRY(session_set_breakpoints(session, NULL, 0, error));
    TRY(session->target.ops.start(session->target.self, session->image->entry, error));
    ob_status status = proceed(result, session, &own, error);
    if (*result && (*result)->outcome == OB_OUTCOME_EXIT && session->arguments.count > 1 &&
        image_is_bare(session->image) && !session->progress.asked_for_arguments)
        session_notice(session,
                       "%s did not get its arguments, perhaps because it has no symbols. %s",
                       session->image->name, STRIP_ADVICE);
    return status;
}

/* A debugger would have no name for the launcher's stubs, and no way to step through them. */
static ob_status leave_stubs(ob_session *session, ob_stop *stop, ob_error *error)
{
    for (unsigned hart = 0; hart < session->machine->harts && session->symbols.stubs.size; hart++) {
        uint64_t pc;
        TRY(ob_session_select_hart(session, hart, error));
        while (stop->reason == OB_STOP_STEPPED &&
               ob_session_get_register(&pc, session, OB_REGISTER_PC, NULL) == OB_OK &&
               session_is_in_stubs(session, pc))
            TRY(session_wait(session, UINT64_MAX, true, stop, error));
    }
    return OB_OK;
}

static ob_status submit(ob_session *session, ob_range buffer, ob_error *error)
{
    const struct target *target = &session->target;
    if (!target->ops.execute)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "this target has no command processor");
    if (!session->image) {
        session->blank = (ob_image){
            .name = "the kernel", .architecture = EM_RISCV, .xlen = session->machine->isa.xlen};
        TRY(ob_session_load_symbols(session, &session->blank, error));
    }
    session->buffer = buffer;
    session->progress = (struct progress){0};
    return target->ops.execute(target->self, buffer, error);
}

ob_status session_configure(const ob_result **result, ob_session *session, ob_range buffer,
                            ob_error *error)
{
    ob_stop stop;
    TRY(submit(session, buffer, error));
    bool was_interrupted = false; /* which is for the caller's next run */
    do {
        was_interrupted |= atomic_exchange(&session->halt_reason, OB_LIMIT_NONE) != OB_LIMIT_NONE;
        TRY(session_wait(session, UINT64_MAX, false, &stop, error));
    } while (stop.reason == OB_STOP_HALTED);
    if (was_interrupted)
        ob_session_interrupt(session);
    outcome_describe(session, &stop, &(ob_run_options)OB_RUN_OPTIONS_INIT);
    *result = &session->result;
    return OB_OK;
}

ob_status ob_session_execute(const ob_result **result, ob_session *session, ob_range buffer,
                             const ob_run_options *options, ob_error *error)
{
    ob_run_options own = OB_RUN_OPTIONS_INIT;
    *result = NULL;
    TRY(options_adopt(&own, sizeof own, options, error));
    TRY(submit(session, buffer, error));

    /* A debugger needs a hart to look at, so the commands before the first kernel go ahead. */
    ob_stop stop = {OB_STOP_STEPPED};
    if (own.gdb) {
        TRY(session_wait(session, UINT64_MAX, true, &stop, error));
        TRY(leave_stubs(session, &stop, error));
    }
    if (stop.reason != OB_STOP_STEPPED)
        own.gdb = NULL;
    return proceed(result, session, &own, error);
}

ob_status ob_session_resume(const ob_result **result, ob_session *session,
                            const ob_run_options *options, ob_error *error)
{
    ob_run_options own;
    *result = NULL;
    TRY(prepare(&own, session, options, error));
    /* A count of zero means that the caller has reset the core through its registers. */
    if (!session->buffer.size && session_counters(session).instructions == 0)
        session->progress = (struct progress){0};
    if (session->progress.exited)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s has exited, so it cannot be resumed",
                    session->image->name);
    return proceed(result, session, &own, error);
}
