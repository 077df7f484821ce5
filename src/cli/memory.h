/* Memory that lasts until the command exits. If there is none, the process ends. */
#ifndef CLI_MEMORY_H
#define CLI_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

/* What it then exits with, if not STATUS_FAILURE. */
void memory_set_failure_status(int status);

/* Zeros. */
void *allocate(size_t count, size_t size);

/* Gives an array, which may be NULL, room for `count` items. */
void *resize(void *items, size_t count, size_t size);

char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *text_of_list(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* As the library takes one: NULL-terminated, or NULL while it is empty. */
struct list {
    const char **items;
    size_t count;
};

void list_add(struct list *list, const char *item);
void list_add_all(struct list *list, const struct list *more);

#endif
