/*
 * The first tier: it turns a plan into x86-64 code on the hart's own thread, hundreds of times
 * faster than LLVM and to about half the speed. It serves until LLVM gets round to a region, which
 * in a large program may be never. Other hosts go straight from the interpreter to LLVM.
 */
#ifndef SIM_JIT_QUICK_QUICK_H
#define SIM_JIT_QUICK_QUICK_H

#include "sim/jit/plan.h"

#ifdef __x86_64__
#define HAS_QUICK_TIER true
#else
#define HAS_QUICK_TIER false
#endif

/* One piece of memory, mapped twice so that no page is both writable and executable. */
struct quick_pages {
    uint8_t *writable, *executable; /* NULL until first needed */
    size_t used;
};

enum { QUICK_CAPACITY = 32 << 20 };

/* The code takes from `fuel` as it runs, and takes a side exit when that is gone. */
bool quick_compile(struct quick_pages *pages, const struct plan *plan, int32_t *fuel,
                   struct native_code *code);

/* Frees all the code. The pages may be used again. */
void quick_release(struct quick_pages *pages);

#endif
