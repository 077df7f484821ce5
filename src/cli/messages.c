#include "cli/messages.h"

#include "cli/memory.h"
#include "cli/signals.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void show(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    ob_text_make_printable(text, "\t");
    puts(text);
    free(text);
}

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    ob_text_make_printable(text, "\t\n");
    progress_clear();
    flush_stdout();
    fprintf(stderr, "outboard: %s\n", text);
    free(text);
    return false;
}

/* Whoever closed a pipe had read enough, and needs no telling. */
static bool is_news(const ob_error *error)
{
    return signals_caught() != SIGPIPE || !strstr(error->message, strerror(EPIPE));
}

bool succeeded(ob_status status, const ob_error *error)
{
    if (status != OB_OK && is_news(error))
        complain("%s", error->message);
    return status == OB_OK;
}

bool succeeded_for(const char *option, const char *value, ob_status status, const ob_error *error)
{
    if (status != OB_OK && is_news(error))
        complain("%s%s%s: %s", option ? option : "", option ? " " : "", value, error->message);
    return status == OB_OK;
}

void print_notice(void *context, const char *text)
{
    (void)context;
    complain("%s", text);
}

static bool progress_is_shown;

void progress_show(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "\routboard: %s\033[K", text);
    free(text);
    progress_is_shown = true;
}

void progress_clear(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

/* A stream remembers that it failed, but not why. */
int flush_stdout(void)
{
    static int failure;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !failure)
        failure = errno ? errno : EIO;
    return failure;
}

struct number_text grouped(uint64_t value)
{
    struct number_text result = value < 1000 ? (struct number_text){0} : grouped(value / 1000);
    size_t used = strlen(result.text);
    snprintf(result.text + used, sizeof result.text - used, used ? ",%03u" : "%u",
             (unsigned)(value % 1000));
    return result;
}
