#include "base/net.h"

#include "base/error.h"
#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEFAULT_HOST "127.0.0.1"

/* No call may block, so that every wait is one with a deadline. */
enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

/* ---- Addresses ---- */

static bool is_port(const char *text)
{
    return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static ob_status resolve(struct addrinfo **found, const char *address, ob_error *error)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    int length = colon ? (int)MIN(colon - address, NI_MAXHOST) : 0;
    bool bracketed = length > 2 && address[0] == '[' && address[length - 1] == ']';
    if (!is_port(port) || length == NI_MAXHOST ||
        (!bracketed && strcspn(address, ":[]") < (size_t)length))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "'%s' is not an address: give PORT or HOST:PORT, with a port of 0 to 65535",
                    address);

    char host[NI_MAXHOST] = DEFAULT_HOST;
    if (length)
        snprintf(host, sizeof host, "%.*s", length - 2 * bracketed, address + bracketed);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV | (bracketed ? AI_NUMERICHOST : 0),
                             .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(host, port, &hints, found);
    return failure ? FAIL(error, OB_ERROR_NOT_FOUND, "cannot find the host '%s': %s", host,
                          gai_strerror(failure))
                   : OB_OK;
}

struct net_name net_name_of(int listener)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[64] = "?", port[8] = "?";
    if (getsockname(listener, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    struct net_name name;
    snprintf(name.text, sizeof name.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return name;
}

/* ---- Making a connection ---- */

static bool await(int descriptor, short event, double deadline)
{
    for (;;) {
        double left = ceil((deadline - seconds_now()) * 1000);
        int ready = poll(&(struct pollfd){descriptor, event}, 1, (int)MIN(MAX(left, 0), INT32_MAX));
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

static void switch_on(int descriptor, int level, int option)
{
    setsockopt(descriptor, level, option, &(int){1}, sizeof(int));
}

/* Each of these two returns an errno, or 0. */
static int listen_at(int descriptor, const struct addrinfo *at)
{
    switch_on(descriptor, SOL_SOCKET, SO_REUSEADDR); /* or the last run holds the port a minute */
    bool ok =
        bind(descriptor, at->ai_addr, at->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0;
    return ok ? 0 : errno;
}

static int connect_to(int descriptor, const struct addrinfo *at, double deadline)
{
    int failure = ETIMEDOUT;
    switch_on(descriptor, IPPROTO_TCP, TCP_NODELAY); /* each small message awaits an answer */
    if (connect(descriptor, at->ai_addr, at->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    if (await(descriptor, POLLOUT, deadline))
        getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure;
}

/*
 * Tries a host's addresses in turn. A busy port ends that, since a client that went by the same
 * name would reach whoever has it.
 */
static int open_first(int *descriptor, const struct addrinfo *at, bool listens, double deadline)
{
    int failure = EADDRNOTAVAIL;
    for (; at && failure != EADDRINUSE; at = at->ai_next) {
        int opened = socket(at->ai_family, SOCK_STREAM | SOCKET_FLAGS, 0);
        if (opened < 0) {
            failure = errno;
            continue;
        }
        failure = listens ? listen_at(opened, at) : connect_to(opened, at, deadline);
        if (!failure) {
            *descriptor = opened;
            break;
        }
        close(opened);
    }
    return failure;
}

static ob_status open_socket(int *descriptor, const char *address, bool listens, double seconds,
                             ob_error *error)
{
    struct addrinfo *found;
    *descriptor = -1;
    TRY(resolve(&found, address, error));
    int failure = open_first(descriptor, found, listens, seconds_now() + seconds);
    freeaddrinfo(found);
    if (!failure)
        return OB_OK;
    return FAIL(error, OB_ERROR_SYSTEM, "cannot %s %s%s: %s%s",
                listens ? "listen on" : "connect to", is_port(address) ? "port " : "", address,
                strerror(failure),
                failure == EADDRINUSE ? ". Try another port, or 0 for any that is free." : "");
}

ob_status net_listen(int *listener, const char *address, ob_error *error)
{
    return open_socket(listener, address, true, 0, error);
}

ob_status net_connect(int *connection, const char *address, double seconds, ob_error *error)
{
    return open_socket(connection, address, false, seconds, error);
}

static bool is_passing(int failure)
{
    return failure == EAGAIN || failure == EINTR;
}

ob_status net_accept(int *connection, int listener, double seconds, ob_error *error)
{
    *connection = -1;
    if (!await(listener, POLLIN, seconds_now() + seconds))
        return OB_OK;
    *connection = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    if (*connection >= 0)
        switch_on(*connection, IPPROTO_TCP, TCP_NODELAY);
    else if (!is_passing(errno) && errno != ECONNABORTED)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot accept a connection: %s", strerror(errno));
    return OB_OK;
}

/* ---- Using one ---- */

ptrdiff_t net_receive(int connection, void *bytes, size_t size, double seconds)
{
    if (!await(connection, POLLIN, seconds_now() + seconds))
        return -1;
    ssize_t count = recv(connection, bytes, size, 0);
    return count >= 0 ? count : is_passing(errno) ? -1 : 0;
}

bool net_send(int connection, const void *bytes, size_t size, double seconds)
{
    double deadline = seconds_now() + seconds;
    for (size_t done = 0; done < size;) {
        ssize_t count = send(connection, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count >= 0)
            done += (size_t)count;
        else if (!is_passing(errno) || !await(connection, POLLOUT, deadline))
            return false;
    }
    return true;
}
