/* A program's host calls, and the checked access to its memory and streams that they need. */
#ifndef RUN_HOST_HOST_H
#define RUN_HOST_HOST_H

#include "run/session.h"

/* ---- guest.c: the program's memory, for host calls. False means a bad address ---- */

bool guest_read(ob_session *session, uint64_t address, void *data, size_t size);
bool guest_write(ob_session *session, uint64_t address, const void *data, size_t size);
bool guest_read_number(ob_session *session, uint64_t address, size_t size, uint64_t *value);
bool guest_write_number(ob_session *session, uint64_t address, size_t size, uint64_t value);

/* At most `length` bytes, up to a NUL. */
bool guest_read_path(ob_session *session, uint64_t address, uint64_t length, struct path *path);

/*
 * Between memory and an open file, at `position` or, if that is negative, at the file's own. Each
 * returns how many bytes it moved, or an errno value, negated.
 */
int64_t guest_send(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                   int64_t position);
int64_t guest_receive(ob_session *session, uint64_t handle, uint64_t address, uint64_t size,
                      int64_t position);

/*
 * The program's stdin. Waits until there is some or the input ends. If the run is halted first it
 * returns -EINTR, as does guest_receive, and the call is to be made again when the run goes on.
 */
int64_t guest_input(ob_session *session, void *bytes, size_t size);

/* Puts the pc back on the instruction of a host call. */
bool guest_repeat_call(ob_session *session);

void guest_output(ob_session *session, int stream, const void *bytes, size_t size);

/* A UART's two directions, as an ob_wait has them. The second gives -1 if nothing is waiting. */
void guest_transmit_byte(void *session, uint8_t byte);
int guest_receive_byte(void *session);

/* The program's arguments, for a call that asks for them. */
const struct strings *guest_ask_for_arguments(ob_session *session);

/* argc, the pointers and two NULLs, in words of `word` bytes; and then the strings. */
size_t guest_arguments_size(const ob_session *session, size_t word);
bool guest_write_arguments(ob_session *session, uint64_t address, size_t word);

/* ---- semihosting.c, uhi.c, htif.c: each returns false if the core must not simply go on ---- */

bool semihosting_serve(ob_session *session);
bool uhi_serve(ob_session *session);
bool htif_serve(ob_session *session);

static inline size_t htif_word_size(const struct symbol *symbol)
{
    return symbol->size == 4 ? 4 : 8;
}

#endif
