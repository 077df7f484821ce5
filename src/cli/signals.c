#include "cli/signals.h"

#include <errno.h>
#include <time.h>

/*
 * A second signal ends the process at once, unless it follows within this many milliseconds:
 * timeout(1) sends each one twice, to its child and to its group.
 */
enum { ECHO_TIME = 500 };

static const int held[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

static unsigned holds;
static ob_session *_Atomic running;
static _Atomic long long caught_at;
static volatile sig_atomic_t caught;

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signal(int number)
{
    int old_errno = errno;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;
    if (!caught) {
        caught_at = now;
        caught = number;
    } else if (number != SIGPIPE && now - caught_at > ECHO_TIME) {
        die_of(number);
    }
    ob_session *session = running;
    if (session)
        ob_session_interrupt(session);
    errno = old_errno;
}

/* One that the caller has had us ignore, as nohup does, stays ignored. */
static void handle_with(void (*handler)(int))
{
    for (size_t i = 0; i < sizeof held / sizeof *held; i++) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
        if (sigaction(held[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(held[i], &action, NULL);
    }
}

const volatile sig_atomic_t *signals_hold(void)
{
    if (holds++ == 0)
        handle_with(catch_signal);
    return &caught;
}

void signals_release(void)
{
    if (--holds > 0)
        return;
    handle_with(SIG_DFL);
    signals_pass_on();
}

void signals_interrupt(ob_session *session)
{
    running = session;
    if (session && caught)
        ob_session_interrupt(session);
}

int signals_caught(void)
{
    return caught;
}

void signals_pass_on(void)
{
    if (caught)
        die_of(caught);
}
