#include "cli/memory.h"

#include "cli/command.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int failure_status = STATUS_FAILURE;

void memory_set_failure_status(int status)
{
    failure_status = status;
}

static void *or_exit(void *memory)
{
    if (memory)
        return memory;
    fputs("outboard: out of memory\n", stderr);
    _exit(failure_status);
}

void *allocate(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size));
}

void *resize(void *items, size_t count, size_t size)
{
    return or_exit(reallocarray(items, count, size));
}

char *text_of_list(const char *format, va_list arguments)
{
    char *text;
    return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    return text;
}

void list_add(struct list *list, const char *item)
{
    list->items = resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
}

void list_add_all(struct list *list, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        list_add(list, more->items[i]);
}
