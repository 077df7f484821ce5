/* Coral's SPI bridge as a bus of bytes and registers, though all that it moves is lines. */
#include "target/target.h"

#include "base/error.h"
#include "base/text.h"
#include "bridge/master.h"
#include "machine/coral.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_PATIENCE 60.0 /* seconds; the slowest RTL simulators move a buffer in 20 */

enum {
    CHUNK = MAX_TRANSFER_LINES * LINE,
    KEPT_LINES = 512,
    WORTH_CHECKING = 4, /* lines; the answer to a host call has fewer */
    NO_REGISTER = 12    /* in the control block's first line */
};

struct bridge {
    struct master master;
    const ob_machine *machine;
    const struct region *control;
    const ob_session_options *options;
    uint8_t control_line[LINE]; /* the first, as it was last written */

    /*
     * Lines that need not be read again. A core changes memory only while it runs, and whoever
     * lets it run, or asks whether it still does, goes to the control block. That drops them.
     */
    struct kept_line {
        bool valid;
        uint32_t address;
        uint8_t bytes[LINE];
    } kept[KEPT_LINES];
};

/* ---- Memory ---- */

static struct kept_line *slot_for(struct bridge *bridge, uint32_t address)
{
    return &bridge->kept[address / LINE % KEPT_LINES];
}

static void keep_lines(struct bridge *bridge, uint32_t address, const uint8_t *data, unsigned lines)
{
    for (; lines--; address += LINE, data += LINE) {
        struct kept_line *slot = slot_for(bridge, address);
        *slot = (struct kept_line){true, address};
        memcpy(slot->bytes, data, LINE);
    }
}

static ob_status read_lines(struct bridge *bridge, uint32_t address, uint8_t *data, unsigned lines,
                            ob_error *error)
{
    const struct kept_line *slot = slot_for(bridge, address);
    if (lines == 1 && slot->valid && slot->address == address) {
        memcpy(data, slot->bytes, LINE);
        return OB_OK;
    }
    TRY(master_read(&bridge->master, address, data, lines, error));
    keep_lines(bridge, address, data, lines);
    return OB_OK;
}

/*
 * Version 2 reports no bus error, and memory that is not there reads as zeros. So the last line
 * with anything else in it is read back.
 */
static ob_status check_landed(struct bridge *bridge, uint32_t address, const uint8_t *written,
                              unsigned lines, ob_error *error)
{
    uint8_t line[LINE] = {0};
    unsigned last = (lines - 1) * LINE;
    while (last && memcmp(written + last, line, LINE) == 0)
        last -= LINE;
    TRY(master_read(&bridge->master, address + last, line, 1, error));
    if (memcmp(line, written + last, LINE) == 0)
        return OB_OK;
    return FAIL(error, OB_ERROR_SYSTEM,
                "the bridge at %s does not keep what is written to 0x%" PRIx32
                "; is %s the machine that it simulates?",
                bridge->master.address, address + last, bridge->machine->name);
}

/* The lines that hold the next part of a transfer. */
struct piece {
    uint32_t first;
    unsigned lines, skip, size;
};

static struct piece piece_at(uint64_t address, size_t size)
{
    unsigned skip = address % LINE, part = (unsigned)MIN(size, CHUNK - skip);
    return (struct piece){(uint32_t)address - skip, (unsigned)divide_up(skip + part, LINE), skip,
                          part};
}

static ob_status read_piece(struct bridge *bridge, struct piece piece, uint8_t *data,
                            ob_error *error)
{
    uint8_t buffer[CHUNK];
    TRY(read_lines(bridge, piece.first, buffer, piece.lines, error));
    memcpy(data, buffer + piece.skip, piece.size);
    return OB_OK;
}

static ob_status write_piece(struct bridge *bridge, struct piece piece, const uint8_t *data,
                             ob_error *error)
{
    uint8_t buffer[CHUNK];
    unsigned last = (piece.lines - 1) * LINE;
    if (piece.skip)
        TRY(read_lines(bridge, piece.first, buffer, 1, error));
    if ((piece.skip + piece.size) % LINE)
        TRY(read_lines(bridge, piece.first + last, buffer + last, 1, error));
    memcpy(buffer + piece.skip, data, piece.size);
    TRY(master_write(&bridge->master, piece.first, buffer, piece.lines, error));
    keep_lines(bridge, piece.first, buffer, piece.lines);
    return bridge->master.version == 2 && piece.lines >= WORTH_CHECKING
               ? check_landed(bridge, piece.first, buffer, piece.lines, error)
               : OB_OK;
}

static ob_status move_memory(struct bridge *bridge, ob_transit *transit, uint8_t *data,
                             ob_error *error)
{
    const ob_session_options *options = bridge->options;
    ob_range range = transit->range;
    while (transit->done < range.size) {
        if (options->moving && range.size > CHUNK)
            options->moving(options->context, transit);
        uint64_t done = transit->done;
        struct piece piece = piece_at(range.address + done, range.size - done);
        transit->done += piece.size;
        TRY(transit->writes ? write_piece(bridge, piece, data + done, error)
                            : read_piece(bridge, piece, data + done, error));
    }
    if (options->moving && range.size > CHUNK)
        options->moving(options->context, transit);
    return OB_OK;
}

/* ---- The control block ---- */

