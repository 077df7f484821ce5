/* Modules in a program's address space. */
#ifndef RUN_MODULES_H
#define RUN_MODULES_H

#include "base/table.h"
#include "pack/packed.h"
#include "profile/recorder.h"

ob_status volume_check_room(const ob_machine *machine, const ob_volume *volume, ob_error *error);

/*
 * Has an image's lookups take in an instance, whose file and RAM are at those addresses. The image
 * takes the side file; with NULL, all of the module's code goes by the module's name.
 */
ob_status image_add_module(ob_image *image, ob_image *side_file, const ob_module_header *header,
                           uint32_t file, uint32_t ram, ob_error *error);

/* The side files that a profile has needed. Start from all zeros, and free it after the last save.
 */
struct side_files {
    TABLE(struct side_file {
        uint64_t id;
        ob_image *image; /* NULL if it was not found */
    })
    found;
};

/* Tells a recorder that one of the program's modules has come or gone. */
void side_files_record(struct side_files *files, struct recorder *recorder, const ob_image *program,
                       const ob_image_event *event, uint64_t time);
void side_files_free(struct side_files *files);

#endif
