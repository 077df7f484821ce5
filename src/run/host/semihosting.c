/*
 * Semihosting for AArch32 and AArch64, version 2.0, which RISC-V takes over: a0 is the operation,
 * and a1 points at its parameters. Clocks follow the cycle count, so that runs repeat.
 */
#include "run/host/host.h"

#include "run/diagnosis/diagnosis.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum operation {
    SYS_OPEN = 0x01,
    SYS_CLOSE,
    SYS_WRITEC,
    SYS_WRITE0,
    SYS_WRITE,
    SYS_READ,
    SYS_READC,
    SYS_ISERROR,
    SYS_ISTTY,
    SYS_SEEK,
    SYS_FLEN = 0x0c,
    SYS_TMPNAM,
    SYS_REMOVE,
    SYS_RENAME,
    SYS_CLOCK,
    SYS_TIME,
    SYS_SYSTEM,
    SYS_ERRNO,
    SYS_GET_CMDLINE = 0x15,
    SYS_HEAPINFO,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
    SYS_ELAPSED = 0x30,
    SYS_TICKFREQ,
};

enum { MAX_PARAMETERS = 4, APPLICATION_EXIT = 0x20026 };

struct request {
    ob_session *session;
    size_t word;
    uint64_t pointer; /* a1 */
    uint64_t at[MAX_PARAMETERS];
};

static int64_t open_file(const struct request *request)
{
    /* fopen's modes, each twice: r, r+, w, w+, a, a+. */
    static const int flags[] = {O_RDONLY,
                                O_RDWR,
                                O_WRONLY | O_CREAT | O_TRUNC,
                                O_RDWR | O_CREAT | O_TRUNC,
                                O_WRONLY | O_CREAT | O_APPEND,
                                O_RDWR | O_CREAT | O_APPEND};
    static const char features[] = "SHFB\3"; /* SYS_EXIT_EXTENDED, and a separate stderr */
    struct guest_files *files = &request->session->files;
    struct path path;
    uint64_t mode = request->at[1];
    if (!guest_read_path(request->session, request->at[0], request->at[2], &path))
        return -EFAULT;
    if (mode / 2 >= COUNT_OF(flags))
        return -EINVAL;
    if (strcmp(path.text, ":tt") == 0)
        return files_add_stream(files, FILE_STDIN + mode / 4);
    if (strcmp(path.text, ":semihosting-features") == 0)
        return files_add_constant(files, features, sizeof features - 1);
    return files_add_path(files, path.text, flags[mode / 2]);
}

static int64_t remove_file(const struct request *request)
{
    struct path path;
    if (!guest_read_path(request->session, request->at[0], request->at[1], &path))
        return -EFAULT;
    return files_remove(&request->session->files, path.text);
}

static int64_t rename_file(const struct request *request)
{
    struct path from, to;
    if (!guest_read_path(request->session, request->at[0], request->at[1], &from) ||
        !guest_read_path(request->session, request->at[2], request->at[3], &to))
        return -EFAULT;
    return files_rename(&request->session->files, from.text, to.text);
}

/* Reads and writes answer with how much they did not move. */
static int64_t shortfall(const struct request *request, int64_t moved)
{
    if (moved == -EINTR)
        return moved;
    if (moved < 0)
        request->session->files.last_error = (int)-moved;
    return (int64_t)((request->at[2] - (uint64_t)MAX(moved, 0)) & INT64_MAX);
}

static int64_t read_character(ob_session *session)
{
    uint8_t byte;
    int64_t count = guest_input(session, &byte, 1);
    return count > 0 ? byte : count ? count : -EIO;
}

static int64_t write_text(ob_session *session, uint64_t address, bool one_character)
{
    char text[256];
    for (size_t size = sizeof text, length = size; length == sizeof text; address += size) {
        size = session_memory_run(session, address, one_character ? 1 : sizeof text);
        if (!size || !guest_read(session, address, text, size))
            return -EFAULT;
        length = one_character ? 1 : strnlen(text, size);
        findings_check_output(session, address, length + (!one_character && length < size));
        guest_output(session, 1, text, length);
    }
    return 0;
}

static int64_t get_command_line(const struct request *request)
{
    const struct strings *arguments = guest_ask_for_arguments(request->session);
    uint64_t length = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        size_t size = strlen(arguments->items[i]) + 1;
        if (length + size > request->at[1])
            return -E2BIG;
        if ((i && !guest_write(request->session, request->at[0] + length - 1, " ", 1)) ||
            !guest_write(request->session, request->at[0] + length, arguments->items[i], size))
            return -EFAULT;
        length += size;
    }
    return guest_write_number(request->session, request->pointer + request->word, request->word,
                              length - 1)
               ? 0
               : -EFAULT;
}

static int64_t temporary_name(const struct request *request)
{
    char name[32];
    size_t size =
        1 + (size_t)snprintf(name, sizeof name, "semihosting-%u.tmp", (uint8_t)request->at[1]);
    return size <= request->at[2] && guest_write(request->session, request->at[0], name, size)
               ? 0
               : -EFAULT;
}

