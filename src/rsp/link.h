/*
 * Packets of GDB's remote serial protocol over a connection, as of GDB 13. It is the same at both
 * ends: a debugger and a server differ only in what their packets say.
 */
#ifndef RSP_LINK_H
#define RSP_LINK_H

#include "rsp/packet.h"

/* "$", a packet whose every byte needs an escape, "#" and the checksum. */
enum { MAX_FRAME_SIZE = 1 + 2 * MAX_PACKET_SIZE + 3 };

/* One that is on its way in. */
struct frame {
    enum { BETWEEN_FRAMES, IN_BODY, IN_CHECKSUM } state;
    size_t size, digit_count;
    uint8_t sum;
    char body[2 * MAX_PACKET_SIZE], digits[2];
    bool oversized;
};

struct link {
    int connection;
    bool acknowledges; /* until the two ends agree not to */
    bool lost;
    bool rejected; /* that is why: the far end has asked for one frame too often */

    char input[MAX_PACKET_SIZE];
    size_t input_at, input_size;
    double heard_at;
    struct frame frame;

    char sent[MAX_FRAME_SIZE]; /* the last frame, in case it is asked for again */
    size_t sent_size;
    unsigned retries; /* that it has left; 0 once it is acknowledged */
};

/* The link takes the connection over. */
void link_open(struct link *link, int connection);

/* It first gives the far end a moment to acknowledge the last packet. */
void link_close(struct link *link);

enum link_event {
    LINK_QUIET, /* nothing whole came in time; a later call goes on from there */
    LINK_PACKET,
    LINK_MALFORMED, /* too large, cut short or garbled, and not about to be sent again */
    LINK_INTERRUPT, /* Ctrl-C */
    LINK_LOST
};

/* Escapes and runs are expanded, so a packet arrives as its sender made it. */
enum link_event link_receive(struct link *link, struct packet *packet, double seconds);

/* Whether a byte takes two in a frame. */
bool link_escapes(char byte);

/* Neither waits for an answer. A failure shows as LINK_LOST from then on. */
void link_send(struct link *link, const struct packet *packet);
void link_interrupt(struct link *link);

#endif
