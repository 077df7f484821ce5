#include "cli/terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* ---- Progress ---- */

#define PATIENCE 2.0 /* seconds before a run counts as a long one */

static bool progress_shown, mid_line;

void progress_clear(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

/* It keeps off a line that the program has begun, and out of a job in the background. */
static bool has_room_for_progress(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && !(mid_line && isatty(STDOUT_FILENO)) &&
           !(foreground > 0 && foreground != getpgrp());
}

static void show_progress(void *context, const ob_counters *counters, double seconds)
{
    (void)context;
    fflush(stdout); /* so that a pipe or a log does not look dead */
    if (seconds < PATIENCE || !has_room_for_progress())
        return;
    if (counters->cycles == OB_UNKNOWN)
        fprintf(stderr, "\routboard: running for %.0f s\033[K", seconds);
    else
        fprintf(stderr, "\routboard: %.1f million cycles in %.0f s; Ctrl-C shows where it is\033[K",
                (double)counters->cycles * 1e-6, seconds);
    progress_shown = true;
}

static void show_transit(void *context, const ob_transit *transit)
{
    (void)context;
    if (transit->done == transit->range.size) {
        progress_clear();
    } else if (has_room_for_progress()) {
        fprintf(stderr, "\routboard: %s 0x%" PRIx64 ": %" PRIu64 " of %" PRIu64 " KiB\033[K",
                transit->writes ? "loading" : "reading", transit->range.address,
                (transit->done + 512) >> 10, (transit->range.size + 512) >> 10);
        progress_shown = true;
    }
}

/* ---- The console ---- */

static void write_console(void *context, int stream, const void *bytes, size_t size)
{
    (void)context;
    progress_clear();
    mid_line = ((const char *)bytes)[size - 1] != '\n';
    if (stream == 2)
        fflush(stdout);
    fwrite_unlocked(bytes, 1, size, stream == 2 ? stderr : stdout);
}

static ptrdiff_t read_console(void *context, void *bytes, size_t size, double seconds)
{
    (void)context;
    fflush(stdout);
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, (int)(seconds * 1000)) <= 0)
        return -1;
    ssize_t count = read(STDIN_FILENO, bytes, size);
    return count >= 0 ? count : errno == EINTR || errno == EAGAIN ? -1 : 0;
}

void terminal_attach(ob_session_options *options)
{
    options->output = write_console;
    options->input = read_console;
    options->notice = print_notice;
    options->progress = show_progress;
    options->moving = show_transit;
}

/* ---- Ctrl-C ends the run in good order, and only then the process ---- */

static ob_session *volatile running;
static volatile sig_atomic_t caught;

static void interrupt(int number)
{
    caught = number;
    if (running)
        ob_session_interrupt(running);
}

void catch_signals(ob_session *session)
{
    static const int signals[] = {SIGINT, SIGTERM};
    running = session;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction action = {.sa_handler = interrupt,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
                         old;
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

void pass_signal_on(void)
{
    if (caught)
        raise(caught);
}
