/* The sampler's port for a machine, and what starts it in a program that knows nothing of it. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <inttypes.h>
#include <outboard/sampler.h>

enum { MIN_TICKS = 8, MAX_USUAL_RING_SIZE = 64 << 10 };

struct timer {
    const char *port, *vector; /* files of device/sampler */
    uint64_t address, multiplier, divider;
};

static uint64_t common_factor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Its divider is 0 if the machine has none. */
static struct timer timer_of(const ob_machine *machine, bool spares_systick)
{
    const struct region *clint = machine_device(machine, REGION_CLINT);
    uint64_t tim5 = machine->toolchain.tim5, factor = common_factor(tim5, machine->frequency);
    if (machine->family->kind == FAMILY_RISCV)
        return (struct timer){"port_riscv.c", "trap_riscv.S", clint ? clint->base : 0, 1,
                              clint ? clint->divider : 0};
    if (machine->family->kind == FAMILY_MIPS)
        return (struct timer){"port_mips.c", "trap_mips.S", 0, 1, 2};
    if (spares_systick)
        return (struct timer){"port_tim5.c", NULL, 0, tim5 / factor, machine->frequency / factor};
    return (struct timer){"port_systick.c", NULL, 0, 1, 1};
}

ob_status sampler_check(const ob_machine *machine, uint64_t period, ob_error *error)
{
    uint64_t divider = timer_of(machine, false).divider;
    uint64_t least = MAX(OB_SAMPLER_MIN_PERIOD, MIN_TICKS * divider);
    if (!divider)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s has no timer to take samples by; leave --sample out, and --profile counts "
                    "every cycle on the simulator%s",
                    machine->name,
                    machine->toolchain.runtime == RUNTIME_CORAL ? ", or use -m coral-soc" : "");
    if (period < least || period > OB_SAMPLER_MAX_PERIOD)
        return FAIL(error, OB_ERROR_ARGUMENT, "--sample takes from %s to %s cycles on %s, not %s",
                    grouped(least).text, grouped(OB_SAMPLER_MAX_PERIOD).text, machine->name,
                    grouped(period).text);
    return OB_OK;
}

bool sampler_gives_way(struct build *build, const char *line)
{
    if (!(build->libraries & libraries_named("sampler")) || build->spares_systick ||
        !strstr(line, "duplicate symbol: SysTick_Handler"))
        return false;
    return build->spares_systick = true;
}

/* A larger ring is emptied less often, but a sixteenth of the memory is all that it may take. */
static void describe_start(struct strings *options, const struct build *build,
                           const struct timer *timer)
{
    uint64_t size = MIN(build->machine->toolchain.data->size / 256 * 16, MAX_USUAL_RING_SIZE);
    strings_add(options, "-DOB_SAMPLER_SIZE=%" PRIu64, MAX(size, OB_SAMPLER_MIN_SIZE));
    strings_add(options, "-DOB_SAMPLER_PERIOD=%" PRIu64, build->options.sample_period);
    strings_add(options, "-DOB_SAMPLER_TIMER=0x%" PRIx64, timer->address);
    strings_add(options, "-DOB_SAMPLER_MULTIPLIER=%" PRIu64, timer->multiplier);
    strings_add(options, "-DOB_SAMPLER_DIVIDER=%" PRIu64, timer->divider);
}

static ob_status add_file(struct strings *link, const char *name, const struct strings *options,
                          const struct build *build, ob_error *error)
{
    struct strings sources = {0};
    struct path source = path_format("sampler/%s", name);
    strings_add(&sources, "%s", source.text);
    ADD(link, build_object_of(build, source.text).text);
    ob_status status = build_objects(&sources, options, build, error);
    strings_free(&sources);
    return status;
}

ob_status sampler_add(struct strings *link, const struct build *build, ob_error *error)
{
    const ob_machine *machine = build->machine;
    struct timer timer = timer_of(machine, build->spares_systick);
    if (!timer.multiplier || timer.multiplier > UINT8_MAX)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s uses SysTick, so the sampler needs a spare timer. On an STM32F4, set "
                    "toolchain.tim5 to that timer's hertz, in a simple ratio to the core's; on "
                    "another chip, add a port to the sources",
                    build->name);
    ADD(link, "-Wl,--start-lib"); /* the program may have a port of its own */
    TRY(add_file(link, timer.port, NULL, build, error));
    if (timer.vector)
        TRY(add_file(link, timer.vector, NULL, build, error));
    ADD(link, "-Wl,--end-lib");
    if (!build->options.sample_period)
        return OB_OK;

    struct strings options = {0};
    describe_start(&options, build, &timer);
    ob_status status = add_file(link, "automatic.c", &options, build, error);
    strings_free(&options);
    return status;
}
