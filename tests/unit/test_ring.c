/*
 * The device's sampler, on the host. Its port is the TX49's, which drives a model of that timer's
 * registers, and Outboard's own reader is at the ring's other end.
 */
#include <stdint.h>

static void timer_write(uintptr_t address, uint32_t value);
#define OB_TX49_WRITE timer_write

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../device/sampler/port_tx49.c"
#include "../../device/sampler/sampler.c"
#include "../../device/sampler/sampler_drain.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "../random/dice.h"
#include "image/image.h"
#include "profile/profile.h"
#include "profile/ring.h"
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* ---- The model: channel 2 of a TX4937, as an interval timer. Its numbers are its own. ---- */

#define CHANNEL 0xff1ff200

static struct {
    uint32_t control, status, limit, interval_mode, divider;
    uint32_t count, phase;
} timer;

static void timer_write(uintptr_t address, uint32_t value)
{
    switch (address - CHANNEL) {
    case 0x00:
        timer.control = value;
        if ((value & 0xa0) == 0x20)
            timer.count = timer.phase = 0;
        break;
    case 0x04: timer.status &= value; break;
    case 0x08: timer.limit = value; break;
    case 0x10: timer.interval_mode = value; break;
    case 0x20: timer.divider = value & 7; break;
    default: fail_msg("there is no register at 0x%lx", (unsigned long)address);
    }
}

/* One cycle of IMBUSCLK. Returns the interrupt line. */
static bool timer_clock(void)
{
    bool counts = (timer.control & 0xc7) == 0xc0; /* on, divided, not external, and in this mode */
    if (counts && ++timer.phase == 2U << timer.divider) {
        timer.phase = 0;
        if (++timer.count == timer.limit) {
            timer.status |= 1;
            timer.count = timer.interval_mode & 1 ? 0 : timer.count;
        }
    }
    return timer.status & 1 && timer.interval_mode & 0x8000;
}

/* ---- Both ends ---- */

enum { PERIOD = 1000, MODULE_AT = 0x4000, MODULE_COUNT = 26 };

static const ob_image program = {.name = "firmware", .xlen = 64};
static struct ring_reader reader;
static struct {
    uint8_t bytes[8192];
    size_t size;
} sent;

static void place(void *context, const ob_image_event *event, uint64_t time)
{
    (void)context;
    if (event->kind == OB_IMAGE_UNLOADED)
        recorder_unload(reader.recorder, event->code, event->base, time);
    else
        recorder_load(reader.recorder,
                      &(struct placement){NULL,
                                          path_format("%.20s", event->image.name).text,
                                          {event->code, event->image.size},
                                          0,
                                          event->base},
                      time);
}

/* Whatever was there before is left in the timer and in the memory. Free what it returns. */
static void *begin(size_t size)
{
    void *memory = memset(malloc(size), 0xa5, size);
    timer.control = 0xe0, timer.status = 1, timer.count = 77777, timer.divider = 7;
    ob_sampler = (struct ob_sampler){0};
    reader = (struct ring_reader){NULL, &program, place};
    assert_int_equal(
        recorder_open(&reader.recorder, &(struct recording){"", "", ring_events}, NULL), 0);
    assert_true(ob_sampler_attach(&(ob_sampler_config){memory, size, PERIOD, 0, CHANNEL, 1, 2}));
    return memory;
}

static void keep(void *context, const void *bytes, size_t size)
{
    (void)context;
    memcpy(sent.bytes + sent.size, bytes, size);
    sent.size += size;
}

static ob_status read_sent(void)
{
    ob_ring header;
    ob_status status = ring_header_from(&header, sent.bytes, &program, NULL);
    return status ? status
                  : ring_read(&reader, &header, sent.bytes + sizeof header,
                              sent.size - sizeof header, NULL);
}

static void drain(void)
{
    sent.size = 0;
    ob_sampler_drain(keep, NULL);
    assert_int_equal(read_sent(), OB_OK);
}

static ob_profile finish(void)
{
    ob_profile profile;
    assert_int_equal(recorder_finish(&profile, reader.recorder, &(struct ending){0}, NULL), OB_OK);
    recorder_free(reader.recorder);
    return profile;
}

/* ---- Tests ---- */

static void the_tx49_port_interrupts_at_random_around_the_period(void **state)
{
    (void)state;
    enum { SAMPLES = 2000, LATENCY = 700 }; /* longer than some intervals are */
    void *memory = begin(4096);
    unsigned shortest = UINT_MAX, longest = 0, total = 0;
    for (int i = 0; i < 3 * PERIOD; i++)
        assert_false(timer_clock());

    ob_sampler_start();
    for (int i = 0; i < SAMPLES; i++) {
        unsigned interval = 1;
        while (!timer_clock())
            assert_in_range(++interval, 1, 2 * PERIOD);
        shortest = MIN(shortest, interval), longest = MAX(longest, interval), total += interval;
        for (int late = 0; late < LATENCY; late++)
            assert_true(timer_clock());
        ob_sampler_interrupt(ob_sampler_mips_pc(0x1000, i % 4 ? 0x400 : 0x80000400), 0);
        drain();
    }
    assert_in_range(total / SAMPLES, PERIOD - 15, PERIOD + 15);
    assert_in_range(shortest, PERIOD / 8, PERIOD * 9 / 16);
    assert_in_range(longest, PERIOD * 23 / 16, PERIOD * 15 / 8);

    while (!timer_clock())
        continue;
    ob_sampler_stop();
    for (int i = 0; i < 3 * PERIOD; i++)
        assert_false(timer_clock());

    ob_profile profile = finish();
    assert_int_equal(profile.counts.count, 3);
    for (uint32_t i = 1; i < profile.counts.count; i++) {
        const struct count *count = profile_count(&profile, i);
        bool in_slot = profile.locations.at[count->location].address == 0x1004;
        assert_int_equal(count->values[0], in_slot ? SAMPLES / 4 : SAMPLES * 3 / 4);
    }
    profile_close(&profile);
    free(memory);
}

