/* TCP, by addresses as users type them: "PORT", "HOST:PORT" or "[IPV6]:PORT". */
#ifndef BASE_NET_H
#define BASE_NET_H

#include "base/util.h"
#include <outboard/base.h>

/*
 * Each gives a descriptor for the caller to close. With no host it is 127.0.0.1, and to listen on
 * port 0 is to take any that is free.
 */
ob_status net_listen(int *listener, const char *address, ob_error *error);
ob_status net_connect(int *connection, const char *address, double seconds, ob_error *error);

/* The connection is -1 if nobody came in time. */
ob_status net_accept(int *connection, int listener, double seconds, ob_error *error);

struct net_name {
    char text[80];
};

/* The address that a listener has got, in numbers. */
struct net_name net_name_of(int listener);

/* Returns how many bytes it gave, 0 once the connection is over, or -1 if none came in time. */
ptrdiff_t net_receive(int connection, void *bytes, size_t size, double seconds);

/* False if the far end has gone, or has not taken them all in time. It raises no SIGPIPE. */
bool net_send(int connection, const void *bytes, size_t size, double seconds);

#endif
