#include "bridge/master.h"

#include "base/error.h"
#include "base/net.h"
#include <inttypes.h>
#include <unistd.h>

#define GLANCE 0.05    /* seconds between looks at whether the run is ending */
#define LAST_GRACE 1.0 /* seconds that a transfer still gets then */

enum { WAKING_CLOCKS = 20, TRIES = 20, TRIES_PER_LINE = 4 };

/* ---- One round trip ---- */

static ob_status check_time(const struct master *master, ob_error *error)
{
    double waited = seconds_now() - master->began;
    if (waited < master->patience && !(*master->ending && waited > LAST_GRACE))
        return OB_OK;
    return FAIL(error, OB_ERROR_SYSTEM,
                "has stalled for %.1f s; if it is only slow, raise --timeout", waited);
}

static ob_status hung_up(ob_error *error)
{
    return FAIL(error, OB_ERROR_SYSTEM, "closed the connection; see the simulator's own output");
}

static ob_status garbled(ob_error *error)
{
    return FAIL(error, OB_ERROR_SYSTEM,
                "sent a reply that is not in its protocol; is that the simulator's SPI port?");
}

static ob_status receive(struct master *master, void *bytes, size_t size, ob_error *error)
{
    for (size_t done = 0; done < size;) {
        TRY(check_time(master, error));
        ptrdiff_t count =
            net_receive(master->connection, (char *)bytes + done, size - done, GLANCE);
        if (!count)
            return hung_up(error);
        done += (size_t)MAX(count, 0);
    }
    return OB_OK;
}

/* Version 1 reads its socket only once for a payload, so that has to go in one piece. */
static ob_status send_request(struct master *master, struct bridge_request request,
                              const void *payload, size_t size, ob_error *error)
{
    uint8_t message[sizeof request + V1_BUFFER];
    memcpy(message, &request, sizeof request);
    if (size)
        memcpy(message + sizeof request, payload, size);
    if (net_send(master->connection, message, sizeof request + size,
                 master->began + master->patience - seconds_now()))
        return OB_OK;
    TRY(check_time(master, error));
    return hung_up(error);
}

static ob_status receive_reply(uint64_t *data, struct master *master, uint64_t most,
                               ob_error *error)
{
    struct bridge_reply reply;
    TRY(receive(master, &reply, sizeof reply, error));
    if (reply.success > 1 || reply.data > most)
        return garbled(error);
    *data = reply.data;
    return reply.success ? OB_OK
                         : FAIL(error, OB_ERROR_SYSTEM, "got no answer from the simulated chip");
}

/* For a request whose reply's data is at most `most`. */
static ob_status ask(uint64_t *data, struct master *master, struct bridge_request request,
                     uint64_t most, ob_error *error)
{
    TRY(send_request(master, request, NULL, 0, error));
    return receive_reply(data, master, most, error);
}

static ob_status tell(struct master *master, struct bridge_request request, const void *payload,
                      size_t size, ob_error *error)
{
    TRY(send_request(master, request, payload, size, error));
    return receive_reply(&(uint64_t){0}, master, 0, error);
}

/* ---- Version 1 ---- */

static ob_status poll_for(uint64_t *came, struct master *master, enum v1_register status,
                          enum v1_status value, unsigned tries, ob_error *error)
{
    return ask(came, master, (struct bridge_request){V1_POLL, status, value, tries}, 1, error);
}

static ob_status command(struct master *master, enum v1_command value, ob_error *error)
{
    return tell(master, (struct bridge_request){V1_WRITE_REGISTER, V1_COMMAND, value}, NULL, 0,
                error);
}

/* A poll's first answer is left over from the poll before it, so only a second match counts. */
static ob_status await_done(struct master *master, enum v1_register status, uint32_t address,
                            unsigned lines, ob_error *error)
{
    for (unsigned matches = 0; matches < 2;) {
        uint64_t done, failed = false;
        TRY(poll_for(&done, master, status, V1_DONE, TRIES + TRIES_PER_LINE * lines, error));
        if (!done)
            TRY(poll_for(&failed, master, status, V1_BUS_ERROR, TRIES, error));
        if (failed)
            return FAIL(error, OB_ERROR_SYSTEM,
                        "met a bus error in %s %u bytes at 0x%" PRIx32
                        "; is -m the machine that it simulates?",
                        status == V1_READ_STATUS ? "reading" : "writing", lines * LINE, address);
        matches = done ? matches + 1 : 0;
    }
    return OB_OK;
}

