/* RefSi's performance counters: a view of each hart's own, and as many that are plain storage. */
#include "sim/board.h"

#include "sim/csr.h"

static bool access_counter(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                           uint64_t *value, bool writes)
{
    unsigned slot = offset / 8 % COUNTER_SLOTS;
    bool shared = offset / 8 >= COUNTER_SLOTS;
    if (size < 4 || (writes && offset % 8))
        return device_refuse(device, by, "a counter takes 4 or 8 bytes, and is written whole");
    if (!shared && !by)
        return device_refuse(
            device, by, "each hart has its own of the first 32 counters, so one has to be named");

    uint64_t *storage = &device->state.counters.shared[slot];
    if (writes && shared) {
        __atomic_store_n(storage, *value, __ATOMIC_RELAXED);
    } else if (writes) {
        hart_set_counter(by, slot, *value);
    } else {
        uint64_t whole =
            shared ? __atomic_load_n(storage, __ATOMIC_RELAXED) : hart_counter(by, slot);
        *value = whole >> offset % 8 * 8 & low_mask(8 * size);
    }
    return true;
}

static bool counters_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                          uint64_t *value)
{
    return access_counter(device, by, offset, size, value, false);
}

static bool counters_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                           uint64_t value)
{
    return access_counter(device, by, offset, size, &value, true);
}

const struct device_model refsi_counters_model = {counters_read, counters_write, NULL, false};
