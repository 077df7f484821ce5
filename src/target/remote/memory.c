/*
 * Memory behind a GDB server. Servers say OK to writes that go nowhere, so what is loaded is read
 * back. A probe programs and sums flash with code that it runs in the core's RAM; so where there is
 * flash, every write waits for the start, and flash goes first.
 */
#include "target/remote/remote.h"

#include "base/error.h"
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    CHUNK = 65536,
    ERASED = 0xff,
    WORTH_SUMMING = 1024, /* bytes */
};

static void report(const struct remote *remote, ob_transit transit)
{
    if (remote->options->moving && transit.range.size > CHUNK)
        remote->options->moving(remote->options->context, &transit);
}

/* Copies whatever part of `from` lies within `to`. */
static void overlay(uint8_t *to, ob_range range, const struct pending_write *from)
{
    if (!ranges_overlap(range.address, range.size, from->address, from->size))
        return;
    uint64_t start = MAX(range.address, from->address);
    memcpy(to + (start - range.address), from->data + (start - from->address),
           MIN(range.size - (start - range.address), from->size - (start - from->address)));
}

void remote_forget_blocks(struct remote *remote)
{
    for (size_t i = 0; i < COUNT_OF(remote->kept); i++)
        remote->kept[i].valid = false;
}

/* What is kept has no patches in it, so it stays true as they come and go. */
static bool read_kept(struct remote *remote, uint64_t address, void *data, size_t size)
{
    const size_t block_size = sizeof remote->kept->bytes;
    struct kept_block *block =
        &remote->kept[hash_mix(0, address / block_size) % COUNT_OF(remote->kept)];
    uint64_t start = address - address % block_size;
    if (size > sizeof(uint64_t) || !range_holds(start, block_size, address, size) ||
        machine_memory_run(remote->machine, start, block_size) != block_size)
        return false;
    if (!block->valid || block->address != start) {
        block->address = start;
        block->valid = client_read(&remote->client, start, block->bytes, block_size, NULL) == OB_OK;
        points_hide(remote, start, block->bytes, block_size);
    }
    memcpy(data, block->bytes + (address - start), size);
    return block->valid;
}

ob_status remote_read(struct remote *remote, uint64_t address, void *data, size_t size,
                      ob_error *error)
{
    ob_range range = {address, size};
    for (size_t done = read_kept(remote, address, data, size) ? size : 0; done < size;
         done += CHUNK) {
        report(remote, (ob_transit){range, done});
        TRY(client_read(&remote->client, address + done, (uint8_t *)data + done,
                        MIN(size - done, CHUNK), error));
    }
    report(remote, (ob_transit){range, size});
    points_hide(remote, address, data, size);
    for (const struct pending_write *at = remote->pending; at; at = at->next)
        overlay(data, range, at);
    return OB_OK;
}

ob_status remote_read_number(struct remote *remote, uint64_t *value, uint64_t address, size_t size,
                             ob_error *error)
{
    uint8_t bytes[8];
    assert(size && size <= sizeof bytes);
    TRY(remote_read(remote, address, bytes, size, error));
    *value = load_ordered(bytes, size, remote->program.big_endian);
    return OB_OK;
}

static ob_status verify(struct remote *remote, uint64_t address, const uint8_t *data, size_t size,
                        ob_error *error)
{
    uint8_t held[CHUNK];
    for (size_t done = 0; done < size; done += CHUNK) {
        size_t part = MIN(size - done, CHUNK), at = 0;
        TRY(client_read(&remote->client, address + done, held, part, error));
        if (memcmp(held, data + done, part) == 0)
            continue;
        while (held[at] == data[done + at])
            at++;
        return FAIL(error, OB_ERROR_FIT,
                    "%s does not keep what is written to 0x%" PRIx64
                    ": it reads 0x%02x, not 0x%02x. Does its board have the memories of %s?",
                    remote->client.name, address + done + at, held[at], data[done + at],
                    remote->machine->name);
    }
    return OB_OK;
}

/* ---- RAM, and whatever else takes plain writes ---- */

/* Neither a device's register nor the few bytes that answer a host call are read back. */
static ob_status write_ram(struct remote *remote, uint64_t address, const uint8_t *data,
                           size_t size, ob_error *error)
{
    bool verifies = machine_memory_run(remote->machine, address, size) == size &&
                    (!remote->has_started || size > WORTH_SUMMING);
    ob_range range = {address, size};
    for (size_t done = 0; done < size; done += CHUNK) {
        size_t part = MIN(size - done, CHUNK);
        report(remote, (ob_transit){range, done, true});
        TRY(client_write(&remote->client, address + done, data + done, part, error));
        if (verifies)
            TRY(verify(remote, address + done, data + done, part, error));
    }
    report(remote, (ob_transit){range, size, true});
    return OB_OK;
}

static ob_status write_around_flash(struct remote *remote, const struct pending_write *write,
                                    ob_error *error)
{
    for (uint64_t done = 0; done < write->size;) {
        uint64_t address = write->address + done, left = write->size - done;
        const struct flash_area *area = description_flash(&remote->description, address, left);
        uint64_t before = area ? MAX(area->start, address) - address : left;
        TRY(write_ram(remote, address, write->data + done, before, error));
        done += area ? area->start + area->size - address : left;
    }
    return OB_OK;
}

/* ---- Flash ---- */

