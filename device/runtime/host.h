/* What the runtime needs from whoever runs it. semihosting.c, htif.c and uhi.c each supply it. */
#ifndef OB_RUNTIME_HOST_H
#define OB_RUNTIME_HOST_H

#include <stddef.h>

/* A program's own definition replaces one of these. */
#define REPLACEABLE __attribute__((weak))

enum { OB_STDIN, OB_STDOUT, OB_STDERR };

void ob_host_write(int stream, const char *bytes, size_t size);

/* From stdin. Returns how many bytes came, 0 at the end. */
size_t ob_host_read(char *bytes, size_t size);

/* On Coral: lets the host write its inputs, if it has asked for this OB_HOST_AT moment. */
void ob_host_offer(unsigned moment);

__attribute__((noreturn)) void ob_host_exit(int status);

/* Set once the console is in use, so that a program that never prints does not link it. */
extern void (*ob_before_exit)(void);

#endif
