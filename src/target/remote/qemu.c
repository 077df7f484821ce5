#include "target/remote/qemu.h"

#include "base/error.h"
#include "base/file.h"
#include "base/net.h"
#include "base/thread.h"
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { UART_COUNT = 6, KEEPER_STACK = 1 << 20 };

#define COUNT_PATIENCE 2.0 /* seconds */

/* ---- The command ---- */

static void add_words(struct strings *command, const char *words)
{
    for (size_t length; *words; words += length + (words[length] != '\0'))
        strings_add(command, "%.*s", (int)(length = strcspn(words, " ")), words);
}

static int hand_over(struct qemu *qemu, int descriptor)
{
    return qemu->theirs[qemu->their_count++] = descriptor;
}

/* Returns our end, or -1. */
static int add_socket(struct qemu *qemu, const char *name)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return -1;
    strings_add(&qemu->command, "-chardev");
    strings_add(&qemu->command, "socket,id=%s,fd=%d", name, hand_over(qemu, ends[1]));
    return ends[0];
}

/* A UART writes a byte at a time. A socket holds only a few hundred of those, so it has a pipe. */
static bool add_first_uart(struct qemu *qemu)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return false;
    qemu->uart_input = ends[0];
    qemu->their_input = hand_over(qemu, ends[1]);
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    qemu->uart = ends[0];
    qemu->their_output = hand_over(qemu, ends[1]);
    add_words(&qemu->command, "-serial stdio");
    return true;
}

static int add_other_uarts(struct qemu *qemu)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    hand_over(qemu, ends[1]);
    for (int i = 1; i < UART_COUNT; i++)
        add_words(&qemu->command, path_format("-serial file:/proc/self/fd/%d", ends[1]).text);
    return ends[0];
}

/* Malta has a boot loader only if there is a kernel. This one is a single word, of no account. */
static bool add_kernel(struct qemu *qemu, bool big_endian)
{
    struct kernel {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        uint32_t word;
    } kernel = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32,
                  big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT}}};
#define SET(field, value) store_ordered(&kernel.field, sizeof kernel.field, value, big_endian)
    SET(header.e_type, ET_EXEC);
    SET(header.e_machine, EM_MIPS);
    SET(header.e_entry, QEMU_KERNEL_ENTRY);
    SET(header.e_phoff, offsetof(struct kernel, segment));
    SET(header.e_phentsize, sizeof kernel.segment);
    SET(header.e_phnum, 1);
    SET(segment.p_type, PT_LOAD);
    SET(segment.p_offset, offsetof(struct kernel, word));
    SET(segment.p_paddr, 0x80001ffc);
    SET(segment.p_filesz, sizeof kernel.word);
    SET(segment.p_memsz, sizeof kernel.word);
#undef SET
    int file = hand_over(qemu, memfd_create("kernel", MFD_CLOEXEC));
    add_words(&qemu->command, path_format("-kernel /proc/self/fd/%d", file).text);
    return write(file, &kernel, sizeof kernel) == sizeof kernel;
}

/*
 * Time goes by the count of instructions alone, so runs repeat. QEMU's own semihosting stays off,
 * since it would give the program the host's files and its shell.
 */
