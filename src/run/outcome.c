/* What a stop means, in a sentence. */
#include "run/diagnosis.h"

#include "base/error.h"
#include "sim/csr.h"
#include <inttypes.h>

enum { CORAL_NOT_RETURNED = 0x0badd00d };

enum subject { OF_NOTHING, OF_ADDRESS, OF_INSTRUCTION };

static const struct cause_row {
    const char *name;
    enum subject subject; /* of the trap's value */
} causes[] = {
    [CAUSE_MISALIGNED_FETCH] = {"instruction address misaligned", OF_ADDRESS},
    [CAUSE_FETCH_FAULT] = {"instruction access fault", OF_ADDRESS},
    [CAUSE_ILLEGAL] = {"illegal instruction", OF_INSTRUCTION},
    [CAUSE_BREAKPOINT] = {"breakpoint", OF_NOTHING},
    [CAUSE_MISALIGNED_LOAD] = {"load address misaligned", OF_ADDRESS},
    [CAUSE_LOAD_FAULT] = {"load access fault", OF_ADDRESS},
    [CAUSE_MISALIGNED_STORE] = {"store address misaligned", OF_ADDRESS},
    [CAUSE_STORE_FAULT] = {"store access fault", OF_ADDRESS},
    [CAUSE_ECALL] = {"environment call", OF_NOTHING},
};

static const struct cause_row *row_of(uint64_t cause)
{
    static const struct cause_row interrupt = {"interrupt with no handler", OF_NOTHING},
                                  lost = {"trap", OF_NOTHING};
    if (cause == OB_UNKNOWN)
        return &lost;
    return cause < COUNT_OF(causes) && causes[cause].name ? &causes[cause] : &interrupt;
}

const char *trap_name(uint64_t cause)
{
    return row_of(cause)->name;
}

/* `trap` may be NULL. */
static void begin(struct scene *scene, ob_session *session, const ob_stop *stop,
                  const ob_trap *trap, uint64_t pc)
{
    ob_fault *fault = &session->result.fault;
    scene_open(scene, session, fault, trap, pc, stop->hart);
    error_append(&session->summary, " at pc 0x%" PRIx64, fault->pc);
    if (fault->depth)
        append_place(&session->summary, fault->backtrace);
    fault->in_kernel = stop->in_kernel;
    fault->instance = stop->instance;
    fault->slice = stop->slice;
    if (stop->in_kernel)
        error_append(&session->summary, " on hart %u, instance %" PRIu64, stop->hart,
                     stop->instance);
    append_work_group(&session->summary, fault);
}

static void describe_trap(ob_session *session, const ob_stop *stop)
{
    const ob_trap *trap = &stop->trap;
    const struct cause_row *cause = row_of(trap->cause);
    struct scene scene;
    error_append(&session->summary, "%s", cause->name);
    if (cause->subject == OF_INSTRUCTION)
        error_append(&session->summary, " 0x%08" PRIx64, trap->value);
    begin(&scene, session, stop, trap, trap->pc);
    scene.fault->cause = cause->name;
    if (cause->subject == OF_ADDRESS) {
        scene.fault->address = trap->value;
        error_append(&session->summary, ", address 0x%" PRIx64, trap->value);
    }
    (trap->cause == OB_UNKNOWN ? explain_lost_trap : explain_trap)(&scene);
    if (stop->pc != trap->pc) {
        ob_frame last = frame_at(session, stop->pc);
        error_append(&scene.detail, "\nThis was the first trap; its handler %s at 0x%" PRIx64,
                     session->result.outcome == OB_OUTCOME_EXIT ? "exited" : "gave up", stop->pc);
        append_place(&scene.detail, &last);
        error_append(&scene.detail, ".");
    }
    scene_close(&scene);
}

static void describe_overflow(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    error_append(&session->summary, "stack overflow");
    begin(&scene, session, stop, NULL, stop->pc);
    scene.fault->cause = "stack overflow";
    scene.fault->address = stop->address;
    explain_overflow(&scene, stop->address);
    scene_close(&scene);
}

static void describe_refusal(ob_session *session, const ob_stop *stop)
{
    uint64_t address = session->buffer.address + stop->command_offset;
    session->result.fault =
        (ob_fault){"command refused", address, address, .detail = keep(session, stop->cause)};
    error_append(&session->summary,
                 "the command at offset 0x%" PRIx64 " of the buffer at 0x%" PRIx64 " failed: %s",
                 stop->command_offset, session->buffer.address, stop->cause);
}

