/*
 * Spike's host-target interface. The program stores a 64-bit command to `tohost`: a device and a
 * command in the top two bytes, and a payload. For device 0, an odd payload is an exit status and
 * an even one points at a Linux system call's number and arguments, eight 64-bit words.
 */
#include "run/host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <outboard/mailbox.h>

enum { SYSTEM = 0x0000, CONSOLE_READ = 0x0100, CONSOLE_WRITE = 0x0101 };

enum call {
    CALL_UNLINKAT = 35,
    CALL_OPENAT = 56,
    CALL_CLOSE = 57,
    CALL_LSEEK = 62,
    CALL_READ = 63,
    CALL_WRITE = 64,
    CALL_PREAD = 67,
    CALL_PWRITE = 68,
    CALL_EXIT = 93,
    CALL_GETMAINVARS = 2011,
};

static int64_t open_file(ob_session *session, const uint64_t *at)
{
    struct path path;
    if (!guest_read_path(session, at[1], at[2], &path))
        return -EFAULT;
    return files_add_path(&session->files, path.text,
                          (int)at[3] & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND));
}

static int64_t remove_file(ob_session *session, const uint64_t *at)
{
    struct path path;
    if (!guest_read_path(session, at[1], at[2], &path))
        return -EFAULT;
    return files_remove(&session->files, path.text);
}

static int64_t perform(ob_session *session, uint64_t number, const uint64_t *at)
{
    switch (number) {
    case CALL_UNLINKAT: return remove_file(session, at);
    case CALL_OPENAT: return open_file(session, at);
    case CALL_CLOSE: return files_drop(&session->files, at[0]);
    case CALL_LSEEK: return files_seek(&session->files, at[0], (int64_t)at[1], (int)at[2]);
    case CALL_READ: return guest_receive(session, at[0], at[1], at[2], -1);
    case CALL_WRITE: return guest_send(session, at[0], at[1], at[2], -1);
    case CALL_PREAD: return guest_receive(session, at[0], at[1], at[2], (int64_t)at[3]);
    case CALL_PWRITE: return guest_send(session, at[0], at[1], at[2], (int64_t)at[3]);
    case CALL_EXIT: session_exit(session, (int32_t)at[0]); return 0;
    case CALL_GETMAINVARS:
        guest_ask_for_arguments(session);
        if (guest_arguments_size(session, 8) > at[1])
            return -ENOMEM;
        return guest_write_arguments(session, at[0], 8) ? 0 : -EFAULT;
    case OB_CALL_FOR_INPUTS: return inputs_write(session, &session->failure) == OB_OK ? 0 : -EIO;
    default: return -ENOSYS;
    }
}

/* Coral's own runtime goes on at either flag, so a running core would take the second for news. */
static void answer(ob_session *session, uint64_t value)
{
    const struct conventions *symbols = &session->symbols;
    if (symbols->fromhost && !(symbols->fromhost_ready && session_is_polled(session)))
        guest_write_number(session, symbols->fromhost->address, htif_word_size(symbols->fromhost),
                           value);
    if (symbols->fromhost_ready) /* Coral's runtime waits on this instead */
        guest_write_number(session, symbols->fromhost_ready->address, 1, 1);
}

/* Whatever is in `fromhost`, or 0 if the program has none. */
static uint64_t last_answer(ob_session *session)
{
    const struct symbol *fromhost = session->symbols.fromhost;
    uint64_t value = 0;
    if (fromhost)
        guest_read(session, fromhost->address, &value, htif_word_size(fromhost));
    return value;
}

/*
 * QEMU acknowledges a character and Spike does not. A program for Spike leaves the acknowledgement
 * where it is, so it must neither replace an answer nor be taken for the next one.
 */
static void replace_acknowledgement(ob_session *session, uint64_t value)
{
    const struct symbol *fromhost = session->symbols.fromhost;
    uint64_t last = last_answer(session);
    if (fromhost && last != value && (!last || last >> 48 == CONSOLE_WRITE))
        guest_write_number(session, fromhost->address, htif_word_size(fromhost), value);
}

static void warn_of_command(ob_session *session, uint64_t command)
{
    if (session->progress.htif_warned)
        return;
    session_notice(
        session, "the program wrote 0x%" PRIx64 " to tohost, which is ignored: %s", command,
        command >> 48 == SYSTEM
            ? "an even value is a system call's address, and this one is outside memory; to "
              "exit, write status << 1 | 1"
            : "its top two bytes name no device and command that are served");
    session->progress.htif_warned = true;
}

/* A 32-bit core stores a command in halves, in either order. A character looks like a status. */
static bool may_be_half(const ob_session *session, uint64_t command)
{
    return session_word_size(session) == 4 && (command <= UINT8_MAX || (uint32_t)command == 0);
}

bool htif_serve(ob_session *session)
{
    const struct symbol *tohost = session->symbols.tohost;
    uint64_t command = 0, words[8];
    bool has_waited = session->progress.htif_unsure;
    session->progress.htif_unsure = false;
    if (!tohost || !guest_read(session, tohost->address, &command, htif_word_size(tohost)) ||
        !command)
        return true;
    replace_acknowledgement(session, 0);
    if (!has_waited && may_be_half(session, command)) {
        session->progress.htif_unsure = true;
        return false;
    }

    uint64_t device = command >> 48, payload = command & low_mask(48);
    uint8_t byte = (uint8_t)payload;
    if (device == SYSTEM && payload & 1) {
        session_exit(session, (int32_t)(payload >> 1));
        return false;
    }
    guest_write_number(session, tohost->address, htif_word_size(tohost), 0);
    int64_t result = 0;
    if (device == SYSTEM && guest_read(session, payload, words, sizeof words)) {
        if ((result = perform(session, words[0], words + 1)) != -EINTR) {
            guest_write_number(session, payload, 8, (uint64_t)result);
            answer(session, 1);
        }
    } else if (device == CONSOLE_WRITE) {
        guest_output(session, 1, &byte, 1);
        replace_acknowledgement(session, device << 48 | 0x100 | byte);
    } else if (device != CONSOLE_READ) {
        warn_of_command(session, command);
    } else if ((result = guest_input(session, &byte, 1)) > 0) {
        answer(session, device << 48 | 0x100 | byte);
    }
    if (result == -EINTR) { /* the command stays, to be looked at again */
        guest_write_number(session, tohost->address, htif_word_size(tohost), command);
        session->progress.htif_unsure = true;
    }
    return !session->progress.exited;
}
