/*
 * The record of code that comes or goes while a program runs. Addresses are used again, so a
 * profile needs these in order with its samples. It is whole words, and holds no pointer: a ring
 * can carry it as it is, and it stays true after the module has gone.
 */
#ifndef OUTBOARD_IMAGE_EVENT_H
#define OUTBOARD_IMAGE_EVENT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No instruction is at an odd address, so a ring can tell either from a sampled pc. */
#define OB_IMAGE_LOADED 0x4c000001
#define OB_IMAGE_UNLOADED 0x55000001

typedef struct ob_image_identity {
    uint32_t size; /* of the file, which is all that may hold its code */
    uint8_t id[8]; /* the build id, which its side file has too */
    char name[20]; /* the start of the file's name when it was packed, padded with NULs */
} ob_image_identity;

/* Numbers are in the CPU's byte order. */
typedef struct ob_image_event {
    uint32_t kind;
    uint32_t code; /* the address of the file, which instances share */
    uint32_t base; /* where this instance's address table ends, and its thunks and data start */
    ob_image_identity image;
} ob_image_event;

/*
 * Called before a module's first instruction and after its last. The loader's own does nothing,
 * and is a place for a breakpoint; a profiler defines it again.
 */
void ob_image_changed(const ob_image_event *event);

#ifdef __cplusplus
}
#endif

#endif
