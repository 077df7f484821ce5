/* Keeping a copy of a caller's array. */
#ifndef BASE_ITEMS_H
#define BASE_ITEMS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool same_items(const void *a, size_t a_count, const void *b, size_t b_count,
                              size_t size)
{
    return a_count == b_count && (!a_count || memcmp(a, b, a_count * size) == 0);
}

/* Frees the old copy and returns a new one. That is NULL, with a count of 0, if memory runs out. */
static inline void *replace_items(void *old, size_t *old_count, const void *items, size_t count,
                                  size_t size)
{
    free(old);
    void *copy = calloc(count + 1, size);
    *old_count = copy ? count : 0;
    return *old_count ? memcpy(copy, items, count * size) : copy;
}

#endif
