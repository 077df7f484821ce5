/* The chip's end of the bridge: what each request does, and its reply. */
#ifndef BRIDGE_SLAVE_H
#define BRIDGE_SLAVE_H

#include "bridge/wire.h"

enum { MAX_PAYLOAD = V2_MAX_LINES * LINE };

/* Moves lines, and returns false after a bus error. A read gives zeros for what it cannot reach. */
typedef bool slave_bus_fn(void *context, bool writes, uint32_t address, uint8_t *data,
                          uint32_t lines);

struct slave {
    unsigned version; /* 0 for both */
    slave_bus_fn *bus;
    void *context;

    /* Version 1's own. They start from zeros. */
    uint8_t registers[V1_WAITING + 2];
    uint8_t to_write[V1_BUFFER], to_drain[V1_BUFFER];
    uint32_t written, filled, drained; /* counts of bytes, which wrap around those buffers */
};

/* How many bytes follow a request. The connection has to end if that is more than MAX_PAYLOAD. */
uint64_t slave_payload_size(const struct slave *slave, const struct bridge_request *request);

/* Takes the request's payload from `data`, leaves the reply's there, and returns its size. */
size_t slave_answer(struct slave *slave, const struct bridge_request *request,
                    struct bridge_reply *reply, uint8_t data[MAX_PAYLOAD]);

#endif
