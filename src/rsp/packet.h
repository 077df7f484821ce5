/* What a packet of GDB's remote protocol says, apart from how it travels: writing and reading. */
#ifndef RSP_PACKET_H
#define RSP_PACKET_H

#include "base/util.h"

enum { MAX_PACKET_SIZE = 16384 };

/* The signals in a stop reply. These are GDB's own numbers, and no host's. */
enum {
    SIGNAL_INT = 2,
    SIGNAL_QUIT = 3,
    SIGNAL_ILL = 4,
    SIGNAL_TRAP = 5,
    SIGNAL_ABRT = 6,
    SIGNAL_EMT = 7,
    SIGNAL_BUS = 10,
    SIGNAL_SEGV = 11,
    SIGNAL_SYS = 12,
    SIGNAL_ALRM = 14,
    SIGNAL_STOP = 17,
    SIGNAL_XCPU = 24,
};

/* The types of breakpoint and watchpoint, as Z and z requests number them. */
enum point_type { POINT_SOFTWARE, POINT_HARDWARE, POINT_WRITE, POINT_READ, POINT_ACCESS };

/* Any bytes at all. Running out of room is remembered, to be checked once. */
struct packet {
    size_t size;
    bool overflowed;
    char data[MAX_PACKET_SIZE + 1]; /* formatting needs room for a NUL */
};

static inline void packet_clear(struct packet *packet)
{
    packet->size = 0;
    packet->overflowed = false;
}

void packet_add(struct packet *packet, const char *format, ...) PRINTF_LIKE(2);
void packet_add_bytes(struct packet *packet, const void *bytes, size_t size);
void packet_add_hex(struct packet *packet, const void *bytes, size_t size);

/* The part of a packet that has yet to be read. */
struct fields {
    const char *at, *end;
};

static inline struct fields fields_of(const struct packet *packet)
{
    return (struct fields){packet->data, packet->data + packet->size};
}

static inline size_t fields_left(const struct fields *fields)
{
    return (size_t)(fields->end - fields->at);
}

/* Passes over the rest of an item in a list, and the semicolon after it. */
void fields_skip_item(struct fields *fields);

/* Each of these takes what comes next, and returns false if that is something else. */

bool fields_take(struct fields *fields, const char *text);

/* In hex, and of at most 64 bits. */
bool fields_take_number(struct fields *fields, uint64_t *number);

/* Two numbers with a comma between them. */
bool fields_take_pair(struct fields *fields, uint64_t *first, uint64_t *second);

/* Exactly `size` bytes, as two digits each. */
bool fields_take_hex(struct fields *fields, void *bytes, size_t size);

#endif
