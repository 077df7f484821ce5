/* Which trap a stop is about, and accounts of the others. */
#include "run/diagnosis/scene.h"

#include "base/error.h"
#include "sim/hart.h"
#include <inttypes.h>
#include <stdlib.h>

/* The outermost fault that is still being handled; failing any, the outermost ecall. */
void traps_choose(ob_session *session, ob_stop *stop)
{
    const ob_traps *traps = session_traps(session);
    if (!traps->depth || !session->image || (session->buffer.size && !stop->in_kernel))
        return;
    unsigned live = backtrace_live_traps(session, stop->pc);
    for (size_t i = 0; i < traps->depth; i++) {
        const ob_trap *trap = &traps->open[i];
        if (live >> i & 1 && trap_is_exception(trap) &&
            (!stop->in_trap || (stop->trap.cause == CAUSE_ECALL && trap->cause != CAUSE_ECALL))) {
            stop->in_trap = true;
            stop->trap = *trap;
        }
    }
}

/* Unless its handler is still at work, the stack has moved on, and says nothing of the callers. */
static const ob_fault *account_of(ob_session *session, const ob_stop *stop, const ob_trap *trap,
                                  bool with_callers)
{
    ob_fault *fault = strings_adopt(&session->notes, malloc(sizeof *fault));
    ob_error summary = {0};
    struct scene scene;
    if (!fault)
        return NULL;
    scene_open(&scene, session, fault, trap, trap->pc, stop->hart);
    if (!with_callers)
        backtrace_drop_callers(fault);
    trap_summarise(&scene, stop, &summary);
    if (trap->cause != CAUSE_ECALL)
        explain_trap(&scene);
    fault->summary = notes_keep(session, summary.message);
    scene_close(&scene);
    return fault;
}

static bool is_in_trap_loop(const ob_traps *traps, const ob_stop *stop)
{
    return traps->repeats &&
           (traps->endless || (stop->in_trap ? stop->trap.pc : stop->pc) == traps->last.pc);
}

static void explain_loop(struct scene *scene, const ob_traps *traps)
{
    error_append(
        &scene->detail, "%sThe instruction at 0x%" PRIx64 " has trapped %s times in a row. %s",
        scene->detail.message[0] ? "\n" : "", traps->last.pc, grouped(traps->repeats + 1).text,
        traps->recurses ? "It is part of the handler, which so starts again and again."
                        : "Its handler has to remove the cause, or move mepc past it.");
}

void traps_add_last(struct scene *scene, const ob_stop *stop)
{
    const ob_traps *traps = session_traps(scene->session);
    const ob_trap *last = &traps->last;
    if (traps->endless)
        explain_loop(scene, traps);
    if (traps->handled && !is_same_trap(last, &stop->trap) &&
        (last->cause != CAUSE_ECALL || last->handler == OB_UNKNOWN))
        scene->fault->trap = account_of(scene->session, stop, last, true);
}

void traps_add_unfinished(struct scene *scene, const ob_stop *stop)
{
    const ob_traps *traps = session_traps(scene->session);
    const ob_trap *trap = stop->in_trap ? &stop->trap : &traps->last;
    if (is_in_trap_loop(traps, stop))
        explain_loop(scene, traps);
    else if (stop->in_trap)
        error_append(&scene->detail, "%sIt has not returned from the %s at 0x%" PRIx64 ".",
                     scene->detail.message[0] ? "\n" : "",
                     trap->name ? trap->name : trap_name(trap->cause), trap->pc);
    else
        return;
    scene->fault->trap = account_of(scene->session, stop, trap, true);
}

/* A handler that has given up has handled nothing. */
void traps_describe_handled(ob_session *session, const ob_stop *stop)
{
    const ob_traps *traps = session_traps(session);
    ob_result *result = &session->result;
    uint64_t failed = 0;
    for (const ob_trap *trap = traps->open; trap < traps->open + traps->depth; trap++)
        failed += result->fault.cause && stop->in_trap &&
                  (failed || is_same_trap(trap, &stop->trap)) && trap_is_exception(trap) &&
                  trap->handler != OB_UNKNOWN;
    if (traps->endless) /* the repeats, and any trap whose handler they are in */
        failed = MIN(traps->handled, traps->repeats + (stop->trap.pc != traps->last.pc));
    result->exceptions = traps->handled - failed;
    if (result->exceptions)
        result->first_exception = account_of(session, stop, &traps->first, false);
}
