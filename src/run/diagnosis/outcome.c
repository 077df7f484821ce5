/* What a stop means, in a sentence. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "sim/code.h"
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

static void locate(struct scene *scene, const ob_stop *stop, ob_error *summary)
{
    ob_fault *fault = scene->fault;
    error_append(summary, " at pc 0x%" PRIx64, fault->pc);
    if (fault->depth)
        append_place(summary, fault->backtrace);
    fault->in_kernel = stop->in_kernel;
    fault->instance = stop->instance;
    fault->slice = stop->slice;
    if (stop->in_kernel)
        error_append(summary, " on hart %u, instance %" PRIu64, stop->hart, stop->instance);
    find_work_group(scene->session, fault);
    append_work_group(summary, fault);
}

static void begin(struct scene *scene, ob_session *session, const ob_stop *stop, uint64_t pc)
{
    scene_open(scene, session, &session->result.fault, NULL, pc, stop->hart);
    locate(scene, stop, &session->summary);
}

/* For a fault that is no trap. */
static void begin_fault(struct scene *scene, ob_session *session, const ob_stop *stop,
                        const char *cause, uint64_t pc)
{
    error_append(&session->summary, "%s", cause);
    begin(scene, session, stop, pc);
    scene->fault->cause = cause;
}

void trap_summarise(struct scene *scene, const ob_stop *stop, ob_error *summary)
{
    const struct cause_row *cause = row_of(scene->at.cause);
    error_append(summary, "%s",
                 scene->fault->cause = scene->at.name ? scene->at.name : cause->name);
    if (cause->subject == OF_INSTRUCTION)
        error_append(summary, " 0x%08" PRIx64, scene->at.value);
    locate(scene, stop, summary);
    if (cause->subject == OF_ADDRESS)
        error_append(summary, ", address 0x%" PRIx64, scene->fault->address = scene->at.value);
}

static void describe_trap(ob_session *session, const ob_stop *stop)
{
    const ob_trap *trap = &stop->trap;
    struct scene scene;
    scene_open(&scene, session, &session->result.fault, trap, trap->pc, stop->hart);
    trap_summarise(&scene, stop, &session->summary);
    if (trap->cause == OB_UNKNOWN && !trap->account)
        explain_lost_trap(&scene);
    else if (trap->cause != CAUSE_ECALL || !session_traps(session)->endless)
        explain_trap(&scene);
    if (stop->pc != trap->pc) {
        ob_frame last = frame_at(session, stop->pc);
        error_append(&scene.detail, "\nThis was the first trap; its handler %s at 0x%" PRIx64,
                     session->result.outcome == OB_OUTCOME_EXIT ? "exited" : "gave up", stop->pc);
        append_place(&scene.detail, &last);
        error_append(&scene.detail, ".");
    }
    traps_add_last(&scene, stop);
    scene_close(&scene);
}

/* The place to show is the jump. If that is a return, the way to its callers is lost. */
static void describe_null_jump(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    begin_fault(&scene, session, stop, "jump to address 0", stop->address);
    scene.fault->address = 0;
    if (insn_is_return(&scene.insn))
        backtrace_drop_callers(scene.fault);
    explain_null_jump(&scene);
    scene_close(&scene);
}

static bool is_assertion(const ob_frame *frame)
{
    return frame->function && starts_with(frame->function, "__assert");
}

/* The place to show is the call of abort, or the assertion. */
static void describe_abort(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    ob_fault inside, *fault = &session->result.fault;
    scene_open(&scene, session, &inside, &session->at_abort[stop->hart], 0, stop->hart);
    if (inside.depth < 2)
        return;
    bool asserted = inside.depth > 2 && is_assertion(&inside.backtrace[1]);
    size_t skipped = asserted ? 2 : 1;
    const ob_frame *caller = inside.backtrace + skipped;
    *fault = (ob_fault){.cause = asserted ? "assertion failed" : "abort",
                        .pc = caller->pc,
                        .address = caller->pc,
                        .hart = stop->hart,
                        .function = caller->function,
                        .file = caller->file,
                        .line = caller->line,
                        .backtrace = caller,
                        .depth = inside.depth - skipped};
    scene = (struct scene){session, .fault = fault};
    error_append(&session->summary, "%s", fault->cause);
    locate(&scene, stop, &session->summary);
    scene_close(&scene);
}

static void describe_overflow(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    begin_fault(&scene, session, stop, "stack overflow", stop->pc);
    scene.fault->address = stop->address;
    explain_overflow(&scene, stop->address);
    scene_close(&scene);
}

static void describe_refusal(ob_session *session, const ob_stop *stop)
{
    uint64_t address = session->buffer.address + stop->command_offset;
    session->result.fault =
        (ob_fault){"command refused", address, address, .detail = notes_keep(session, stop->cause)};
    error_append(&session->summary,
                 "the command at offset 0x%" PRIx64 " of the buffer at 0x%" PRIx64 " failed: %s",
                 stop->command_offset, session->buffer.address, stop->cause);
}

static void describe_barrier(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    error_append(&session->summary, "a barrier that not every hart reaches");
    begin(&scene, session, stop, stop->pc - 4);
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
    begin(&scene, session, stop, stop->pc - 4);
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
    bool is_fresh = has_a0 ? (int32_t)a0 == returned : !stop->in_trap;
    if (returned && returned != CORAL_NOT_RETURNED && is_fresh)
        return returned;
    return is_in_exit(session, stop) ? (int32_t)a0 : 0;
}

