/* Modules in a program's address space. */
#ifndef RUN_MODULES_H
#define RUN_MODULES_H

#include "pack/packed.h"

ob_status volume_check_room(const ob_machine *machine, const ob_volume *volume, ob_error *error);

/*
 * Has an image's lookups take in an instance, whose file and RAM are at those addresses. The image
 * takes the side file; with NULL, all of the module's code goes by the module's name.
 */
ob_status image_add_module(ob_image *image, ob_image *side_file, const ob_module_header *header,
                           uint32_t file, uint32_t ram, ob_error *error);

#endif
