/* `outboard serve`. After a byte that chooses the protocol, an input is all that a client sends. */
#include "../peer.h"

#include "bridge/wire.h"
#include <sys/socket.h>
#include <unistd.h>

enum { DTCM = 0x10000, CONTROL = 0x30000, MAX_HEARD = 1 << 16 };

static ob_machine *machine;

static void add_request(struct packer *seed, struct bridge_request request, const uint32_t *line)
{
    pack_bytes(seed, &request, sizeof request);
    pack_bytes(seed, line, line ? LINE : 0);
}

static void prepare(void)
{
    /* lui a0, 0x10; sw a0, 0(a0); mpause */
    const uint32_t program[LINE / 4] = {0x00010537, 0x00a52023, 0x08000073},
                                  release[LINE / 4] = {0};
    const struct bridge_request v1_read[] = {
        {V1_WRITE_REGISTER, V1_COMMAND, V1_CLEAR},
        {V1_WRITE_PAIR, V1_ADDRESS + 2, DTCM >> 16},
        {V1_WRITE_REGISTER, V1_COMMAND, V1_START_READ},
        {V1_POLL, V1_READ_STATUS, V1_DONE, 20},
        {V1_READ_PAIR, V1_WAITING},
        {V1_DRAIN, .count = LINE},
        {V1_WRITE_REGISTER, V1_BYTE_PORT, 7},
        {V1_READ_REGISTER, V1_WRITE_STATUS},
    };
    struct packer seed = {0};
    machine = machine_named("coral-soc", (const char *[]){"ddr.size=64K", NULL});

    pack_number(&seed, 1);
    add_request(&seed, (struct bridge_request){V1_WRITE, 0, .count = 1}, program);
    pack_bytes(&seed, v1_read, sizeof v1_read);
    add_packed_seed(&seed);

    pack_number(&seed, 2);
    add_request(&seed, (struct bridge_request){IDLE_CLOCKS, .count = 20}, NULL);
    add_request(&seed, (struct bridge_request){V2_WRITE, 0}, program);
    add_request(&seed, (struct bridge_request){V2_WRITE, CONTROL}, release);
    add_request(&seed, (struct bridge_request){V2_READ, CONTROL + 8}, NULL);
    add_request(&seed, (struct bridge_request){V2_READ, DTCM, .count = 3}, NULL);
    add_packed_seed(&seed);
}

/* The client leaves when the server hangs up, or in the middle of a long reply. */
static bool run(const uint8_t *data, size_t size)
{
    ob_server *server;
    ob_session_options session = OB_SESSION_OPTIONS_INIT;
    ob_server_options options = {sizeof options, "peer:0", take_choice(&data, &size, 3), &session};
    session.engine = OB_ENGINE_INTERP;
    MUST(ob_server_open, &server, machine, &options);
    int client = peer_call(data, size);
    size_t heard = 0;
    for (ssize_t count = -1; count && heard < MAX_HEARD; heard += (size_t)MAX(count, 0)) {
        static uint8_t replies[MAX_HEARD];
        MUST(ob_server_run, server, 0);
        count = recv(client, replies, sizeof replies, 0);
    }
    close(client);
    MUST(ob_server_run, server, 0);
    ob_server_free(server);
    return heard > sizeof(struct bridge_reply);
}

const struct fuzzer fuzz_bridge_server = {prepare, run, 300};
