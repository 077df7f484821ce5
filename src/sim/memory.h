/* A hart's view of the bus. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "machine/machine.h"
#include <outboard/commands.h>

struct hart;
struct site;

/*
 * A run of addresses that behave alike. Plain memory has `host` and nothing else to say; anything
 * more interesting (a device, watched bytes) is a span of its own, so that only accesses to it pay.
 */
struct span {
    uint64_t base, size;
    uint64_t quick_size; /* an access of up to 8 bytes below this offset needs nothing but `host` */
    uint8_t *host;
    struct device *device;
    uint64_t physical; /* where a window leads; else `base` */
    uint32_t latency;
    bool executable, doorbell, names_thread, watched;
    bool per_hart; /* nothing but `host` and `physical` ever differs between the harts' maps */
};

enum { MAX_SPANS = 62, MAX_WATCHPOINTS = 8 };

typedef uint64_t span_set;

/* Native code may read, and write back unchanged, this far past the end of a memory. */
enum { MEMORY_SLACK = 4096 };

enum direction { LOADS, STORES };

/* Span 0 is empty. In a site's profile its bit stands for anything that is not plain memory. */
struct address_map {
    struct span spans[2][MAX_SPANS];
};

_Static_assert(1 + MAX_REGIONS + OB_WINDOW_COUNT + 2 * (MAX_WATCHPOINTS + 2) <= MAX_SPANS,
               "a watchpoint, the doorbell or the thread variable makes two more cuts");

static inline bool span_is_plain(const struct span *span)
{
    return span->host && !span->doorbell && !span->names_thread && !span->watched;
}

/* Lays the map out again, and says whether it changed: native code has the old one built in. */
bool memory_map(struct hart *hart);

/* NULL unless the two bytes at `address` can be fetched. */
const uint8_t *memory_executable(const struct hart *hart, uint64_t address);

/* The plain span that holds the whole range, noted in the site's profile; or NULL. */
const struct span *memory_plain_span(struct hart *hart, struct site *site, enum direction direction,
                                     uint64_t address, uint64_t size);

/* The latency of whatever lies at `address`. */
uint32_t memory_latency(const struct hart *hart, uint64_t address);

/* Accesses of 1, 2, 4 or 8 bytes, at any alignment, to anything. They charge no latency. */
bool memory_access(struct hart *hart, struct site *site, enum direction direction, uint64_t address,
                   unsigned size, uint64_t *value);

#endif
