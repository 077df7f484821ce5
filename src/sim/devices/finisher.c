/* SiFive's test finisher: a word written here ends the run. */
#include "sim/board.h"

enum { FINISHER_FAIL = 0x3333, FINISHER_PASS = 0x5555, FINISHER_RESET = 0x7777 };

static bool finisher_read(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                          uint64_t *value)
{
    (void)device, (void)by, (void)offset, (void)size;
    *value = 0;
    return true;
}

/* A reset ends the run in good order, as it does under QEMU's -no-reboot. */
static bool finisher_write(struct device *device, struct hart *by, uint64_t offset, unsigned size,
                           uint64_t value)
{
    (void)by;
    struct hart *hart = device->sim->harts;
    uint64_t command = value & 0xffff;
    if (offset == 0 && size >= 2 &&
        (command == FINISHER_FAIL || command == FINISHER_PASS || command == FINISHER_RESET)) {
        hart->stop.status = command == FINISHER_FAIL ? (int64_t)bit_field(value, 31, 16) : 0;
        hart_stop(hart, OB_STOP_FINISHED);
    }
    return true;
}

const struct device_model finisher_model = {finisher_read, finisher_write, NULL, false};
