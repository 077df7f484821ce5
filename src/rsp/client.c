#include "rsp/client.h"

#include "base/error.h"
#include "base/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    USUAL_PACKET_SIZE = 400, /* what GDB takes a server to have that does not say */
    MIN_PACKET_SIZE = 64,
    HEADER_ROOM = 40, /* for the frame, a command, an address and a length */
    MAX_OBJECT_SIZE = 1 << 20,
    QUOTED = 24,
    MAX_AHEAD = 32, /* requests; a connection has room for their replies */
};

/* In seconds. */
#define ENDING_PATIENCE 2.0
#define TURN 0.1

/* ---- Failures ---- */

static ob_status failed(const struct client *client, ob_error *error)
{
    return client->failure.status == OB_OK
               ? OB_OK
               : FAIL(error, OB_ERROR_SYSTEM, "%s", client->failure.message);
}

ob_status client_fail(struct client *client, ob_error *error, const char *format, ...)
{
    char deed[sizeof client->failure.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(deed, sizeof deed, format, arguments);
    va_end(arguments);
    if (client->failure.status == OB_OK)
        error_set(&client->failure, OB_ERROR_SYSTEM, "%s %s", client->name, deed);
    return FAIL(error, OB_ERROR_SYSTEM, "%s", client->failure.message);
}

static struct short_text quoted(const struct packet *packet)
{
    struct short_text quote = {0};
    for (size_t i = 0; i < MIN(packet->size, QUOTED); i++)
        quote.text[i] = isprint((unsigned char)packet->data[i]) ? packet->data[i] : '?';
    if (packet->size > QUOTED)
        memcpy(quote.text + QUOTED, "...", sizeof "...");
    return quote;
}

ob_status client_puzzled(struct client *client, ob_error *error)
{
    return client_fail(client, error, "answered '%s' to '%s', which the protocol does not allow",
                       quoted(&client->reply).text, quoted(&client->request).text);
}

/* ---- Requests and replies ---- */

bool client_heard(const struct client *client, const char *reply)
{
    struct fields fields = fields_of(&client->reply);
    return fields_take(&fields, reply) && !fields_left(&fields);
}

/* Bytes in hex come in pairs, so "E01" is not the start of any. */
static bool was_refused(const struct client *client)
{
    const struct packet *reply = &client->reply;
    return reply->size >= 2 && reply->data[0] == 'E' && (reply->size == 3 || reply->data[1] == '.');
}

static void append_hex_text(ob_error *text, struct fields fields)
{
    for (uint8_t letter; text && fields_take_hex(&fields, &letter, 1);)
        error_append(text, "%c", isprint(letter) ? letter : ' ');
}

/* A server may print at any time, if only to show that it is alive. */
static ob_status receive(struct client *client, bool *replied, double seconds, ob_error *said,
                         ob_error *error)
{
    TRY(failed(client, error));
    enum link_event event = link_receive(&client->link, &client->reply, seconds);
    if (event == LINK_LOST)
        return client_fail(client, error,
                           client->link.rejected ? "keeps rejecting packets as garbled"
                                                 : "has closed the connection");
    if (event == LINK_MALFORMED)
        return client_fail(client, error, "sent a packet that is garbled, cut short or too long");
    struct fields fields = fields_of(&client->reply);
    bool prints = event == LINK_PACKET && !client_heard(client, "OK") && fields_take(&fields, "O");
    if (prints)
        append_hex_text(said, fields);
    *replied = event == LINK_PACKET && !prints;
    return OB_OK;
}

ob_status client_poll(struct client *client, bool *replied, ob_error *error)
{
    return receive(client, replied, 0, NULL, error);
}

static ob_status await(struct client *client, ob_error *said, ob_error *error)
{
    double start = seconds_now();
    for (bool replied = false;;) {
        double patience =
            *client->ending ? MIN(client->patience, ENDING_PATIENCE) : client->patience;
        double left = start + patience - seconds_now();
        if (left <= 0)
            return client_fail(
                client, error,
                client->link.heard_at > start + patience / 2
                    ? "has sent no answer in %g s, only other bytes; is it a GDB server?"
                    : "has not answered for %g s",
                patience);
        TRY(receive(client, &replied, MIN(left, TURN), said, error));
        if (replied)
            return OB_OK;
    }
}

ob_status client_await(struct client *client, ob_error *error)
{
    return await(client, NULL, error);
}

void client_send(struct client *client)
{
    if (client->failure.status == OB_OK)
        link_send(&client->link, &client->request);
}

static struct packet *new_request(struct client *client)
{
    packet_clear(&client->request);
    return &client->request;
}

ob_status client_exchange(struct client *client, ob_error *error)
{
    client_send(client);
    return client_await(client, error);
}

ob_status client_ask(struct client *client, ob_error *error, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    packet_add(new_request(client), "%s", text);
    return client_exchange(client, error);
}

ob_status client_monitor(struct client *client, const char *command, ob_error *said,
                         ob_error *error)
{
    packet_add(new_request(client), "qRcmd,");
    packet_add_hex(&client->request, command, strlen(command));
    client_send(client);
    TRY(await(client, said, error));
    if (!client->reply.size || was_refused(client))
        return FAIL(error, OB_ERROR_UNSUPPORTED, "%s cannot '%s'", client->name, command);
    append_hex_text(said, fields_of(&client->reply));
    return OB_OK;
}

/* ---- Getting acquainted ---- */

static bool is_stop_reply(const struct packet *reply)
{
    return reply->size >= 3 && (reply->data[0] == 'T' || reply->data[0] == 'S') &&
           isxdigit((unsigned char)reply->data[1]) && isxdigit((unsigned char)reply->data[2]);
}

static ob_status negotiate(struct client *client, ob_error *error)
{
    bool offers_no_acks = false;
    uint64_t size = USUAL_PACKET_SIZE;
    TRY(client_ask(client, error, "qSupported:swbreak+;hwbreak+"));
    if (is_stop_reply(&client->reply)) /* it was running, and the connection has stopped it */
        TRY(client_await(client, error));
    for (struct fields fields = fields_of(&client->reply); fields_left(&fields);) {
        if (fields_take(&fields, "PacketSize=") && !fields_take_number(&fields, &size))
            return client_puzzled(client, error);
        client->has_description |= fields_take(&fields, "qXfer:features:read+");
        client->has_memory_map |= fields_take(&fields, "qXfer:memory-map:read+");
        offers_no_acks |= fields_take(&fields, "QStartNoAckMode+");
        fields_skip_item(&fields);
    }
    if (size < MIN_PACKET_SIZE)
        return client_fail(client, error, "takes packets of only %" PRIu64 " bytes", size);
    client->packet_size = MIN(size, MAX_PACKET_SIZE);
    if (offers_no_acks) {
        TRY(client_ask(client, error, "QStartNoAckMode"));
        client->link.acknowledges = !client_heard(client, "OK");
    }
    TRY(client_ask(client, error, "qqemu.sstepbits"));
    struct fields step_bits = fields_of(&client->reply);
    client->is_qemu = fields_take(&step_bits, "ENABLE=");
    /* QEMU does not offer to do without acknowledgements, but takes the next request for one. */
    client->link.acknowledges &= !client->is_qemu;
    TRY(client_ask(client, error, "?"));
    if (!is_stop_reply(&client->reply))
        return client->reply.size && strchr("WX", client->reply.data[0])
                   ? client_fail(client, error, "has no core to run a program on")
                   : client_puzzled(client, error);
    return OB_OK;
}

ob_status client_open(struct client *client, int connection, ob_error *error)
{
    link_open(&client->link, connection);
    client->has_binary_writes = client->has_crc = true; /* until one is turned down */
    return negotiate(client, error);
}

void client_close(struct client *client)
{
    client->link.retries = 0; /* every request that matters has had its reply */
    link_close(&client->link);
}

ob_status client_fetch(struct client *client, struct bytes *contents, const char *object,
                       const char *annex, ob_error *error)
{
    const struct packet *reply = &client->reply;
    *contents = (struct bytes){0};
    for (double start = seconds_now();;) {
        TRY(client_ask(client, error, "qXfer:%s:read:%.128s:%zx,%zx", object, annex, contents->size,
                       client->packet_size - HEADER_ROOM));
        bool is_last = reply->size && reply->data[0] == 'l';
        if (!is_last && (reply->size < 2 || reply->data[0] != 'm'))
            return client_puzzled(client, error);
        if (contents->size + reply->size - 1 > MAX_OBJECT_SIZE)
            return client_fail(client, error, "sends more of its %s than the limit of %s bytes",
                               object, grouped(MAX_OBJECT_SIZE).text);
        if (seconds_now() - start > client->patience)
            return client_fail(client, error, "has not finished sending its %s in %g s", object,
                               client->patience);
        uint8_t *grown = realloc(contents->data, contents->size + reply->size);
        if (!grown)
            return OUT_OF_MEMORY(error);
        memcpy(grown + contents->size, reply->data + 1, reply->size - 1);
        *contents = (struct bytes){grown, contents->size + reply->size - 1};
        grown[contents->size] = '\0';
        if (is_last)
            return OB_OK;
    }
}

/* ---- Memory ---- */

static ob_status refusal(const struct client *client, const char *verb, uint64_t address,
                         ob_error *error)
{
    return FAIL(error, OB_ERROR_FIT, "%s cannot %s memory at 0x%" PRIx64 " (%s)", client->name,
                verb, address, client->reply.size ? quoted(&client->reply).text : "not supported");
}

/* Whole words, since a probe moves those fastest. */
static size_t most_in_hex(const struct client *client)
{
    return (client->packet_size - HEADER_ROOM) / 2 & ~(size_t)3;
}

/* QEMU's packets are small, and it answers any number of them in turn. A probe may not. */
static size_t most_ahead(const struct client *client)
{
    return client->is_qemu ? MAX_AHEAD : 1;
}

/* Takes the replies to requests that were sent ahead, and are no longer of use. */
static ob_status skip_replies(struct client *client, size_t *count, ob_error *error)
{
    for (; *count; --*count)
        TRY(client_await(client, error));
    return OB_OK;
}

ob_status client_read(struct client *client, uint64_t address, void *data, size_t size,
                      ob_error *error)
{
    size_t most = most_in_hex(client), asked = 0, ahead = 0;
    for (size_t done = 0; done < size;) {
        for (; asked < size && ahead < most_ahead(client); asked += most, ahead++) {
            packet_add(new_request(client), "m%" PRIx64 ",%zx", address + asked,
                       MIN(size - asked, most));
            client_send(client);
        }
        TRY(client_await(client, error));
        ahead--;
        if (was_refused(client)) {
            ob_status status = refusal(client, "read", address + done, error);
            TRY(skip_replies(client, &ahead, error));
            return status;
        }
        struct fields fields = fields_of(&client->reply);
        size_t wanted = MIN(size - done, most), part = client->reply.size / 2;
        if (!part || part > wanted || !fields_take_hex(&fields, (uint8_t *)data + done, part) ||
            fields_left(&fields))
            return client_puzzled(client, error);
        done += part;
        if (part < wanted) { /* the protocol allows a short read */
            TRY(skip_replies(client, &ahead, error));
            asked = done;
        }
    }
    return OB_OK;
}

/* How many of the bytes a packet has room for, once they are escaped. */
static size_t most_in_binary(const struct client *client, const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (size_t room = client->packet_size - HEADER_ROOM; count < size && room > 1; count++)
        room -= 1 + link_escapes((char)bytes[count]);
    return count < size ? count & ~(size_t)3 : count;
}

static ob_status check_written(struct client *client, uint64_t address, ob_error *error)
{
    return client_heard(client, "OK")                   ? OB_OK
           : was_refused(client) || !client->reply.size ? refusal(client, "write", address, error)
                                                        : client_puzzled(client, error);
}

static void send_write(struct client *client, uint64_t address, const uint8_t *bytes, size_t size)
{
    bool binary = client->has_binary_writes;
    packet_add(new_request(client), "%c%" PRIx64 ",%zx:", binary ? 'X' : 'M', address, size);
    (binary ? packet_add_bytes : packet_add_hex)(&client->request, bytes, size);
    client_send(client);
}

static ob_status write_in_hex(struct client *client, uint64_t address, const uint8_t *bytes,
                              size_t size, ob_error *error)
{
    size_t most = most_in_hex(client), sent = 0, ahead = 0;
    ob_status status = OB_OK;
    for (size_t done = 0; done < size && status == OB_OK; done += most, ahead--) {
        for (; sent < size && ahead < most_ahead(client); sent += most, ahead++)
            send_write(client, address + sent, bytes + sent, MIN(size - sent, most));
        TRY(client_await(client, error));
        status = check_written(client, address + done, error);
    }
    TRY(skip_replies(client, &ahead, error));
    return status;
}

ob_status client_write(struct client *client, uint64_t address, const void *data, size_t size,
                       ob_error *error)
{
    const uint8_t *bytes = data;
    size_t done = 0;
    while (done < size && client->has_binary_writes) {
        size_t part = most_in_binary(client, bytes + done, size - done);
        send_write(client, address + done, bytes + done, part);
        TRY(client_await(client, error));
        if (!(client->has_binary_writes = client->reply.size))
            break;
        TRY(check_written(client, address + done, error));
        done += part;
    }
    return write_in_hex(client, address + done, bytes + done, size - done, error);
}

ob_status client_write_flash(struct client *client, uint64_t address, const void *data, size_t size,
                             ob_error *error)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes = (const uint8_t *)data + done;
        part = most_in_binary(client, bytes, size - done);
        packet_add(new_request(client), "vFlashWrite:%" PRIx64 ":", address + done);
        packet_add_bytes(&client->request, bytes, part);
        TRY(client_exchange(client, error));
        TRY(check_written(client, address + done, error));
    }
    return OB_OK;
}

/* IEEE 802.3's polynomial, but from the top bit down and with no last inversion, unlike zlib. */
static uint32_t crc_of(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= (uint32_t)bytes[i] << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
    }
    return crc;
}

ob_status client_compare(struct client *client, bool *same, uint64_t address, const void *data,
                         size_t size, ob_error *error)
{
    uint64_t crc;
    *same = false;
    if (!client->has_crc)
        return OB_OK;
    TRY(client_ask(client, error, "qCRC:%" PRIx64 ",%zx", address, size));
    struct fields fields = fields_of(&client->reply);
    client->has_crc = client->reply.size;
    *same =
        fields_take(&fields, "C") && fields_take_number(&fields, &crc) && crc == crc_of(data, size);
    return OB_OK;
}