/* What a RISC-V program shares with its host is found only by name. */
static void explain_stripping(struct scene *scene, const char *consequence)
{
    const ob_session *session = scene->session;
    if (session->machine->family->kind == FAMILY_RISCV && !session->buffer.size &&
        image_is_bare(session->image))
        error_append(&scene->advice, "It has no symbols, so %s. " STRIP_ADVICE ".", consequence);
}

static void describe_ebreak(ob_session *session, const ob_stop *stop)
{
    struct scene scene;
    begin_fault(&scene, session, stop, "breakpoint", stop->pc);
    error_append(&scene.detail, "On this core an ebreak halts it, with its fault line raised");
    append_last_trap(&scene.detail, session, stop);
    error_append(&scene.detail, ".");
    if (is_in_exit(session, stop))
        error_append(
            &scene.advice, "This runtime's %s; return from main instead.",
            scene.has_registers
                ? "exit(0) is an ebreak"
                : "exit is an ebreak, with its status in a register that this target cannot read");
    explain_stripping(&scene, "this cannot be told from an exit with a failure");
    scene_close(&scene);
}

/* OB_LIMIT_NONE if the stop is none. A debugger may end the run wherever it has stopped it. */
static ob_limit limit_of(const ob_session *session, const ob_stop *stop, bool debugged)
{
    ob_limit halted = session->halt_reason == OB_LIMIT_TIME ? OB_LIMIT_TIME : OB_LIMIT_INTERRUPTED;
    switch (stop->reason) {
    case OB_STOP_CYCLE_LIMIT: return OB_LIMIT_CYCLES;
    case OB_STOP_ASLEEP: return OB_LIMIT_ASLEEP;
    case OB_STOP_SPINNING: return OB_LIMIT_SPINNING;
    case OB_STOP_HALTED: return halted;
    case OB_STOP_STEPPED:
    case OB_STOP_WATCHPOINT:
    case OB_STOP_BREAKPOINT: return debugged ? halted : OB_LIMIT_NONE;
    case OB_STOP_FINISHED:
    case OB_STOP_FAILED:
    case OB_STOP_TRAPPED:
    case OB_STOP_REFUSED:
    case OB_STOP_BARRIER:
    case OB_STOP_NULL_JUMP:
    case OB_STOP_STACK:
    case OB_STOP_DOORBELL:
    case OB_STOP_SEMIHOSTING: break;
    }
    return OB_LIMIT_NONE;
}

ob_status outcome_check(const ob_session *session, const ob_stop *stop,
                        const ob_run_options *options, ob_error *error)
{
    if (session->progress.exited || stop->reason <= OB_STOP_STACK ||
        limit_of(session, stop, options->gdb))
        return OB_OK;
    return FAIL(error, OB_ERROR_UNSUPPORTED, "the target stopped at 0x%" PRIx64 " for %s", stop->pc,
                stop->reason == OB_STOP_SEMIHOSTING || stop->reason == OB_STOP_DOORBELL
                    ? "a host call that could not be served"
                    : "a step, a breakpoint or a watchpoint that nothing had asked for");
}

static void explain_deafness(struct scene *scene, bool asleep)
{
    enum { TIMER = 1 << INTERRUPT_TIMER };
    uint64_t enabled = 0, status = 0;
    if (ob_session_get_register(&enabled, scene->session, OB_REGISTER_CSR + CSR_MIE, NULL) != OB_OK)
        return;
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
    ob_limit limit = session->result.limit = limit_of(session, stop, options->gdb);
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
    begin(&scene, session, stop, stop->pc - (limit == OB_LIMIT_ASLEEP ? 4 : 0));
    if (limit == OB_LIMIT_ASLEEP || limit == OB_LIMIT_SPINNING)
        explain_deafness(&scene, limit == OB_LIMIT_ASLEEP);
    if (limit != OB_LIMIT_ASLEEP)
        explain_stripping(&scene, "if it is waiting on tohost, nothing will answer");
    traps_add_unfinished(&scene, stop);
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
    case OB_STOP_NULL_JUMP:
    case OB_STOP_STACK: return OB_OUTCOME_FAULT;
    case OB_STOP_ASLEEP: return is_in_fault(stop) ? OB_OUTCOME_FAULT : OB_OUTCOME_LIMIT;
    case OB_STOP_SPINNING: return stop->in_trap ? OB_OUTCOME_FAULT : OB_OUTCOME_LIMIT;
    default: return OB_OUTCOME_LIMIT; /* outcome_check has refused any other stop */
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
        else if (status && stop->hart < MAX_HARTS && session->progress.aborted >> stop->hart & 1)
            describe_abort(session, stop);
        else if (stop->in_kernel)
            describe_kernel_exit(session, stop);
    } else if (result->outcome == OB_OUTCOME_LIMIT) {
        describe_limit(session, stop, options);
    } else if (stop->reason == OB_STOP_REFUSED || stop->reason == OB_STOP_BARRIER) {
        (stop->reason == OB_STOP_REFUSED ? describe_refusal : describe_barrier)(session, stop);
    } else if (stop->reason == OB_STOP_STACK && !is_in_fault(stop)) {
        describe_overflow(session, stop);
    } else if (stop->reason == OB_STOP_NULL_JUMP && !is_in_fault(stop)) {
        describe_null_jump(session, stop);
    } else {
        (stop->in_trap ? describe_trap : describe_ebreak)(session, stop);
    }
}
