#include "base/file.h"

#include "base/error.h"
#include "base/text.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static ob_status cannot(const char *verb, const char *path, ob_error *error)
{
    return FAIL(error, OB_ERROR_FILE, "cannot %s %s: %s", verb, path, strerror(errno));
}

static ob_status too_large(const char *path, size_t limit, ob_error *error)
{
    return FAIL(error, OB_ERROR_FIT, "%s is larger than the limit of %s bytes", path,
                grouped(limit).text);
}

static ob_status read_all(struct bytes *contents, int file, const char *path, size_t limit,
                          ob_error *error)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return cannot("read", path, error);
    if ((uint64_t)about.st_size > limit)
        return too_large(path, limit, error);

    for (size_t capacity = (size_t)about.st_size + 4096;; capacity = MIN(2 * capacity, limit + 1)) {
        uint8_t *data = realloc(contents->data, capacity + 1);
        if (!data)
            return OUT_OF_MEMORY(error);
        contents->data = data;
        while (contents->size < capacity) {
            ssize_t count = read(file, data + contents->size, capacity - contents->size);
            if (count < 0)
                return cannot("read", path, error);
            contents->size += (size_t)count;
            data[contents->size] = 0;
            if (contents->size > limit)
                return too_large(path, limit, error);
            if (count == 0)
                return OB_OK;
        }
    }
}

ob_status file_read(struct bytes *contents, const char *path, size_t limit, ob_error *error)
{
    *contents = (struct bytes){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cannot("read", path, error);
    ob_status status = read_all(contents, file, path, limit, error);
    close(file);
    if (status != OB_OK) {
        free(contents->data);
        *contents = (struct bytes){0};
    }
    return status;
}

/* The file that writing to `path` replaces: a link's destination, not the link. */
static struct path destination_of(const char *path)
{
    struct path real;
    return realpath(path, real.text) ? real : path_format("%s", path);
}

/* Whether the path names a pipe, a device or one of our own descriptors: none can be replaced. */
static bool is_stream(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 &&
           (!S_ISREG(about.st_mode) || strncmp(path, "/dev/std", 8) == 0 ||
            strncmp(path, "/dev/fd/", 8) == 0);
}

ob_status ob_file_check_writable(const char *path, ob_error *error)
{
    struct stat about;
    if (stat(path, &about) == 0) {
        errno = EISDIR;
        if (S_ISDIR(about.st_mode) || access(path, W_OK) != 0)
            return cannot("write", path, error);
    } else if (errno != ENOENT || !*path) {
        return cannot("write", path, error);
    }
    struct path destination = destination_of(path);
    if (!is_stream(path) && access(dirname(destination.text), W_OK | X_OK) != 0)
        return cannot("write", path, error);
    return OB_OK;
}

/* A file with no name goes when the process does. Not every file system has them. */
static int create_draft(struct draft *draft, mode_t mode)
{
    struct path destination = destination_of(draft->path);
    const char *folder = dirname(destination.text);
    draft->scratch =
        path_format("%s/.outboard-%d-%.0f", folder, (int)gettid(), seconds_now() * 1e6);
    int file =
        access("/proc/self", F_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode) : -1;
    draft->is_nameless = file >= 0;
    return file >= 0 ? file
                     : open(draft->scratch.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

ob_status draft_open(struct draft *draft, const char *path, mode_t mode, ob_error *error)
{
    *draft = (struct draft){.path = path};
    TRY(ob_file_check_writable(path, error));
    struct stat old;
    int file =
        is_stream(path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : create_draft(draft, mode);
    if (file < 0)
        return cannot("write", path, error);
    if (draft->scratch.text[0] && stat(path, &old) == 0)
        fchmod(file, old.st_mode & 0777);
    draft->out = fdopen(file, "w");
    if (draft->out)
        return OB_OK;
    close(file);
    unlink(draft->scratch.text);
    return OUT_OF_MEMORY(error);
}

ob_status draft_finish(struct draft *draft, ob_error *error)
{
    bool written = fflush(draft->out) == 0 && !ferror(draft->out);
    if (written && draft->is_nameless)
        written = linkat(AT_FDCWD, path_format("/proc/self/fd/%d", fileno(draft->out)).text,
                         AT_FDCWD, draft->scratch.text, AT_SYMLINK_FOLLOW) == 0;
    written &= fclose(draft->out) == 0;
    if (written && (!draft->scratch.text[0] ||
                    rename(draft->scratch.text, destination_of(draft->path).text) == 0))
        return OB_OK;
    ob_status status = cannot("write", draft->path, error);
    unlink(draft->scratch.text);
    return status;
}

void draft_discard(struct draft *draft)
{
    fclose(draft->out);
    unlink(draft->scratch.text);
}

ob_status file_write(const char *path, const void *data, size_t size, mode_t mode, ob_error *error)
{
    struct draft draft;
    TRY(draft_open(&draft, path, mode, error));
    if (size)
        fwrite(data, 1, size, draft.out);
    return draft_finish(&draft, error);
}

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

struct path path_of_resource(const char *name)
{
    const char *home = getenv("OUTBOARD_HOME");
    if (home && *home)
        return path_format("%s/%s", home, name);

    /* They lie in a folder beside the library, wherever that has been moved. */
    Dl_info library = {.dli_fname = "."};
    dladdr((void *)path_of_resource, &library);
    struct path file = destination_of(library.dli_fname);
    return path_format("%s/outboard/%s", dirname(file.text), name);
}

const void *plugin_symbol(const char *name, ob_error *error)
{
    /* LLVM cannot be unloaded safely, so the handle is never closed. */
    void *plugin =
        dlopen(path_of_resource(PLUGIN_FILE).text, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    const void *symbol = plugin ? dlsym(plugin, name) : NULL;
    if (!symbol)
        error_set(error, OB_ERROR_SYSTEM, "%s", dlerror());
    return symbol;
}

ob_status file_copy(const char *from, const char *to, mode_t mode, ob_error *error)
{
    struct bytes file;
    TRY(file_read(&file, from, SIZE_MAX / 2, error));
    ob_status status = file_write(to, file.data, file.size, mode, error);
    free(file.data);
    return status;
}

ob_status find_program(struct path *path, const char *name, const char *package, ob_error *error)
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
