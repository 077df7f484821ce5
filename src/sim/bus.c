#include "sim/board.h"

#include "base/error.h"
#include "sim/check/checker.h"
#include <inttypes.h>

static struct bus_place locate_physical(struct sim *sim, uint64_t address)
{
    for (size_t i = 0; i < sim->machine->region_count; i++) {
        const struct region *region = &sim->machine->regions[i];
        uint64_t offset = address - region->base;
        if (offset < region->size)
            return (struct bus_place){region, address, region->size - offset,
                                      sim->memories[i] ? sim->memories[i] + offset : NULL,
                                      sim->memories[i] ? NULL : &sim->devices[i]};
    }
    return (struct bus_place){0};
}

/* A window ends early where a region or another window begins. */
static uint64_t window_extent(const struct sim *sim, const struct window_setting *window)
{
    uint64_t size = MIN(window->size - 1, low_mask(sim->machine->isa.xlen) - window->base) + 1;
    for (const struct region *at = sim->machine->regions;
         at < sim->machine->regions + sim->machine->region_count; at++)
        if (at->base > window->base)
            size = MIN(size, at->base - window->base);
    for (const struct window_setting *at = sim->windows; at < sim->windows + OB_WINDOW_COUNT; at++)
        if (at->size && at->base > window->base)
            size = MIN(size, at->base - window->base);
    return size;
}

/* A shared window ends where its target does. A hart's own has to fit whole. */
static struct bus_place look_through(struct sim *sim, const struct hart *hart,
                                     const struct window_setting *window, uint64_t offset)
{
    uint64_t room = locate_physical(sim, window->target).room, size = window_extent(sim, window);
    uint128_t shift = window->per_hart && hart ? (uint128_t)hart->id * window->scale : 0;
    if (window->per_hart ? !hart || shift + size > room : offset >= room)
        return (struct bus_place){0};
    struct bus_place place = locate_physical(sim, window->target + (uint64_t)shift + offset);
    place.room = MIN(place.room, size - offset);
    place.per_hart = window->per_hart;
    return place;
}

static const struct window_setting *window_at(const struct sim *sim, uint64_t address)
{
    for (const struct window_setting *at = sim->windows; at < sim->windows + OB_WINDOW_COUNT; at++)
        if (at->size && range_holds(at->base, window_extent(sim, at), address, 1))
            return at;
    return NULL;
}

struct bus_place bus_locate(struct sim *sim, const struct hart *hart, uint64_t address)
{
    struct bus_place place = locate_physical(sim, address);
    const struct window_setting *window = place.region ? NULL : window_at(sim, address);
    return window ? look_through(sim, hart, window, address - window->base) : place;
}

ob_status bus_check_window(struct sim *sim, const struct window_setting *window, ob_error *error)
{
    const struct region *hiding = locate_physical(sim, window->base).region;
    const struct window_setting *other = window_at(sim, window->base);
    if (window->base > low_mask(sim->machine->isa.xlen))
        return FAIL(error, OB_ERROR_FIT, "its base is beyond the harts' addresses");
    if (hiding)
        return FAIL(error, OB_ERROR_FIT,
                    "its base, 0x%" PRIx64 ", is inside %s, which would hide it", window->base,
                    hiding->name);
    if (other)
        return FAIL(error, OB_ERROR_FIT, "its base, 0x%" PRIx64 ", is inside window %td",
                    window->base, other - sim->windows);
    if (!locate_physical(sim, window->target).region)
        return FAIL(error, OB_ERROR_FIT, "its target, 0x%" PRIx64 ", is %s", window->target,
                    window_at(sim, window->target) ? "in another window"
                                                   : "in no memory or device");
    return OB_OK;
}

ob_status bus_check_hart(struct sim *sim, const struct hart *hart, ob_error *error)
{
    for (const struct window_setting *at = sim->windows; at < sim->windows + OB_WINDOW_COUNT; at++)
        if (at->size && at->per_hart && !look_through(sim, hart, at, 0).region)
            return FAIL(error, OB_ERROR_FIT, "for hart %u, window %td leads past the end of %s",
                        hart->id, at - sim->windows, locate_physical(sim, at->target).region->name);
    return OB_OK;
}

/* A device takes the widest words that it has and that the size allows. */
static ob_status access_device(struct bus_place place, struct hart *hart, enum direction direction,
                               ob_range range, uint8_t *data, ob_error *error)
{
    unsigned type = place.region->type;
    unsigned widest = type == REGION_REFSI_DMA || type == REGION_REFSI_COUNTERS ? 8 : 4;
    unsigned width = range.size % widest == 0 ? widest : range.size % 4 ? 1 : 4;
    for (size_t done = 0; done < range.size; done += width) {
        uint64_t value = direction == STORES ? load_le(data + done, width) : 0;
        if (!device_access(place.device, hart, direction,
                           place.physical + done - place.region->base, width, &value)) {
            const char *why = (hart ? &hart->refusal : &place.device->refusal)->text;
            return FAIL(error, OB_ERROR_FIT, "%s refuses the %s at 0x%" PRIx64 ": %s",
                        place.region->name, direction == LOADS ? "read" : "write",
                        range.address + done, *why ? why : "it has no such register");
        }
        if (direction == LOADS)
            store_le(data + done, width, value);
    }
    return OB_OK;
}

static ob_status check_is_memory(struct sim *sim, const struct hart *hart, ob_range range,
                                 ob_error *error)
{
    for (uint64_t done = 0; done < range.size;) {
        uint64_t address = range.address + done;
        struct bus_place place = bus_locate(sim, hart, address);
        const struct window_setting *window = window_at(sim, address);
        if (!place.host || address < range.address)
            return FAIL(error, OB_ERROR_FIT, "%s has no memory at 0x%" PRIx64 "%s",
                        sim->machine->name, address,
                        window && window->per_hart && !hart
                            ? " except for harts, whose window that is"
                            : "");
        done += place.room;
    }
    return OB_OK;
}

ob_status bus_access(struct sim *sim, struct hart *hart, enum direction direction, ob_range range,
                     void *data, ob_error *error)
{
    struct bus_place place = bus_locate(sim, hart, range.address);
    if (place.device && data && range.size <= place.room)
        return access_device(place, hart, direction, range, data, error);
    if (!place.host || range.size > place.room)
        TRY(check_is_memory(sim, hart, range, error));

    for (uint64_t done = 0, part; done < range.size; done += part) {
        place = bus_locate(sim, hart, range.address + done);
        part = MIN(range.size - done, place.room);
        if (direction == LOADS)
            memcpy((uint8_t *)data + done, place.host, part);
        else if (data)
            memcpy(place.host, (uint8_t *)data + done, part);
        else
            pages_zero(place.host, part);
        if (direction == STORES && sim->checker)
            checker_set_memory(sim->checker, (ob_range){place.physical, part}, true);
    }
    return OB_OK;
}
