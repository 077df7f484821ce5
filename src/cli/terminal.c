#include "cli/terminal.h"

#include "cli/messages.h"
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define PATIENCE 2.0 /* seconds before a run counts as a long one */

static bool mid_line; /* the program has begun a line, and not ended it */

/* `context` is what terminal_attach was given. */
static void flush_console(void *context)
{
    ob_session **session = context;
    if (flush_stdout() != 0 && session && *session)
        ob_session_interrupt(*session);
}

/* ---- Progress ---- */

/* It keeps off a line that the program has begun, and out of a job in the background. */
static bool has_room_for_progress(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && !(mid_line && isatty(fileno(stdout))) &&
           !(foreground > 0 && foreground != getpgrp());
}

static void show_progress(void *context, const ob_counters *counters, double seconds)
{
    flush_console(context); /* so that a pipe or a log does not look dead */
    if (seconds < PATIENCE || !has_room_for_progress())
        return;
    if (counters->cycles == OB_UNKNOWN)
        progress_show("running for %.0f s", seconds);
    else
        progress_show("%.1f million cycles in %.0f s; Ctrl-C shows where it is",
                      (double)counters->cycles * 1e-6, seconds);
}

static void show_transit(void *context, const ob_transit *transit)
{
    (void)context;
    if (transit->done == transit->range.size)
        progress_clear();
    else if (has_room_for_progress())
        progress_show("%s 0x%" PRIx64 ": %" PRIu64 " of %" PRIu64 " KiB",
                      transit->writes ? "loading" : "reading", transit->range.address,
                      (transit->done + 512) >> 10, (transit->range.size + 512) >> 10);
}

/* ---- The console ---- */

static void write_console(void *context, int stream, const void *bytes, size_t size)
{
    progress_clear();
    mid_line = ((const char *)bytes)[size - 1] != '\n';
    if (stream == 2)
        flush_console(context);
    fwrite_unlocked(bytes, 1, size, stream == 2 ? stderr : stdout);
    if (ferror_unlocked(stdout))
        flush_console(context);
}

static ptrdiff_t read_console(void *context, void *bytes, size_t size, double seconds)
{
    flush_console(context);
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, (int)(seconds * 1000)) <= 0)
        return -1;
    ssize_t count = read(STDIN_FILENO, bytes, size);
    return count >= 0 ? count : errno == EINTR || errno == EAGAIN ? -1 : 0;
}

void terminal_attach(ob_session_options *options, ob_session **session)
{
    options->output = write_console;
    options->input = read_console;
    options->notice = print_notice;
    options->progress = show_progress;
    options->moving = show_transit;
    options->context = session;
}

/* The library writes to the descriptor, which stays as it is. */
void terminal_leave_stdout(void)
{
    stdout = stderr;
}
