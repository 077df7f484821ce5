/*
 * The far end of every connection. peer.c is linked in place of base/net.c, so no input can reach a
 * network, no run waits, and none uses up a port. A peer with nothing left to say hangs up.
 */
#ifndef TESTS_FUZZ_PEER_H
#define TESTS_FUZZ_PEER_H

#include "fuzz.h"

/* Either function may be NULL, and both may call peer_say. */
struct peer {
    void (*hears)(const uint8_t *bytes, size_t size);
    /* Called when the library waits for more, and not when it only looks. */
    void (*prompted)(void);
};

/* Forgets the last one, and whatever it had yet to say. */
void peer_begin(struct peer peer);

void peer_say(const void *bytes, size_t size);

/* A packet of GDB's, with the right checksum. What follows a leading '~' is said bare. */
void peer_say_packet(struct bytes text);

/*
 * For a server that makes its own system calls: a client is waiting to be accepted, who has sent
 * these bytes and no more. Returns the client's end of a pair of sockets.
 */
int peer_call(const void *bytes, size_t size);

#endif
