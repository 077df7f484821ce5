/* A remote core as a target. */
#include "target/remote/remote.h"

#include "base/error.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define DEFAULT_PATIENCE 60.0 /* seconds; erasing flash is the slowest thing that a probe does */
#define MIN_QEMU_PATIENCE 5.0 /* to start in, however short the program's time is */

enum { STACK_GUARD_SIZE = 64 };

/* Our QEMU's last words say more than that it has gone. */
static ob_status explained(const struct remote *remote, ob_status status, ob_error *error)
{
    if (status == OB_ERROR_SYSTEM && remote->qemu)
        qemu_explain(remote->qemu, error);
    return status;
}

/* Our QEMU is started only now, since it takes a program to say which byte order it is to have. */
static ob_status make_ready(struct remote *remote, ob_error *error)
{
    if (remote->connected)
        return remote_halt(remote, error);
    qemu_stop(remote->qemu);
    return remote_launch(remote, error);
}

static ob_status target_read(void *remote, uint64_t address, void *data, size_t size,
                             ob_error *error)
{
    ob_status status = make_ready(remote, error);
    return explained(remote, status ? status : remote_read(remote, address, data, size, error),
                     error);
}

static ob_status target_write(void *remote, uint64_t address, const void *data, size_t size,
                              ob_error *error)
{
    ob_status status = make_ready(remote, error);
    return explained(remote, status ? status : remote_write(remote, address, data, size, error),
                     error);
}

static ob_status target_expect(void *self, const ob_program *program, ob_error *error)
{
    struct remote *remote = self;
    if (remote->qemu && remote->connected && program->big_endian != remote->program.big_endian)
        return FAIL(error, OB_ERROR_FIT,
                    "QEMU is running in the other byte order; open another session");
    remote->program = *program;
    remote->program.host_calls = NULL;
    remote->program.host_call_count = MIN(program->host_call_count, COUNT_OF(remote->host_calls));
    for (size_t i = 0; i < remote->program.host_call_count; i++)
        remote->host_calls[i] = program->host_calls[i];
    remote->has_started = false;
    TRY(explained(remote, make_ready(remote, error), error));
    if (!remote->is_fresh) /* or the last program's MPU and DMA would still be at work */
        TRY(remote_reset(remote, error));
    return remote_check_byte_order(remote, error);
}

static ob_status start(struct remote *remote, uint64_t entry, ob_error *error)
{
    TRY(make_ready(remote, error));
    if (!remote->is_fresh)
        TRY(remote_reset(remote, error));
    TRY(remote_flush(remote, error));
    remote->registers.valid = false;
    TRY(registers_fetch(remote, error));
    remote->handler_count = remote->stray_loads = 0;
    TRY(remote->core->start(remote, entry, error));
    remote->has_started = true;
    remote->listens_unprompted = false;
    if (!remote->qemu)
        return OB_OK;
    ob_range stack = remote->program.stack;
    if (stack.size > 4 * STACK_GUARD_SIZE && !remote->options->unguarded_stack)
        remote->stack_guard = (ob_range){stack.address, STACK_GUARD_SIZE};
    remote->uncounted = qemu_instructions(remote->qemu);
    return OB_OK;
}

static ob_status target_start(void *remote, uint64_t entry, ob_error *error)
{
    return explained(remote, start(remote, entry, error), error);
}

static ob_status target_wait(void *self, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    struct remote *remote = self;
    if (wait->cycle_limit != UINT64_MAX)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s cannot count cycles, so it cannot have --max-cycles; use --timeout",
                    remote->client.name);
    if (!remote->has_started)
        return FAIL(error, OB_ERROR_ARGUMENT, "the core cannot run: it has not been started");
    return explained(remote, remote_wait(remote, wait, stop, error), error);
}

static void target_halt(void *remote)
{
    eventfd_write(((struct remote *)remote)->bell, 1);
}

static ob_status find_register(unsigned *index, struct remote *remote, unsigned number,
                               ob_error *error)
{
    if (number >= remote->machine->family->register_count && number != OB_REGISTER_PC)
        return FAIL(error, OB_ERROR_UNSUPPORTED, "this target has no register %u", number);
    *index = number == OB_REGISTER_PC ? remote->core->pc : number;
    TRY(make_ready(remote, error));
    return registers_fetch(remote, error);
}

