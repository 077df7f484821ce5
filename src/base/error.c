#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static void write_at(ob_error *error, size_t offset, const char *format, va_list arguments)
{
    vsnprintf(error->message + offset, sizeof error->message - offset, format, arguments);
}

void error_set(ob_error *error, ob_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    write_at(error, 0, format, arguments);
    va_end(arguments);
}

void error_prefix(ob_error *error, const char *format, ...)
{
    if (!error)
        return;
    ob_error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    error_append(error, "%s", inner.message);
}

void error_append(ob_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_at(error, strlen(error->message), format, arguments);
    va_end(arguments);
}

ob_status options_adopt(void *ours, size_t size, const void *theirs, ob_error *error)
{
    if (!theirs)
        return OB_OK;
    size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof(size_t) || their_size > size)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "a struct's size field is %zu where this library expects %zu: start from its "
                    "INIT macro, with headers no newer than the library",
                    their_size, size);
    memcpy(ours, theirs, their_size);
    return OB_OK;
}
