/* What a stop is to GDB: a signal, an exit, or a last look before the run ends. */
#include "run/debugger/requests.h"

#include "run/diagnosis/diagnosis.h"
#include "sim/hart.h"
#include <inttypes.h>

void debugger_begin(struct debugger *debugger)
{
    debugger_select(debugger, 0);
    debugger->stop.reason = OB_STOP_HALTED;
    debugger->signal = SIGNAL_TRAP;
}

static void report_signal(struct debugger *debugger, unsigned signal)
{
    static const char *const names[] = {
        [POINT_WRITE] = "watch", [POINT_READ] = "rwatch", [POINT_ACCESS] = "awatch"};
    const ob_stop *stop = &debugger->stop;
    const struct point *watchpoint =
        stop->reason == OB_STOP_WATCHPOINT ? debugger_watchpoint_at(debugger, stop->address) : NULL;
    debugger->signal = signal;
    packet_add(&debugger->reply, "T%02xthread:%x;", signal, stop->hart + 1);
    if (watchpoint)
        packet_add(&debugger->reply, "%s:%" PRIx64 ";", names[watchpoint->type], stop->address);
    debugger_select(debugger, stop->hart); /* as GDB now takes it to be */
}

bool request_stop(struct debugger *debugger, struct fields *fields)
{
    report_signal(debugger, debugger->signal);
    return !fields_left(fields);
}

/* ---- Endings ---- */

static unsigned signal_of_trap(uint64_t cause)
{
    switch (cause) {
    case CAUSE_FETCH_FAULT:
    case CAUSE_LOAD_FAULT:
    case CAUSE_STORE_FAULT: return SIGNAL_SEGV;
    case CAUSE_MISALIGNED_FETCH:
    case CAUSE_MISALIGNED_LOAD:
    case CAUSE_MISALIGNED_STORE: return SIGNAL_BUS;
    case CAUSE_ILLEGAL: return SIGNAL_ILL;
    case CAUSE_BREAKPOINT: return SIGNAL_TRAP;
    case CAUSE_ECALL: return SIGNAL_SYS;
    default: return SIGNAL_EMT; /* an interrupt with no handler */
    }
}

static unsigned signal_of_ending(const struct ending *ending)
{
    if (ending->trapped)
        return signal_of_trap(ending->stop.trap.cause);
    if (ending->stop.reason == OB_STOP_STACK || ending->stop.reason == OB_STOP_NULL_JUMP)
        return SIGNAL_SEGV;
    if (ending->faulted)
        return ending->exited ? SIGNAL_ABRT : SIGNAL_TRAP;
    return ending->stop.reason == OB_STOP_CYCLE_LIMIT ? SIGNAL_XCPU : SIGNAL_STOP;
}

/* A handler may have run since the trap, and GDB is to see the program as it was before that. */
static void record_ending(struct debugger *debugger, const ob_result *result)
{
    const ob_stop *stop = &debugger->stop;
    struct ending *ending = &debugger->ending;
    *ending = (struct ending){true, result->fault.cause != NULL, .stop = *stop,
                              .progress = debugger->session->progress,
                              .exited = result->outcome == OB_OUTCOME_EXIT};
    ending->trapped = ending->faulted && stop->in_trap && stop->trap.pc == result->fault.pc;
    for (unsigned number = 0; number < CORE_REGISTERS; number++)
        if (ending->trapped)
            ending->registers[number] =
                number == OB_REGISTER_PC ? stop->trap.pc : stop->trap.x[number];
        else
            debugger_get(debugger, number, &ending->registers[number]);
    memcpy(debugger->stand_ins, ending->registers, sizeof debugger->stand_ins);
    debugger->has_stand_ins = true;

    bool exited = ending->exited;
    snprintf(ending->farewell.text, sizeof ending->farewell.text, exited ? "W%02x" : "X%02x",
             exited ? (unsigned)ob_result_exit_status(result) : signal_of_ending(ending));
}

/* GDB has its own backtrace, so the rest of the report is left until the run ends. */
static void explain_ending(struct debugger *debugger, const ob_result *result)
{
    const char *format = result->fault.cause ? "The program faulted: %s" : "The program %s";
    debugger_say(debugger, path_format(format, result->summary).text);
    if (result->fault.detail)
        debugger_say(debugger, result->fault.detail);
    if (result->fault.advice)
        debugger_say(debugger, result->fault.advice);
}

static void report_ending(struct debugger *debugger, bool stepped)
{
    ob_session *session = debugger->session;
    const ob_result *result = &session->result;
    outcome_describe(session, &debugger->stop,
                     &(ob_run_options){.max_cycles = debugger->cycle_limit});
    if (debugger->in_series && result->outcome == OB_OUTCOME_EXIT && !result->exit_code) {
        debugger->state = SUSPENDED;
        debugger->silent = true;
        return;
    }
    if (result->outcome == OB_OUTCOME_EXIT && !result->fault.cause) {
        packet_add(&debugger->reply, "W%02x", ob_result_exit_status(result));
        debugger->state = FINISHED;
        return;
    }
    record_ending(debugger, result);
    explain_ending(debugger, result);

    /* GDB would take a SIGTRAP for the end of its step, and go on with the next. */
    unsigned signal = signal_of_ending(&debugger->ending);
    report_signal(debugger, stepped && signal == SIGNAL_TRAP ? SIGNAL_EMT : signal);
}

/* The registers are the same again after GDB has called a function, but not after a repair. */
bool debugger_is_at_ending(struct debugger *debugger)
{
    const struct ending *ending = &debugger->ending;
    if (!ending->reached)
        return false;
    debugger_select(debugger, ending->stop.hart);
    for (unsigned number = 0; number < CORE_REGISTERS; number++) {
        uint64_t value;
        if (!debugger_get(debugger, number, &value) || value != ending->registers[number])
            return false;
    }
    return true;
}

void debugger_accept_ending(struct debugger *debugger)
{
    debugger->stop = debugger->ending.stop;
    debugger->session->progress = debugger->ending.progress;
    debugger->state = FINISHED;
}

/* ---- Any stop ---- */

/* A timeout, or a signal to Outboard itself, does not wait for GDB. */
static void report_halt(struct debugger *debugger)
{
    int reason = debugger->session->halt_reason;
    debugger->interrupted = false;
    if (!reason) {
        report_signal(debugger, SIGNAL_INT);
        return;
    }
    packet_add(&debugger->reply, "X%02x", reason == OB_LIMIT_TIME ? SIGNAL_ALRM : SIGNAL_INT);
    debugger->state = FINISHED;
}

void debugger_report(struct debugger *debugger, bool stepped)
{
    ob_stop_reason reason = debugger->stop.reason;
    bool expected =
        reason == OB_STOP_STEPPED || reason == OB_STOP_BREAKPOINT || reason == OB_STOP_WATCHPOINT;
    debugger->stepped_hart = debugger->stop.hart;
    debugger_select(debugger, debugger->stop.hart);

    /* A program that gets to the same place by running there, as after `load`, has yet to end. */
    debugger->ending.reached &= debugger->stop.pc != debugger->ending.registers[OB_REGISTER_PC];
    if (debugger->session->progress.exited || (!expected && reason != OB_STOP_HALTED))
        report_ending(debugger, stepped);
    else if (expected)
        report_signal(debugger, SIGNAL_TRAP);
    else
        report_halt(debugger);
}
