#include "rsp/link.h"

#include "base/net.h"
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CTRL_C = 3,
    ESCAPE = '}',
    ESCAPE_FLIP = 0x20,
    RUN = '*',
    RUN_BIAS = 29, /* added to the count of repeats, which makes it a printable character */
    MAX_RETRIES = 8,
};

/* In seconds. */
#define STALL_PATIENCE 3.0 /* with a far end that stops in the middle of a frame, either way */
#define CLOSING_PATIENCE 0.5

void link_open(struct link *link, int connection)
{
    *link = (struct link){connection, .acknowledges = true};
}

/* ---- Sending ---- */

static void transmit(struct link *link, const char *bytes, size_t size)
{
    link->lost = link->lost || !net_send(link->connection, bytes, size, STALL_PATIENCE);
}

bool link_escapes(char byte)
{
    return byte == '$' || byte == '#' || byte == ESCAPE || byte == RUN;
}

void link_send(struct link *link, const struct packet *packet)
{
    assert(!packet->overflowed);
    char *out = link->sent;
    *out++ = '$';
    for (size_t i = 0; i < packet->size; i++) {
        char byte = packet->data[i];
        bool special = link_escapes(byte);
        if (special)
            *out++ = ESCAPE;
        *out++ = (char)(special ? byte ^ ESCAPE_FLIP : byte);
    }

    uint8_t sum = 0;
    for (const char *at = link->sent + 1; at < out; at++)
        sum += (uint8_t)*at;
    char ending[4];
    snprintf(ending, sizeof ending, "#%02x", sum);
    memcpy(out, ending, 3);
    link->sent_size = (size_t)(out + 3 - link->sent);
    link->retries = link->acknowledges ? MAX_RETRIES : 0;
    transmit(link, link->sent, link->sent_size);
}

void link_interrupt(struct link *link)
{
    transmit(link, &(char){CTRL_C}, 1);
}

static void send_again(struct link *link)
{
    if (!link->retries)
        return;
    link->rejected = --link->retries == 0;
    link->lost |= link->rejected;
    transmit(link, link->sent, link->sent_size);
}

/* ---- Receiving ---- */

static size_t span_before(const char *bytes, size_t size, char mark)
{
    const char *found = memchr(bytes, mark, size);
    return found ? (size_t)(found - bytes) : size;
}

/* A run repeats the character before it as that was sent, so it comes before escapes. */
static bool decode(struct packet *packet, const struct frame *frame)
{
    bool escaped = false;
    char byte = 0;
    size_t plain = MIN(span_before(frame->body, frame->size, RUN),
                       span_before(frame->body, frame->size, ESCAPE));
    packet_clear(packet);
    packet_add_bytes(packet, frame->body, plain);
    if (plain)
        byte = frame->body[plain - 1];
    for (size_t i = plain; i < frame->size; i++) {
        int count = 1;
        if (frame->body[i] != RUN)
            byte = frame->body[i];
        else if (i == 0 || ++i == frame->size || (count = (uint8_t)frame->body[i] - RUN_BIAS) <= 0)
            return false;
        while (count--) {
            bool is_escape = !escaped && byte == ESCAPE;
            if (!is_escape)
                packet_add_bytes(packet, &(char){(char)(escaped ? byte ^ ESCAPE_FLIP : byte)}, 1);
            escaped = is_escape;
        }
    }
    return !escaped && !packet->overflowed;
}

static enum link_event finish_frame(struct link *link, struct packet *packet)
{
    struct frame *frame = &link->frame;
    struct fields digits = {frame->digits, frame->digits + sizeof frame->digits};
    uint8_t sum;
    bool intact = fields_take_hex(&digits, &sum, 1) && sum == frame->sum;
    frame->state = BETWEEN_FRAMES;
    if (link->acknowledges)
        transmit(link, intact ? "+" : "-", 1);
    if (!intact)
        return link->acknowledges ? LINK_QUIET : LINK_MALFORMED;
    link->retries = 0; /* the far end has moved on */
    return !frame->oversized && decode(packet, frame) ? LINK_PACKET : LINK_MALFORMED;
}

static void add_to_body(struct frame *frame, char byte)
{
    frame->sum += (uint8_t)byte;
    frame->oversized |= frame->size == sizeof frame->body;
    if (!frame->oversized)
        frame->body[frame->size++] = byte;
}

static enum link_event take_byte(struct link *link, struct packet *packet, char byte)
{
    struct frame *frame = &link->frame;
    if (byte == '$') { /* it means nothing else, so it also ends any confusion */
        frame->state = IN_BODY;
        frame->size = frame->digit_count = frame->sum = 0;
        frame->oversized = false;
    } else if (frame->state == IN_BODY && byte == '#') {
        frame->state = IN_CHECKSUM;
    } else if (frame->state == IN_BODY) {
        add_to_body(frame, byte);
    } else if (frame->state == IN_CHECKSUM) {
        frame->digits[frame->digit_count++] = byte;
        if (frame->digit_count == sizeof frame->digits)
            return finish_frame(link, packet);
    } else if (byte == '+') {
        link->retries = 0;
    } else if (byte == '-') {
        send_again(link);
    } else if (byte == CTRL_C) {
        return LINK_INTERRUPT;
    }
    return LINK_QUIET;
}

static enum link_event take_input(struct link *link, struct packet *packet)
{
    enum link_event event = LINK_QUIET;
    while (event == LINK_QUIET && link->input_at < link->input_size && !link->lost)
        event = take_byte(link, packet, link->input[link->input_at++]);
    return event == LINK_QUIET && link->lost ? LINK_LOST : event;
}

/* Returns false if nothing came. */
static bool refill(struct link *link, double seconds)
{
    ptrdiff_t count = net_receive(link->connection, link->input, sizeof link->input, seconds);
    if (count < 0)
        return false;
    link->lost |= count == 0;
    link->input_at = 0;
    link->input_size = (size_t)count;
    link->heard_at = seconds_now();
    return true;
}

enum link_event link_receive(struct link *link, struct packet *packet, double seconds)
{
    double deadline = seconds_now() + seconds;
    enum link_event event = take_input(link, packet);
    for (bool late = false; event == LINK_QUIET && !late; late = seconds_now() >= deadline) {
        if (refill(link, MIN(deadline - seconds_now(), STALL_PATIENCE))) {
            event = take_input(link, packet);
        } else if (link->frame.state != BETWEEN_FRAMES &&
                   seconds_now() - link->heard_at >= STALL_PATIENCE) {
            link->frame.state = BETWEEN_FRAMES;
            event = LINK_MALFORMED;
        }
    }
    return event;
}

void link_close(struct link *link)
{
    struct packet ignored;
    double deadline = seconds_now() + CLOSING_PATIENCE;
    while (take_input(link, &ignored) != LINK_LOST && link->retries && seconds_now() < deadline)
        if (link->input_at == link->input_size)
            refill(link, deadline - seconds_now());
    close(link->connection);
}
