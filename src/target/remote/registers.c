/* The general registers come in one packet, and are kept until the core runs again. */
#include "target/remote/remote.h"

#include "base/error.h"
#include <inttypes.h>

static size_t word_of(const struct remote *remote)
{
    return remote->machine->isa.xlen / 8;
}

/* A server writes x for each digit of a register that it cannot read. That is taken for 0. */
static bool take_word(const struct remote *remote, struct fields *fields, uint64_t *value)
{
    uint8_t bytes[8] = {0};
    size_t word = word_of(remote);
    if (fields_left(fields) >= 2 * word && *fields->at == 'x')
        fields->at += 2 * word;
    else if (!fields_take_hex(fields, bytes, word))
        return false;
    *value = load_ordered(bytes, word, remote->program.big_endian);
    return true;
}

static void add_word(const struct remote *remote, struct packet *packet, uint64_t value)
{
    uint8_t bytes[8];
    store_ordered(bytes, word_of(remote), value, remote->program.big_endian);
    packet_add_hex(packet, bytes, word_of(remote));
}

ob_status registers_fetch(struct remote *remote, ob_error *error)
{
    struct registers *registers = &remote->registers;
    struct client *client = &remote->client;
    if (registers->valid)
        return OB_OK;
    TRY(client_ask(client, error, "g"));
    struct fields fields = fields_of(&client->reply);
    for (unsigned i = 0; i < remote->core->count; i++)
        if (!take_word(remote, &fields, &registers->values[i]))
            return client_puzzled(client, error);
    packet_clear(&registers->all);
    packet_add_bytes(&registers->all, client->reply.data, client->reply.size);
    registers->changed = 0;
    registers->valid = true;
    return OB_OK;
}

void registers_set(struct remote *remote, unsigned index, uint64_t value)
{
    struct registers *registers = &remote->registers;
    value &= low_mask(remote->machine->isa.xlen);
    registers->changed |= (uint64_t)(registers->values[index] != value) << index;
    registers->values[index] = value;
}

static ob_status send_values(struct client *client, ob_error *error)
{
    if (client->request.overflowed)
        return client_fail(client, error, "has more registers than a packet holds");
    TRY(client_exchange(client, error));
    return client_heard(client, "OK")
               ? OB_OK
               : client_fail(client, error, "cannot set the core's registers");
}

static ob_status store_all(struct remote *remote, ob_error *error)
{
    const struct registers *registers = &remote->registers;
    struct packet *request = &remote->client.request;
    size_t known = 2 * word_of(remote) * remote->core->count;
    packet_clear(request);
    packet_add(request, "G");
    for (unsigned i = 0; i < remote->core->count; i++)
        add_word(remote, request, registers->values[i]);
    packet_add_bytes(request, registers->all.data + known, registers->all.size - known);
    return send_values(&remote->client, error);
}

/* The packet has them in the order of their numbers, which may have gaps. */
static unsigned number_of(const struct description *description, unsigned index)
{
    const struct described_register *all = description->registers;
    for (size_t i = 0; i < description->register_count; i++) {
        unsigned lower = 0;
        for (size_t j = 0; j < description->register_count && lower <= index; j++)
            lower += all[j].number < all[i].number;
        if (lower == index)
            return all[i].number;
    }
    return index;
}

/* A probe takes long over each register. Without a description, QEMU takes only all at once. */
ob_status registers_store(struct remote *remote, ob_error *error)
{
    struct registers *registers = &remote->registers;
    struct packet *request = &remote->client.request;
    uint64_t changed = registers->valid ? registers->changed : 0;
    registers->changed = 0;
    if (changed && !remote->description.register_count)
        return store_all(remote, error);
    for (unsigned i = 0; changed >> i; i++) {
        if (!(changed >> i & 1))
            continue;
        packet_clear(request);
        packet_add(request, "P%x=", number_of(&remote->description, i));
        add_word(remote, request, registers->values[i]);
        TRY(send_values(&remote->client, error));
    }
    return OB_OK;
}

/* OpenOCD hangs up if it is asked for a number that it has not described. */
ob_status registers_read_named(struct remote *remote, uint64_t *value, const char *name,
                               ob_error *error)
{
    const struct described_register *reg = description_register(&remote->description, name);
    if (reg)
        TRY(client_ask(&remote->client, error, "p%x", reg->number));
    struct fields fields = fields_of(&remote->client.reply);
    return reg && take_word(remote, &fields, value)
               ? OB_OK
               : FAIL(error, OB_ERROR_UNSUPPORTED, "%s cannot read %s", remote->client.name, name);
}

ob_status registers_borrow(struct remote *remote, uint64_t *value, uint32_t instruction,
                           unsigned scratch, ob_error *error)
{
    struct client *client = &remote->client;
    uint8_t own[4], borrowed[4];
    TRY(registers_fetch(remote, error));
    uint64_t pc = remote_pc(remote), before = remote->registers.values[scratch];
    if (description_flash(&remote->description, pc, sizeof own))
        return FAIL(error, OB_ERROR_UNSUPPORTED, "the code at 0x%" PRIx64 " is in flash", pc);
    store_ordered(borrowed, sizeof borrowed, instruction, remote->program.big_endian);
    TRY(points_lift(remote, (ob_range){pc, sizeof own}, error));
    TRY(client_read(client, pc, own, sizeof own, error));
    TRY(client_write(client, pc, borrowed, sizeof borrowed, error));
    TRY(remote_step(remote, error));
    TRY(client_write(client, pc, own, sizeof own, error));
    TRY(registers_fetch(remote, error));
    bool has_run = remote_pc(remote) == pc + sizeof own;
    *value = remote->registers.values[scratch];
    registers_set(remote, scratch, before);
    registers_set(remote, remote->core->pc, pc);
    remote->uncounted++;
    return has_run ? OB_OK
                   : FAIL(error, OB_ERROR_UNSUPPORTED,
                          "the code at 0x%" PRIx64 " cannot be changed", pc);
}
