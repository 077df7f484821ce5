#include "base/arena.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

void *pages_map(uintptr_t hint, size_t size)
{
    void *pages = mmap((void *)hint, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void pages_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

void pages_zero(void *start, size_t size)
{
    enum { WORTH_A_SYSTEM_CALL = 256 * 1024 };
    uint8_t *bytes = start;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), head = -(uintptr_t)start % page;
    if (size >= WORTH_A_SYSTEM_CALL) {
        size_t whole = (size - head) / page * page;
        if (madvise(bytes + head, whole, MADV_DONTNEED) == 0) {
            memset(bytes, 0, head);
            bytes += head + whole;
            size -= head + whole;
        }
    }
    memset(bytes, 0, size);
}

bool arena_open(struct arena *arena, size_t capacity)
{
    *arena = (struct arena){.memory = pages_map(0, capacity), .capacity = capacity};
    return arena->memory != NULL;
}

void arena_close(struct arena *arena)
{
    pages_unmap(arena->memory, arena->capacity);
}

void arena_clear(struct arena *arena)
{
    pages_zero(arena->memory, arena->used);
    arena->used = 0;
}

void *arena_take(struct arena *arena, size_t size)
{
    size = round_up(size, 16);
    assert(size <= arena_room(arena));
    arena->used += size;
    return arena->memory + arena->used - size;
}
