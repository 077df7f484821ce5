/* The files that a program has open. It can reach only regular files beneath one folder. */
#ifndef RUN_HOST_FILES_H
#define RUN_HOST_FILES_H

#include "base/util.h"
#include <outboard/base.h>

enum file_kind { FILE_CLOSED, FILE_STDIN, FILE_STDOUT, FILE_STDERR, FILE_HOST };

struct guest_file {
    enum file_kind kind;
    int descriptor; /* of a FILE_HOST */
};

enum { MAX_GUEST_FILES = 64 };

struct guest_files {
    int folder; /* -1 for none */
    struct guest_file open[MAX_GUEST_FILES];
    int last_error;
    bool refused; /* it has asked for a file outside the folder, or there is none */
};

/* `folder` may be NULL. */
ob_status files_open(struct guest_files *files, const char *folder, ob_error *error);
void files_close(struct guest_files *files);

/* Closes them all, and opens the three standard streams as handles 0 to 2. */
void files_reset(struct guest_files *files);

/* NULL unless it is open. */
const struct guest_file *files_get(const struct guest_files *files, uint64_t handle);

/* These return a handle, a position or 0; or else an errno value, negated. */
int64_t files_add_stream(struct guest_files *files, enum file_kind kind);
int64_t files_add_constant(struct guest_files *files, const void *data, size_t size);
int64_t files_add_path(struct guest_files *files, const char *path, int flags);
int64_t files_drop(struct guest_files *files, uint64_t handle);
int64_t files_seek(struct guest_files *files, uint64_t handle, int64_t offset, int whence);
int64_t files_length(struct guest_files *files, uint64_t handle);
int64_t files_remove(struct guest_files *files, const char *path);
int64_t files_rename(struct guest_files *files, const char *from, const char *to);

#endif
