/* Registers and memory, for GDB. */
#include "run/debugger/requests.h"

#include "base/error.h"
#include "sim/csr.h"

enum { MSTATUS = OB_REGISTER_CSR + CSR_MSTATUS };

/* ---- The hart's own registers ---- */

static bool access_directly(const struct target *target, unsigned number, uint64_t *value,
                            bool writes)
{
    return (writes ? target->ops.set_register(target->self, number, *value, NULL)
                   : target->ops.get_register(target->self, number, value, NULL)) == OB_OK;
}

static bool is_csr_of_unit(unsigned number)
{
    unsigned csr = number - OB_REGISTER_CSR;
    return csr <= CSR_VCSR || (csr >= CSR_VL && csr <= CSR_VLENB);
}

/* The CSRs of a unit that is switched off are out of reach, so it is switched on for a moment. */
static bool access_register(const struct target *target, unsigned number, uint64_t *value,
                            bool writes)
{
    uint64_t status;
    if (access_directly(target, number, value, writes))
        return true;
    if (!is_csr_of_unit(number) || !access_directly(target, MSTATUS, &status, false) ||
        !access_directly(target, MSTATUS, &(uint64_t){status | MSTATUS_FS | MSTATUS_VS}, true))
        return false;
    bool ok = access_directly(target, number, value, writes);
    return access_directly(target, MSTATUS, &status, true) && ok;
}

/* ---- What GDB sees of them ---- */

/* A handler that gives up may overwrite the record of the trap, as Coral's ebreak does. */
static uint64_t *stand_in_for(struct debugger *debugger, unsigned number)
{
    struct ending *ending = &debugger->ending;
    if (!debugger->has_stand_ins || debugger->hart != ending->stop.hart)
        return NULL;
    if (number < CORE_REGISTERS)
        return &debugger->stand_ins[number];
    if (!ending->trapped)
        return NULL;
    return number == OB_REGISTER_CSR + CSR_MCAUSE  ? &debugger->stop.trap.cause
           : number == OB_REGISTER_CSR + CSR_MTVAL ? &debugger->stop.trap.value
                                                   : NULL;
}

bool debugger_get(struct debugger *debugger, unsigned number, uint64_t *value)
{
    const uint64_t *stand_in = stand_in_for(debugger, number);
    if (stand_in)
        *value = *stand_in;
    return stand_in || access_register(&debugger->session->target, number, value, false);
}

/* GDB's `load` ends by setting the pc to the entry point, and has overwritten argv by then. */
static void start_again(ob_session *session)
{
    session->progress = (struct progress){0};
    arguments_apply(session, NULL);
}

bool debugger_set(struct debugger *debugger, unsigned number, uint64_t value)
{
    ob_session *session = debugger->session;
    uint64_t *stand_in = stand_in_for(debugger, number);
    if (number == OB_REGISTER_PC && value % (isa_has(&session->machine->isa, EXT_C) ? 2 : 4))
        return false;
    if (number == OB_REGISTER_PC && value == session->image->entry)
        start_again(session);
    if (stand_in && number)
        *stand_in = value;
    return stand_in || access_register(&session->target, number, &value, true);
}

ob_status debugger_revive(struct debugger *debugger, ob_error *error)
{
    const struct target *target = &debugger->session->target;
    const struct ending *ending = &debugger->ending;
    if (!debugger->has_stand_ins)
        return OB_OK;
    debugger->has_stand_ins = debugger->session->progress.exited = false;
    debugger->session->progress.abnormally = false;
    debugger_select(debugger, ending->stop.hart);
    if (ending->faulted && target->ops.recover)
        target->ops.recover(target->self);
    for (unsigned number = 1; number < CORE_REGISTERS; number++) {
        uint64_t own;
        TRY(target->ops.get_register(target->self, number, &own, error));
        if (own != debugger->stand_ins[number])
            TRY(target->ops.set_register(target->self, number, debugger->stand_ins[number], error));
    }
    return OB_OK;
}

