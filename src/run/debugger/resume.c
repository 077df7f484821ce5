/* Letting the program run for GDB, with an ear open for its Ctrl-C. */
#include "run/debugger/requests.h"

#include "base/error.h"
#include "base/thread.h"
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/*
 * A halt_reason that is no ob_limit. It is only ever swapped with "none", so a real interruption
 * or timeout, which overwrites it, is not lost.
 */
enum { HALTED_FOR_GDB = -1 };

static void halt_for_gdb(ob_session *session)
{
    atomic_compare_exchange_strong(&session->halt_reason, &(int){OB_LIMIT_NONE}, HALTED_FOR_GDB);
    session->target.ops.halt(session->target.self);
}

static void forget_halt(ob_session *session)
{
    atomic_compare_exchange_strong(&session->halt_reason, &(int){HALTED_FOR_GDB}, OB_LIMIT_NONE);
}

/* ---- The thread that has the link while the program runs ---- */

enum { LOOKOUT_STACK = 1 << 20 };

struct lookout {
    struct debugger *debugger;
    int dismissal; /* an eventfd */
    pthread_t thread;
};

/* Returns false once it is dismissed. */
static bool await_news(const struct lookout *lookout, bool patiently)
{
    struct pollfd sources[] = {{lookout->dismissal, POLLIN},
                               {lookout->debugger->link.connection, POLLIN}};
    return poll(sources, COUNT_OF(sources), patiently ? -1 : 0) <= 0 || !sources[0].revents;
}

/* GDB sends no packet while it waits for a stop, so one that comes is refused. */
static void *keep_lookout(void *context)
{
    const struct lookout *lookout = context;
    struct debugger *debugger = lookout->debugger;
    enum link_event event;
    do {
        event = link_receive(&debugger->link, &debugger->request, 0);
        if (event == LINK_PACKET || event == LINK_MALFORMED)
            debugger_refuse(debugger);
        debugger->interrupted |= event == LINK_INTERRUPT;
        if (debugger->interrupted || event == LINK_LOST)
            halt_for_gdb(debugger->session);
    } while (event != LINK_LOST && await_news(lookout, event == LINK_QUIET));
    return NULL;
}

static ob_status lookout_start(struct lookout *lookout, struct debugger *debugger, ob_error *error)
{
    *lookout = (struct lookout){debugger, eventfd(0, EFD_CLOEXEC)};
    if (lookout->dismissal >= 0 &&
        thread_start(&lookout->thread, LOOKOUT_STACK, keep_lookout, lookout))
        return OB_OK;
    if (lookout->dismissal >= 0)
        close(lookout->dismissal);
    return FAIL(error, OB_ERROR_SYSTEM, "cannot start a thread to listen for GDB's Ctrl-C");
}

static void lookout_stop(struct lookout *lookout)
{
    eventfd_write(lookout->dismissal, 1);
    pthread_join(lookout->thread, NULL);
    close(lookout->dismissal);
}

/* ---- Running ---- */

static ob_status wait_for_stop(struct debugger *debugger, bool step, ob_error *error)
{
    ob_stop stop;
    do /* a step may meet a watchpoint that GDB has taken out */
        TRY(session_wait(debugger->session, debugger->cycle_limit, step, &stop, error));
    while (step && stop.reason == OB_STOP_WATCHPOINT &&
           !debugger_watchpoint_at(debugger, stop.address));
    debugger->stop = stop;
    return OB_OK;
}

static ob_status run(struct debugger *debugger, bool step, unsigned hart, ob_error *error)
{
    struct lookout lookout;
    TRY(debugger_revive(debugger, error));
    TRY(debugger_apply_points(debugger, step, error));
    debugger_select(debugger, hart);

    /* A Ctrl-C that came between two of GDB's own steps counts for the next. */
    if (debugger->interrupted)
        halt_for_gdb(debugger->session);
    ob_status status = lookout_start(&lookout, debugger, error);
    if (status == OB_OK) {
        status = wait_for_stop(debugger, step, error);
        lookout_stop(&lookout);
    }
    forget_halt(debugger->session);
    return status;
}

static bool resume(struct debugger *debugger, bool step, unsigned hart)
{
    ob_error error;
    if (debugger_is_at_ending(debugger)) {
        debugger_accept_ending(debugger);
        packet_add(&debugger->reply, "%s", debugger->ending.farewell.text);
    } else if (run(debugger, step, hart, &error) == OB_OK) {
        debugger_report(debugger, step);
    } else {
        debugger_say(debugger, error.message);
        return false;
    }
    return true;
}

/* ---- Requests. A bare core has no signals, so one that GDB passes back means nothing. ---- */

static bool take_signal(struct fields *fields)
{
    return fields_take_hex(fields, &(uint8_t){0}, 1);
}

static bool resume_from(struct debugger *debugger, struct fields *fields, bool step)
{
    uint64_t pc;
    if (fields_left(fields)) {
        if (!fields_take_number(fields, &pc) || fields_left(fields))
            return false;
        debugger_select(debugger, debugger->stepped_hart);
        if (!debugger_set(debugger, OB_REGISTER_PC, pc))
            return false;
    }
    return resume(debugger, step, debugger->stepped_hart);
}

bool request_continue(struct debugger *debugger, struct fields *fields)
{
    return resume_from(debugger, fields, false);
}

bool request_step(struct debugger *debugger, struct fields *fields)
{
    return resume_from(debugger, fields, true);
}

bool request_continue_signalled(struct debugger *debugger, struct fields *fields)
{
    return take_signal(fields) && (!fields_left(fields) || fields_take(fields, ";")) &&
           resume_from(debugger, fields, false);
}

bool request_step_signalled(struct debugger *debugger, struct fields *fields)
{
    return take_signal(fields) && (!fields_left(fields) || fields_take(fields, ";")) &&
           resume_from(debugger, fields, true);
}

static bool take_action(const struct debugger *debugger, struct fields *fields, bool *step,
                        unsigned *hart)
{
    *step = fields_take(fields, ";s") || fields_take(fields, ";S");
    if (!*step && !fields_take(fields, ";c") && !fields_take(fields, ";C"))
        return false;
    bool signalled = fields->at[-1] == 'S' || fields->at[-1] == 'C';
    return (!signalled || take_signal(fields)) &&
           (!fields_take(fields, ":") || debugger_take_thread(debugger, fields, hart));
}

/* A target either steps one hart or runs them all. So the first step decides, if there is one. */
bool request_actions(struct debugger *debugger, struct fields *fields)
{
    bool step = false;
    unsigned hart = debugger->hart;
    do {
        bool steps;
        unsigned named = debugger->hart;
        if (!take_action(debugger, fields, &steps, &named))
            return false;
        if (steps && !step)
            hart = named;
        step |= steps;
    } while (fields_left(fields));
    return resume(debugger, step, hart);
}
