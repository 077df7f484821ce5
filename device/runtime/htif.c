/* The console, files and the exit through `tohost`, as Spike and Coral's test bench serve it. */
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <outboard/mailbox.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { AT_CURRENT_FOLDER = -100 };
enum {
    CALL_UNLINKAT = 35,
    CALL_OPENAT = 56,
    CALL_CLOSE = 57,
    CALL_LSEEK = 62,
    CALL_READ = 63,
    CALL_WRITE = 64
};

#define MAILBOX __attribute__((section(".htif"), aligned(16)))

/*
 * No two share a line of the bus, since a host on Coral's bridge can write nothing less. The linker
 * script sorts data by alignment, and `tohost` is to be ahead of ordinary variables.
 */
MAILBOX REPLACEABLE _Alignas(64) volatile uint64_t tohost;
MAILBOX REPLACEABLE volatile uint64_t fromhost;

#ifdef OB_RUNTIME_CORAL
MAILBOX REPLACEABLE volatile uint8_t tohost_ready, fromhost_ready;
__attribute__((section(".data.ob_host_flags"))) volatile uint32_t ob_host_flags;

/*
 * The host writes part of a line by reading it and writing it back. Nothing may change memory in
 * between, so the core waits with interrupts off, and `fromhost_ready` is the host's last write.
 */
static void ring(volatile uint64_t *words)
{
    enum { MSTATUS_MIE = 8 };
    unsigned long mstatus;
    __asm__ volatile("csrrci %0, mstatus, %1\n\tfence"
                     : "=r"(mstatus)
                     : "i"(MSTATUS_MIE)
                     : "memory");
    fromhost_ready = 0; /* an earlier run may have been cut short */
    tohost = (uintptr_t)words;
    tohost_ready = 1;
    while (!fromhost_ready)
        continue;
    tohost_ready = fromhost_ready = 0;
    fromhost = 0;
    __asm__ volatile("fence\n\tcsrs mstatus, %0" : : "r"(mstatus & MSTATUS_MIE) : "memory");
}
#else
static void ring(volatile uint64_t *words)
{
    __asm__ volatile("fence" : : : "memory");
    tohost = (uintptr_t)words;
    while (!fromhost)
        continue;
    fromhost = 0;
    __asm__ volatile("fence" : : : "memory");
}
#endif

#ifdef OB_UART
/* The SoC has no test bench, and Coral's loader leaves once the core runs. There is only a UART. */
static long call_nobody(long number, long stream, const char *bytes, long size)
{
    enum { CONTROL = 4, STATUS = 5, WRITE_DATA = 7, TX_AND_RX = 3, TX_FULL = 1, BAUD = 115200 };
    volatile uint32_t *uart = (volatile uint32_t *)OB_UART;
    if (number != CALL_WRITE || (stream != OB_STDOUT && stream != OB_STDERR))
        return -ENOSYS;
    if (!uart[CONTROL])
        uart[CONTROL] = (uint32_t)(((uint64_t)BAUD << 20) / OB_FREQUENCY) << 16 | TX_AND_RX;
    for (long i = 0; i < size; i++) {
        while (uart[STATUS] & TX_FULL)
            continue;
        uart[WRITE_DATA] = (uint8_t)bytes[i];
    }
    return size;
}
#endif

static long call(long number, long a, long b, long c, long d)
{
#ifdef OB_UART
    if (!(ob_host_flags & OB_HOST_ANSWERS))
        return call_nobody(number, a, (const char *)b, c);
#endif
    /* An address must not be sign-extended, and no argument here is negative but an offset. */
    volatile uint64_t words[8] __attribute__((aligned(16)));
    words[0] = (unsigned long)number;
    words[1] = (unsigned long)a;
    words[2] = number == CALL_LSEEK ? (uint64_t)b : (unsigned long)b;
    words[3] = (unsigned long)c;
    words[4] = (unsigned long)d;
    words[5] = 0666;
    ring(words);
    return (long)words[0]; /* NOLINT(clang-analyzer-core.StackAddressEscape): the host cleared it */
}

void ob_host_write(int stream, const char *bytes, size_t size)
{
    call(CALL_WRITE, stream, (long)bytes, (long)size, 0);
}

size_t ob_host_read(char *bytes, size_t size)
{
    long count = call(CALL_READ, OB_STDIN, (long)bytes, (long)size, 0);
    return count > 0 ? (size_t)count : 0;
}

#ifdef OB_RUNTIME_CORAL
void ob_host_offer(unsigned moment)
{
    volatile uint64_t words[8] __attribute__((aligned(16)));
    words[0] = OB_CALL_FOR_INPUTS;
    if (ob_host_flags & moment)
        ring(words);
}

/* Coral's hosts look here, and at whether the core halted by mpause or by ebreak. */
__attribute__((section(".data._ret"))) REPLACEABLE volatile int _ret;

void ob_host_exit(int status)
{
    register int a0 __asm__("a0") = status;
    _ret = status;
    if (status == 0)
        __asm__ volatile(".insn 0x08000073" /* mpause */ : : : "memory");
    for (;;)
        __asm__ volatile("ebreak" : : "r"(a0) : "memory");
}
#else
void ob_host_exit(int status)
{
    tohost = (uint64_t)(uint32_t)status << 1 | 1;
    for (;;)
        continue;
}
#endif

static long checked(long result)
{
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

REPLACEABLE int open(const char *path, int flags, ...)
{
    enum { LINUX_CREAT = 0100, LINUX_EXCL = 0200, LINUX_TRUNC = 01000, LINUX_APPEND = 02000 };
    long theirs = (flags & O_ACCMODE) | (flags & O_CREAT ? LINUX_CREAT : 0) |
                  (flags & O_EXCL ? LINUX_EXCL : 0) | (flags & O_TRUNC ? LINUX_TRUNC : 0) |
                  (flags & O_APPEND ? LINUX_APPEND : 0);
    return (int)checked(
        call(CALL_OPENAT, AT_CURRENT_FOLDER, (long)path, (long)strlen(path) + 1, theirs));
}

REPLACEABLE int unlink(const char *path)
{
    return (int)checked(
        call(CALL_UNLINKAT, AT_CURRENT_FOLDER, (long)path, (long)strlen(path) + 1, 0));
}

REPLACEABLE int close(int file)
{
    return (int)checked(call(CALL_CLOSE, file, 0, 0, 0));
}

REPLACEABLE ssize_t read(int file, void *bytes, size_t size)
{
    return checked(call(CALL_READ, file, (long)bytes, (long)size, 0));
}

REPLACEABLE ssize_t write(int file, const void *bytes, size_t size)
{
    return checked(call(CALL_WRITE, file, (long)bytes, (long)size, 0));
}

REPLACEABLE off_t lseek(int file, off_t offset, int whence)
{
    return checked(call(CALL_LSEEK, file, offset, whence, 0));
}
