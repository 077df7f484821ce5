/* The debugger's end of GDB's remote protocol, as of GDB 13: requests, and what comes of them. */
#ifndef RSP_CLIENT_H
#define RSP_CLIENT_H

#include "base/file.h"
#include "rsp/link.h"
#include <stdatomic.h>

struct client {
    char name[128];           /* of the server, for messages */
    double patience;          /* seconds that one answer may take */
    const atomic_int *ending; /* while this is not 0, it may take only a moment */

    struct link link;
    struct packet request, reply;
    ob_error failure; /* the first; after it the two ends may be out of step, so it is final */

    /* What the server has turned out to offer. */
    size_t packet_size;
    bool has_description, has_memory_map, has_binary_writes, has_crc;
    bool is_qemu;
};

/* Takes the connection over, even if it fails. The first three fields are the caller's to fill. */
ob_status client_open(struct client *client, int connection, ob_error *error);
void client_close(struct client *client);

/* Sends a request and waits for `client->reply`. A refusal is a reply like any other. */
ob_status client_ask(struct client *client, ob_error *error, const char *format, ...)
    PRINTF_LIKE(3);

/* The same for `client->request`: whole, or in halves with nothing else sent between them. */
ob_status client_exchange(struct client *client, ob_error *error);
void client_send(struct client *client);
ob_status client_await(struct client *client, ob_error *error);

/* Takes a reply only if one has come already. */
ob_status client_poll(struct client *client, bool *replied, ob_error *error);

bool client_heard(const struct client *client, const char *reply);

/* Ends the conversation: "<the server> <what it did>". */
ob_status client_fail(struct client *client, ob_error *error, const char *format, ...)
    PRINTF_LIKE(3);

/* Likewise, for a reply that the request does not allow. */
ob_status client_puzzled(struct client *client, ob_error *error);

/* Memory that the server refuses is OB_ERROR_FIT, and the conversation goes on. */
ob_status client_read(struct client *client, uint64_t address, void *data, size_t size,
                      ob_error *error);
ob_status client_write(struct client *client, uint64_t address, const void *data, size_t size,
                       ob_error *error);
ob_status client_write_flash(struct client *client, uint64_t address, const void *data, size_t size,
                             ob_error *error);

/* Has the server sum its memory. `same` is also false if it cannot. */
ob_status client_compare(struct client *client, bool *same, uint64_t address, const void *data,
                         size_t size, ob_error *error);

/* Runs one of the server's own commands. What it prints goes to `said`, unless that is NULL. */
ob_status client_monitor(struct client *client, const char *command, ob_error *said,
                         ob_error *error);

/* Reads an object such as "features", by qXfer. A NUL follows it. The caller frees it. */
ob_status client_fetch(struct client *client, struct bytes *contents, const char *object,
                       const char *annex, ob_error *error);

#endif
