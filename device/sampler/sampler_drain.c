/* Empties the ring from the device's side. */
#include "state.h"

void ob_sampler_drain(ob_sampler_send_fn *send, void *context)
{
    volatile ob_ring *ring = ob_sampler.ring;
    if (!ring)
        return;
    uint32_t head = ring->head, tail = ring->tail;
    uint32_t before_end = (head < tail ? ring->size : head) - tail, after = head < tail ? head : 0;

    /* Volatile, or a compiler would call memset. */
    volatile ob_ring header;
    header.magic = OB_RING_MAGIC;
    header.format = OB_RING_FORMAT;
    header.word_size = WORD_SIZE;
    header.period = ring->period;
    header.hertz = ring->hertz;
    header.anchor = ring->anchor;
    header.size = header.head = before_end + after;
    header.lost = ring->lost;
    header.tail = header.unused[0] = header.unused[1] = header.unused[2] = 0;
    send(context, (const void *)&header, sizeof header);
    if (before_end)
        send(context, (const void *)word_at(ring, tail), before_end);
    if (after)
        send(context, (const void *)word_at(ring, 0), after);
    ring->tail = head;
}
