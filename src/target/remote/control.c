/* Lets the core run, and works out why it has stopped. Signals say little, so the pc decides. */
#include "target/remote/remote.h"

#include "base/error.h"
#include "machine/causes.h"
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>

/* In seconds: between looks at whether it hangs, and at the input for its UART. */
#define FIRST_LOOK 0.05
#define RAREST_LOOK 1.0
#define TURN 0.02
#define MAX_HALT 1.0 /* after which QEMU is not held up by its UARTs, but stuck */

struct halt {
    bool has_exited;
    uint8_t signal; /* or the status */
    enum { WATCH_NONE, WATCH_STORE, WATCH_LOAD } watch;
    uint64_t watched;
};

static ob_status parse_halt(struct remote *remote, struct halt *halt, ob_error *error)
{
    struct client *client = &remote->client;
    struct fields fields = fields_of(&client->reply);
    remote->is_running = false;
    *halt = (struct halt){.has_exited = fields_take(&fields, "W")};
    if (fields_take(&fields, "X"))
        return client_fail(client, error, "has ended the program");
    if (!halt->has_exited && fields_take(&fields, "F"))
        return client_fail(client, error,
                           "has taken a host call for itself; turn its semihosting off");
    if ((!halt->has_exited && !fields_take(&fields, "T") && !fields_take(&fields, "S")) ||
        !fields_take_hex(&fields, &halt->signal, 1))
        return client_puzzled(client, error);
    while (fields_left(&fields)) {
        bool loads = fields_take(&fields, "rwatch:");
        if ((loads || fields_take(&fields, "watch:")) &&
            fields_take_number(&fields, &halt->watched))
            halt->watch = loads ? WATCH_LOAD : WATCH_STORE;
        fields_skip_item(&fields);
    }
    return OB_OK;
}

static ob_status set_going(struct remote *remote, const char *how, ob_error *error)
{
    TRY(registers_store(remote, error));
    packet_clear(&remote->client.request);
    packet_add(&remote->client.request, "%s", how);
    client_send(&remote->client);
    remote->registers.valid = remote->is_fresh = false;
    remote->is_running = true;
    remote_forget_blocks(remote);
    return OB_OK;
}

static ob_status await_halt(struct remote *remote, struct halt *halt, ob_error *error)
{
    TRY(client_await(&remote->client, error));
    return parse_halt(remote, halt, error);
}

ob_status remote_step(struct remote *remote, ob_error *error)
{
    struct halt halt;
    TRY(set_going(remote, "s", error));
    return await_halt(remote, &halt, error);
}

ob_status remote_run_to(struct remote *remote, uint64_t address, ob_error *error)
{
    struct halt halt;
    TRY(client_ask(&remote->client, error, "Z1,%" PRIx64 ",4", address));
    TRY(set_going(remote, "c", error));
    TRY(await_halt(remote, &halt, error));
    return client_ask(&remote->client, error, "z1,%" PRIx64 ",4", address);
}

/* It steps off a point only if that is still wanted, since a step over a wfi would never end. */
static ob_status resume(struct remote *remote, ob_error *error)
{
    TRY(remote_flush(remote, error));
    TRY(points_place(remote, error));
    if (remote->must_step)
        TRY(registers_fetch(remote, error));
    if (remote->must_step && points_stop_at(remote, remote_pc(remote))) {
        TRY(points_lift(remote, (ob_range){remote_pc(remote), 1}, error));
        TRY(remote_step(remote, error));
        TRY(points_place(remote, error));
    }
    remote->must_step = false;
    return set_going(remote, "c", error);
}

/* ---- Halting it ---- */

/* A program that paints its stack stores there too, but from further up. */
static bool is_near_stack_guard(const struct remote *remote)
{
    ob_range guard = remote->stack_guard;
    return guard.size &&
           remote->registers.values[remote->machine->family->sp] <= guard.address + 2 * guard.size;
}

