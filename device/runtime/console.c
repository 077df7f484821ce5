/* stdin, stdout and stderr. Output goes to the host a line at a time. */
#include "host.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#ifdef OB_SMALL_LIBC
enum { LINE_SIZE = 60 };
#else
enum { LINE_SIZE = 252 };
#endif

/*
 * After a fault or a limit the host reads what is left in here, so its layout is fixed.
 * ORDER: src/toolchain/records.c has its size.
 */
struct {
    uint32_t count;
    char bytes[LINE_SIZE];
} ob_console;

static void send_line(void)
{
    uint32_t count = ob_console.count;
    ob_console.count = 0;
    if (count)
        ob_host_write(OB_STDOUT, ob_console.bytes, count);
}

static int flush(FILE *stream)
{
    (void)stream;
    send_line();
    return 0;
}

static int put(char character, FILE *stream)
{
    (void)stream;
    ob_before_exit = send_line;
    ob_console.bytes[ob_console.count++] = character;
    if (character == '\n' || ob_console.count == LINE_SIZE)
        send_line();
    return (unsigned char)character;
}

static int put_error(char character, FILE *stream)
{
    flush(stream);
    ob_host_write(OB_STDERR, &character, 1);
    return (unsigned char)character;
}

static int get(FILE *stream)
{
    char character;
    flush(stream);
    return ob_host_read(&character, 1) ? (unsigned char)character : _FDEV_EOF;
}

/* NOLINTBEGIN(misc-non-copyable-objects): this is how picolibc has streams defined */
static FILE input = FDEV_SETUP_STREAM(NULL, get, NULL, _FDEV_SETUP_READ);
static FILE output = FDEV_SETUP_STREAM(put, NULL, flush, _FDEV_SETUP_WRITE);
static FILE errors = FDEV_SETUP_STREAM(put_error, NULL, NULL, _FDEV_SETUP_WRITE);
/* NOLINTEND(misc-non-copyable-objects) */

REPLACEABLE FILE *const stdin = &input;
REPLACEABLE FILE *const stdout = &output;
REPLACEABLE FILE *const stderr = &errors;

#ifdef OB_SMALL_LIBC
/* Every printf and scanf comes through these two, which by default bring all of floating point. */
int __i_vfprintf(FILE *stream, const char *format, va_list arguments);
int __i_vfscanf(FILE *stream, const char *format, va_list arguments);

REPLACEABLE int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    return __i_vfprintf(stream, format, arguments);
}

REPLACEABLE int vfscanf(FILE *stream, const char *format, va_list arguments)
{
    return __i_vfscanf(stream, format, arguments);
}
#endif
