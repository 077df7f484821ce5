/* The client for Coral's bridge. An input is all that the far end says. */
#include "../client.h"

#include "serve/chip.h"

enum { MPAUSE = 0x08000073 };

static ob_machine *machine;

/* Seeds are what our own end of the bridge answers. */
static struct recording {
    struct chip chip;
    struct slave slave;
    struct packer replies;
    uint8_t payload[MAX_PAYLOAD];
} recording;

static void answer(const uint8_t *message, size_t size)
{
    struct bridge_request request;
    struct bridge_reply reply;
    size_t start = recording.replies.size;
    memcpy(&request, message, sizeof request);
    memcpy(recording.payload, message + sizeof request, size - sizeof request);
    size = slave_answer(&recording.slave, &request, &reply, recording.payload);
    pack_bytes(&recording.replies, &reply, sizeof reply);
    pack_bytes(&recording.replies, recording.payload, size);
    peer_say(recording.replies.data + start, recording.replies.size - start);
    chip_take_turn(&recording.chip);
}

static void prepare(void)
{
    machine = machine_named("coral", NULL);
    for (unsigned version = 1; version <= 2; version++) {
        MUST(chip_open, &recording.chip, machine, NULL);
        recording.slave = (struct slave){version, chip_access, &recording.chip};
        peer_begin((struct peer){answer});
        client_visit(machine, "coral:peer:0", MPAUSE);
        add_packed_seed(&recording.replies);
        chip_close(&recording.chip);
    }
}

static bool run(const uint8_t *data, size_t size)
{
    peer_begin((struct peer){0});
    peer_say(data, size);
    return client_visit(machine, "coral:peer:0", MPAUSE);
}

const struct fuzzer fuzz_bridge_client = {prepare, run, 3000};
