/* Reaches a server, makes sure that it has the machine's kind of core, and resets that. */
#include "target/remote/remote.h"

#include "base/error.h"
#include "base/net.h"
#include <stdlib.h>

static ob_status refuse_core(const struct remote *remote, const char *theirs, ob_error *error)
{
    const ob_machine *machine = remote->machine;
    return FAIL(error, OB_ERROR_FIT,
                "%s has another architecture (%s) than %s, which is %s; choose the machine with -m",
                remote->client.name, theirs, machine->name, machine->isa_text.text);
}

/* With no description, the number of registers has to tell. QEMU has none for MIPS. */
static ob_status check_core(struct remote *remote, ob_error *error)
{
    enum { MIN_MIPS = 38, MAX_MIPS = 90, MAX_RISCV = 33 };
    const struct description *description = &remote->description;
    const struct core *core = remote->core;
    const struct described_register *pc = description_register(description, "pc");
    unsigned xlen = remote->machine->isa.xlen;
    if (*description->architecture &&
        (!starts_with(description->architecture, core->architecture) || (pc && pc->bits != xlen)))
        return refuse_core(remote, description->architecture, error);
    if (core == &cortex_m_core && description_register(description, "cpsr"))
        return refuse_core(remote, "arm, but not Cortex-M", error);
    if (description->register_count)
        return OB_OK;

    TRY(client_ask(&remote->client, error, "g"));
    size_t size = remote->client.reply.size, count = size * 4 / xlen;
    if (size < 8)
        return client_puzzled(&remote->client, error);
    bool may_be_mips = size / 8 >= MIN_MIPS && size / 8 <= MAX_MIPS;
    if (count >= core->count && (core == &mips_core ? may_be_mips : count <= MAX_RISCV))
        return OB_OK;
    return refuse_core(remote, may_be_mips ? "MIPS, by its registers" : "by its registers", error);
}

static ob_status meet(struct remote *remote, int connection, ob_error *error)
{
    remote->connected = true;
    TRY(client_open(&remote->client, connection, error));
    TRY(description_fetch(&remote->description, &remote->client, error));
    return check_core(remote, error);
}

/* A QEMU that has never run needs no reset, and with -no-reboot it would quit at one. */
static ob_status reset_foreign_qemu(struct client *client, ob_error *error)
{
    ob_error state = {0};
    TRY(client_monitor(client, "info status", &state, error));
    return strstr(state.message, "prelaunch") ? OB_OK
                                              : client_monitor(client, "system_reset", NULL, error);
}

/* A server that knows neither OpenOCD's way nor the plain one leaves the core as it is. */
static ob_status reset_by_probe(struct client *client, ob_error *error)
{
    ob_status status = client_monitor(client, "reset halt", NULL, error);
    if (status == OB_ERROR_UNSUPPORTED)
        status = client_monitor(client, "reset", NULL, error);
    return status == OB_ERROR_UNSUPPORTED ? OB_OK : status;
}

static ob_status boot(struct remote *remote, ob_error *error)
{
    if (remote->qemu && remote->core == &mips_core)
        TRY(mips_boot(remote, error));
    remote->registers.valid = remote->must_step = remote->in_trap = false;
    remote->is_fresh = true;
    remote_forget_blocks(remote);
    return OB_OK;
}

ob_status remote_reset(struct remote *remote, ob_error *error)
{
    TRY(points_lift(remote, (ob_range){0, UINT64_MAX}, error));
    TRY(remote->qemu             ? qemu_reset(remote->qemu, remote->client.patience, error)
        : remote->client.is_qemu ? reset_foreign_qemu(&remote->client, error)
                                 : reset_by_probe(&remote->client, error));
    return boot(remote, error);
}

ob_status remote_connect(struct remote *remote, const char *address, ob_error *error)
{
    int connection;
    snprintf(remote->client.name, sizeof remote->client.name, "the GDB server at %s", address);
    TRY(net_connect(&connection, address, remote->client.patience, error));
    TRY(meet(remote, connection, error));
    return remote_reset(remote, error);
}

ob_status remote_launch(struct remote *remote, ob_error *error)
{
    int connection;
    snprintf(remote->client.name, sizeof remote->client.name, "QEMU");
    TRY(qemu_start(&remote->qemu, &connection, remote->machine, remote->program.big_endian, error));
    TRY(meet(remote, connection, error));
    return boot(remote, error);
}

/* A MIPS core starts in its boot ROM, so the pc that it has at a reset gives its order away. */
ob_status remote_check_byte_order(struct remote *remote, ob_error *error)
{
    if (remote->core != &mips_core || !remote->is_fresh)
        return OB_OK;
    remote->registers.valid = false;
    TRY(registers_fetch(remote, error));
    if (__builtin_bswap32((uint32_t)remote_pc(remote)) != 0xbfc00000)
        return OB_OK;
    return FAIL(error, OB_ERROR_FIT,
                "%s has a %s-endian core, and the program is not; build with %s",
                remote->client.name, remote->program.big_endian ? "little" : "big",
                remote->program.big_endian ? "-EL" : "-EB");
}

/* The core is left halted, and with no points, for whoever comes next. */
void remote_disconnect(struct remote *remote)
{
    if (remote->connected && !remote->qemu && remote_halt(remote, NULL) == OB_OK)
        points_lift(remote, (ob_range){0, UINT64_MAX}, NULL);
    qemu_stop(remote->qemu);
    if (remote->connected)
        client_close(&remote->client);
    remote_drop_pending(remote);
}
