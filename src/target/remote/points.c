/*
 * Breakpoints and watchpoints.
 *
 * QEMU runs a page that has a breakpoint one instruction at a time, dozens of times slower, and a
 * small program is all on one page. So in a QEMU of our own an instruction is patched instead, with
 * one that stops the core by some other way. On MIPS that is sdbbp, which leads to a breakpoint in
 * the boot ROM. In Thumb it is a load, from a word that has a watchpoint.
 */
#include "target/remote/remote.h"

#include "base/error.h"
#include <inttypes.h>

enum {
    MIPS_SDBBP = 0x7000003f,
    THUMB_LOAD_NEXT = 0x4800, /* ldr r0, [pc]: most often more code, which nothing else loads */
};

bool is_among(const uint64_t *addresses, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

static bool is_thumb(const struct remote *remote)
{
    return remote->core == &cortex_m_core;
}

static uint64_t watched_by(uint64_t patch)
{
    return (patch + 4) & ~(uint64_t)3;
}

static ob_status ask(struct remote *remote, bool inserts, enum point_type type, uint64_t address,
                     uint64_t size, ob_error *error)
{
    struct client *client = &remote->client;
    TRY(client_ask(client, error, "%c%u,%" PRIx64 ",%" PRIx64, inserts ? 'Z' : 'z', type, address,
                   size));
    if (client_heard(client, "OK") || !inserts)
        return OB_OK;
    return FAIL(error, OB_ERROR_UNSUPPORTED, "%s has no %spoint to spare for 0x%" PRIx64,
                client->name, type < POINT_WRITE ? "break" : "watch", address);
}

static ob_status patch(struct remote *remote, struct point *point, bool inserts, ob_error *error)
{
    uint8_t bytes[8];
    store_ordered(bytes, point->size, is_thumb(remote) ? THUMB_LOAD_NEXT : MIPS_SDBBP,
                  remote->program.big_endian);
    if (inserts)
        TRY(client_read(&remote->client, point->address, point->covered, point->size, error));
    TRY(client_write(&remote->client, point->address, inserts ? bytes : point->covered, point->size,
                     error));
    return is_thumb(remote) ? ask(remote, inserts, POINT_READ, watched_by(point->address), 1, error)
                            : OB_OK;
}

static ob_status apply(struct remote *remote, struct point *point, bool inserts, ob_error *error)
{
    static const enum point_type types[] = {
        [BY_SOFTWARE] = POINT_SOFTWARE, [BY_HARDWARE] = POINT_HARDWARE, [BY_WATCH] = POINT_WRITE};
    return point->kind == BY_PATCH
               ? patch(remote, point, inserts, error)
               : ask(remote, inserts, types[point->kind], point->address, point->size, error);
}

static ob_status lift(struct remote *remote, size_t index, ob_error *error)
{
    struct point point = remote->points[index];
    remote->points[index] = remote->points[--remote->point_count];
    return apply(remote, &point, false, error);
}

ob_status points_lift(struct remote *remote, ob_range range, ob_error *error)
{
    bool is_all = range.size == UINT64_MAX;
    for (size_t i = remote->point_count; i-- > 0;) {
        const struct point *point = &remote->points[i];
        if (is_all || (point->kind != BY_WATCH &&
                       ranges_overlap(point->address, point->size, range.address, range.size)))
            TRY(lift(remote, i, error));
    }
    return OB_OK;
}

bool points_stop_at(const struct remote *remote, uint64_t address)
{
    for (const struct point *at = remote->points; at < remote->points + remote->point_count; at++)
        if (at->kind != BY_WATCH && at->address == address)
            return true;
    return false;
}

void points_hide(const struct remote *remote, uint64_t address, uint8_t *data, size_t size)
{
    for (const struct point *at = remote->points; at < remote->points + remote->point_count; at++)
        for (size_t i = 0; at->kind == BY_PATCH && i < at->size; i++)
            if (range_holds(address, size, at->address + i, 1))
                data[at->address + i - address] = at->covered[i];
}

ob_status points_unpatch(struct remote *remote, uint64_t watched, ob_error *error)
{
    for (struct point *at = remote->points; at < remote->points + remote->point_count; at++) {
        if (at->kind != BY_PATCH || watched_by(at->address) != watched)
            continue;
        TRY(apply(remote, at, false, error));
        at->kind = BY_HARDWARE;
        TRY(apply(remote, at, true, error));
    }
    return OB_OK;
}

/* ---- Which are wanted ---- */

/*
 * Start-up code may copy Thumb code over a patch in RAM. Hardware has few breakpoints, and only
 * those work in flash.
 */
static struct point breakpoint_at(const struct remote *remote, uint64_t address, bool is_code)
{
    const struct region *memory = machine_memory_at(remote->machine, address);
    bool is_ram = memory && memory->access & ACCESS_WRITE;
    bool patches =
        remote->qemu && is_code && memory &&
        (!is_thumb(remote) || (!is_ram && machine_memory_at(remote->machine, watched_by(address))));
    return (struct point){patches ? BY_PATCH : BY_HARDWARE, address,
                          remote->core->instruction_size};
}

static size_t list_wanted(const struct remote *remote, struct point *wanted)
{
    const ob_program *program = &remote->program;
    bool has_debug_vector = remote->qemu && !is_thumb(remote);
    size_t count = 0;
    for (size_t i = 0; i < remote->breakpoint_count; i++)
        wanted[count++] = breakpoint_at(remote, remote->breakpoints[i], true);
    for (size_t i = 0; i < remote->handler_count; i++)
        wanted[count++] = breakpoint_at(remote, remote->handlers[i], true);
    /* Under a probe, these instructions halt the core by themselves. */
    for (size_t i = 0; i < program->host_call_count && remote->client.is_qemu && !has_debug_vector;
         i++)
        wanted[count++] =
            breakpoint_at(remote, remote->host_calls[i], program->host_calls_are_sure);
    if (has_debug_vector)
        wanted[count++] = breakpoint_at(remote, MIPS_DEBUG_VECTOR, false);
    if (remote->doorbell.size)
        wanted[count++] = (struct point){BY_WATCH, remote->doorbell.address, remote->doorbell.size};
    if (remote->stack_guard.size)
        wanted[count++] =
            (struct point){BY_WATCH, remote->stack_guard.address, remote->stack_guard.size};
    return count;
}

static bool has_point(const struct point *points, size_t count, const struct point *point)
{
    for (const struct point *at = points; at < points + count; at++)
        if (at->address == point->address && (at->kind == BY_WATCH) == (point->kind == BY_WATCH))
            return true;
    return false;
}

static ob_status insert(struct remote *remote, struct point point, ob_error *error)
{
    ob_status status = apply(remote, &point, true, error);
    if (status == OB_ERROR_UNSUPPORTED && point.kind == BY_HARDWARE &&
        !description_flash(&remote->description, point.address, point.size)) {
        point.kind = BY_SOFTWARE;
        status = apply(remote, &point, true, error);
    }
    if (status == OB_OK)
        remote->points[remote->point_count++] = point;
    return status;
}

static void forget_handler(struct remote *remote, uint64_t address)
{
    for (size_t i = remote->handler_count; i-- > 0;)
        if (remote->handlers[i] == address)
            remote->handlers[i] = remote->handlers[--remote->handler_count];
}

ob_status points_place(struct remote *remote, ob_error *error)
{
    struct point wanted[MAX_POINTS];
    size_t count = list_wanted(remote, wanted);
    for (size_t i = remote->point_count; i-- > 0;)
        if (!has_point(wanted, count, &remote->points[i]))
            TRY(lift(remote, i, error));
    for (const struct point *at = wanted; at < wanted + count; at++) {
        if (has_point(remote->points, remote->point_count, at))
            continue;
        /* A run is right without the ones that only catch faults. */
        ob_status status = insert(remote, *at, error);
        if (status == OB_ERROR_UNSUPPORTED &&
            is_among(remote->handlers, remote->handler_count, at->address))
            forget_handler(remote, at->address);
        else
            TRY(status);
    }
    return OB_OK;
}
