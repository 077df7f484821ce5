/* The side files of the modules that a profile has seen. */
#ifndef RUN_PROFILER_SIDE_FILES_H
#define RUN_PROFILER_SIDE_FILES_H

#include "base/table.h"
#include "pack/packed.h"
#include "profile/recorder.h"

/* Start from all zeros, and free it after the last save. */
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
