/* The program's memory and streams. Every address and size comes from it, and so is checked. */
#include "run/host/host.h"

#include "base/error.h"
#include "run/diagnosis/diagnosis.h"
#include <errno.h>
#include <unistd.h>

enum { CHUNK = 16384 };

#define INPUT_PATIENCE 0.05 /* seconds between looks at whether the run has been halted */

static bool is_memory(const ob_session *session, uint64_t address, uint64_t size)
{
    return session_memory_run(session, address, size) == size;
}

/* A bad address is the program's fault, but a target that is lost ends the run. */
static bool went_through(ob_session *session, ob_status status, const ob_error *error)
{
    if (status == OB_ERROR_SYSTEM)
        error_set(&session->failure, status, "%s", error->message);
    return status == OB_OK;
}

bool guest_read(ob_session *session, uint64_t address, void *data, size_t size)
{
    ob_error error;
    *error.message = '\0';
    return is_memory(session, address, size) &&
           went_through(session, ob_session_read(session, address, data, size, &error), &error);
}

bool guest_write(ob_session *session, uint64_t address, const void *data, size_t size)
{
    ob_error error;
    *error.message = '\0';
    return is_memory(session, address, size) &&
           went_through(session, ob_session_write(session, address, data, size, &error), &error);
}

bool guest_write_number(ob_session *session, uint64_t address, size_t size, uint64_t value)
{
    uint8_t bytes[8];
    store_ordered(bytes, size, value, session->image && session->image->big_endian);
    return guest_write(session, address, bytes, size);
}

bool guest_read_number(ob_session *session, uint64_t address, size_t size, uint64_t *value)
{
    uint8_t bytes[8] = {0};
    bool ok = guest_read(session, address, bytes, size);
    *value = load_ordered(bytes, size, session->image && session->image->big_endian);
    return ok;
}

bool guest_read_path(ob_session *session, uint64_t address, uint64_t length, struct path *path)
{
    size_t size = session_memory_run(session, address, MIN(length, sizeof path->text - 1));
    path->text[size] = '\0';
    return guest_read(session, address, path->text, size) &&
           (size == length || strlen(path->text) < size);
}

void guest_output(ob_session *session, int stream, const void *bytes, size_t size)
{
    if (session->options.output && size)
        session->options.output(session->options.context, stream, bytes, size);
}

int64_t guest_input(ob_session *session, void *bytes, size_t size)
{
    const ob_session_options *options = &session->options;
    ptrdiff_t count = options->input ? -1 : 0;
    while (count < 0 && !session->halt_reason)
        count = options->input(options->context, bytes, size, INPUT_PATIENCE);
    /* A core that cannot be halted would only ask again, for ever. */
    return count >= 0 ? count : session->target.ops.halt ? -EINTR : 0;
}

bool guest_repeat_call(ob_session *session)
{
    const struct target *target = &session->target;
    unsigned size = session->machine->family->kind == FAMILY_ARM ? 2 : 4;
    uint64_t pc;
    return ob_session_get_register(&pc, session, OB_REGISTER_PC, NULL) == OB_OK &&
           target->ops.set_register(target->self, OB_REGISTER_PC, pc - size, NULL) == OB_OK;
}

int64_t guest_send(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                   int64_t position)
{
    const struct guest_file *file = files_get(&session->files, handle);
    if (!file ||
        (file->kind != FILE_HOST && file->kind != FILE_STDOUT && file->kind != FILE_STDERR))
        return -EBADF;
    if (!is_memory(session, address, size))
        return -EFAULT;
    findings_check_output(session, address, size);
    uint8_t buffer[CHUNK];
    uint64_t done = 0;
    while (done < size) {
        ssize_t count = (ssize_t)MIN(size - done, sizeof buffer);
        if (!guest_read(session, address + done, buffer, (size_t)count))
            return -EFAULT;
        if (file->kind != FILE_HOST)
            guest_output(session, file->kind == FILE_STDOUT ? 1 : 2, buffer, (size_t)count);
        else if (position < 0)
            count = write(file->descriptor, buffer, (size_t)count);
        else
            count =
                pwrite(file->descriptor, buffer, (size_t)count, (off_t)((uint64_t)position + done));
        if (count <= 0)
            return done ? (int64_t)done : -errno;
        done += (uint64_t)count;
    }
    return (int64_t)done;
}

int64_t guest_receive(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                      int64_t position)
{
    const struct guest_file *file = files_get(&session->files, handle);
    if (!file || (file->kind != FILE_HOST && file->kind != FILE_STDIN))
        return -EBADF;
    if (!is_memory(session, address, size))
        return -EFAULT;
    uint8_t buffer[CHUNK];
    uint64_t done = 0;
    while (done < size) {
        size_t wanted = MIN(size - done, sizeof buffer);
        ssize_t count = file->kind == FILE_STDIN ? guest_input(session, buffer, wanted)
                        : position < 0           ? read(file->descriptor, buffer, wanted)
                                                 : pread(file->descriptor, buffer, wanted,
                                                         (off_t)((uint64_t)position + done));
        if (count < 0)
            return done ? (int64_t)done : file->kind == FILE_STDIN ? count : -errno;
        if (!guest_write(session, address + done, buffer, (size_t)count))
            return -EFAULT;
        done += (uint64_t)count;
        if ((size_t)count < wanted)
            break;
    }
    return (int64_t)done;
}

const struct strings *guest_ask_for_arguments(ob_session *session)
{
    session->progress.asked_for_arguments = true;
    return &session->arguments;
}

size_t guest_arguments_size(const ob_session *session, size_t word)
{
    const struct strings *arguments = &session->arguments;
    size_t size = (arguments->count + 3) * word;
    for (size_t i = 0; i < arguments->count; i++)
        size += strlen(arguments->items[i]) + 1;
    return size;
}

bool guest_write_arguments(ob_session *session, uint64_t address, size_t word)
{
    const struct strings *arguments = &session->arguments;
    uint64_t text = address + (arguments->count + 3) * word;
    bool ok = guest_write_number(session, address, word, arguments->count);
    for (size_t i = 0; i < arguments->count + 2 && ok; i++) {
        size_t size = i < arguments->count ? strlen(arguments->items[i]) + 1 : 0;
        ok = guest_write_number(session, address + (i + 1) * word, word, size ? text : 0) &&
             (!size || guest_write(session, text, arguments->items[i], size));
        text += size;
    }
    return ok;
}

void guest_transmit_byte(void *session, uint8_t byte)
{
    guest_output(session, 1, &byte, 1);
}

int guest_receive_byte(void *session)
{
    const ob_session_options *options = &((ob_session *)session)->options;
    uint8_t byte;
    return options->input && options->input(options->context, &byte, 1, 0) == 1 ? byte : -1;
}
