/* Turns what the device's sampler has put in its ring into a profile. The device is not trusted. */
#ifndef PROFILE_RING_H
#define PROFILE_RING_H

#include "profile/recorder.h"
#include <outboard/image_event.h>
#include <outboard/sample_ring.h>

enum { MAX_RING_SIZE = 256 << 20 };

/*
 * The ring has no clock but its samples, so each of them, lost or not, counts as one period. Fill
 * in the members up to `context`.
 */
struct ring_reader {
    struct recorder *recorder;
    const ob_image *program;
    void (*image_changed)(void *context, const ob_image_event *event, uint64_t time);
    void (*thread_found)(void *context, uint64_t handle); /* may be NULL */
    void *context;

    uint64_t time;    /* of the last event */
    uint64_t horizon; /* of the next sample */
    uint64_t thread;
    uint64_t samples, gaps;
    uint32_t lost; /* as the last header had it */

    /* A handle may pass to a new thread, so `thread_found` hears of these again in each ring. */
    struct {
        uint64_t handle;
        bool is_stale;
    } found[64];
    size_t found_count;
    bool names_its_threads;
};

/* The `events` of a sampled recording. */
extern const char *const ring_events[];

/* Whether the bytes start as a ring does, in the program's byte order. There must be four. */
bool ring_starts_at(const void *bytes, const ob_image *program);

/* Checks every field. An error's message is to follow the words "the ring". */
ob_status ring_header_from(ob_ring *header, const void *bytes, const ob_image *program,
                           ob_error *error);

/* Where the records are, oldest first, as offsets from the first slot. The second may be empty. */
void ring_parts(ob_range parts[2], const ob_ring *header);

/* `records` are the two parts, joined. It records up to any damage. Messages are as above. */
ob_status ring_read(struct ring_reader *reader, const ob_ring *header, const uint8_t *records,
                    size_t size, ob_error *error);

/* Gives notice of losses that a report cannot show. `notice` may be NULL. */
void ring_warn(const struct ring_reader *reader, ob_notice_fn *notice, void *context);

#endif
