/*
 * Streams on files. picolibc keeps no list of them, so at exit it would lose what they still hold.
 * Its fopen and tmpfile come through fdopen, and only a program that calls one links this file.
 */
#include "host.h"

#include <stdio-bufio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct stream {
    struct __file_bufio file; /* first, since closing it frees it */
    struct stream *next;
    char buffer[BUFSIZ];
};

static struct stream *open_streams;

static int close_stream(FILE *file)
{
    struct stream **link = &open_streams;
    while (&(*link)->file.xfile.cfile.file != file)
        link = &(*link)->next;
    *link = (*link)->next;
    return __bufio_close(file);
}

REPLACEABLE FILE *fdopen(int descriptor, const char *mode)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        close(descriptor); /* fopen leaves that to us */
        return NULL;
    }
    int access = strchr(mode, '+') ? _FDEV_SETUP_RW
                 : *mode == 'r'    ? _FDEV_SETUP_READ
                                   : _FDEV_SETUP_WRITE;
    stream->file = (struct __file_bufio)FDEV_SETUP_BUFIO(descriptor, stream->buffer, BUFSIZ, read,
                                                         write, lseek, close, access, 0);
    stream->file.xfile.cfile.close = close_stream;
    stream->next = open_streams;
    open_streams = stream;

    FILE *file = &stream->file.xfile.cfile.file;
    __bufio_lock_init(file);
    if (*mode == 'a')
        fseek(file, 0, SEEK_END);
    return file;
}

/* This priority puts it after the program's own destructors, which may still write. */
__attribute__((destructor(101))) static void flush_streams(void)
{
    for (struct stream *stream = open_streams; stream; stream = stream->next)
        fflush(&stream->file.xfile.cfile.file);
}
