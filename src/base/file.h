/* Whole files in, whole files out. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/path.h"
#include <stdio.h>
#include <sys/types.h>

struct bytes {
    uint8_t *data; /* from malloc */
    size_t size;
};

/* Reads a file, or a pipe of up to 512 MiB, that has at most `limit` bytes. A NUL follows them. */
ob_status file_read(struct bytes *contents, const char *path, size_t limit, ob_error *error);

/* The size of a regular file, which has to be within `limit`. */
ob_status file_measure(size_t *size, const char *path, size_t limit, ob_error *error);

/* Not a pipe or a device, where reading may wait for ever, and takes the bytes away. */
bool file_is_regular(const char *path);

/* A pipe, a device or one of our own descriptors, none of which can be replaced. */
bool file_is_stream(const char *path);

/* Reads the start of a regular file. False for any other, or if it is shorter. */
bool file_peek(void *start, size_t size, const char *path);

/* Replaces a file, so that it appears whole or not at all. A new one gets `mode`, less umask. */
ob_status file_write(const char *path, const void *data, size_t size, mode_t mode, ob_error *error);

ob_status file_copy(const char *from, const char *to, mode_t mode, ob_error *error);

/* It may exist already. */
ob_status file_make_folder(const char *path, ob_error *error);

/* As file_write, for a file that is written bit by bit. */
struct draft {
    FILE *out;
    const char *path;
    struct path scratch; /* empty if the file is a stream, and is written in place */
    bool is_nameless;    /* it gets the name `scratch` only when it is whole */
};

ob_status draft_open(struct draft *draft, const char *path, mode_t mode, ob_error *error);

/* Puts it in place, unless a write has failed. Either way it is closed. */
ob_status draft_finish(struct draft *draft, ob_error *error);
void draft_discard(struct draft *draft);

#endif
