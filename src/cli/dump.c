#include "cli/dump.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ROW_BYTES = 16 };

/* ---- Hex ---- */

static void print_row(uint64_t address, const uint8_t *bytes, size_t count)
{
    printf("  0x%08" PRIx64, address);
    for (size_t i = 0; i < ROW_BYTES; i++) {
        fputs(i % 8 ? " " : "  ", stdout);
        if (i < count)
            printf("%02x", bytes[i]);
        else
            fputs("  ", stdout);
    }
    fputs("  |", stdout);
    for (size_t i = 0; i < count; i++)
        putchar(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
    puts("|");
}

/* From the session's memory if there is one, and otherwise from the file. */
static ob_status print_rows(ob_range range, const ob_image *image, ob_session *session,
                            ob_error *error)
{
    uint8_t row[ROW_BYTES], before[ROW_BYTES];
    bool skipping = false;
    int caught = signals_caught(); /* one that has ended the run does not end this */
    for (uint64_t done = 0; done < range.size && signals_caught() == caught; done += ROW_BYTES) {
        uint64_t address = range.address + done, left = range.size - done;
        size_t count = left < ROW_BYTES ? left : ROW_BYTES;
        ob_status status = session ? ob_session_read(session, address, row, count, error)
                                   : ob_image_read(image, address, row, count, error);
        if (status != OB_OK)
            return status;
        /* The last row is always shown, so that the end of the range is. */
        bool repeats = done && left > ROW_BYTES && memcmp(row, before, ROW_BYTES) == 0;
        if (!repeats)
            print_row(address, row, count);
        else if (!skipping)
            puts("  *");
        skipping = repeats;
        memcpy(before, row, count);
    }
    return OB_OK;
}

static ob_status dump(const char *text, const ob_image *image, ob_session *session)
{
    ob_range range;
    ob_error error;
    ob_status status = ob_image_range(&range, image, text, &error);
    if (status == OB_OK && !session)
        status = ob_image_read(image, range.address, NULL, range.size, &error);
    if (status == OB_OK) {
        show("%s:", text);
        status = print_rows(range, image, session, &error);
    }
    succeeded_for("--dump", text, status, &error);
    return status;
}

ob_status dump_image(const ob_image *image, const char *text)
{
    return dump(text, image, NULL);
}

/* ---- Around a run ---- */

/* 0 if it is not in a memory. */
static uint64_t room_in_memory(const ob_machine *machine, uint64_t address)
{
    ob_region region;
    for (size_t i = 0; ob_machine_region(&region, machine, i); i++)
        if (strcmp(region.type, "memory") == 0 && address - region.base < region.size)
            return region.size - (address - region.base);
    return 0;
}

/* Devices are left out, since to read a register may be to change it. */
static bool check_dump(const char *text, const ob_image *image, const ob_machine *machine,
                       ob_session *session)
{
    ob_range range;
    ob_error error;
    if (!succeeded_for("--dump", text, ob_image_range(&range, image, text, &error), &error))
        return false;
    if (!room_in_memory(machine, range.address) &&
        ob_session_map(&(void *){NULL}, session, range, NULL) == OB_OK)
        return true; /* it is behind a window */
    for (uint64_t done = 0, room; done < range.size; done += room)
        if (!(room = room_in_memory(machine, range.address + done)))
            return complain("--dump %s: %s has no memory at 0x%" PRIx64, text,
                            ob_machine_name(machine), range.address + done);
    return true;
}

bool dumps_check(const struct list *ranges, const ob_image *image, const ob_machine *machine,
                 ob_session *session)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (!check_dump(ranges->items[i], image, machine, session))
            return false;
    return true;
}

bool dumps_print(const struct list *ranges, const ob_image *image, ob_session *session)
{
    bool ok = true;
    for (size_t i = 0; i < ranges->count; i++)
        ok &= dump(ranges->items[i], image, session) == OB_OK;
    return ok;
}

/* ---- Code ---- */

static void print_code_line(void *context, const ob_code_line *line)
{
    (void)context;
    int digits = 2 * (int)line->length;
    if (line->label)
        show("%s:", line->label);
    if (line->file)
        show("  ; %s:%u%s%s", line->file, line->line, line->source ? "  " : "",
             line->source ? line->source : "");
    show("  0x%08" PRIx64 "  %0*" PRIx32 "%*s  %s", line->address, digits, line->bits, 8 - digits,
         "", line->text);
}

ob_status disassemble_image(const ob_image *image, const char *text)
{
    ob_range range;
    ob_error error;
    ob_status status = ob_image_range(&range, image, text, &error);
    if (status == OB_OK)
        status = ob_image_disassemble(image, range, print_code_line, NULL, &error);
    succeeded_for("--disassemble", text, status, &error);
    return status;
}
