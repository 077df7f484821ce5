/*
 * A program that was built for this run is in no file, so GDB reads its ELF from us. To GDB that is
 * the one file on the target. Nothing here reaches the host's own.
 */
#include "run/debugger/requests.h"

#include <outboard/build.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRAM_PATH "/program.elf"

/* As the protocol has them. */
enum { NO_SUCH_FILE = 2, READ_ONLY = 0, STATUS_SIZE = 64, MODE_AT = 8, FILE_SIZE_AT = 28 };

enum { DESCRIPTOR = 1 };

bool debugger_serves_program(const ob_session *session)
{
    const char *name = session->image->name;
    return session->image->file.size &&
           (session->callers_modules || ob_build_recognises(name) || access(name, R_OK) != 0);
}

bool request_program_name(struct debugger *debugger, struct fields *fields)
{
    uint64_t process;
    fields_take_number(fields, &process); /* it may be left out */
    return fields_take(fields, ":") &&
           debugger_send_part(debugger, fields, PROGRAM_PATH, strlen(PROGRAM_PATH));
}

bool request_open(struct debugger *debugger, struct fields *fields)
{
    char path[sizeof PROGRAM_PATH] = "";
    uint64_t flags, mode;
    if (fields_take_hex(fields, path, sizeof path - 1) && strcmp(path, PROGRAM_PATH) == 0 &&
        fields_take(fields, ",") && fields_take_pair(fields, &flags, &mode) && flags == READ_ONLY)
        packet_add(&debugger->reply, "F%x", DESCRIPTOR);
    else
        packet_add(&debugger->reply, "F-1,%x", NO_SUCH_FILE);
    return true;
}

static bool take_descriptor(struct fields *fields)
{
    uint64_t descriptor;
    return fields_take_number(fields, &descriptor) && descriptor == DESCRIPTOR;
}

static void send_data(struct debugger *debugger, const void *bytes, size_t size)
{
    packet_add(&debugger->reply, "F%zx;", size);
    packet_add_bytes(&debugger->reply, bytes, size);
}

bool request_read(struct debugger *debugger, struct fields *fields)
{
    const struct bytes *file = &debugger->session->image->file;
    uint64_t size, offset;
    if (!take_descriptor(fields) || !fields_take(fields, ",") ||
        !fields_take_pair(fields, &size, &offset) || fields_left(fields))
        return false;
    offset = MIN(offset, file->size);
    send_data(debugger, file->data + offset, MIN(MIN(size, MAX_DATA - 8), file->size - offset));
    return true;
}

/* It is a struct stat with the most significant bytes first. */
bool request_status(struct debugger *debugger, struct fields *fields)
{
    uint8_t status[STATUS_SIZE] = {0};
    store_ordered(status + MODE_AT, 4, S_IFREG | S_IRUSR, true);
    store_ordered(status + FILE_SIZE_AT, 8, debugger->session->image->file.size, true);
    send_data(debugger, status, sizeof status);
    return take_descriptor(fields) && !fields_left(fields);
}
