#include "run/watchdog.h"

#include "base/error.h"
#include "base/thread.h"
#include <errno.h>

/* In seconds. */
#define PROGRESS_INTERVAL 0.25
#define RING_INTERVAL 0.005
#define FOR_EVER 1e9

enum { STACK_SIZE = 1 << 20 };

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

/* Whether there is anything to do while the core runs. */
static bool needs_looks(const ob_session *session)
{
    return session->target.ops.halt && (session->options.progress || session_polls_ring(session));
}

/* Returns false if it is cancelled first. */
static bool sleep_until(struct watchdog *watchdog, double time)
{
    struct timespec end = {(time_t)time, (long)((time - (double)(time_t)time) * 1e9)};
    while (sem_clockwait(&watchdog->cancelled, CLOCK_MONOTONIC, &end) != 0)
        if (errno != EINTR)
            return true;
    return false;
}

static void *watch(void *context)
{
    struct watchdog *watchdog = context;
    ob_session *session = watchdog->session;
    double interval = session_polls_ring(session) ? RING_INTERVAL : PROGRESS_INTERVAL;
    for (double next, reported = seconds_now();
         needs_looks(session) && (next = seconds_now() + interval) < watchdog->deadline;) {
        if (!sleep_until(watchdog, next))
            return NULL;
        if (session->options.progress && next >= reported + PROGRESS_INTERVAL) {
            session->progress_is_due = true;
            reported = next;
        }
        session->target.ops.halt(session->target.self);
    }
    if (sleep_until(watchdog, watchdog->deadline))
        halt(session, OB_LIMIT_TIME);
    return NULL;
}

ob_status watchdog_start(struct watchdog *watchdog, ob_session *session, double timeout,
                         ob_error *error)
{
    *watchdog = (struct watchdog){.deadline = seconds_now() +
                                              (timeout > 0 ? MIN(timeout, FOR_EVER) : FOR_EVER)};
    if (timeout > 0 && !session->target.ops.halt)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "this target cannot be halted, so it cannot have --timeout; leave that out");
    if (timeout <= 0 && !needs_looks(session))
        return OB_OK;
    watchdog->session = session;
    sem_init(&watchdog->cancelled, 0, 0);
    if (thread_start(&watchdog->thread, STACK_SIZE, watch, watchdog))
        return OB_OK;
    sem_destroy(&watchdog->cancelled);
    return FAIL(error, OB_ERROR_SYSTEM, "cannot start a thread to keep the timeout");
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog->session)
        return;
    sem_post(&watchdog->cancelled);
    pthread_join(watchdog->thread, NULL);
    sem_destroy(&watchdog->cancelled);
}
