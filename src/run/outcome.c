/* What a stop means, and how to say it. */
#include "run/session.h"

#include "base/error.h"
#include <inttypes.h>

enum { A0 = 10, CORAL_NOT_RETURNED = 0x0badd00d };

enum subject { OF_NOTHING, OF_ADDRESS, OF_INSTRUCTION };

static const struct cause {
    const char *name;
    enum subject subject; /* of the trap's value */
} causes[] = {
    [0] = {"instruction address misaligned", OF_ADDRESS},
    [1] = {"instruction access fault", OF_ADDRESS},
    [2] = {"illegal instruction", OF_INSTRUCTION},
    [3] = {"breakpoint", OF_NOTHING},
    [4] = {"load address misaligned", OF_ADDRESS},
    [5] = {"load access fault", OF_ADDRESS},
    [6] = {"store address misaligned", OF_ADDRESS},
    [7] = {"store access fault", OF_ADDRESS},
    [11] = {"environment call", OF_NOTHING},
};

/* Notes the place in the result, and adds it to the summary. */
static void locate(ob_session *session, const ob_stop *stop, uint64_t pc)
{
    ob_fault *fault = &session->result.fault;
    const struct symbol *function = image_function_at(session->image, pc);
    fault->pc = fault->address = pc;
    fault->hart = stop->hart;
    fault->function = function ? function->name : NULL;
    error_append(&session->summary, " at pc 0x%" PRIx64, pc);
    if (function)
        error_append(&session->summary, " in %s", function->name);
    if (image_source_line(session->image, pc, &session->fault_file, &fault->line)) {
        fault->file = session->fault_file.text;
        error_append(&session->summary, fault->line ? " (%s:%u)" : " (%s)", fault->file,
                     fault->line);
    }
}

static void describe_trap(ob_session *session, const ob_stop *stop, ob_trap trap)
{
    static const struct cause interrupt = {"interrupt with no handler", OF_NOTHING},
                              other = {"trap", OF_NOTHING};
    const struct cause *cause = trap.cause >> (session->machine->isa.xlen - 1) ? &interrupt
                                : trap.cause < COUNT_OF(causes) && causes[trap.cause].name
                                    ? &causes[trap.cause]
                                    : &other;
    ob_result *result = &session->result;
    result->outcome = OB_OUTCOME_FAULT;
    result->fault.cause = cause->name;
    error_append(&session->summary, "%s", cause->name);
    if (cause->subject == OF_INSTRUCTION)
        error_append(&session->summary, " 0x%08" PRIx64, trap.value);
    locate(session, stop, trap.pc);
    if (cause->subject == OF_ADDRESS) {
        result->fault.address = trap.value;
        error_append(&session->summary, ", address 0x%" PRIx64, trap.value);
    }
}

/*
 * Coral's runtime ends in ebreak for everything but a return of 0 from main: after storing any
 * other result in `_ret`, in `_exit`, and in its trap handler.
 */
static void describe_failure(ob_session *session, const ob_stop *stop)
{
    const struct conventions *symbols = &session->symbols;
    int32_t returned = 0;
    uint64_t a0;
    bool has_a0 = ob_session_get_register(&a0, session, A0, NULL) == OB_OK;
    bool in_exit = symbols->exit && image_function_at(session->image, stop->pc) == symbols->exit;
    if (symbols->ret)
        guest_read(session, symbols->ret->address, &returned, sizeof returned);

    if (returned && returned != CORAL_NOT_RETURNED && (!has_a0 || (int32_t)a0 == returned)) {
        session->result.exit_code = returned;
    } else if (in_exit && has_a0 && a0) {
        session->result.exit_code = (int32_t)a0;
    } else if (stop->in_trap) {
        describe_trap(session, stop, stop->trap);
    } else {
        describe_trap(session, stop, (ob_trap){3, stop->pc, 0});
        if (in_exit)
            error_append(&session->summary, ". This runtime's exit(0) is an ebreak, which the core "
                                            "reports as a failure; return from main instead");
    }
}

static void describe_limit(ob_session *session, const ob_stop *stop, const ob_run_options *options)
{
    ob_result *result = &session->result;
    result->outcome = OB_OUTCOME_LIMIT;
    result->limit = stop->reason == OB_STOP_CYCLE_LIMIT     ? OB_LIMIT_CYCLES
                    : stop->reason == OB_STOP_ASLEEP        ? OB_LIMIT_ASLEEP
                    : session->halt_reason == OB_LIMIT_TIME ? OB_LIMIT_TIME
                                                            : OB_LIMIT_INTERRUPTED;
    if (result->limit == OB_LIMIT_CYCLES)
        error_append(&session->summary, "reached the limit of %s cycles",
                     grouped(options->max_cycles).text);
    else if (result->limit == OB_LIMIT_TIME)
        error_append(&session->summary, "reached the timeout of %g s", options->timeout);
    else
        error_append(&session->summary, result->limit == OB_LIMIT_ASLEEP
                                            ? "went to sleep in a wfi that nothing can end"
                                            : "was interrupted");
    locate(session, stop, stop->pc - (result->limit == OB_LIMIT_ASLEEP ? 4 : 0));
}

void outcome_describe(ob_session *session, const ob_stop *stop, const ob_run_options *options)
{
    const struct progress *progress = &session->progress;
    ob_result *result = &session->result;
    *result = (ob_result){.outcome = OB_OUTCOME_EXIT,
                          .summary = session->summary.message,
                          .counters = session_counters(session)};
    session->summary.message[0] = '\0';

    if (stop->in_trap && (progress->abnormally || stop->reason == OB_STOP_TRAPPED))
        describe_trap(session, stop, stop->trap);
    else if (progress->exited || stop->reason == OB_STOP_FINISHED)
        result->exit_code = progress->exited ? progress->exit_code : stop->status;
    else if (stop->reason == OB_STOP_FAILED || stop->reason == OB_STOP_TRAPPED)
        describe_failure(session, stop);
    else
        describe_limit(session, stop, options);
}
