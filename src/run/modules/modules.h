/* Modules in a program's address space. */
#ifndef RUN_MODULES_MODULES_H
#define RUN_MODULES_MODULES_H

#include "pack/packed.h"
#include "run/session.h"

static inline uint64_t module_id(const ob_module_header *header)
{
    return load_le(header->image.id, sizeof header->image.id);
}

/* ---- volume.c ---- */

ob_status volume_check_room(const ob_machine *machine, const ob_volume *volume, ob_error *error);

/* ---- instances.c ---- */

/*
 * Has an image's lookups take in an instance, whose file and RAM are at those addresses. The image
 * takes the side file; with NULL, all of the module's code goes by the module's name.
 */
ob_status image_add_module(ob_image *image, ob_image *side_file, const ob_module_header *header,
                           uint32_t file, uint32_t ram, ob_error *error);

/* Looks in the image's side folders, beside it and in the current folder. NULL if it is in none. */
ob_image *side_file_find(const ob_image *image, const ob_module_header *header);

/* ---- discovery.c ---- */

/* The image for the session to use in place of `image`: a copy, if modules may join it. */
const ob_image *modules_expect(ob_session *session, const ob_image *image);

/* Adds to the session's image any modules that the program has loaded by now. */
void modules_discover(ob_session *session);
void modules_forget(ob_session *session);

#endif
