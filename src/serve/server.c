/*
 * Clients and the core take turns on one thread, so each request finds the core between two
 * instructions. No socket is ever waited for, so a client that stalls holds up nothing.
 */
#include "serve/chip.h"

#include "base/error.h"
#include "base/net.h"
#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <outboard/server.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* While the core runs, clients have this share of the time, and may save up so many seconds. */
#define CLIENTS_SHARE (1.0 / 16)
#define MAX_CREDIT 0.005
#define MIN_BURST 0.0005 /* seconds that a burst gets even without credit */
#define LINGER 0.0002    /* seconds to wait for a client's next request */

enum { MAX_CLIENTS = 16 };

struct client {
    int connection;
    double heard_at;
    struct slave slave;

    /* A request and its reply use the same room for their payloads. */
    size_t received, sent, to_send;
    union {
        struct bridge_request request;
        struct __attribute__((packed)) {
            uint8_t unused[sizeof(struct bridge_request) - sizeof(struct bridge_reply)];
            struct bridge_reply reply;
        };
        uint8_t bytes[sizeof(struct bridge_request) + MAX_PAYLOAD];
    } message;
};

struct ob_server {
    struct chip chip;
    unsigned protocol;
    int listener;
    double credit;                       /* the seconds that clients have saved up */
    struct client *clients[MAX_CLIENTS]; /* NULL where there is room */
};

/* ---- One client. False means that the connection is over. ---- */

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static bool send_some(struct client *client)
{
    ssize_t count = send(client->connection, client->message.bytes + client->sent, client->to_send,
                         MSG_NOSIGNAL);
    if (count < 0)
        return would_block();
    client->sent += (size_t)count;
    client->to_send -= (size_t)count;
    return true;
}

static bool answer(struct client *client)
{
    struct bridge_request request = client->message.request;
    client->received = 0;
    client->sent = sizeof client->message.unused;
    client->to_send = sizeof client->message.reply +
                      slave_answer(&client->slave, &request, &client->message.reply,
                                   client->message.bytes + sizeof request);
    return send_some(client);
}

/* Coral's loader sends a payload only once its request is acknowledged, which could take 40 ms. */
static void hurry(const struct client *client)
{
    setsockopt(client->connection, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
}

static bool receive_some(const ob_server *server, struct client *client)
{
    const struct bridge_request *request = &client->message.request;
    for (;;) {
        uint64_t payload =
            client->received < sizeof *request ? 0 : slave_payload_size(&client->slave, request);
        if (payload > MAX_PAYLOAD) {
            session_notice(
                server->chip.session,
                "dropped a client for a write of %s bytes, which is past the limit of %s",
                grouped(payload).text, grouped(MAX_PAYLOAD).text);
            return false;
        }
        size_t missing = sizeof *request + payload - client->received;
        if (!missing)
            return answer(client);
        ssize_t count =
            recv(client->connection, client->message.bytes + client->received, missing, 0);
        if (!count || (count < 0 && !would_block()))
            return false;
        if (count < 0) {
            hurry(client);
            return true;
        }
        client->received += (size_t)count;
    }
}

/* ---- All of them ---- */

static void drop(struct client **place)
{
    if (*place)
        close((*place)->connection);
    free(*place);
    *place = NULL;
}

static struct client **make_room(ob_server *server)
{
    struct client **quietest = server->clients;
    for (struct client **at = server->clients; at < server->clients + MAX_CLIENTS; at++) {
        if (!*at)
            return at;
        if ((*at)->heard_at < (*quietest)->heard_at)
            quietest = at;
    }
    session_notice(server->chip.session, "dropped the quietest of %d clients for a new one",
                   MAX_CLIENTS);
    drop(quietest);
    return quietest;
}

static ob_status admit(ob_server *server, ob_error *error)
{
    int connection;
    TRY(net_accept(&connection, server->listener, 0, error));
    if (connection < 0)
        return OB_OK;
    struct client *client = *make_room(server) = calloc(1, sizeof *client);
    if (!client) {
        close(connection);
        return OUT_OF_MEMORY(error);
    }
    client->connection = connection;
    client->heard_at = seconds_now();
    client->slave = (struct slave){server->protocol, chip_access, &server->chip};
    return OB_OK;
}

/* Gives each client one answer at most. It waits only if none has anything to say. */
static ob_status attend(bool *heard, ob_server *server, double seconds, ob_error *error)
{
    struct pollfd watched[MAX_CLIENTS + 1] = {[MAX_CLIENTS] = {server->listener, POLLIN}};
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        const struct client *client = server->clients[i];
        watched[i] = (struct pollfd){client ? client->connection : -1,
                                     client && client->to_send ? POLLOUT : POLLIN};
    }
    struct timespec wait = {(time_t)MIN(seconds, INT32_MAX),
                            (long)(modf(seconds, &(double){0}) * 1e9)};
    *heard = ppoll(watched, COUNT_OF(watched), &wait, NULL) > 0;
    if (!*heard)
        return OB_OK;
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        struct client *client = server->clients[i];
        if (!client || !watched[i].revents)
            continue;
        client->heard_at = seconds_now();
        if (!(client->to_send ? send_some(client) : receive_some(server, client)))
            drop(&server->clients[i]);
    }
    return watched[MAX_CLIENTS].revents ? admit(server, error) : OB_OK;
}