/* For a turn at most. Returns whether the server has something to say. `bell` may be -1. */
static bool doze(const struct remote *remote, int bell)
{
    const struct link *link = &remote->client.link;
    struct pollfd sources[] = {{link->connection, POLLIN},
                               {bell, POLLIN},
                               {remote->qemu ? remote->qemu->uart : -1, POLLIN},
                               {remote->qemu ? remote->qemu->other_uarts : -1, POLLIN}};
    return link->input_at < link->input_size ||
           (poll(sources, COUNT_OF(sources), (int)(TURN * 1000)) > 0 && sources->revents);
}

/* QEMU hears nothing while it waits to print. */
static ob_status interrupt(struct remote *remote, const ob_wait *wait, struct halt *halt,
                           ob_error *error)
{
    link_interrupt(&remote->client.link);
    for (double deadline = seconds_now() + MAX_HALT;
         wait && remote->qemu && seconds_now() < deadline && !doze(remote, -1);)
        qemu_serve_uart(remote->qemu, wait, false);
    return await_halt(remote, halt, error);
}

/* A breakpoint ends the run before its first instruction, unless an interrupt comes between. */
static ob_status stop_again(struct remote *remote, const ob_wait *wait, struct halt *halt,
                            ob_error *error)
{
    uint64_t pc = remote_pc(remote);
    bool replied = false;
    TRY(client_ask(&remote->client, error, "Z1,%" PRIx64 ",2", pc));
    TRY(set_going(remote, "c", error));
    for (double deadline = seconds_now() + FIRST_LOOK; !replied && seconds_now() < deadline;) {
        if (!doze(remote, -1) && wait)
            qemu_serve_uart(remote->qemu, wait, false);
        TRY(client_poll(&remote->client, &replied, error));
    }
    TRY(replied ? parse_halt(remote, halt, error) : interrupt(remote, wait, halt, error));
    return client_ask(&remote->client, error, "z1,%" PRIx64 ",2", pc);
}

/*
 * If a halt crosses a watchpoint's hit, QEMU tells only of the halt, and keeps the hit for its next
 * stop. It aborts if a watched page is touched before then. And if the watchpoint has been lifted
 * it goes by freed memory, which can make a HardFault. So wherever there may have been a hit, that
 * stop is brought about at once. Not elsewhere, since each stop moves QEMU's clocks.
 */
static ob_status halt_core(struct remote *remote, const ob_wait *wait, struct halt *halt,
                           ob_error *error)
{
    enum { MAX_TRIES = 16 }; /* a core that is asleep gets to no breakpoint */
    TRY(interrupt(remote, wait, halt, error));
    if (!remote->qemu || remote->core != &cortex_m_core)
        return OB_OK;
    for (int i = 0; i < MAX_TRIES && halt->signal == SIGNAL_INT; i++) {
        TRY(registers_fetch(remote, error));
        uint64_t pc = remote_pc(remote);
        if (!points_stop_at(remote, pc) && !is_near_stack_guard(remote))
            break;
        TRY(stop_again(remote, wait, halt, error));
        TRY(registers_fetch(remote, error));
        if (halt->signal == SIGNAL_TRAP && remote_pc(remote) == pc) {
            halt->signal = SIGNAL_INT;
            break;
        }
    }
    return OB_OK;
}

ob_status remote_halt(struct remote *remote, ob_error *error)
{
    struct halt halt;
    return remote->is_running ? halt_core(remote, NULL, &halt, error) : OB_OK;
}

/* ---- While it runs ---- */

static bool is_asked_to_halt(const struct remote *remote)
{
    eventfd_t count;
    return eventfd_read(remote->bell, &count) == 0;
}

/* A halt takes time from a real core, so one is looked at only once it has faulted. */
static bool may_look(const struct remote *remote)
{
    return remote->qemu || remote->in_trap;
}

