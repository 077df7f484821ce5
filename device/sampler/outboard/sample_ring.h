/*
 * The ring that the sampler fills and Outboard reads. For C and for assembly. docs/formats.md
 * describes it.
 *
 * Numbers are in the CPU's byte order. After the header come slots of three words, each as wide as
 * a pointer. A sample is one slot: pc, link register, thread. An event starts with an odd number,
 * which no pc is, and takes whole slots. It may wrap around the ring's end.
 */
#ifndef OUTBOARD_SAMPLE_RING_H
#define OUTBOARD_SAMPLE_RING_H

#define OB_RING_MAGIC 0x53424f7f /* "\177OBS", if the CPU is little-endian */
#define OB_RING_FORMAT 1

#define OB_RING_SLOT_WORDS 3

/* Besides these there are OB_IMAGE_LOADED and OB_IMAGE_UNLOADED, which start an ob_image_event. */
#define OB_RING_STARTED 0x47000001
#define OB_RING_STOPPED 0x48000001
#define OB_RING_SWITCHED 0x54000001 /* then the thread */
#define OB_RING_NAMED 0x4e000001    /* then the thread, and its name, padded with NULs */
#define OB_RING_GAP 0x58000001      /* a load or an unload found no room */

#define OB_RING_NAME_SIZE 16
#define OB_RING_IMAGE_EVENT_SIZE 44

#ifndef __ASSEMBLER__
#include <stdint.h>

/* Offsets count from the first slot. The ring is empty when `head` is `tail`. */
typedef struct ob_ring {
    uint32_t magic;
    uint16_t format, word_size;
    uint32_t period; /* the mean cycles from one sample to the next */
    uint32_t hertz;  /* cycles in a second; 0 if that is not known */
    uint32_t anchor; /* the address of ob_sampler_full, by which the wrong program is known */
    uint32_t size;   /* of all the slots */
    uint32_t head;   /* the offset after the newest record */
    uint32_t lost;   /* samples that have found no room, ever */

    /* Only the reader writes this. It has 16 bytes to itself, since some buses write no less. */
    uint32_t tail, unused[3];
} ob_ring;

/* What a host that runs the program asks of it, in the variable ob_sampler_request. */
typedef struct ob_ring_request {
    uint32_t period; /* in place of the program's own choice, unless it is 0 */
    uint32_t waits;  /* when the ring is full, for a host that reads it while the core runs */
    uint64_t thread; /* the address of the variable that tells threads apart; or 0 */
} ob_ring_request;
#endif

#endif
