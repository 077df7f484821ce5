/*
 * The client for GDB servers. After a byte that chooses the machine, each line of an input is the
 * start of a request, a space, and a reply. Lines that match are used in turn, and the last one
 * from then on. With none, memory reads as zeros and all else is "OK".
 */
#include "../client.h"

#include "rsp/packet.h"

enum { MAX_REQUESTS = 200 };

static ob_machine *machines[3];

static struct server {
    const uint8_t *rules;
    size_t size;
    bool used[MAX_INPUT_SIZE]; /* by a line's number */
    unsigned requests;
} server;

#define X4(text) text text text text
#define ZEROS_4 "0*<" /* registers of 32 bits */
#define ZEROS_16 X4(ZEROS_4)
#define DESCRIBED "qSupported PacketSize=100;qXfer:features:read+;QStartNoAckMode+"
#define STOPS "? S05\ns T05thread:1;\nc T05\n"

static void prepare(void)
{
    static const char *const seeds[] = {
        /* RISC-V: a breakpoint, a host call, the doorbell, and a trap with no handler. */
        "0" DESCRIBED "\n" STOPS "c T05\nc T05watch:80001010;\nc S05\n"
        "qXfer:f m<target><architecture>riscv:rv32</architecture><!-- a comment -->\n"
        "qXfer:f l<xi:include href=\"csr.xml\"/></target>\n"
        "qXfer:f l<reg name=\"pc\" bitsize=\"32\" regnum=\"32\"/><reg name=\"mcause\"/>"
        "<reg name=\"mepc\"/><reg name=\"mtvec\"/>\np 02000000\n"
        "g " ZEROS_16 ZEROS_16 "00100000\ng " ZEROS_16 ZEROS_16 "10000080\n"
        "g " ZEROS_16 ZEROS_16 "08000080\ng " ZEROS_16 ZEROS_16 "40000080\n"
        "g " ZEROS_16 ZEROS_16 "20000080",

        /* Cortex-M, behind a probe that has flash: a HardFault. */
        "1" DESCRIBED ";qXfer:memory-map:read+\n" STOPS
        "qXfer:f l<feature name=\"org.gnu.gdb.arm.m-profile\"><reg name=\"r0\"/></feature>\n"
        "qXfer:m l<memory type=\"flash\" start=\"0x8000000\" length=\"0x400\">"
        "<property name=\"blocksize\">0x100</property></memory>\n"
        "qCRC C1234\nqRcmd ~+$O6869#2c$OK#9a\nme000ed28 00820000\n"
        "g " ZEROS_4 ZEROS_4 ZEROS_4 "xxxxxxxx00010020fdffffff2000000803000001",

        /* MIPS, on a QEMU that has no description and no binary writes. */
        "2qSupported PacketSize=1000\nqqemu ENABLE=1\nqRcmd 7072656c61756e6368\nX \n" STOPS
        "g " ZEROS_16 ZEROS_16 ZEROS_4 "000000000000c0bf\n"
        "g " ZEROS_16 ZEROS_16 ZEROS_4 "0000000020001080",
    };
    machines[0] = machine_named("virt32", NULL);
    machines[1] = machine_named("stm32f4", NULL);
    machines[2] = machine_named("malta", NULL);
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        add_seed(seeds[i], strlen(seeds[i]));
}

static bool find_reply(struct bytes *reply, const uint8_t *request, size_t size)
{
    const uint8_t *rules = server.rules;
    size_t left = server.size;
    struct bytes line;
    *reply = (struct bytes){0};
    for (bool *used = server.used; take_line(&line, &rules, &left); used++) {
        uint8_t *space = memchr(line.data, ' ', line.size);
        size_t length = space ? (size_t)(space - line.data) : SIZE_MAX;
        if (length > size || memcmp(request, line.data, length) != 0)
            continue;
        *reply = (struct bytes){space + 1, line.size - length - 1};
        if (!*used)
            return *used = true;
    }
    return reply->data;
}

static void answer(const uint8_t *frame, size_t size)
{
    static uint8_t zeros[MAX_PACKET_SIZE];
    struct fields fields = {(const char *)frame, (const char *)frame + size};
    struct bytes reply;
    uint64_t address, length;
    if (!fields_take(&fields, "$") || ++server.requests > MAX_REQUESTS)
        return;
    if (find_reply(&reply, frame + 1, size - 1))
        peer_say_packet(reply);
    else if (fields_take(&fields, "m") && fields_take_pair(&fields, &address, &length))
        peer_say_packet((struct bytes){memset(zeros, '0', 2 * length), 2 * length});
    else
        peer_say_packet((struct bytes){(uint8_t *)"OK", 2});
}

static bool run(const uint8_t *data, size_t size)
{
    const ob_machine *machine = machines[take_choice(&data, &size, COUNT_OF(machines))];
    server = (struct server){data, size};
    peer_begin((struct peer){answer});
    return client_visit(machine, "gdb:peer:0", 0);
}

const struct fuzzer fuzz_gdb_client = {prepare, run, 1000};
