/* For functions whose names C cannot spell, or that the compiler keeps for itself. */
#ifndef OB_RUNTIME_EXPORT_H
#define OB_RUNTIME_EXPORT_H

#include "host.h"

/* How C++ mangles it. */
#if __SIZEOF_SIZE_T__ == 4
#define SIZE_T "j"
#else
#define SIZE_T "m"
#endif

/* Defines `symbol` as another name for a function whose first arguments are the same. */
#define EXPORT(function, symbol) EXPORT_(function, symbol, __COUNTER__)
#define EXPORT_(function, symbol, serial) EXPORT__(function, symbol, serial)
#define EXPORT__(function, symbol, serial)                                        \
    REPLACEABLE extern __typeof__(function) function##_as##serial __asm__(symbol) \
        __attribute__((alias(#function)))

#endif
