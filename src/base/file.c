#include "base/file.h"

#include "base/error.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe or a device does not say how much is coming, and it may never end. */
enum { MAX_STREAM_SIZE = 512 << 20 };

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

    size_t most = S_ISREG(about.st_mode) ? limit : MIN(limit, MAX_STREAM_SIZE);
    for (size_t capacity = (size_t)about.st_size + 4096;; capacity = MIN(2 * capacity, most + 1)) {
        uint8_t *data = realloc(contents->data, capacity + 1);
        if (!data)
            return FAIL(error, OB_ERROR_SYSTEM, "cannot read %s: out of memory", path);
        contents->data = data;
        while (contents->size < capacity) {
            ssize_t count = read(file, data + contents->size, capacity - contents->size);
            if (count < 0)
                return cannot("read", path, error);
            contents->size += (size_t)count;
            data[contents->size] = 0;
            if (contents->size > limit)
                return too_large(path, limit, error);
            if (contents->size > most)
                return FAIL(error, OB_ERROR_FIT,
                            "%s passes the limit of %s bytes for a pipe or a device; use a file",
                            path, grouped(most).text);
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

ob_status file_measure(size_t *size, const char *path, size_t limit, ob_error *error)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return cannot("read", path, error);
    if (!S_ISREG(about.st_mode))
        return FAIL(error, OB_ERROR_FILE, "%s is not a regular file, and has to be read twice",
                    path);
    *size = (size_t)about.st_size;
    return *size > limit ? too_large(path, limit, error) : OB_OK;
}

bool file_is_regular(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

bool file_peek(void *start, size_t size, const char *path)
{
    FILE *in = file_is_regular(path) ? fopen(path, "re") : NULL;
    bool is_whole = in && fread(start, size, 1, in) == 1;
    if (in)
        fclose(in);
    return is_whole;
}

/* Which of our own descriptors a path that exists stands for, or -1. */
static int descriptor_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (strcmp(path, standard[i]) == 0)
            return (int)i;
    if (!starts_with(path, "/dev/fd/"))
        return -1;
    char *end;
    int number = (int)strtol(path + strlen("/dev/fd/"), &end, 10);
    return *end ? -1 : number;
}

bool file_is_stream(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && (!S_ISREG(about.st_mode) || descriptor_named(path) >= 0);
}

ob_status ob_file_check_writable(const char *path, ob_error *error)
{
    struct stat about;
    if (stat(path, &about) == 0) {
        errno = EISDIR;
        if (S_ISDIR(about.st_mode) || access(path, W_OK) != 0)
            return cannot("write", path, error);
    } else if (errno != ENOENT || !*basename(path)) {
        return cannot("write", path, error);
    }
    if (!file_is_stream(path) &&
        access(path_folder(path_resolved(path).text).text, W_OK | X_OK) != 0)
        return cannot("write", path, error);
    return OB_OK;
}

/* A file with no name goes when the process does. Not every file system has them. */
static int create_draft(struct draft *draft, mode_t mode)
{
    struct path parent = path_folder(path_resolved(draft->path).text);
    const char *folder = parent.text;
    draft->scratch =
        path_format("%s/.outboard-%d-%.0f", folder, (int)gettid(), seconds_now() * 1e6);
    int file =
        access("/proc/self", F_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode) : -1;
    draft->is_nameless = file >= 0;
    return file >= 0 ? file
                     : open(draft->scratch.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Opened anew, a descriptor would have a second position, and its writers would overwrite ours. */
static int open_stream(const char *path)
{
    int own = descriptor_named(path);
    if (own < 0)
        return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if ((fcntl(own, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(own, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

ob_status draft_open(struct draft *draft, const char *path, mode_t mode, ob_error *error)
{
    *draft = (struct draft){.path = path};
    TRY(ob_file_check_writable(path, error));
    struct stat old;
    int file = file_is_stream(path) ? open_stream(path) : create_draft(draft, mode);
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
                    rename(draft->scratch.text, path_resolved(draft->path).text) == 0))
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

ob_status file_copy(const char *from, const char *to, mode_t mode, ob_error *error)
{
    struct bytes file;
    TRY(file_read(&file, from, SIZE_MAX / 2, error));
    ob_status status = file_write(to, file.data, file.size, mode, error);
    free(file.data);
    return status;
}

ob_status file_make_folder(const char *path, ob_error *error)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ? OB_OK
                                                     : cannot("make the folder", path, error);
}