/* It is left running if the halt that was asked for is only for a report of progress. */
static ob_status watch(struct remote *remote, const ob_wait *wait, double look_at, bool *asked,
                       struct halt *halt, ob_error *error)
{
    struct client *client = &remote->client;
    for (bool replied;;) {
        TRY(client_poll(client, &replied, error));
        if (remote->qemu)
            qemu_serve_uart(remote->qemu, wait, remote->listens_unprompted);
        if (replied)
            return parse_halt(remote, halt, error);
        *asked = is_asked_to_halt(remote);
        if (*asked && !*client->ending)
            return OB_OK;
        if (*asked || (may_look(remote) && seconds_now() >= look_at))
            break;
        doze(remote, remote->bell);
    }
    TRY(halt_core(remote, wait, halt, error));
    if (!remote->qemu)
        return OB_OK;
    qemu_serve_uart(remote->qemu, wait, false);
    /* A UART drops what comes before it is set up, so the program gets a start. */
    if (!remote->program.host_call_count && !remote->listens_unprompted)
        remote->listens_unprompted = qemu_instructions(remote->qemu) > remote->uncounted;
    return OB_OK;
}

/* ---- Once it has stopped ---- */

static void begin_trap(struct remote *remote, ob_trap *trap)
{
    *trap = (ob_trap){OB_UNKNOWN, remote_pc(remote), .handler = OB_UNKNOWN};
    memcpy(trap->x, remote->registers.values,
           remote->machine->family->register_count * sizeof *trap->x);
}

/* A trap inside a handler does not replace the one that led there. */
static ob_status enter_handler(struct remote *remote, ob_stop *stop, ob_error *error)
{
    uint64_t pc = stop->pc;
    const struct region *memory = machine_memory_at(remote->machine, pc);
    if (!remote->in_trap || remote->core->has_left_handler(remote)) {
        begin_trap(remote, &remote->trap);
        *remote->account.message = '\0';
        TRY(remote->core->read_trap(remote, &remote->trap, error));
        remote->in_trap = true;
    }
    remote->must_step = true;
    if (pc == remote->program.unhandled || !memory || !(memory->access & ACCESS_EXECUTE) ||
        remote->core->jumps_to_itself(remote, pc)) {
        stop->reason = OB_STOP_TRAPPED;
        stop->pc = remote->trap.pc;
    }
    return OB_OK;
}

static void touch_stack_guard(struct remote *remote, uint64_t address, ob_stop *stop)
{
    if (is_near_stack_guard(remote)) {
        stop->reason = OB_STOP_STACK;
        stop->address = MIN(address, remote->registers.values[remote->machine->family->sp]);
    }
    remote->stack_guard = (ob_range){0};
}

static ob_status take_watch(struct remote *remote, const struct halt *halt, ob_stop *stop,
                            ob_error *error)
{
    /* A program may sum its flash now and then, which is no reason to slow a page for good. */
    enum { LOADS_TO_BEAR = 64 };
    if (halt->watch == WATCH_LOAD) {
        if (++remote->stray_loads > LOADS_TO_BEAR)
            return points_unpatch(remote, halt->watched, error);
    } else if (range_holds(remote->doorbell.address, remote->doorbell.size, halt->watched, 1)) {
        stop->reason = OB_STOP_DOORBELL;
    } else {
        touch_stack_guard(remote, halt->watched, stop);
        return OB_OK;
    }
    /* The access has yet to be made. */
    TRY(points_lift(remote, (ob_range){0, UINT64_MAX}, error));
    return remote_step(remote, error);
}

static bool is_host_call(struct remote *remote, uint64_t pc)
{
    return is_among(remote->host_calls, remote->program.host_call_count, pc) ||
           remote->core->is_host_call(remote, pc);
}

static void stop_at_instruction(struct remote *remote, const struct halt *halt, ob_stop *stop)
{
    begin_trap(remote, &remote->trap);
    remote->trap.cause = halt->signal == SIGNAL_TRAP ? CAUSE_BREAKPOINT : OB_UNKNOWN;
    remote->trap.name = halt->signal == SIGNAL_TRAP ? "breakpoint" : "halt";
    error_set(&remote->account, OB_OK,
              halt->signal == SIGNAL_TRAP ? "The program has stopped itself."
                                          : "The server has stopped the core, with signal %u.",
              halt->signal);
    remote->trap.account = remote->account.message;
    remote->in_trap = true;
    stop->reason = OB_STOP_TRAPPED;
}

