#include "run/host/files.h"

#include "base/error.h"
#include "base/path.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STANDARD_STREAMS = 3 };

/* The kernel refuses any path that leaves the folder, be it by "..", a link or a leading slash. */
static int open_beneath(struct guest_files *files, const char *path, int flags)
{
    files->refused |= files->folder < 0;
    if (files->folder < 0)
        return -EACCES;
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC,
                           .mode = flags & O_CREAT ? 0666 : 0,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    int descriptor = (int)syscall(SYS_openat2, files->folder, path, &how, sizeof how);
    files->refused |= descriptor < 0 && errno == EXDEV;
    return descriptor >= 0 ? descriptor : errno == EXDEV ? -EACCES : -errno;
}

ob_status files_open(struct guest_files *files, const char *folder, ob_error *error)
{
    files->folder = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder && files->folder < 0)
        return FAIL(error, OB_ERROR_FILE, "cannot use the folder %s: %s", folder, strerror(errno));
    files_reset(files);
    if (!folder)
        return OB_OK;
    int itself = open_beneath(files, ".", O_PATH);
    if (itself >= 0)
        close(itself);
    if (itself == -ENOSYS || itself == -EPERM)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "cannot keep a program inside %s: that takes openat2, which is in Linux from "
                    "5.6, and which a container has to allow",
                    folder);
    return OB_OK;
}

void files_reset(struct guest_files *files)
{
    for (uint64_t handle = 0; handle < MAX_GUEST_FILES; handle++)
        files_drop(files, handle);
    for (unsigned handle = 0; handle < STANDARD_STREAMS; handle++)
        files->open[handle].kind = FILE_STDIN + handle;
    files->last_error = 0;
    files->refused = false;
}

void files_close(struct guest_files *files)
{
    files_reset(files);
    if (files->folder >= 0)
        close(files->folder);
}

const struct guest_file *files_get(const struct guest_files *files, uint64_t handle)
{
    return handle < MAX_GUEST_FILES && files->open[handle].kind ? &files->open[handle] : NULL;
}

/* Takes the descriptor. */
static int64_t add(struct guest_files *files, enum file_kind kind, int descriptor)
{
    for (int64_t handle = STANDARD_STREAMS; handle < MAX_GUEST_FILES; handle++)
        if (!files->open[handle].kind) {
            files->open[handle] = (struct guest_file){kind, descriptor};
            return handle;
        }
    if (kind == FILE_HOST)
        close(descriptor);
    return -EMFILE;
}

int64_t files_add_stream(struct guest_files *files, enum file_kind kind)
{
    return add(files, kind, -1);
}

int64_t files_add_constant(struct guest_files *files, const void *data, size_t size)
{
    int descriptor = memfd_create("constant", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor < 0)
        return -errno;
    if (pwrite(descriptor, data, size, 0) == (ssize_t)size &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW) == 0)
        return add(files, FILE_HOST, descriptor);
    close(descriptor);
    return -EIO;
}

int64_t files_add_path(struct guest_files *files, const char *path, int flags)
{
    /* A pipe or a terminal could make the host wait for ever. */
    int descriptor = open_beneath(files, path, flags | O_NONBLOCK | O_NOCTTY);
    struct stat about;
    if (descriptor < 0)
        return descriptor;
    if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode))
        return add(files, FILE_HOST, descriptor);
    close(descriptor);
    return -EACCES;
}

int64_t files_drop(struct guest_files *files, uint64_t handle)
{
    const struct guest_file *file = files_get(files, handle);
    if (!file)
        return -EBADF;
    if (file->kind == FILE_HOST)
        close(file->descriptor);
    files->open[handle].kind = FILE_CLOSED;
    return 0;
}

static int descriptor_of(const struct guest_files *files, uint64_t handle)
{
    const struct guest_file *file = files_get(files, handle);
    return file && file->kind == FILE_HOST ? file->descriptor : -1;
}

int64_t files_seek(struct guest_files *files, uint64_t handle, int64_t offset, int whence)
{
    int descriptor = descriptor_of(files, handle);
    if (descriptor < 0)
        return -EBADF;
    off_t position = lseek(descriptor, offset, whence);
    return position < 0 ? -errno : position;
}

int64_t files_length(struct guest_files *files, uint64_t handle)
{
    struct stat about;
    int descriptor = descriptor_of(files, handle);
    if (descriptor < 0)
        return files_get(files, handle) ? 0 : -EBADF;
    return fstat(descriptor, &about) == 0 ? about.st_size : -errno;
}

/* ---- Removing and renaming ---- */

/* The last name in a path, and the folder that it is in. */
struct entry {
    int folder; /* or an errno value, negated */
    struct path name;
};

/*
 * Only a regular file will do, or a name that is free. A link that moved, with its folder or alone,
 * could come to stand where the host is about to write, and lead that out of the folder.
 */
static struct entry entry_open(struct guest_files *files, const char *path)
{
    struct path copy = path_format("%s", path);
    struct entry entry = {open_beneath(files, path_folder(path).text, O_PATH | O_DIRECTORY),
                          path_format("%s", basename(copy.text))};
    struct stat about;
    if (entry.folder >= 0 &&
        fstatat(entry.folder, entry.name.text, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(about.st_mode)) {
        close(entry.folder);
        entry.folder = -EACCES;
    }
    return entry;
}

static void entry_close(const struct entry *entry)
{
    if (entry->folder >= 0)
        close(entry->folder);
}

int64_t files_remove(struct guest_files *files, const char *path)
{
    struct entry entry = entry_open(files, path);
    int result = entry.folder;
    if (result >= 0)
        result = unlinkat(entry.folder, entry.name.text, 0) == 0 ? 0 : -errno;
    entry_close(&entry);
    return result;
}

int64_t files_rename(struct guest_files *files, const char *from, const char *to)
{
    struct entry old = entry_open(files, from), new = entry_open(files, to);
    int result = MIN(old.folder, new.folder);
    if (old.folder >= 0 && new.folder >= 0)
        result = renameat(old.folder, old.name.text, new.folder, new.name.text) == 0 ? 0 : -errno;
    entry_close(&old);
    entry_close(&new);
    return result;
}
