/* Setting up, samples and events. */
#include "state.h"

typedef uintptr_t __attribute__((may_alias)) any_word;

struct ob_sampler ob_sampler;

/* Not in .bss, since the host writes it before start-up code runs. */
__attribute__((section(".data.ob_sampler_request"))) volatile ob_ring_request ob_sampler_request;

__attribute__((noinline)) void ob_sampler_full(void)
{
    __asm__ volatile("" : : : "memory");
}

bool ob_sampler_make_room(uint32_t size)
{
    for (bool has_asked = false; room_in(ob_sampler.ring) <= size; has_asked = true) {
        if (has_asked && !ob_sampler_request.waits)
            return false;
        ob_sampler_full();
    }
    return true;
}

void ob_sampler_interrupt(uintptr_t pc, uintptr_t link)
{
    ob_sampler_port_acknowledge();
    record_sample(pc, link);
    ob_sampler_port_start(next_interval());
}

/* ---- Events ---- */

/* Returns false if it would not leave more than `spare` bytes of room. */
static bool record_event(const any_word *words, uint32_t size, uint32_t spare)
{
    volatile ob_ring *ring = ob_sampler.ring;
    uintptr_t interrupts = mask_interrupts();
    bool fits = ring && ob_sampler_make_room(size + spare);
    if (fits) {
        uint32_t head = ring->head;
        for (uint32_t done = 0; done < size;) {
            for (uint32_t end = head + SLOT_SIZE; head < end; head += WORD_SIZE, done += WORD_SIZE)
                *word_at(ring, head) = done < size ? *words++ : 0;
            if (head == ring->size)
                head = 0;
        }
        ring->head = head;
    }
    restore_interrupts(interrupts);
    return fits;
}

/*
 * Only a gap may take the last slot. So if there is no room even for that, the ring ends in one,
 * and no sample is ever put down to a module that has gone.
 */
#define ROOM_FOR_A_GAP (2 * SLOT_SIZE)

struct ob_image_event;
void ob_image_changed(const struct ob_image_event *event);

void ob_image_changed(const struct ob_image_event *event)
{
    static const uintptr_t gap = OB_RING_GAP;
    if (!record_event((const any_word *)event, OB_RING_IMAGE_EVENT_SIZE, ROOM_FOR_A_GAP))
        record_event(&gap, sizeof gap, SLOT_SIZE);
}

void ob_sampler_switch(uintptr_t thread)
{
    const uintptr_t event[] = {OB_RING_SWITCHED, thread};
    ob_sampler.current = thread;
    record_event(event, sizeof event, RESERVE);
}

void ob_sampler_name(uintptr_t thread, const char *name)
{
    uintptr_t event[2 + OB_RING_NAME_SIZE / WORD_SIZE];
    event[0] = OB_RING_NAMED;
    event[1] = thread;
    for (int i = 0; i < OB_RING_NAME_SIZE; i++, name += *name != '\0')
        ((char *)(event + 2))[i] = *name;
    record_event(event, sizeof event, ROOM_FOR_A_GAP);
}

/* ---- Control ---- */

static void set_running(bool runs)
{
    uintptr_t interrupts = mask_interrupts(), event = runs ? OB_RING_STARTED : OB_RING_STOPPED;
    if (ob_sampler.ring && ob_sampler.is_running != runs) {
        ob_sampler.is_running = runs;
        record_event(&event, sizeof event, ROOM_FOR_A_GAP);
        if (!ob_sampler.is_shared)
            runs ? ob_sampler_port_start(ob_sampler.least) : ob_sampler_port_stop();
    }
    restore_interrupts(interrupts);
}

void ob_sampler_start(void)
{
    set_running(true);
}

void ob_sampler_stop(void)
{
    set_running(false);
}

bool ob_sampler_attach(const ob_sampler_config *config)
{
    enum { MIN_TICKS = 8 };
    struct ob_sampler *state = &ob_sampler;
    uint32_t period = ob_sampler_request.period ? ob_sampler_request.period : config->period;
    uintptr_t thread = (uintptr_t)ob_sampler_request.thread;
    uint32_t ticks = period, mask = UINT32_MAX;
    if (config->multiplier)
        ticks *= config->multiplier;
    if (config->divider)
        ticks /= config->divider;
    if (state->ring || config->size < OB_SAMPLER_MIN_SIZE || period < OB_SAMPLER_MIN_PERIOD ||
        period > OB_SAMPLER_MAX_PERIOD || ticks < MIN_TICKS)
        return false;

    /* With less than about a period of noise, a sample would be near the last one in some loop. */
    while (mask > 2 * ticks - ticks / 4)
        mask >>= 1;
    state->noise = OB_RING_MAGIC;
    state->mask = mask;
    state->least = ticks - mask / 2;
    state->thread = thread           ? (const uintptr_t *)thread
                    : config->thread ? (const volatile uintptr_t *)config->thread
                                     : &state->current;

    volatile ob_ring *ring = (ob_ring *)config->memory;
    ring->format = OB_RING_FORMAT;
    ring->word_size = WORD_SIZE;
    ring->period = period;
    ring->hertz = config->hertz;
    ring->anchor = (uint32_t)(uintptr_t)ob_sampler_full;
    ring->size = (uint32_t)((config->size - sizeof *ring) / SLOT_SIZE * SLOT_SIZE);
    ring->head = 0;
    ring->lost = 0;
    ring->tail = 0;
    ring->magic = OB_RING_MAGIC;
    ob_sampler_port_setup(config->timer);
    state->ring = ring;
    return true;
}
