/* A machine: the core, memories, devices, timing and toolchain that one INI file describes. */
#ifndef OUTBOARD_MACHINE_H
#define OUTBOARD_MACHINE_H

#include <outboard/base.h>
#include <outboard/image.h>

typedef struct ob_machine ob_machine;

/* A memory or a device. The strings belong to the machine. */
typedef struct ob_region {
    const char *name;
    const char *type; /* "memory", or the device model */
    uint64_t base, size;
} ob_region;

/*
 * Opens a built-in machine by name, or a machine file by path. `settings` is NULL, or a
 * NULL-terminated list of "SECTION.KEY=VALUE" changes.
 */
OB_API ob_status ob_machine_open(ob_machine **machine, const char *name,
                                 const char *const *settings, ob_error *error);

/* Opens the machine recorded in the image or, without one, virt32 or virt64 if it fits there. */
OB_API ob_status ob_machine_for_image(ob_machine **machine, const ob_image *image,
                                      const char *const *settings, ob_error *error);

/* Opens a copy of a machine, with further settings. No file is read again. */
OB_API ob_status ob_machine_vary(ob_machine **variant, const ob_machine *machine,
                                 const char *const *settings, ob_error *error);

OB_API void ob_machine_free(ob_machine *machine);

/* Calls `visit` with each built-in machine, in order of name. */
OB_API ob_status ob_machine_each(void (*visit)(void *context, const ob_machine *machine),
                                 void *context, ob_error *error);

OB_API const char *ob_machine_name(const ob_machine *machine);
OB_API const char *ob_machine_description(const ob_machine *machine);
OB_API const char *ob_machine_isa(const ob_machine *machine);
OB_API unsigned ob_machine_harts(const ob_machine *machine);
OB_API unsigned ob_machine_vlen(const ob_machine *machine); /* 0 without vectors */

/* The machine as one self-contained file, with its settings applied. */
OB_API const char *ob_machine_text(const ob_machine *machine);

/* The index-th file that it was read from, not counting built-in ones; NULL past the last. */
OB_API const char *ob_machine_file(const ob_machine *machine, size_t index);

/* Describes the index-th region. Returns false past the last. */
OB_API bool ob_machine_region(ob_region *region, const ob_machine *machine, size_t index);

#endif