static void describe_barrier(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    error_append(&session->summary, "a barrier that not every hart reaches");
    begin(&scene, session, stop, NULL, stop->pc - 4);
    scene.fault->cause = "barrier not reached";
    error_append(&scene.detail, "This hart waits here, but %s", stop->cause);
    if (stop->address != OB_UNKNOWN && image_function_at(session->image, stop->address)) {
        ob_frame other = frame_at(session, stop->address - 1);
        append_place(&scene.detail, &other);
    }
    error_append(&scene.detail, ".");
    error_append(&scene.advice, "Every work-item of a group has to pass the same barriers; look "
                                "for one in a condition, or after an early return.");
    scene_close(&scene);
}

/* The C library's exit ends every hart, and so cannot stand for success. */
static void describe_kernel_exit(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    error_append(&session->summary, "exited with status %" PRId64, session->result.exit_code);
    begin(&scene, session, stop, NULL, stop->pc - 4);
    if (!session->result.exit_code) {
        session->result.outcome = OB_OUTCOME_FAULT;
        scene.fault->cause = "exit from a kernel";
        error_append(&scene.advice, "That leaves the other instances undone; return instead.");
    }
    scene_close(&scene);
}

static bool is_in_exit(const ob_session *session, const ob_stop *stop)
{
    return session->symbols.exit &&
           image_function_at(session->image, stop->pc) == session->symbols.exit;
}

/*
 * Coral's runtime ends in ebreak for everything but a return of 0 from main: after storing any
 * other result in `_ret`, in `_exit`, and in its trap handler. Returns 0 unless it is an exit.
 */
static int32_t status_at_ebreak(ob_session *session, const ob_stop *stop)
{
    int32_t returned = 0;
    uint64_t a0 = 0;
    bool has_a0 = ob_session_get_register(&a0, session, X_A0, NULL) == OB_OK;
    if (session->symbols.ret)
        guest_read(session, session->symbols.ret->address, &returned, sizeof returned);
    if (returned && returned != CORAL_NOT_RETURNED && (!has_a0 || (int32_t)a0 == returned))
        return returned;
    return is_in_exit(session, stop) ? (int32_t)a0 : 0;
}

static void describe_ebreak(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    error_append(&session->summary, "breakpoint");
    begin(&scene, session, stop, NULL, stop->pc);
    scene.fault->cause = "breakpoint";
    error_append(&scene.detail, "On this core an ebreak halts it, with its fault line raised");
    append_last_trap(&scene.detail, session, stop);
    error_append(&scene.detail, ".");
    if (is_in_exit(session, stop))
        error_append(
            &scene.advice, "This runtime's %s; return from main instead.",
            scene.has_registers
                ? "exit(0) is an ebreak"
                : "exit is an ebreak, with its status in a register that this target cannot read");
    scene_close(&scene);
}

static ob_limit limit_of(const ob_session *session, const ob_stop *stop)
{
    switch (stop->reason) {
    case OB_STOP_CYCLE_LIMIT: return OB_LIMIT_CYCLES;
    case OB_STOP_ASLEEP: return OB_LIMIT_ASLEEP;
    case OB_STOP_SPINNING: return OB_LIMIT_SPINNING;
    default: return session->halt_reason == OB_LIMIT_TIME ? OB_LIMIT_TIME : OB_LIMIT_INTERRUPTED;
    }
}

static void explain_deafness(struct scene *scene, bool asleep)
{
    enum { MSTATUS_MIE = 1 << 3, TIMER = 1 << INTERRUPT_TIMER };
    uint64_t enabled = 0, status = 0;
    ob_session_get_register(&enabled, scene->session, OB_REGISTER_CSR + CSR_MIE, NULL);
    ob_session_get_register(&status, scene->session, OB_REGISTER_CSR + CSR_MSTATUS, NULL);
    error_append(&scene->detail,
                 !enabled                             ? "No interrupt is enabled in mie."
                 : !asleep && !(status & MSTATUS_MIE) ? "Interrupts are off in mstatus."
                 : enabled & TIMER
                     ? "The timer interrupt is enabled, but no time is set for it."
                     : "Nothing on this machine can raise the interrupts that mie enables.");
}

