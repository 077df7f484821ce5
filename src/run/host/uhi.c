/*
 * MIPS's Unified Hosting Interface (MD01069, 1.1.6): t9 is the operation and a0 to a3 are its
 * arguments. The result goes in v0, and errno in v1. Flags and errors have newlib's numbers.
 */
#include "run/host/host.h"

#include <errno.h>
#include <fcntl.h>

enum operation {
    UHI_EXIT = 1,
    UHI_OPEN,
    UHI_CLOSE,
    UHI_READ,
    UHI_WRITE,
    UHI_LSEEK,
    UHI_UNLINK,
    UHI_FSTAT,
    UHI_ARGC,
    UHI_ARGNLEN,
    UHI_ARGN,
    UHI_PLOG = 13,
    UHI_ASSERT,
    UHI_EXCEPTION,
    UHI_PREAD = 19,
    UHI_PWRITE,
};

enum { V0 = 2, V1, A0, T9 = 25 };

static int64_t open_file(ob_session *session, const uint64_t *x)
{
    static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", NULL};
    struct path path;
    uint64_t flags = x[A0 + 1];
    if (!guest_read_path(session, x[A0], UINT64_MAX, &path))
        return -EFAULT;
    if (word_index(streams, path.text) >= 0)
        return files_add_stream(&session->files, FILE_STDIN + word_index(streams, path.text));
    return files_add_path(&session->files, path.text,
                          (int)(flags & O_ACCMODE) | (flags & 0x8 ? O_APPEND : 0) |
                              (flags & 0x200 ? O_CREAT : 0) | (flags & 0x400 ? O_TRUNC : 0) |
                              (flags & 0x800 ? O_EXCL : 0));
}

static int64_t describe_file(ob_session *session, uint64_t handle, uint64_t address)
{
    enum { STAT_SIZE = 104, MODE_AT = 4, LENGTH_AT = 16, REGULAR = 0100666, TERMINAL = 0020666 };
    const struct guest_file *file = files_get(&session->files, handle);
    uint8_t about[STAT_SIZE] = {0};
    if (!file)
        return -EBADF;
    bool is_regular = file->kind == FILE_HOST, big_endian = session->image->big_endian;
    store_ordered(about + MODE_AT, 4, is_regular ? REGULAR : TERMINAL, big_endian);
    if (is_regular)
        store_ordered(about + LENGTH_AT, 8, (uint64_t)files_length(&session->files, handle),
                      big_endian);
    return guest_write(session, address, about, sizeof about) ? 0 : -EFAULT;
}

static int64_t get_argument(ob_session *session, const uint64_t *x, bool copies)
{
    if (x[A0] >= session->arguments.count)
        return -EINVAL;
    const char *argument = session->arguments.items[x[A0]];
    if (!copies)
        return (int64_t)strlen(argument);
    return guest_write(session, x[A0 + 1], argument, strlen(argument) + 1) ? 0 : -EFAULT;
}

/* The text may have one %d in it. */
static int64_t log_text(ob_session *session, uint64_t address, int32_t number)
{
    struct path text;
    if (!guest_read_path(session, address, UINT64_MAX, &text))
        return -EFAULT;
    const char *place = strstr(text.text, "%d");
    if (place)
        text = path_format("%.*s%d%s", (int)(place - text.text), text.text, number, place + 2);
    guest_output(session, 1, text.text, strlen(text.text));
    return (int64_t)strlen(text.text);
}

/* A negative result is an errno value. */
static int64_t perform(ob_session *session, const uint64_t *x)
{
    struct guest_files *files = &session->files;
    const uint64_t *a = x + A0;
    struct path path;
    switch (x[T9]) {
    case UHI_EXIT: session_exit(session, (int32_t)a[0]); return 0;
    case UHI_OPEN: return open_file(session, x);
    case UHI_CLOSE: return files_drop(files, a[0]);
    case UHI_READ: return guest_receive(session, a[0], a[1], a[2], -1);
    case UHI_WRITE: return guest_send(session, a[0], a[1], a[2], -1);
    case UHI_PREAD: return guest_receive(session, a[0], a[1], a[2], (int64_t)a[3]);
    case UHI_PWRITE: return guest_send(session, a[0], a[1], a[2], (int64_t)a[3]);
    case UHI_LSEEK: return files_seek(files, a[0], (int32_t)a[1], (int)a[2]);
    case UHI_UNLINK:
        return guest_read_path(session, a[0], UINT64_MAX, &path) ? files_remove(files, path.text)
                                                                 : -EFAULT;
    case UHI_FSTAT: return describe_file(session, a[0], a[1]);
    case UHI_ARGC: return (int64_t)guest_ask_for_arguments(session)->count;
    case UHI_ARGNLEN:
    case UHI_ARGN: return get_argument(session, x, x[T9] == UHI_ARGN);
    case UHI_PLOG: return log_text(session, a[0], (int32_t)a[1]);
    case UHI_ASSERT:
    case UHI_EXCEPTION:
        session_exit(session, 1);
        session->progress.abnormally = true;
        return 0;
    default: return -ENOSYS;
    }
}

/* Linux and newlib agree up to ERANGE. */
static uint64_t newlib_errno(int64_t number)
{
    enum { NEWLIB_ENOSYS = 88 };
    return number <= ERANGE ? (uint64_t)number : number == ENOSYS ? NEWLIB_ENOSYS : EINVAL;
}

bool uhi_serve(ob_session *session)
{
    const struct target *target = &session->target;
    uint64_t x[32];
    if (!target->ops.set_register || !session_registers(session, x))
        return false;
    int64_t result = perform(session, x);
    if (result == -EINTR)
        return guest_repeat_call(session);
    return !session->progress.exited &&
           target->ops.set_register(target->self, V0, (uint64_t)MAX(result, -1), NULL) == OB_OK &&
           (result >= 0 ||
            target->ops.set_register(target->self, V1, newlib_errno(-result), NULL) == OB_OK);
}