static int64_t finish(const struct request *request, enum operation operation)
{
    bool has_block = operation == SYS_EXIT_EXTENDED || request->word == 8;
    bool normal = (has_block ? request->at[0] : request->pointer) == APPLICATION_EXIT;
    if (has_block && normal)
        findings_check_output(request->session, request->pointer + request->word, sizeof(int32_t));
    session_exit(request->session, !normal ? 1 : has_block ? (int32_t)request->at[1] : 0);
    request->session->progress.abnormally = !normal;
    return 0;
}

/* QEMU's own timers go by instructions. A real core has only the host's clock to go by. */
static int64_t elapsed(const ob_session *session, uint64_t per_second)
{
    const ob_machine *machine = session->machine;
    ob_counters counters = session_counters(session);
    if (counters.cycles != OB_UNKNOWN)
        return (int64_t)((uint128_t)counters.cycles * per_second / machine->frequency);
    if (counters.instructions != OB_UNKNOWN)
        return (int64_t)(((uint128_t)counters.instructions << machine->qemu.shift) * per_second /
                         1000000000);
    return (int64_t)((seconds_now() - session->started_at) * (double)per_second);
}

/* A negative result is an errno value. */
static int64_t perform(const struct request *request, uint64_t operation)
{
    enum { TICKS_PER_SECOND = 1000000 };
    static const uint64_t no_advice[4]; /* heap and stack are the linker script's to place */
    ob_session *session = request->session;
    struct guest_files *files = &session->files;
    const uint64_t *at = request->at;
    const struct guest_file *file = files_get(files, at[0]);
    int64_t position;

    switch (operation) {
    case SYS_OPEN: return open_file(request);
    case SYS_CLOSE: return files_drop(files, at[0]);
    case SYS_WRITEC:
    case SYS_WRITE0: return write_text(session, request->pointer, operation == SYS_WRITEC);
    case SYS_WRITE: return shortfall(request, guest_send(session, at[0], at[1], at[2], -1));
    case SYS_READ: return shortfall(request, guest_receive(session, at[0], at[1], at[2], -1));
    case SYS_READC: return read_character(session);
    case SYS_ISERROR: return sign_extend(at[0], 8 * (unsigned)request->word) < 0;
    case SYS_ISTTY: return file ? file->kind != FILE_HOST : -EBADF;
    case SYS_SEEK:
        position = files_seek(files, at[0], (int64_t)at[1], SEEK_SET);
        return MIN(position, 0);
    case SYS_FLEN: return files_length(files, at[0]);
    case SYS_TMPNAM: return temporary_name(request);
    case SYS_REMOVE: return remove_file(request);
    case SYS_RENAME: return rename_file(request);
    case SYS_CLOCK: return elapsed(session, 100);
    case SYS_TIME: return elapsed(session, 1);
    case SYS_SYSTEM: return -EPERM;
    case SYS_ERRNO: return files->last_error;
    case SYS_GET_CMDLINE: return get_command_line(request);
    case SYS_HEAPINFO:
        return guest_write(session, at[0], no_advice, 4 * request->word) ? 0 : -EFAULT;
    case SYS_EXIT:
    case SYS_EXIT_EXTENDED: return finish(request, operation);
    case SYS_ELAPSED:
        return guest_write_number(session, request->pointer, 8,
                                  (uint64_t)elapsed(session, TICKS_PER_SECOND))
                   ? 0
                   : -EFAULT;
    case SYS_TICKFREQ: return TICKS_PER_SECOND;
    default: return -ENOSYS;
    }
}

bool semihosting_serve(ob_session *session)
{
    const struct target *target = &session->target;
    struct request request = {.session = session, .word = session_word_size(session)};
    unsigned a0 = session->machine->family->first_argument;
    uint64_t operation;
    if (session->machine->family->kind == FAMILY_MIPS)
        return uhi_serve(session);
    if (!target->ops.set_register ||
        ob_session_get_register(&operation, session, a0, NULL) != OB_OK ||
        ob_session_get_register(&request.pointer, session, a0 + 1, NULL) != OB_OK)
        return false;

    /* A parameter that is not in memory reads as all ones, which no operation accepts. */
    uint8_t block[MAX_PARAMETERS * 8];
    memset(block, 0xff, sizeof block);
    guest_read(session, request.pointer, block,
               session_memory_run(session, request.pointer, MAX_PARAMETERS * request.word));
    for (size_t i = 0; i < MAX_PARAMETERS; i++)
        request.at[i] = load_le(block + i * request.word, request.word);

    int64_t result = perform(&request, operation);
    if (result == -EINTR)
        return guest_repeat_call(session);
    if (result < 0)
        session->files.last_error = (int)-result;
    return !session->progress.exited &&
           target->ops.set_register(target->self, a0, (uint64_t)MAX(result, -1), NULL) == OB_OK;
}