static void describe_limit(ob_session *session, const ob_stop *stop, const ob_run_options *options)
{
    ob_limit limit = session->result.limit = limit_of(session, stop);
    ob_error *summary = &session->summary;
    struct scene scene;
    if (limit == OB_LIMIT_CYCLES)
        error_append(summary, "reached the limit of %s cycles", grouped(options->max_cycles).text);
    else if (limit == OB_LIMIT_TIME)
        error_append(summary, "reached the timeout of %g s", options->timeout);
    else
        error_append(summary, limit == OB_LIMIT_ASLEEP
                                  ? "went to sleep in a wfi that nothing can wake"
                              : limit == OB_LIMIT_SPINNING
                                  ? "hangs in a jump to itself that nothing can interrupt"
                                  : "was interrupted");
    if (session->buffer.size && !stop->in_kernel)
        return;
    if (stop->pc == OB_UNKNOWN) {
        session->result.fault.pc = OB_UNKNOWN;
        append_last_trap(summary, session, stop);
        return;
    }
    begin(&scene, session, stop, NULL, stop->pc - (limit == OB_LIMIT_ASLEEP ? 4 : 0));
    if (limit == OB_LIMIT_ASLEEP || limit == OB_LIMIT_SPINNING)
        explain_deafness(&scene, limit == OB_LIMIT_ASLEEP);
    if (stop->in_trap) {
        ob_frame first = frame_at(session, stop->trap.pc);
        error_append(&scene.advice, "It has not returned from the %s at 0x%" PRIx64,
                     trap_name(stop->trap.cause), stop->trap.pc);
        append_place(&scene.advice, &first);
        error_append(&scene.advice, ".");
    }
    scene_close(&scene);
}

/* Test programs end in an ecall, whose handler reports how they went. */
static bool is_in_fault(const ob_stop *stop)
{
    return stop->in_trap && stop->trap.cause != CAUSE_ECALL;
}

static ob_outcome outcome_of(ob_session *session, const ob_stop *stop, int64_t *status)
{
    const struct progress *progress = &session->progress;
    *status = progress->exited ? progress->exit_code : stop->status;
    if (progress->exited)
        return stop->in_trap && progress->abnormally ? OB_OUTCOME_FAULT : OB_OUTCOME_EXIT;
    switch (stop->reason) {
    case OB_STOP_FINISHED: return OB_OUTCOME_EXIT;
    case OB_STOP_FAILED:
        return (*status = status_at_ebreak(session, stop)) ? OB_OUTCOME_EXIT : OB_OUTCOME_FAULT;
    case OB_STOP_TRAPPED:
    case OB_STOP_REFUSED:
    case OB_STOP_BARRIER:
    case OB_STOP_STACK: return OB_OUTCOME_FAULT;
    case OB_STOP_ASLEEP: return is_in_fault(stop) ? OB_OUTCOME_FAULT : OB_OUTCOME_LIMIT;
    case OB_STOP_SPINNING: return stop->in_trap ? OB_OUTCOME_FAULT : OB_OUTCOME_LIMIT;
    default: return OB_OUTCOME_LIMIT;
    }
}

void outcome_describe(ob_session *session, const ob_stop *stop, const ob_run_options *options)
{
    ob_result *result = &session->result;
    int64_t status;
    *result =
        (ob_result){outcome_of(session, stop, &status), .summary = session->summary.message,
                    .counters = session_counters(session), .command_offset = stop->command_offset,
                    .stack_size = session->symbols.stack.size};
    session->summary.message[0] = '\0';

    if (result->outcome == OB_OUTCOME_EXIT) {
        result->exit_code = status;
        if (status && is_in_fault(stop))
            describe_trap(session, stop);
        else if (stop->in_kernel)
            describe_kernel_exit(session, stop);
    } else if (result->outcome == OB_OUTCOME_LIMIT) {
        describe_limit(session, stop, options);
    } else if (stop->reason == OB_STOP_REFUSED || stop->reason == OB_STOP_BARRIER) {
        (stop->reason == OB_STOP_REFUSED ? describe_refusal : describe_barrier)(session, stop);
    } else if (stop->reason == OB_STOP_STACK && !is_in_fault(stop)) {
        describe_overflow(session, stop);
    } else {
        (stop->in_trap ? describe_trap : describe_ebreak)(session, stop);
    }
}
