/* A QEMU of our own, as a process: halted at reset, and with its GDB server at our end. */
#ifndef TARGET_REMOTE_QEMU_H
#define TARGET_REMOTE_QEMU_H

#include "base/text.h"
#include "machine/machine.h"
#include <outboard/target.h>
#include <pthread.h>
#include <semaphore.h>

/* Where Malta's boot loader goes once it has set the board up. Nothing is there. */
#define QEMU_KERNEL_ENTRY 0xbfc004c0U

struct qemu {
    struct strings command;
    pid_t process;
    pthread_t keeper;
    sem_t forked, released;

    /* Our ends. */
    int uart_input, uart, other_uarts, monitor, messages;
    bool has_greeted; /* the monitor */
    bool uart_is_used;
    int their_input, their_output; /* which are the first UART's */
    int theirs[8];
    size_t their_count;
};

/* `*qemu` is for qemu_stop, even after a failure. The connection is the caller's. */
ob_status qemu_start(struct qemu **qemu, int *connection, const ob_machine *machine,
                     bool big_endian, ob_error *error);
void qemu_stop(struct qemu *qemu);

/* Adds what QEMU itself has said to a failure's message. */
void qemu_explain(const struct qemu *qemu, ob_error *error);

/*
 * Passes on what the UARTs have sent. The first gets input once it has sent something, or else if
 * it is the program's only way to read.
 */
void qemu_serve_uart(struct qemu *qemu, const ob_wait *wait, bool is_only_way);

ob_status qemu_reset(struct qemu *qemu, double seconds, ob_error *error);

/* Since it was started. OB_UNKNOWN if it does not say. */
uint64_t qemu_instructions(struct qemu *qemu);

#endif
