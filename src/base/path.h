/* Paths, and where the files and programs that Outboard needs are. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include "base/util.h"
#include <glob.h>
#include <limits.h>
#include <outboard/base.h>

/* Returned by value, so that `path_format(...).text` can be an argument. */
struct path {
    char text[PATH_MAX];
};

/* A path that would be too long comes out empty, which no file has. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1);

struct path path_folder(const char *path);

/* With its links followed, even to a file that is yet to be made. */
struct path path_resolved(const char *path);

/* Nothing in `folder` is taken for a pattern. The result, even if empty, needs globfree. */
void path_glob(glob_t *found, const char *folder, const char *pattern);

/* One of the files that ship with the library: `machines`, `device` or the JIT plug-in. */
struct path path_of_resource(const char *name);

/* Searches PATH. If it is not there, the message names Debian's package. */
ob_status path_of_program(struct path *path, const char *name, const char *package,
                          ob_error *error);

#endif
