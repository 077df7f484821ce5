/* A bounded pool of zeroed memory that is released all at once. It costs only what is touched. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/util.h"

struct arena {
    uint8_t *memory;
    size_t used, capacity;
};

bool arena_open(struct arena *arena, size_t capacity);
void arena_close(struct arena *arena);
void arena_clear(struct arena *arena);

/* The caller makes sure of the room beforehand, at a moment when it can afford to clear. */
void *arena_take(struct arena *arena, size_t size);

static inline size_t arena_room(const struct arena *arena)
{
    return arena->capacity - arena->used;
}

/* Zeroed pages, near `hint` if that is free. NULL on failure. */
void *pages_map(uintptr_t hint, size_t size);
void pages_unmap(void *pages, size_t size);

/* Zeroes any range of such pages, giving the whole ones back to the system. */
void pages_zero(void *start, size_t size);

#endif
