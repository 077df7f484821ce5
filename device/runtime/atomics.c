/*
 * The atomic operations that the compiler has no instruction for: all of them on a core without A,
 * and otherwise those that are wider than a register. Each runs with interrupts off and, where
 * there can be other harts, under one lock. That is as strong as any order that a caller asks for.
 */
#include "export.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined __arm__
/* Returns what `leave` needs. */
static unsigned long enter(void)
{
    unsigned long masked;
    __asm__ volatile("mrs %0, primask\n\tcpsid i" : "=r"(masked) : : "memory");
    return masked;
}

static void leave(unsigned long masked)
{
    __asm__ volatile("msr primask, %0" : : "r"(masked) : "memory");
}
#elif defined __mips__
static unsigned long enter(void)
{
    unsigned long status;
    __asm__ volatile("di %0\n\tehb" : "=r"(status) : : "memory");
    return status & 1;
}

static void leave(unsigned long enabled)
{
    if (enabled)
        __asm__ volatile("ei" : : : "memory");
}
#else
enum { MSTATUS_MIE = 1 << 3 };

#ifdef __riscv_atomic
static int lock;
#endif

/* Returns what `leave` needs. */
static unsigned long enter(void)
{
    unsigned long status;
    __asm__ volatile("csrrci %0, mstatus, %1" : "=r"(status) : "i"(MSTATUS_MIE) : "memory");
#ifdef __riscv_atomic
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_SEQ_CST))
        continue;
#endif
    return status & MSTATUS_MIE;
}

static void leave(unsigned long enabled)
{
#ifdef __riscv_atomic
    __atomic_store_n(&lock, 0, __ATOMIC_SEQ_CST);
#endif
    __asm__ volatile("csrs mstatus, %0" : : "r"(enabled) : "memory");
}
#endif

/* ---- Objects of any size ---- */

static void copy(size_t size, void *to, const void *from)
{
    unsigned long enabled = enter();
    memcpy(to, from, size);
    leave(enabled);
}

static void load(size_t size, const void *object, void *result)
{
    copy(size, result, object);
}

/* `value` and `old` may be the same bytes. */
static void exchange(size_t size, char *object, const char *value, char *old)
{
    unsigned long enabled = enter();
    for (size_t i = 0; i < size; i++) {
        char before = object[i];
        object[i] = value[i];
        old[i] = before;
    }
    leave(enabled);
}

static bool compare_exchange(size_t size, void *object, void *expected, const void *value)
{
    unsigned long enabled = enter();
    bool same = memcmp(object, expected, size) == 0;
    memcpy(same ? object : expected, same ? value : object, size);
    leave(enabled);
    return same;
}

static bool is_lock_free(size_t size, const void *object)
{
#ifdef __riscv_atomic
    return size <= sizeof(long) && !(size & (size - 1)) && !((uintptr_t)object & (size - 1));
#else
    (void)size, (void)object;
    return false;
#endif
}

EXPORT(load, "__atomic_load");
EXPORT(copy, "__atomic_store");
EXPORT(exchange, "__atomic_exchange");
EXPORT(compare_exchange, "__atomic_compare_exchange");
EXPORT(is_lock_free, "__atomic_is_lock_free");

/* ---- Integers ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them */
#define UPDATE(name, size, type, result)                \
    static type name##_##size(type *object, type value) \
    {                                                   \
        unsigned long enabled = enter();                \
        type old = *object;                             \
        *object = (type)(result);                       \
        leave(enabled);                                 \
        return old;                                     \
    }                                                   \
    EXPORT(name##_##size, "__atomic_" #name "_" #size)

#define OPERATIONS(size, type)                                                    \
    static type load_##size(const type *object)                                   \
    {                                                                             \
        unsigned long enabled = enter();                                          \
        type value = *object;                                                     \
        leave(enabled);                                                           \
        return value;                                                             \
    }                                                                             \
    static bool compare_exchange_##size(type *object, type *expected, type value) \
    {                                                                             \
        unsigned long enabled = enter();                                          \
        bool same = *object == *expected;                                         \
        *(same ? object : expected) = same ? value : *object;                     \
        leave(enabled);                                                           \
        return same;                                                              \
    }                                                                             \
    UPDATE(exchange, size, type, value);                                          \
    UPDATE(fetch_add, size, type, old + value);                                   \
    UPDATE(fetch_sub, size, type, old - value);                                   \
    UPDATE(fetch_and, size, type, (old & value));                                 \
    UPDATE(fetch_or, size, type, old | value);                                    \
    UPDATE(fetch_xor, size, type, old ^ value);                                   \
    UPDATE(fetch_nand, size, type, ~(old & value));                               \
    EXPORT(load_##size, "__atomic_load_" #size);                                  \
    EXPORT(exchange_##size, "__atomic_store_" #size);                             \
    EXPORT(compare_exchange_##size, "__atomic_compare_exchange_" #size)
/* NOLINTEND(bugprone-macro-parentheses) */

#ifndef __riscv_atomic
OPERATIONS(1, uint8_t);
OPERATIONS(2, uint16_t);
OPERATIONS(4, uint32_t);
#endif
#if !defined __riscv_atomic || __riscv_xlen == 32
OPERATIONS(8, uint64_t);
#endif
