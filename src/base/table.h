/*
 * A growing array whose rows can be found by their first bytes. Row 0 is all zeros and stands for
 * none. It is also what comes back when memory runs out, which is remembered, to be checked once.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/util.h"

struct table {
    void *rows;
    uint32_t count; /* row 0 included */
    uint32_t capacity;
    uint32_t row_size, key_size; /* a key is a multiple of 4 bytes, without padding */
    uint32_t *slots;
    size_t slot_count;
    bool failed;
};

/* A table with typed rows: `things.at[i]` for i below `things.count`. Adding a row moves them. */
#define TABLE(type)         \
    union {                 \
        struct table table; \
        struct {            \
            type *at;       \
            uint32_t count; \
        };                  \
    }

bool table_open(struct table *table, size_t row_size, size_t key_size);
void table_close(struct table *table);

static inline void *table_row(const struct table *table, uint32_t index)
{
    return (char *)table->rows + (size_t)index * table->row_size;
}

/* Adds a row of zeros, which cannot be found by its key. */
uint32_t table_append(struct table *table);

/* The row with that key; 0 if there is none. */
uint32_t table_find(const struct table *table, const void *key);

/* The row with that key. If there is none, it adds one that has zeros after the key. */
uint32_t table_intern(struct table *table, const void *key);

#endif
