/* The client's end of the bridge: whole lines in and out, in either version of the protocol. */
#ifndef BRIDGE_MASTER_H
#define BRIDGE_MASTER_H

#include "bridge/wire.h"
#include <outboard/base.h>
#include <stdatomic.h>

/* Version 1 cannot tell a full read buffer from an empty one. */
enum { MAX_TRANSFER_LINES = V1_BUFFER / LINE - 1 };

struct master {
    char address[300];
    double patience;          /* seconds for one transfer */
    const atomic_int *ending; /* once it is not 0, there is little patience left */

    int connection;
    unsigned version;
    double began;     /* the present transfer */
    ob_error failure; /* after one, the two ends are out of step for good */
    int32_t pairs[3]; /* what version 1's address and length hold; -1 if that is not known */
};

/* The caller has filled in the first three fields. It closes the master, even on failure. */
ob_status master_connect(struct master *master, ob_error *error);
void master_close(struct master *master);

/* Each moves 1 to MAX_TRANSFER_LINES lines. */
ob_status master_read(struct master *master, uint32_t address, void *data, unsigned lines,
                      ob_error *error);
ob_status master_write(struct master *master, uint32_t address, const void *data, unsigned lines,
                       ob_error *error);

#endif