static void announce(uint32_t kind, unsigned module)
{
    struct {
        _Alignas(uintptr_t) ob_image_event event;
    } padded = {{kind, MODULE_AT, 0, {4 * MODULE_COUNT, {0}, {(char)('a' + module)}}}};
    ob_image_changed(&padded.event);
}

/* Module n runs only at offset 4n, and only in thread n + 1. Returns how many samples it took. */
static uint64_t play(struct dice *dice, unsigned drain_odds)
{
    uint64_t taken = 0;
    for (unsigned turn = 0; turn < 300; turn++) {
        unsigned module = below(dice, MODULE_COUNT);
        announce(OB_IMAGE_LOADED, module);
        ob_sampler_name(module + 1, (const char[]){(char)('a' + module), 0});
        ob_sampler_switch(module + 1);
        for (unsigned left = below(dice, 12); left; left--, taken++) {
            ob_sampler_interrupt(MODULE_AT + 4 * module, 0);
            if (one_in(dice, drain_odds))
                drain();
        }
        announce(OB_IMAGE_UNLOADED, module);
    }
    drain();
    return taken;
}

static void whatever_is_lost_is_counted_and_nothing_goes_to_the_wrong_module(void **state)
{
    (void)state;
    uint64_t gaps = 0, named = 0, lossless = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct dice dice = {seed};
        void *memory = begin(OB_SAMPLER_MIN_SIZE + below(&dice, 4096));
        uint64_t taken = play(&dice, 1 + below(&dice, 40));
        ob_profile profile = finish();
        uint64_t counted = profile.about.lost;
        for (uint32_t i = 1; i < profile.counts.count; i++) {
            const struct count *count = profile_count(&profile, i);
            struct location location = profile.locations.at[count->location];
            int letter = 'a' + (int)(location.address % MODULE_AT / 4);
            const char *thread = profile_text(&profile, profile.threads.at[count->thread].name);
            counted += count->values[0];
            if (location.image)
                assert_int_equal(*profile_text(&profile, profile.images.at[location.image].name),
                                 letter);
            assert_true(location.image || reader.gaps);
            assert_true(thread[1] ? atoi(thread + strlen("thread")) == letter - 'a' + 1
                                  : *thread == letter);
            named += location.image && !thread[1];
        }
        assert_int_equal(counted, taken);
        gaps += reader.gaps != 0, lossless += !profile.about.lost;
        profile_close(&profile);
        free(memory);
    }
    assert_true(gaps > 20 && lossless > 20 && named > 2000);
}

static void a_damaged_ring_is_read_or_refused(void **state)
{
    (void)state;
    struct dice dice = {1};
    void *memory = begin(4096);
    unsigned refused = 0;
    for (int round = 0; round < 2000; round++) {
        announce(OB_IMAGE_LOADED, 0);
        ob_sampler_name(1, "a name that is too long");
        ob_sampler_interrupt(MODULE_AT, 0);
        announce(OB_IMAGE_UNLOADED, 0);
        drain();
        sent.bytes[below(&dice, sizeof(ob_ring) + 7 * SLOT_SIZE)] ^= 1 << below(&dice, 8);
        sent.size -= SLOT_SIZE * below(&dice, 2);
        refused += read_sent() == OB_ERROR_FORMAT;
    }
    assert_in_range(refused, 1000, 1500); /* the cut ones, and some of the others */
    ob_profile profile = finish();
    profile_close(&profile);
    free(memory);
}

static void a_bad_configuration_is_refused_and_leaves_the_sampler_idle(void **state)
{
    (void)state;
    static uintptr_t memory[128];
    const ob_sampler_config bad[] = {{memory, sizeof memory - 1, PERIOD},
                                     {memory, sizeof memory, OB_SAMPLER_MIN_PERIOD - 1},
                                     {memory, sizeof memory, OB_SAMPLER_MAX_PERIOD + 1},
                                     {memory, sizeof memory, PERIOD, .divider = PERIOD / 7}};
    ob_sampler = (struct ob_sampler){0};
    timer.control = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(ob_sampler_attach(&bad[i]));
        ob_sampler_start();
        ob_sampler_switch(1);
        announce(OB_IMAGE_LOADED, 0);
        assert_true(!timer.control && !memory[0] && !memory[1] && !memory[8]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tx49_port_interrupts_at_random_around_the_period),
        cmocka_unit_test(whatever_is_lost_is_counted_and_nothing_goes_to_the_wrong_module),
        cmocka_unit_test(a_damaged_ring_is_read_or_refused),
        cmocka_unit_test(a_bad_configuration_is_refused_and_leaves_the_sampler_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
