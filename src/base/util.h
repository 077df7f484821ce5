/* Small things that every folder uses. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "guest memory is read in place");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* It pays only where constants fold. Elsewhere the copies take thirty times as long to compile. */
#if defined __OPTIMIZE__ && !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

typedef unsigned __int128 uint128_t;
typedef __int128 int128_t;

/* The low `width` bits set, for a width of 1 to 64. */
static inline uint64_t low_mask(unsigned width)
{
    return UINT64_MAX >> ((64 - width) & 63);
}

/* Bits `high` down to `low`, as a manual numbers them. */
static inline uint64_t bit_field(uint64_t value, unsigned high, unsigned low)
{
    return value >> low & low_mask(high - low + 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned width)
{
    unsigned spare = (64 - width) & 63;
    return (int64_t)(value << spare) >> spare;
}

static inline unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline bool is_power_of_two(uint64_t value)
{
    return value && !(value & (value - 1));
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & -power_of_two;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* Whether [address, address + size) lies inside [base, base + room). Nothing here can wrap. */
static inline bool range_holds(uint64_t base, uint64_t room, uint64_t address, uint64_t size)
{
    return address >= base && size <= room && address - base <= room - size;
}

static inline bool ranges_overlap(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a_size && b_size && (a >= b ? a - b < b_size : b - a < a_size);
}

/* An unsigned little-endian number of 1, 2, 4 or 8 bytes, at any alignment. */
static ALWAYS_INLINE uint64_t load_le(const void *from, size_t size)
{
    uint16_t half;
    uint32_t word;
    uint64_t whole;
    switch (size) {
    case 1: return *(const uint8_t *)from;
    case 2: return memcpy(&half, from, 2), half;
    case 4: return memcpy(&word, from, 4), word;
    default: return memcpy(&whole, from, 8), whole;
    }
}

static ALWAYS_INLINE void store_le(void *to, size_t size, uint64_t value)
{
    switch (size) {
    case 1: memcpy(to, &value, 1); break;
    case 2: memcpy(to, &value, 2); break;
    case 4: memcpy(to, &value, 4); break;
    default: memcpy(to, &value, 8); break;
    }
}

/* As load_le and store_le, in either byte order. */
static inline uint64_t load_ordered(const void *from, size_t size, bool big_endian)
{
    uint64_t value = load_le(from, size);
    return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline void store_ordered(void *to, size_t size, uint64_t value, bool big_endian)
{
    store_le(to, size, big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value);
}

/* Folds `value` into a hash whose every bit depends on it. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    uint128_t product = (uint128_t)(hash ^ value ^ 0x5851f42d4c957f2dU) * 0x9e3779b97f4a7c15U;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