/* The registers keep their values, and the next read is seldom far from the last. */
static ob_status aim(struct master *master, uint32_t address, unsigned lines, ob_error *error)
{
    const uint16_t pairs[] = {(uint16_t)address, (uint16_t)(address >> 16), (uint16_t)(lines - 1)};
    for (unsigned i = 0; i < COUNT_OF(pairs); i++) {
        if (master->pairs[i] != pairs[i])
            TRY(tell(master, (struct bridge_request){V1_WRITE_PAIR, V1_ADDRESS + 2 * i, pairs[i]},
                     NULL, 0, error));
        master->pairs[i] = pairs[i];
    }
    return OB_OK;
}

static void forget_aim(struct master *master)
{
    memset(master->pairs, 0xff, sizeof master->pairs);
}

static ob_status read_v1(struct master *master, uint32_t address, void *data, unsigned lines,
                         ob_error *error)
{
    uint32_t size = lines * LINE;
    TRY(aim(master, address, lines, error));
    TRY(command(master, V1_START_READ, error));
    TRY(await_done(master, V1_READ_STATUS, address, lines, error));
    /* The last lines may still be crossing into the SPI clock's domain. */
    for (uint64_t waiting = 0; waiting < size;)
        TRY(ask(&waiting, master, (struct bridge_request){V1_READ_PAIR, V1_WAITING}, size, error));
    TRY(tell(master, (struct bridge_request){V1_DRAIN, .count = size}, NULL, 0, error));
    TRY(receive(master, data, size, error));
    return command(master, V1_CLEAR, error);
}

static ob_status write_v1(struct master *master, uint32_t address, const void *data, unsigned lines,
                          ob_error *error)
{
    forget_aim(master);
    TRY(tell(master, (struct bridge_request){V1_WRITE, address, 0, lines}, data,
             (size_t)lines * LINE, error));
    TRY(await_done(master, V1_WRITE_STATUS, address, lines, error));
    return command(master, V1_CLEAR, error);
}

/* ---- Version 2 ---- */

static ob_status read_v2(struct master *master, uint32_t address, void *data, unsigned lines,
                         ob_error *error)
{
    TRY(tell(master, (struct bridge_request){V2_READ, address, 0, lines - 1}, NULL, 0, error));
    return receive(master, data, (size_t)lines * LINE, error);
}

static ob_status write_v2(struct master *master, uint32_t address, const void *data, unsigned lines,
                          ob_error *error)
{
    return tell(master, (struct bridge_request){V2_WRITE, address, 0, lines - 1}, data,
                (size_t)lines * LINE, error);
}

/* ---- Either ---- */

/* Returns false if an earlier transfer has failed. */
static bool begin(struct master *master)
{
    master->began = seconds_now();
    return master->failure.status == OB_OK;
}

static ob_status conclude(const struct master *master, ob_error *error)
{
    const ob_error *failure = &master->failure;
    return failure->status == OB_OK ? OB_OK
                                    : FAIL(error, failure->status, "the bridge at %s %s",
                                           master->address, failure->message);
}

/* Version 1 finds its idle status, and version 2 answers a poll with 0. A read would hang one. */
static ob_status find_version(struct master *master, ob_error *error)
{
    const struct bridge_request wake = {IDLE_CLOCKS, 0, WHICH_IS_BEST, WAKING_CLOCKS};
    uint64_t best, idle = false;
    TRY(ask(&best, master, wake, 2, error));
    if (best != 2)
        TRY(poll_for(&idle, master, V1_READ_STATUS, V1_IDLE, TRIES, error));
    master->version = idle ? 1 : 2;
    return OB_OK;
}

ob_status master_connect(struct master *master, ob_error *error)
{
    begin(master);
    forget_aim(master);
    ob_status status = net_connect(&master->connection, master->address, master->patience, error);
    if (status == OB_ERROR_SYSTEM)
        error_append(error, ". Start Coral's simulator, or `outboard serve`, first.");
    TRY(status);
    if (find_version(master, &master->failure) != OB_OK &&
        seconds_now() > master->began + master->patience)
        error_append(&master->failure, ". Coral's simulator takes one connection in its lifetime.");
    return conclude(master, error);
}

void master_close(struct master *master)
{
    if (master->connection >= 0)
        close(master->connection);
}

ob_status master_read(struct master *master, uint32_t address, void *data, unsigned lines,
                      ob_error *error)
{
    if (begin(master))
        (master->version == 1 ? read_v1 : read_v2)(master, address, data, lines, &master->failure);
    return conclude(master, error);
}

ob_status master_write(struct master *master, uint32_t address, const void *data, unsigned lines,
                       ob_error *error)
{
    if (begin(master))
        (master->version == 1 ? write_v1 : write_v2)(master, address, data, lines,
                                                     &master->failure);
    return conclude(master, error);
}
