#include "peer.h"

#include "base/net.h"
#include <sys/eventfd.h>
#include <sys/socket.h>

static struct peer peer;
static struct packer said;
static size_t delivered;
static int caller = -1; /* the server's end, until it is accepted */
static int doorbell;    /* the latest listener, which is ready while there is a caller */

void peer_begin(struct peer next)
{
    peer = next;
    said.size = delivered = 0;
}

void peer_say(const void *bytes, size_t size)
{
    pack_bytes(&said, bytes, size);
}

void peer_say_packet(struct bytes text)
{
    if (text.size && *text.data == '~') {
        peer_say(text.data + 1, text.size - 1);
        return;
    }
    uint8_t sum = 0;
    char ending[4];
    for (size_t i = 0; i < text.size; i++)
        sum += text.data[i];
    snprintf(ending, sizeof ending, "#%02x", sum);
    peer_say("+$", 2);
    peer_say(text.data, text.size);
    peer_say(ending, 3);
}

int peer_call(const void *bytes, size_t size)
{
    int ends[2];
    bool called = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0 &&
                  send(ends[0], bytes, size, 0) == (ssize_t)size &&
                  shutdown(ends[0], SHUT_WR) == 0 && eventfd_write(doorbell, 1) == 0;
    assert(called);
    caller = ends[1];
    return ends[0];
}

/* ---- base/net.h ---- */

/* The library can poll it and close it. */
static int open_connection(void)
{
    return eventfd(!peer.prompted, 0);
}

ob_status net_listen(int *listener, const char *address, ob_error *error)
{
    (void)address, (void)error;
    *listener = doorbell = eventfd(0, 0);
    return OB_OK;
}

ob_status net_connect(int *connection, const char *address, double seconds, ob_error *error)
{
    (void)address, (void)seconds, (void)error;
    *connection = open_connection();
    return OB_OK;
}

ob_status net_accept(int *connection, int listener, double seconds, ob_error *error)
{
    (void)seconds, (void)error;
    if (caller >= 0)
        eventfd_read(listener, &(eventfd_t){0});
    *connection = caller >= 0 ? caller : open_connection();
    caller = -1;
    return OB_OK;
}

struct net_name net_name_of(int listener)
{
    (void)listener;
    return (struct net_name){"peer:0"};
}

ptrdiff_t net_receive(int connection, void *bytes, size_t size, double seconds)
{
    (void)connection;
    if (delivered == said.size && peer.prompted) {
        if (seconds <= 0)
            return -1;
        peer.prompted();
    }
    size = MIN(size, said.size - delivered);
    if (size)
        memcpy(bytes, said.data + delivered, size);
    delivered += size;
    return (ptrdiff_t)size;
}

bool net_send(int connection, const void *bytes, size_t size, double seconds)
{
    (void)connection, (void)seconds;
    if (peer.hears)
        peer.hears(bytes, size);
    return true;
}
