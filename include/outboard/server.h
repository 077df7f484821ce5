/* A server: the simulator behind the socket through which Coral's RTL simulator is loaded. */
#ifndef OUTBOARD_SERVER_H
#define OUTBOARD_SERVER_H

#include <outboard/session.h>

typedef struct ob_server ob_server;

typedef struct ob_server_options {
    size_t size; /* of this struct, so that it can grow */

    const char *address; /* "PORT" or "HOST:PORT". Port 0, or NULL, takes any that is free */
    unsigned protocol;   /* 1 or 2 to be that version alone; 0 to answer both */

    /*
     * For the simulator; may be NULL. `output` and `input` are the far end of the UARTs, and
     * `notice` hears of halts, bus errors and clients that are dropped.
     */
    const ob_session_options *session;
} ob_server_options;

#define OB_SERVER_OPTIONS_INIT OB_INIT(ob_server_options)

/* The machine needs Coral's control block, and must outlive the server. `options` may be NULL. */
OB_API ob_status ob_server_open(ob_server **server, const ob_machine *machine,
                                const ob_server_options *options, ob_error *error);
OB_API void ob_server_free(ob_server *server);

OB_API unsigned ob_server_port(const ob_server *server);

/*
 * Serves clients, and runs the core whenever one has released it, for about that long. Nothing that
 * a client or a program does is an error.
 */
OB_API ob_status ob_server_run(ob_server *server, double seconds, ob_error *error);

#endif