/* ---- Requests for registers ---- */

static bool add_register(struct debugger *debugger, uint64_t number)
{
    size_t size = debugger_register_size(debugger, number);
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word;
        if (!debugger_get(debugger, (unsigned)(number + done / 8), &word))
            return false;
        packet_add_hex(&debugger->reply, &word, MIN(size, 8));
    }
    return size;
}

/* These are the x registers and the pc. GDB asks for each of the others when it wants it. */
bool request_registers(struct debugger *debugger, struct fields *fields)
{
    bool ok = !fields_left(fields);
    for (unsigned number = 0; number < CORE_REGISTERS && ok; number++)
        ok = add_register(debugger, number);
    return ok;
}

bool request_register(struct debugger *debugger, struct fields *fields)
{
    uint64_t number;
    return fields_take_number(fields, &number) && !fields_left(fields) &&
           add_register(debugger, number);
}

/* Takes the rest of the request as values of `size` bytes, for registers from `first` on. */
static bool set_words(struct debugger *debugger, struct fields *fields, unsigned first,
                      size_t count, size_t size)
{
    uint8_t bytes[MAX(8 * CORE_REGISTERS, MAX_VLEN / 8)];
    bool ok = fields_take_hex(fields, bytes, count * size) && !fields_left(fields);
    for (unsigned i = 0; i < count && ok; i++)
        ok = debugger_set(debugger, first + i, load_le(bytes + i * size, size));
    packet_add(&debugger->reply, "OK");
    return ok;
}

bool request_set_registers(struct debugger *debugger, struct fields *fields)
{
    return set_words(debugger, fields, 0, CORE_REGISTERS, session_word_size(debugger->session));
}

bool request_set_register(struct debugger *debugger, struct fields *fields)
{
    uint64_t number;
    if (!fields_take_number(fields, &number) || !fields_take(fields, "="))
        return false;
    size_t size = debugger_register_size(debugger, number);
    return size && set_words(debugger, fields, (unsigned)number, divide_up(size, 8), MIN(size, 8));
}

/* ---- Requests for memory ---- */

static bool take_range(struct fields *fields, ob_range *range, size_t most)
{
    return fields_take_pair(fields, &range->address, &range->size) && range->size <= most &&
           (!range->size || range->size - 1 <= UINT64_MAX - range->address);
}

/* A read that runs off the end of memory gives as much as there is. */
bool request_memory(struct debugger *debugger, struct fields *fields)
{
    ob_session *session = debugger->session;
    uint8_t bytes[MAX_DATA];
    ob_range range;
    if (!take_range(fields, &range, sizeof bytes) || fields_left(fields) || !range.size)
        return false;
    size_t in_memory = machine_memory_run(session->machine, range.address, range.size);
    size_t size = in_memory ? in_memory : range.size;
    if (ob_session_read(session, range.address, bytes, size, NULL) != OB_OK)
        return false;
    packet_add_hex(&debugger->reply, bytes, size);
    return true;
}

static bool set_memory(struct debugger *debugger, ob_range range, const void *bytes)
{
    packet_add(&debugger->reply, "OK");
    return !range.size ||
           ob_session_write(debugger->session, range.address, bytes, range.size, NULL) == OB_OK;
}

bool request_set_memory(struct debugger *debugger, struct fields *fields)
{
    uint8_t bytes[MAX_DATA];
    ob_range range;
    return take_range(fields, &range, sizeof bytes) && fields_take(fields, ":") &&
           fields_take_hex(fields, bytes, range.size) && !fields_left(fields) &&
           set_memory(debugger, range, bytes);
}

bool request_set_memory_binary(struct debugger *debugger, struct fields *fields)
{
    ob_range range;
    return take_range(fields, &range, MAX_PACKET_SIZE) && fields_take(fields, ":") &&
           fields_left(fields) == range.size && set_memory(debugger, range, fields->at);
}
