/* Whole files in, whole files out. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/util.h"
#include <limits.h>
#include <outboard/base.h>
#include <stdio.h>
#include <sys/types.h>

struct bytes {
    uint8_t *data; /* from malloc */
    size_t size;
};

/* Reads a file or a pipe of at most `limit` bytes. A NUL follows the data. */
ob_status file_read(struct bytes *contents, const char *path, size_t limit, ob_error *error);

/* Replaces a file, so that it appears whole or not at all. A new one gets `mode`, less umask. */
ob_status file_write(const char *path, const void *data, size_t size, mode_t mode, ob_error *error);

ob_status file_copy(const char *from, const char *to, mode_t mode, ob_error *error);

struct path {
    char text[PATH_MAX];
};

/* The same for a file that is written bit by bit. */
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

/* A path that would be too long comes out empty, which no file has. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1);

/* One of the files that ship with the library: `machines`, `device` or the JIT plug-in. */
struct path path_of_resource(const char *name);

/* Searches PATH. If it is not there, the message names Debian's package. */
ob_status find_program(struct path *path, const char *name, const char *package, ob_error *error);

#define PLUGIN_FILE "jit.so"

/* Loads the plug-in, which holds all that needs LLVM, and finds a symbol in it. NULL on failure. */
const void *plugin_symbol(const char *name, ob_error *error);

#endif