static ob_status read_control(struct bridge *bridge, uint64_t address, uint8_t *data, size_t size,
                              ob_error *error)
{
    ob_status status = move_memory(bridge, &(ob_transit){{address, size}}, data, error);
    memset(bridge->kept, 0, sizeof bridge->kept);
    return status;
}

/*
 * A register answers to its exact address, and takes its value from its own place in the line.
 * That makes a write to PC_START an unaligned one, which is not made unless it has to be.
 */
static ob_status write_control(struct bridge *bridge, uint64_t address, const void *data,
                               size_t size, ob_error *error)
{
    uint64_t offset = address - bridge->control->base;
    uint8_t line[LINE];
    if (size != 4 || (offset != CORAL_RESET_CONTROL && offset != CORAL_PC_START))
        return FAIL(error, OB_ERROR_FIT, "%s has no such register to write at 0x%" PRIx64,
                    bridge->control->name, address);
    if (offset == CORAL_PC_START && memcmp(bridge->control_line + offset, data, size) == 0)
        return OB_OK;
    memcpy(bridge->control_line + offset, data, size);
    TRY(master_write(&bridge->master, (uint32_t)address, bridge->control_line, 1, error));
    if (offset != CORAL_PC_START)
        return OB_OK;
    TRY(master_read(&bridge->master, (uint32_t)bridge->control->base, line, 1, error));
    return memcmp(line + offset, data, size) == 0
               ? OB_OK
               : FAIL(error, OB_ERROR_SYSTEM,
                      "the bridge at %s cannot set PC_START; link the program to start at "
                      "0x%" PRIx64,
                      bridge->master.address, load_le(line + offset, 4));
}

/* Holds the core in reset. Memory in the control block's place would keep the whole line. */
static ob_status find_control(struct bridge *bridge, ob_error *error)
{
    enum { HELD = CORAL_HOLD_RESET | CORAL_GATE_CLOCK };
    uint32_t base = (uint32_t)bridge->control->base;
    uint8_t *line = bridge->control_line;
    line[CORAL_RESET_CONTROL] = HELD;
    line[NO_REGISTER] = 1;
    TRY(master_write(&bridge->master, base, line, 1, error));
    TRY(master_read(&bridge->master, base, line, 1, error));
    if (load_le(line + CORAL_RESET_CONTROL, 4) == HELD && !load_le(line + NO_REGISTER, 4))
        return OB_OK;
    return FAIL(error, OB_ERROR_SYSTEM,
                "the bridge at %s has no control block at 0x%" PRIx32
                "; is %s the machine that it simulates?",
                bridge->master.address, base, bridge->machine->name);
}

/* ---- The bus ---- */

static ob_status access_bus(struct bridge *bridge, ob_transit transit, void *data, ob_error *error)
{
    ob_range range = transit.range;
    if (range_holds(bridge->control->base, bridge->control->size, range.address, range.size)) {
        memset(bridge->kept, 0, sizeof bridge->kept);
        return transit.writes ? write_control(bridge, range.address, data, range.size, error)
                              : read_control(bridge, range.address, data, range.size, error);
    }
    uint64_t run = machine_memory_run(bridge->machine, range.address, range.size);
    if (run < range.size)
        return FAIL(error, OB_ERROR_FIT,
                    "the bridge reaches only memory, and %s has none at 0x%" PRIx64,
                    bridge->machine->name, range.address + run);
    return move_memory(bridge, &transit, data, error);
}

static ob_status bus_read(void *bridge, uint64_t address, void *data, size_t size, ob_error *error)
{
    return access_bus(bridge, (ob_transit){{address, size}}, data, error);
}

static ob_status bus_write(void *bridge, uint64_t address, const void *data, size_t size,
                           ob_error *error)
{
    return access_bus(bridge, (ob_transit){{address, size}, .writes = true}, (void *)data, error);
}

static void bus_close(void *self)
{
    struct bridge *bridge = self;
    master_close(&bridge->master);
    free(bridge);
}

/* The RTL simulator takes one connection in its lifetime, which a mistake should not use up. */
static ob_status check_request(const ob_machine *machine, const ob_session_options *options,
                               ob_error *error)
{
    if (!machine_device(machine, REGION_CORAL_CONTROL) || machine->isa.xlen != 32)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "the bridge leads to a Coral core, and %s is not one; build for -m coral",
                    machine->name);
    return target_check_options(options, "through the bridge", error);
}

ob_status target_open_bridge(struct target *target, const ob_machine *machine, const char *address,
                             const struct target_options *options, ob_error *error)
{
    const ob_session_options *session = options->session;
    TRY(check_request(machine, session, error));
    struct bridge *bridge = calloc(1, sizeof *bridge);
    if (!bridge)
        return OUT_OF_MEMORY(error);
    bridge->machine = machine;
    bridge->control = machine_device(machine, REGION_CORAL_CONTROL);
    bridge->options = session;
    bridge->master.patience = session->patience > 0 ? session->patience : DEFAULT_PATIENCE;
    bridge->master.ending = options->ending;
    snprintf(bridge->master.address, sizeof bridge->master.address, "%s", address);

    struct target bus = {{sizeof bus.ops, bus_read, bus_write, .close = bus_close}, bridge};
    ob_status status = master_connect(&bridge->master, error);
    if (status == OB_OK && (status = find_control(bridge, error)) == OB_OK)
        status = target_open_coral(target, machine, &bus, options, error);
    if (status != OB_OK)
        bus_close(bridge);
    return status;
}
