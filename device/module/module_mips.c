/*
 * Conversions between floats and 64-bit integers. Debian's libgcc for MIPS is built for Linux, and
 * its own change gp, where a module keeps its base. So both a module and its firmware get these.
 */
#include <stdint.h>

#ifdef __mips__

#define WORD_RANGE 0x1p32

double __floatundidf(uint64_t number)
{
    return (uint32_t)(number >> 32) * WORD_RANGE + (uint32_t)number;
}

double __floatdidf(int64_t number)
{
    return (int32_t)(number >> 32) * WORD_RANGE + (uint32_t)number;
}

/* A double must hold the number exactly, or a float would be rounded twice. */
static uint64_t with_sticky_bit(uint64_t number)
{
    return (number & ~(uint64_t)0x7ff) | (number & 0x7ff ? 0x800 : 0);
}

float __floatundisf(uint64_t number)
{
    return (float)__floatundidf(number >> 53 ? with_sticky_bit(number) : number);
}

float __floatdisf(int64_t number)
{
    uint64_t bits = (uint64_t)number, magnitude = number < 0 ? -bits : bits;
    return (float)__floatdidf(magnitude >> 53 ? (int64_t)with_sticky_bit(bits) : number);
}

uint64_t __fixunsdfdi(double real)
{
    uint32_t high = (uint32_t)(real / WORD_RANGE);
    return (uint64_t)high << 32 | (uint32_t)(real - high * WORD_RANGE);
}

int64_t __fixdfdi(double real)
{
    return (int64_t)(real < 0 ? -__fixunsdfdi(-real) : __fixunsdfdi(real));
}

uint64_t __fixunssfdi(float real)
{
    return __fixunsdfdi(real);
}

int64_t __fixsfdi(float real)
{
    return __fixdfdi(real);
}

#endif
