#include "base/path.h"

#include "base/error.h"
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof path.text, format, arguments) >= (int)sizeof path.text)
        path.text[0] = '\0';
    va_end(arguments);
    return path;
}

struct path path_folder(const char *path)
{
    struct path copy = path_format("%s", path);
    return path_format("%s", dirname(copy.text));
}

struct path path_resolved(const char *path)
{
    struct path real, link = {0};
    if (realpath(path, real.text))
        return real;
    if (errno != ENOENT || readlink(path, link.text, sizeof link.text - 1) < 0)
        return path_format("%s", path);
    if (*link.text != '/')
        link = path_format("%s/%s", path_folder(path).text, link.text);
    return path_resolved(link.text);
}

void path_glob(glob_t *found, const char *folder, const char *pattern)
{
    struct path escaped = {0};
    for (size_t to = 0; *folder && to + 2 < sizeof escaped.text; folder++) {
        if (strchr("*?[]{},\\", *folder))
            escaped.text[to++] = '\\';
        escaped.text[to++] = *folder;
    }
    *found = (glob_t){0};
    glob(path_format("%s/%s", escaped.text, pattern).text, GLOB_BRACE, NULL, found);
}

struct path path_of_resource(const char *name)
{
    const char *home = getenv("OUTBOARD_HOME");
    if (home && *home)
        return path_format("%s/%s", home, name);

    /* They lie in a folder beside the library, wherever that has been moved. */
    Dl_info library = {.dli_fname = "."};
    dladdr((void *)path_of_resource, &library);
    struct path folder = path_folder(path_resolved(library.dli_fname).text);
    return path_format("%s/outboard/%s", folder.text, name);
}

ob_status path_of_program(struct path *path, const char *name, const char *package, ob_error *error)
{
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin"; *folders; folders += strspn(folders, ":")) {
        int length = (int)strcspn(folders, ":");
        *path = path_format("%.*s/%s", length, folders, name);
        if (*folders == '/' && access(path->text, X_OK) == 0)
            return OB_OK;
        folders += length;
    }
    return FAIL(error, OB_ERROR_NOT_FOUND, "cannot find %s; install the package %s", name, package);
}
