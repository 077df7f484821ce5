/* What newlib leaves to the system, by MIPS's Unified Hosting Interface (MD01069). */
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum operation { UHI_EXIT = 1, UHI_OPEN, UHI_CLOSE, UHI_READ, UHI_WRITE, UHI_LSEEK, UHI_UNLINK };

static long call(enum operation operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    register uintptr_t t9 __asm__("$25") = operation, a0 __asm__("$4") = first,
                          a1 __asm__("$5") = second, a2 __asm__("$6") = third;
    register long result __asm__("$2") = 1, failure __asm__("$3");
    __asm__ volatile("sdbbp 1"
                     : "+r"(result), "=r"(failure), "+r"(a0), "+r"(a1)
                     : "r"(t9), "r"(a2)
                     : "memory");
    long answer = result, number = failure;
    if (answer < 0)
        errno = (int)number;
    return answer;
}

void ob_host_write(int stream, const char *bytes, size_t size)
{
    call(UHI_WRITE, (uintptr_t)stream, (uintptr_t)bytes, size);
}

void ob_host_exit(int status)
{
    for (;;)
        call(UHI_EXIT, (uintptr_t)status, 0, 0);
}

/*
 * The buffer of stdout. After a fault or a limit the host reads what is left in here, which the
 * count says ends at a NUL. ORDER: src/toolchain/records.c has its size.
 */
struct {
    uint32_t count;
    unsigned char bytes[252];
} ob_console;

void __real___smakebuf_r(struct _reent *state, FILE *stream);
void _cleanup_r(struct _reent *state);

static void flush_console(void)
{
    fflush(stdout);
}

void __wrap___smakebuf_r(struct _reent *state, FILE *stream)
{
    if (stream != stdout || stream->_flags & __SNBF) {
        __real___smakebuf_r(state, stream);
        return;
    }
    ob_before_exit = flush_console;
    ob_console.count = UINT32_MAX;
    stream->_bf = (struct __sbuf){stream->_p = ob_console.bytes, sizeof ob_console.bytes};
    stream->_flags |= __SLBF;
    state->__cleanup = _cleanup_r;
}

REPLACEABLE _READ_WRITE_RETURN_TYPE write(int descriptor, const void *bytes, size_t size)
{
    long count = call(UHI_WRITE, (uintptr_t)descriptor, (uintptr_t)bytes, size);
    while (bytes == ob_console.bytes && size)
        ob_console.bytes[--size] = 0;
    return count;
}

REPLACEABLE _READ_WRITE_RETURN_TYPE read(int descriptor, void *bytes, size_t size)
{
    return call(UHI_READ, (uintptr_t)descriptor, (uintptr_t)bytes, size);
}

REPLACEABLE int open(const char *path, int flags, ...)
{
    return call(UHI_OPEN, (uintptr_t)path, (uintptr_t)flags, 0666);
}

REPLACEABLE int close(int descriptor)
{
    return call(UHI_CLOSE, (uintptr_t)descriptor, 0, 0);
}

REPLACEABLE off_t lseek(int descriptor, off_t offset, int whence)
{
    return call(UHI_LSEEK, (uintptr_t)descriptor, (uintptr_t)offset, (uintptr_t)whence);
}

REPLACEABLE int unlink(const char *path)
{
    return call(UHI_UNLINK, (uintptr_t)path, 0, 0);
}

REPLACEABLE int isatty(int descriptor)
{
    return descriptor <= OB_STDERR;
}

/* UHI is not asked for these two. newlib only needs them to exist. */

REPLACEABLE int fstat(int descriptor, struct stat *about)
{
    (void)descriptor, (void)about;
    errno = ENOSYS;
    return -1;
}

REPLACEABLE int link(const char *from, const char *to)
{
    (void)from, (void)to;
    errno = ENOSYS;
    return -1;
}

/* newlib's exit leaves the destructors to whoever has registered them. */
void __libc_fini_array(void);

__attribute__((constructor(101))) static void register_destructors(void)
{
    atexit(__libc_fini_array);
}

/* Not every core has a thread pointer, so the compiler reaches these through a call. */
struct thread_variable {
    size_t size, alignment;
    void *place;
    const void *first_value; /* NULL for zeros */
};

REPLACEABLE void *__emutls_get_address(struct thread_variable *variable)
{
    if (variable->place)
        return variable->place;
    if (!(variable->place = memalign(variable->alignment, variable->size)))
        abort();
    return variable->first_value ? memcpy(variable->place, variable->first_value, variable->size)
                                 : memset(variable->place, 0, variable->size);
}

/* For -fstack-protector. There is nothing here to make the canary random with. */
REPLACEABLE uintptr_t __stack_chk_guard = 0xff0a0d00;

REPLACEABLE void __stack_chk_fail(void)
{
    static const char message[] = "*** stack smashing detected ***\n";
    write(OB_STDERR, message, sizeof message - 1);
    abort();
}