/*
 * Requests come in bursts, and the core may be waiting for the last of one. So its turn comes when
 * the burst, or the clients' credit, is over.
 */
static ob_status share_time(ob_server *server, ob_error *error)
{
    double began = seconds_now();
    bool heard;
    TRY(attend(&heard, server, 0, error));
    while (heard && seconds_now() < began + MAX(server->credit, MIN_BURST))
        TRY(attend(&heard, server, LINGER, error));
    double handed_over = seconds_now();
    chip_take_turn(&server->chip);
    double left = MAX(server->credit - (handed_over - began), 0);
    server->credit = MIN(left + (seconds_now() - handed_over) * CLIENTS_SHARE, MAX_CREDIT);
    return OB_OK;
}

ob_status ob_server_run(ob_server *server, double seconds, ob_error *error)
{
    double deadline = seconds_now() + seconds;
    do {
        double left = deadline - seconds_now();
        TRY(server->chip.may_run ? share_time(server, error)
                                 : attend(&(bool){0}, server, MAX(left, 0), error));
    } while (seconds_now() < deadline);
    return OB_OK;
}

ob_status ob_server_open(ob_server **result, const ob_machine *machine,
                         const ob_server_options *options, ob_error *error)
{
    ob_server_options own = OB_SERVER_OPTIONS_INIT;
    *result = NULL;
    TRY(options_adopt(&own, sizeof own, options, error));
    if (own.protocol > 2)
        return FAIL(error, OB_ERROR_ARGUMENT, "the bridge's protocol has versions 1 and 2, not %u",
                    own.protocol);
    ob_server *server = calloc(1, sizeof *server);
    if (!server)
        return OUT_OF_MEMORY(error);
    server->protocol = own.protocol;
    server->listener = -1;
    ob_status status = chip_open(&server->chip, machine, own.session, error);
    if (status == OB_OK)
        status = net_listen(&server->listener, own.address ? own.address : "0", error);
    if (status == OB_OK)
        *result = server;
    else
        ob_server_free(server);
    return status;
}

void ob_server_free(ob_server *server)
{
    if (!server)
        return;
    for (size_t i = 0; i < MAX_CLIENTS; i++)
        drop(&server->clients[i]);
    if (server->listener >= 0)
        close(server->listener);
    chip_close(&server->chip);
    free(server);
}

unsigned ob_server_port(const ob_server *server)
{
    struct net_name name = net_name_of(server->listener);
    return (unsigned)strtoul(strrchr(name.text, ':') + 1, NULL, 10);
}
