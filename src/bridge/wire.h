/*
 * The socket in front of the SPI port of Coral's RTL simulator. Version 1 is that of October 2025,
 * and version 2 that of April 2026. They share the framing, and each acknowledges the requests that
 * it does not know.
 */
#ifndef BRIDGE_WIRE_H
#define BRIDGE_WIRE_H

#include "base/util.h"

/* The bus moves whole lines, with every byte enabled. */
enum { LINE = 16, V1_BUFFER = 4096, V2_MAX_LINES = 65536 };

enum request_type {
    V1_WRITE_REGISTER,
    V1_POLL,     /* up to `count` times for `data`; the reply's data is 1 if it came */
    IDLE_CLOCKS, /* in both versions */
    V1_WRITE,    /* `count` lines follow */
    V1_DRAIN,    /* `count` bytes of the read buffer follow the reply */
    V1_READ_REGISTER,
    V1_WRITE_PAIR, /* of registers, the low byte first */
    V1_READ_PAIR,
    V2_WRITE, /* `count` + 1 lines follow */
    V2_READ,  /* as many follow a reply that says success */
};

/*
 * Our own addition. The RTL ignores the data of IDLE_CLOCKS, and replies with 0. A server of ours
 * that has both versions replies to this data with 2, since that one takes far fewer round trips.
 */
enum { WHICH_IS_BEST = 0x6f62 };

struct __attribute__((packed)) bridge_request {
    uint8_t type;
    uint32_t address; /* on the bus, or of a register */
    uint64_t data;
    uint32_t count;
};

struct __attribute__((packed)) bridge_reply {
    uint64_t data;
    uint8_t success;
};

/* Version 1's registers have a byte each. */
enum v1_register {
    V1_ADDRESS = 0x0, /* four of them */
    V1_LENGTH = 0x4,  /* two: lines, less one */
    V1_COMMAND = 0x6,
    V1_READ_STATUS = 0x7,
    V1_BYTE_PORT = 0x8, /* into the write buffer */
    V1_WRITE_STATUS = 0x9,
    V1_WAITING = 0xe, /* two: bytes in the read buffer, modulo its size */
};

enum v1_command { V1_CLEAR, V1_START_READ, V1_START_WRITE };
enum v1_status { V1_IDLE, V1_BUSY, V1_DONE, V1_BUS_ERROR = 0xff };

#endif
