/* A core behind a GDB server: a probe's, someone else's QEMU, or a QEMU of our own. */
#ifndef TARGET_REMOTE_REMOTE_H
#define TARGET_REMOTE_REMOTE_H

#include "rsp/description.h"
#include "target/remote/qemu.h"
#include "target/target.h"

enum { MAX_POINTS = 256, MAX_HANDLERS = 8, MAX_CORE_REGISTERS = 40 };

/* Bytes that have yet to go to the server. */
struct pending_write {
    struct pending_write *next;
    uint64_t address;
    size_t size;
    uint8_t data[];
};

/* A backtrace reads a word at a time. Memory keeps still for as long as the core does. */
struct kept_block {
    bool valid;
    uint64_t address;
    uint8_t bytes[256];
};

/* A breakpoint or a watchpoint, as it has been placed. */
struct point {
    enum { BY_HARDWARE, BY_SOFTWARE, BY_PATCH, BY_WATCH } kind;
    uint64_t address, size;
    uint8_t covered[4]; /* what a patch lies over */
};

/* Those that come in one packet, in its order. */
struct registers {
    bool valid;
    uint64_t values[MAX_CORE_REGISTERS];
    uint64_t changed; /* a bit for each */
    struct packet all;
};

struct remote {
    const ob_machine *machine;
    const ob_session_options *options;
    const struct core *core;
    struct qemu *qemu; /* NULL unless it is ours */

    struct client client;
    struct description description;
    bool connected;
    bool is_fresh; /* it has not run since it was reset */
    bool is_running;
    bool has_started;
    bool listens_unprompted; /* its UART is to get input, though it has printed nothing there */

    ob_program program; /* with no list of host calls, which is copied to the next field */
    uint64_t host_calls[MAX_POINTS / 2], breakpoints[MAX_POINTS / 4];
    size_t breakpoint_count;
    uint64_t handlers[MAX_HANDLERS]; /* where faults lead */
    size_t handler_count;
    ob_range doorbell, stack_guard;

    struct pending_write *pending; /* oldest first */
    struct kept_block kept[16];
    struct point points[MAX_POINTS];
    size_t point_count;
    unsigned stray_loads; /* by the program itself, of a word that is watched for a patch */
    bool must_step;       /* it is at a point that it has stopped for already */
    struct registers registers;

    bool in_trap;
    ob_trap trap;
    ob_error account; /* of that trap */

    uint64_t uncounted; /* instructions that QEMU has run, and the program has not */
    int bell;           /* an eventfd, by which `halt` ends a wait */
};

/* What one family of cores has in place of another's. */
struct core {
    const char *architecture; /* how a description's name for it starts */
    unsigned pc, count;       /* among the registers in one packet */
    unsigned instruction_size;

    /* Sets the registers that a reset would, and finds the handlers. */
    ob_status (*start)(struct remote *remote, uint64_t entry, ob_error *error);
    /* At a handler's first instruction: fills in all of the trap but the general registers. */
    ob_status (*read_trap)(struct remote *remote, ob_trap *trap, ob_error *error);

    /* Each of these may find that it cannot tell, and says no. */
    bool (*is_host_call)(struct remote *remote, uint64_t pc);
    bool (*jumps_to_itself)(struct remote *remote, uint64_t pc);
    bool (*can_be_interrupted)(struct remote *remote);
    bool (*has_left_handler)(struct remote *remote);
};

extern const struct core cortex_m_core, mips_core, riscv_core;

/* ---- connection.c ---- */

/* Each takes the server to where it has a core that is halted and reset. */
ob_status remote_connect(struct remote *remote, const char *address, ob_error *error);
ob_status remote_launch(struct remote *remote, ob_error *error);
ob_status remote_reset(struct remote *remote, ob_error *error);

/* Fails if the core's byte order is not the program's, as far as that shows. */
ob_status remote_check_byte_order(struct remote *remote, ob_error *error);
void remote_disconnect(struct remote *remote);

/* ---- memory.c ---- */

ob_status remote_read(struct remote *remote, uint64_t address, void *data, size_t size,
                      ob_error *error);
ob_status remote_write(struct remote *remote, uint64_t address, const void *data, size_t size,
                       ob_error *error);

/* A number in the core's byte order. */
ob_status remote_read_number(struct remote *remote, uint64_t *value, uint64_t address, size_t size,
                             ob_error *error);

void remote_forget_blocks(struct remote *remote);

/* Sends the pending writes, or forgets them. */
ob_status remote_flush(struct remote *remote, ob_error *error);
void remote_drop_pending(struct remote *remote);

/* ---- registers.c ---- */

/* Makes `remote->registers.values` valid. */
ob_status registers_fetch(struct remote *remote, ob_error *error);

/* After a fetch. The server hears of it at the next store. */
void registers_set(struct remote *remote, unsigned index, uint64_t value);
ob_status registers_store(struct remote *remote, ob_error *error);

/* By its name in the description. OB_ERROR_UNSUPPORTED if the server does not have it. */
ob_status registers_read_named(struct remote *remote, uint64_t *value, const char *name,
                               ob_error *error);

/* For one that only the core can read: has it run `instruction`, which copies it to `scratch`. */
ob_status registers_borrow(struct remote *remote, uint64_t *value, uint32_t instruction,
                           unsigned scratch, ob_error *error);

static inline uint64_t remote_pc(const struct remote *remote)
{
    return remote->registers.values[remote->core->pc];
}

/* ---- points.c ---- */

/* Brings the server's points into line with what is wanted now. */
ob_status points_place(struct remote *remote, ob_error *error);

/* Takes out those that touch a range. */
ob_status points_lift(struct remote *remote, ob_range range, ob_error *error);

/* Whether a breakpoint of any kind is in place there. */
bool points_stop_at(const struct remote *remote, uint64_t address);

/* Puts back, in a copy of memory, what patches lie over. */
void points_hide(const struct remote *remote, uint64_t address, uint8_t *data, size_t size);

/* After a stop for a watchpoint on loads that was no patch's doing, but the program's own load. */
ob_status points_unpatch(struct remote *remote, uint64_t watched, ob_error *error);

bool is_among(const uint64_t *addresses, size_t count, uint64_t address);

/* ---- control.c ---- */

/* One instruction, with no regard for points. */
ob_status remote_step(struct remote *remote, ob_error *error);

/* Runs to an address that is only a moment away. */
ob_status remote_run_to(struct remote *remote, uint64_t address, ob_error *error);

/* Does nothing unless it is running. */
ob_status remote_halt(struct remote *remote, ob_error *error);
ob_status remote_wait(struct remote *remote, const ob_wait *wait, ob_stop *stop, ob_error *error);

/* ---- mips.c ---- */

#define MIPS_DEBUG_VECTOR 0xbfc00480U

/* Has QEMU's boot loader set the board up, and makes the debug vector return to any sdbbp. */
ob_status mips_boot(struct remote *remote, ob_error *error);

#endif