/* The first range of a sector, from `from` on, that no pending write covers. It may be empty. */
static ob_range next_gap(const struct remote *remote, uint64_t from, uint64_t end)
{
    for (const struct pending_write *at = remote->pending; at && from < end;) {
        bool covers = range_holds(at->address, at->size, from, 1);
        from = covers ? MIN(at->address + at->size, end) : from;
        at = covers ? remote->pending : at->next;
    }
    for (const struct pending_write *at = remote->pending; at; at = at->next)
        if (at->address > from)
            end = MIN(end, at->address);
    return (ob_range){from, end - from};
}

/* What is there already, such as a file system, stays. Most often that is nothing. */
static ob_status compose_sector(struct remote *remote, ob_range sector, uint8_t *bytes,
                                ob_error *error)
{
    uint64_t end = sector.address + sector.size;
    memset(bytes, ERASED, sector.size);
    for (ob_range gap = {sector.address};
         (gap = next_gap(remote, gap.address + gap.size, end)).size;) {
        uint8_t *place = bytes + (gap.address - sector.address);
        bool is_erased = false;
        if (gap.size > WORTH_SUMMING)
            TRY(client_compare(&remote->client, &is_erased, gap.address, place, gap.size, error));
        if (!is_erased)
            TRY(client_read(&remote->client, gap.address, place, gap.size, error));
    }
    for (const struct pending_write *at = remote->pending; at; at = at->next)
        overlay(bytes, sector, at);
    return OB_OK;
}

static ob_status check_flash_reply(const struct remote *remote, const char *verb, ob_range sector,
                                   ob_error *error)
{
    if (client_heard(&remote->client, "OK"))
        return OB_OK;
    return FAIL(error, OB_ERROR_SYSTEM,
                "%s cannot %s the flash at 0x%" PRIx64
                "; is it protected? The server's log may say",
                remote->client.name, verb, sector.address);
}

/* A sector that would not change is spared the wear. */
static ob_status program_sector(struct remote *remote, ob_range sector, uint8_t *bytes,
                                ob_error *error)
{
    struct client *client = &remote->client;
    bool same;
    TRY(compose_sector(remote, sector, bytes, error));
    TRY(client_compare(client, &same, sector.address, bytes, sector.size, error));
    if (same)
        return OB_OK;
    size_t used = sector.size;
    while (used && bytes[used - 1] == ERASED)
        used--;
    used = MIN(round_up(used, 8), sector.size);

    report(remote, (ob_transit){sector, 0, true});
    TRY(client_ask(client, error, "vFlashErase:%" PRIx64 ",%" PRIx64, sector.address, sector.size));
    TRY(check_flash_reply(remote, "erase", sector, error));
    TRY(client_write_flash(client, sector.address, bytes, used, error));
    TRY(client_ask(client, error, "vFlashDone"));
    TRY(check_flash_reply(remote, "program", sector, error));
    report(remote, (ob_transit){sector, sector.size, true});
    TRY(client_compare(client, &same, sector.address, bytes, sector.size, error));
    return same ? OB_OK : verify(remote, sector.address, bytes, sector.size, error);
}

/* The first sector of the area, from `from` on, that a pending write touches. It may be empty. */
static ob_range next_sector(const struct remote *remote, const struct flash_area *area,
                            uint64_t from)
{
    uint64_t end = area->start + area->size, first = end;
    for (const struct pending_write *at = remote->pending; at; at = at->next)
        if (ranges_overlap(at->address, at->size, from, end - from))
            first = MIN(first, MAX(at->address, from));
    return (ob_range){first - (first - area->start) % area->sector_size,
                      first < end ? area->sector_size : 0};
}

static ob_status program_area(struct remote *remote, const struct flash_area *area, ob_error *error)
{
    uint8_t *bytes = malloc(area->sector_size);
    ob_status status = bytes ? OB_OK : OUT_OF_MEMORY(error);
    for (ob_range sector = {area->start};
         status == OB_OK &&
         (sector = next_sector(remote, area, sector.address + sector.size)).size;)
        status = program_sector(remote, sector, bytes, error);
    free(bytes);
    return status;
}

void remote_drop_pending(struct remote *remote)
{
    while (remote->pending) {
        struct pending_write *next = remote->pending->next;
        free(remote->pending);
        remote->pending = next;
    }
}

ob_status remote_flush(struct remote *remote, ob_error *error)
{
    ob_status status = OB_OK;
    for (size_t i = 0; remote->pending && i < remote->description.flash_count && status == OB_OK;
         i++)
        status = program_area(remote, &remote->description.flash[i], error);
    for (const struct pending_write *at = remote->pending; at && status == OB_OK; at = at->next)
        status = write_around_flash(remote, at, error);
    remote_forget_blocks(remote);
    remote_drop_pending(remote);
    return status;
}

ob_status remote_write(struct remote *remote, uint64_t address, const void *data, size_t size,
                       ob_error *error)
{
    const struct description *description = &remote->description;
    bool waits = description_flash(description, address, size) || remote->pending ||
                 (description->flash_count && !remote->has_started &&
                  machine_memory_at(remote->machine, address));
    remote_forget_blocks(remote);
    TRY(points_lift(remote, (ob_range){address, size}, error));
    if (!waits || !size)
        return write_ram(remote, address, data, size, error);

    struct pending_write *write = malloc(sizeof *write + size), **link = &remote->pending;
    if (!write)
        return OUT_OF_MEMORY(error);
    *write = (struct pending_write){NULL, address, size};
    memcpy(write->data, data, size);
    while (*link)
        link = &(*link)->next;
    *link = write;
    return OB_OK;
}