static ob_status compose(struct qemu *qemu, int *connection, const ob_machine *machine,
                         bool big_endian, ob_error *error)
{
    struct strings *command = &qemu->command;
    bool is_mips = machine->family->kind == FAMILY_MIPS;
    struct path program;
    TRY(path_of_program(&program,
                        !is_mips     ? "qemu-system-arm"
                        : big_endian ? "qemu-system-mips"
                                     : "qemu-system-mipsel",
                        is_mips ? "qemu-system-mips" : "qemu-system-arm", error));
    strings_add(command, "%s", program.text);
    add_words(command, path_format("-machine %s -icount shift=%" PRIu64 ",sleep=off",
                                   machine->qemu.board, machine->qemu.shift)
                           .text);
    if (machine->qemu.memory)
        add_words(command, path_format("-m %" PRIu64 "B", machine->qemu.memory).text);
    add_words(command, "-S -nodefaults -no-user-config -display none -nic none -no-reboot "
                       "-no-shutdown -rtc base=2000-01-01,clock=vm -gdb chardev:gdb "
                       "-mon monitor,mode=control");
    qemu->messages = memfd_create("messages", MFD_CLOEXEC);
    qemu->monitor = add_socket(qemu, "monitor");
    if (qemu->messages < 0 || qemu->monitor < 0 || !add_first_uart(qemu) ||
        (qemu->other_uarts = add_other_uarts(qemu)) < 0 ||
        (is_mips && !add_kernel(qemu, big_endian)) || (*connection = add_socket(qemu, "gdb")) < 0)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot make QEMU's connections: %s", strerror(errno));
    return OB_OK;
}

/* ---- The process ---- */

/* In a group of its own, it hears nothing of a Ctrl-C, after which we still have questions. */
static void become_qemu(const struct qemu *qemu, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    for (size_t i = 0; i < qemu->their_count; i++)
        fcntl(qemu->theirs[i], F_SETFD, 0);
    dup2(qemu->messages, STDERR_FILENO);
    dup2(qemu->their_input, STDIN_FILENO);
    dup2(qemu->their_output, STDOUT_FILENO);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        execv(qemu->command.items[0], qemu->command.items);
    _exit(127);
}

/*
 * The kernel kills QEMU when its parent ends, however that comes about. A parent is a thread, and
 * the caller's may end before the session does; this one lasts just as long.
 */
static void *keep(void *context)
{
    struct qemu *qemu = context;
    pid_t parent = getpid();
    if ((qemu->process = fork()) == 0)
        become_qemu(qemu, parent);
    sem_post(&qemu->forked);
    while (sem_wait(&qemu->released) != 0)
        continue;
    if (qemu->process > 0 && kill(qemu->process, SIGKILL) == 0)
        while (waitpid(qemu->process, NULL, 0) < 0 && errno == EINTR)
            continue;
    return NULL;
}

static ob_status launch(struct qemu *qemu, ob_error *error)
{
    if (qemu->command.failed)
        return OUT_OF_MEMORY(error);
    if (!thread_start(&qemu->keeper, KEEPER_STACK, keep, qemu))
        return FAIL(error, OB_ERROR_SYSTEM, "cannot start a thread to keep QEMU");
    while (sem_wait(&qemu->forked) != 0)
        continue;
    return qemu->process > 0 ? OB_OK : FAIL(error, OB_ERROR_SYSTEM, "cannot start QEMU");
}

ob_status qemu_start(struct qemu **result, int *connection, const ob_machine *machine,
                     bool big_endian, ob_error *error)
{
    struct qemu *qemu = *result = malloc(sizeof *qemu);
    if (!qemu)
        return OUT_OF_MEMORY(error);
    *qemu = (struct qemu){
        .uart_input = -1, .uart = -1, .other_uarts = -1, .monitor = -1, .messages = -1};
    sem_init(&qemu->forked, 0, 0);
    sem_init(&qemu->released, 0, 0);
    TRY(compose(qemu, connection, machine, big_endian, error));
    ob_status status = launch(qemu, error);
    while (qemu->their_count)
        close(qemu->theirs[--qemu->their_count]);
    if (status != OB_OK)
        close(*connection);
    return status;
}

void qemu_stop(struct qemu *qemu)
{
    if (!qemu)
        return;
    if (qemu->process) {
        sem_post(&qemu->released);
        pthread_join(qemu->keeper, NULL);
    }
    const int ours[] = {qemu->uart_input, qemu->uart, qemu->other_uarts, qemu->monitor,
                        qemu->messages};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (ours[i] >= 0)
            close(ours[i]);
    while (qemu->their_count)
        close(qemu->theirs[--qemu->their_count]);
    sem_destroy(&qemu->forked);
    sem_destroy(&qemu->released);
    strings_free(&qemu->command);
    free(qemu);
}

