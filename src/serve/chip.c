#include "serve/chip.h"

#include "base/error.h"
#include "machine/coral.h"
#include "run/diagnosis/diagnosis.h"
#include "run/host/host.h"
#include "sim/hart.h"
#include <inttypes.h>

/* The end of a turn drops the core out of native code, and it takes a while to get back. */
#define TURN_SECONDS 0.01

enum { MIN_TURN = 1 << 12, MAX_TURN = 1 << 25 }; /* in cycles */

ob_status chip_open(struct chip *chip, const ob_machine *machine, const ob_session_options *options,
                    ob_error *error)
{
    *chip = (struct chip){.control = machine_device(machine, REGION_CORAL_CONTROL)};
    if (!chip->control)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s has no Coral control block for a client to boot it by; try -m coral-soc",
                    machine->name);
    TRY(ob_session_open(&chip->session, machine, options, error));
    return chip->session->target.ops.count
               ? OB_OK
               : FAIL(error, OB_ERROR_UNSUPPORTED, "only the simulator can be served");
}

void chip_close(struct chip *chip)
{
    ob_session_free(chip->session);
}

/* ---- The bus ---- */

/* Coral's own loader makes this mistake, which an entry point of 0 hides. */
static void warn_of_lost_entry(const struct chip *chip, const uint8_t *line)
{
    uint32_t wanted = (uint32_t)load_le(line + CORAL_PC_START, 4), kept = 0;
    ob_session_read(chip->session, chip->control->base + CORAL_PC_START, &kept, sizeof kept, NULL);
    if (wanted && wanted != kept)
        session_notice(chip->session,
                       "PC_START stays 0x%" PRIx32 ", as in the RTL; to make it 0x%" PRIx32
                       ", send the line to 0x%" PRIx64,
                       kept, wanted, chip->control->base + CORAL_PC_START);
}

/* A register answers to its exact address, and has its own place in the line. */
static bool access_control(struct chip *chip, bool writes, uint32_t address, uint8_t *line)
{
    uint32_t place = address % LINE;
    if (place % 4)
        return false;
    if (writes && address == chip->control->base + CORAL_RESET_CONTROL) {
        warn_of_lost_entry(chip, line);
        if (*line & CORAL_HOLD_RESET)
            chip->has_told = false;
    }
    if (writes)
        return ob_session_write(chip->session, address, line + place, 4, NULL) == OB_OK;
    for (uint32_t at = 0; at < LINE; at += 4)
        ob_session_read(chip->session, address - place + at, line + at, 4, NULL);
    return ob_session_read(chip->session, address, line + place, 4, NULL) == OB_OK;
}

/* Memory ignores the low bits of an address. No other device is within the bridge's reach. */
static bool access_line(struct chip *chip, bool writes, uint32_t address, uint8_t *line)
{
    if (!writes)
        memset(line, 0, LINE);
    if (range_holds(chip->control->base, chip->control->size, address, 1))
        return access_control(chip, writes, address, line);
    address -= address % LINE;
    return writes ? guest_write(chip->session, address, line, LINE)
                  : guest_read(chip->session, address, line, LINE);
}

bool chip_access(void *context, bool writes, uint32_t address, uint8_t *data, uint32_t lines)
{
    struct chip *chip = context;
    const ob_machine *machine = chip->session->machine;
    bool ok = true;
    if (writes && address % LINE && machine_memory_at(machine, address))
        session_notice(chip->session,
                       "a write to 0x%" PRIx32 " lands at 0x%" PRIx32 ", where its line starts",
                       address, address - address % LINE);
    for (; lines--; address += LINE, data += LINE) {
        if (access_line(chip, writes, address, data))
            continue;
        if (ok)
            session_notice(chip->session,
                           "bus error: %s has nothing for the bridge to %s at 0x%" PRIx32,
                           machine->name, writes ? "write" : "read", address);
        ok = false;
    }
    if (writes) {
        chip->may_run = true;
        chip->written_at = session_counters(chip->session).cycles;
    }
    return ok;
}

/* ---- The core ---- */

static void tell_of_stop(const struct chip *chip, const ob_stop *stop)
{
    const ob_traps *traps = session_traps(chip->session);
    const ob_trap *first = traps->open;
    ob_error trap = {0};
    while (first < traps->open + traps->depth && !trap_is_exception(first))
        first++;
    if (first < traps->open + traps->depth)
        error_append(&trap, "; the first trap was: %s at pc 0x%" PRIx64 ", mtval 0x%" PRIx64,
                     trap_name(first->cause), first->pc, first->value);
    session_notice(chip->session, "the core %s at pc 0x%" PRIx64 " after %s cycles%s",
                   stop->reason == OB_STOP_FINISHED   ? "halted"
                   : stop->reason == OB_STOP_ASLEEP   ? "went to sleep for good"
                   : stop->reason == OB_STOP_SPINNING ? "came to a jump to itself"
                                                      : "halted with a fault",
                   stop->pc, grouped(session_counters(chip->session).cycles).text, trap.message);
}

/* Turns start short after a write, as a program that has been answered may soon ask again. */
void chip_take_turn(struct chip *chip)
{
    uint64_t now = session_counters(chip->session).cycles,
             turn = MAX(MIN(now - chip->written_at, chip->full_turn), MIN_TURN);
    double began = seconds_now();
    /* Not session_wait, which serves and explains a program that it has the image of. */
    const struct target *target = &chip->session->target;
    ob_wait wait = {now + turn, .transmit = guest_transmit_byte, .receive = guest_receive_byte,
                    .context = chip->session};
    ob_stop stop = {0};
    bool ran = target->ops.wait(target->self, &wait, &stop, NULL) == OB_OK;
    chip->may_run = ran && stop.reason == OB_STOP_CYCLE_LIMIT;
    chip->full_turn =
        (uint64_t)MIN((double)turn * TURN_SECONDS / (seconds_now() - began), MAX_TURN);
    if (ran && !chip->may_run && !chip->has_told) {
        tell_of_stop(chip, &stop);
        chip->has_told = true;
    }
}
