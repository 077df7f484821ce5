#include "base/table.h"

#include <stdlib.h>

bool table_open(struct table *table, size_t row_size, size_t key_size)
{
    *table = (struct table){calloc(1, row_size), 1, 1, (uint32_t)row_size, (uint32_t)key_size};
    table->failed = !table->rows;
    table->count = !table->failed;
    return !table->failed;
}

void table_close(struct table *table)
{
    free(table->rows);
    free(table->slots);
    *table = (struct table){0};
}

uint32_t table_append(struct table *table)
{
    if (table->count == table->capacity) {
        uint32_t capacity = table->capacity + table->capacity / 2 + 15;
        void *rows = capacity > table->capacity
                         ? reallocarray(table->rows, capacity, table->row_size)
                         : NULL;
        if (!rows) {
            table->failed = true;
            return 0;
        }
        table->rows = rows;
        table->capacity = capacity;
    }
    memset(table_row(table, table->count), 0, table->row_size);
    return table->count++;
}

/* The slot that has the key, or else the empty one where it belongs. */
static uint32_t *find_slot(const struct table *table, const void *key)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < table->key_size; at += 4)
        hash = hash_mix(hash, load_le((const char *)key + at, 4));
    for (;; hash++) {
        uint32_t *slot = &table->slots[hash & (table->slot_count - 1)];
        if (!*slot || memcmp(table_row(table, *slot), key, table->key_size) == 0)
            return slot;
    }
}

static bool grow_slots(struct table *table)
{
    uint32_t *old = table->slots;
    size_t old_count = table->slot_count, count = (size_t)2 << bit_length(table->count);
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots) {
        table->failed = true;
        return false;
    }
    table->slots = slots;
    table->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i])
            *find_slot(table, table_row(table, old[i])) = old[i];
    free(old);
    return true;
}

uint32_t table_find(const struct table *table, const void *key)
{
    return table->slots ? *find_slot(table, key) : 0;
}

uint32_t table_intern(struct table *table, const void *key)
{
    if (2 * (size_t)table->count >= table->slot_count && !grow_slots(table))
        return 0;
    uint32_t *slot = find_slot(table, key);
    if (!*slot && (*slot = table_append(table)))
        memcpy(table_row(table, *slot), key, table->key_size);
    return *slot;
}