static ob_status target_get_register(void *self, unsigned number, uint64_t *value, ob_error *error)
{
    struct remote *remote = self;
    unsigned index;
    TRY(find_register(&index, remote, number, error));
    *value = remote->registers.values[index];
    return OB_OK;
}

static ob_status target_set_register(void *remote, unsigned number, uint64_t value, ob_error *error)
{
    unsigned index;
    TRY(find_register(&index, remote, number, error));
    registers_set(remote, index, value);
    return OB_OK;
}

static ob_status target_set_breakpoints(void *self, const uint64_t *addresses, size_t count,
                                        ob_error *error)
{
    struct remote *remote = self;
    if (count > COUNT_OF(remote->breakpoints))
        return FAIL(error, OB_ERROR_UNSUPPORTED, "this target has at most %zu breakpoints",
                    COUNT_OF(remote->breakpoints));
    for (size_t i = 0; i < count; i++)
        remote->breakpoints[i] = addresses[i];
    remote->breakpoint_count = count;
    return OB_OK;
}

static ob_status target_set_doorbell(void *remote, ob_range doorbell, ob_error *error)
{
    (void)error;
    ((struct remote *)remote)->doorbell = doorbell;
    return OB_OK;
}

static void target_count(void *self, ob_counters *counters)
{
    struct remote *remote = self;
    if (!remote->qemu || !remote->has_started || remote->uncounted == OB_UNKNOWN)
        return;
    uint64_t total = qemu_instructions(remote->qemu);
    counters->instructions = total == OB_UNKNOWN ? total : total - remote->uncounted;
}

static void target_close(void *self)
{
    struct remote *remote = self;
    remote_disconnect(remote);
    close(remote->bell);
    free(remote);
}

static const ob_target_ops remote_ops = {
    .size = sizeof remote_ops,
    .read = target_read,
    .write = target_write,
    .start = target_start,
    .wait = target_wait,
    .halt = target_halt,
    .get_register = target_get_register,
    .set_register = target_set_register,
    .set_breakpoints = target_set_breakpoints,
    .set_doorbell = target_set_doorbell,
    .count = target_count,
    .close = target_close,
    .expect = target_expect,
};

/* With no address, the server is to be a QEMU of our own. */
static ob_status open_remote(struct target *target, const ob_machine *machine, const char *address,
                             const struct target_options *options, ob_error *error)
{
    static const struct core *const cores[] = {
        [FAMILY_RISCV] = &riscv_core, [FAMILY_ARM] = &cortex_m_core, [FAMILY_MIPS] = &mips_core};
    const ob_session_options *session = options->session;
    TRY(target_check_options(session, address ? "through a GDB server" : "on QEMU", error));
    struct remote *remote = calloc(1, sizeof *remote);
    if (!remote)
        return OUT_OF_MEMORY(error);
    remote->machine = machine;
    remote->options = session;
    remote->core = cores[machine->family->kind];
    remote->program = (ob_program){.big_endian = machine->big_endian, .unhandled = OB_UNKNOWN};
    remote->client.ending = options->ending;
    remote->client.patience = session->patience <= 0 ? DEFAULT_PATIENCE
                              : address              ? session->patience
                                                     : MAX(session->patience, MIN_QEMU_PATIENCE);
    remote->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    ob_status status = remote->bell < 0 ? FAIL(error, OB_ERROR_SYSTEM, "cannot open the target: %s",
                                               strerror(errno))
                       : address        ? remote_connect(remote, address, error)
                                        : OB_OK;
    if (status == OB_OK)
        *target = (struct target){remote_ops, remote};
    else
        target_close(remote);
    return status;
}

ob_status target_open_gdb(struct target *target, const ob_machine *machine, const char *address,
                          const struct target_options *options, ob_error *error)
{
    return open_remote(target, machine, address, options, error);
}

ob_status target_open_qemu(struct target *target, const ob_machine *machine, const char *address,
                           const struct target_options *options, ob_error *error)
{
    (void)address;
    if (!*machine->qemu.board)
        return FAIL(error, OB_ERROR_UNSUPPORTED,
                    "%s names no board of QEMU's; start a server, and give --target gdb:HOST:PORT",
                    machine->name);
    return open_remote(target, machine, NULL, options, error);
}