void qemu_explain(const struct qemu *qemu, ob_error *error)
{
    char text[2048] = "", *rest;
    if (pread(qemu->messages, text, sizeof text - 1, 0) <= 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!strstr(line, "warning:")) {
            error_append(error, "; it said: %.200s", line);
            return;
        }
}

/* ---- The UARTs ---- */

/* A program may print without end, so there is a limit to one turn. */
static bool pass_output_on(int from, const ob_wait *wait)
{
    enum { MAX_AT_ONCE = 1 << 16 };
    uint8_t bytes[MAX_AT_ONCE];
    ssize_t count = read(from, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++)
        wait->transmit(wait->context, bytes[i]);
    return count > 0;
}

void qemu_serve_uart(struct qemu *qemu, const ob_wait *wait, bool is_only_way)
{
    enum { BYTES_A_TURN = 64 };
    qemu->uart_is_used |= pass_output_on(qemu->uart, wait);
    pass_output_on(qemu->other_uarts, wait);
    uint8_t bytes[BYTES_A_TURN];
    size_t count = 0;
    if ((!qemu->uart_is_used && !is_only_way) ||
        poll(&(struct pollfd){qemu->uart_input, POLLOUT}, 1, 0) != 1)
        return;
    for (int byte; count < sizeof bytes && (byte = wait->receive(wait->context)) >= 0;)
        bytes[count++] = (uint8_t)byte;
    net_send(qemu->uart_input, bytes, count, 0);
}

/* ---- The monitor, which speaks JSON a line at a time ---- */

struct line {
    char text[512];
};

/* Skips lines, such as those of events, up to one that has `mark`. */
static bool await_line(struct qemu *qemu, struct line *line, const char *mark, double deadline)
{
    for (size_t size = 0; seconds_now() < deadline;) {
        char letter;
        ptrdiff_t count = net_receive(qemu->monitor, &letter, 1, deadline - seconds_now());
        if (!count)
            break;
        if (count > 0 && letter != '\n' && size < sizeof line->text - 1)
            line->text[size++] = letter;
        line->text[size] = '\0';
        if (count > 0 && letter == '\n' && (size = 0, strstr(line->text, mark)))
            return true;
    }
    return false;
}

static bool execute(struct qemu *qemu, const char *command, struct line *answer, double seconds)
{
    struct path request = path_format("{\"execute\":%s}\n", command);
    if (!qemu->has_greeted) {
        qemu->has_greeted = true;
        execute(qemu, "\"qmp_capabilities\"", answer, seconds);
    }
    return net_send(qemu->monitor, request.text, strlen(request.text), seconds) &&
           await_line(qemu, answer, "\"return\"", seconds_now() + seconds);
}

/* A reset is allowed only for this moment: any other is the program's way to end. */
ob_status qemu_reset(struct qemu *qemu, double seconds, ob_error *error)
{
    struct line line;
    bool ok =
        execute(qemu, "\"set-action\",\"arguments\":{\"reboot\":\"reset\"}", &line, seconds) &&
        execute(qemu, "\"system_reset\"", &line, seconds) &&
        execute(qemu, "\"set-action\",\"arguments\":{\"reboot\":\"shutdown\"}", &line, seconds);
    return ok ? OB_OK : FAIL(error, OB_ERROR_SYSTEM, "QEMU cannot be reset");
}

uint64_t qemu_instructions(struct qemu *qemu)
{
    static const char key[] = "\"icount\":";
    struct line line;
    const char *count =
        execute(qemu, "\"query-replay\"", &line, COUNT_PATIENCE) ? strstr(line.text, key) : NULL;
    return count ? strtoull(count + strlen(key), NULL, 10) : OB_UNKNOWN;
}