/* On MIPS an sdbbp leads to the debug vector, where a step over our deret leads back to it. */
static ob_status find_pc(struct remote *remote, struct halt *halt, ob_error *error)
{
    TRY(registers_fetch(remote, error));
    if (!remote->qemu || remote->core != &mips_core || remote_pc(remote) != MIPS_DEBUG_VECTOR)
        return OB_OK;
    halt->signal = SIGNAL_TRAP;
    remote->uncounted += 2;
    TRY(remote_step(remote, error));
    return registers_fetch(remote, error);
}

/* Leaves the reason at OB_STOP_HALTED if nothing keeps the core from going on. */
static ob_status interpret(struct remote *remote, struct halt *halt, ob_stop *stop, ob_error *error)
{
    const struct core *core = remote->core;
    /* Our QEMU stops in place of the reset by which a program with no host calls ends. */
    if (halt->has_exited || (remote->qemu && halt->signal == SIGNAL_QUIT)) {
        *stop = (ob_stop){OB_STOP_FINISHED, halt->has_exited ? halt->signal : 0, OB_UNKNOWN};
        return OB_OK;
    }
    TRY(find_pc(remote, halt, error));
    uint64_t pc = stop->pc = remote_pc(remote);
    if (halt->watch == WATCH_STORE)
        return take_watch(remote, halt, stop, error);
    if (is_among(remote->handlers, remote->handler_count, pc))
        return enter_handler(remote, stop, error);

    if (is_among(remote->breakpoints, remote->breakpoint_count, pc)) {
        stop->reason = OB_STOP_BREAKPOINT;
        remote->must_step = true;
    } else if (is_host_call(remote, pc)) {
        stop->reason = OB_STOP_SEMIHOSTING;
        stop->pc = pc + core->instruction_size;
        registers_set(remote, core->pc, stop->pc);
    } else if (halt->watch) {
        return take_watch(remote, halt, stop, error);
    } else if (halt->signal != SIGNAL_INT) {
        stop_at_instruction(remote, halt, stop);
    } else if (core->jumps_to_itself(remote, pc) && !core->can_be_interrupted(remote)) {
        stop->reason = OB_STOP_SPINNING;
    }
    return OB_OK;
}

static bool is_served(const ob_wait *wait, const ob_stop *stop)
{
    return (stop->reason == OB_STOP_BREAKPOINT || stop->reason == OB_STOP_SEMIHOSTING ||
            stop->reason == OB_STOP_DOORBELL) &&
           wait->serve(wait->context, stop);
}

ob_status remote_wait(struct remote *remote, const ob_wait *wait, ob_stop *stop, ob_error *error)
{
    bool asked = false;
    for (double start = seconds_now(); !asked;) {
        struct halt halt = {0};
        double now = seconds_now();
        *stop = (ob_stop){OB_STOP_HALTED, .pc = OB_UNKNOWN};
        if (!remote->is_running)
            TRY(resume(remote, error));
        TRY(watch(remote, wait, now + fmin(FIRST_LOOK + now - start, RAREST_LOOK), &asked, &halt,
                  error));
        if (remote->is_running)
            return OB_OK;
        TRY(interpret(remote, &halt, stop, error));
        if (stop->reason != OB_STOP_HALTED && !is_served(wait, stop))
            break;
        stop->reason = OB_STOP_HALTED;
        stop->pc = remote_pc(remote); /* a call that is to be made again has moved it */
        asked |= is_asked_to_halt(remote);
    }
    if (remote->in_trap && stop->reason != OB_STOP_TRAPPED && remote->registers.valid)
        remote->in_trap = !remote->core->has_left_handler(remote);
    stop->in_trap = remote->in_trap;
    stop->trap = remote->trap;
    return OB_OK;
}
