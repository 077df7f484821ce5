/* A launcher does what a driver would: it writes to memory, and submits command buffers. */
#ifndef LAUNCH_LAUNCHER_H
#define LAUNCH_LAUNCHER_H

#include "run/session.h"
#include <outboard/allocator.h>
#include <outboard/kernel_state.h>
#include <outboard/launch.h>

/* What a hart sees through its own two windows, and where its state and variables lie. */
enum { STACK_WINDOW = 0x30000000, THREAD_VARIABLES = OB_STATE_ADDRESS + 256 };

enum {
    MAX_STUB = 24, /* instructions */
    MAX_ARGUMENT_BYTES = 4096,
    MAX_RUNS = 64, /* commands that start instances; with more slices, each takes several */
};

struct commands {
    size_t count;
    uint64_t chunks[3 * MAX_RUNS + 32];
};

/* What leads from the registers that a command sets to those that a kernel expects. */
enum stub { STUB_GROUP, STUB_ITEM, STUB_SLICE, STUB_COUNT };

/* The launcher's own part of the device's memory. */
struct control {
    uint8_t arguments[MAX_ARGUMENT_BYTES]; /* with the state, a slice's uniform block */
    struct ob_state state;
    uint32_t stubs[STUB_COUNT][MAX_STUB];
    uint32_t return_point;
    struct commands commands;
};

#define CONTROL(launcher, member) ((launcher)->control + offsetof(struct control, member))

/* Under the checks a buffer lies between two margins, so that a store that misses it is seen. */
struct fenced {
    ob_range buffer;
    struct fenced *next;
};

struct ob_launcher {
    ob_session *session;
    ob_allocator *allocator;
    struct fenced *fenced;
    uint64_t control;
    uint64_t stacks, stack_size;

    /* The harts' memory has a lower half for a whole work-group, and a share of the rest each. */
    ob_range group_memory;
    uint64_t shares, share_size;

    /* The loaded image, and what it needs. */
    const ob_image *image;
    ob_range claimed; /* what it takes of the memory that buffers come from */
    ob_range mapped;  /* what lies behind the code window */
    uint64_t group_memory_used, share_used;
    ob_range local_variables;
    uint64_t global_pointer;
    bool is_for_slices;

    struct commands commands; /* in the making */
};

/* ---- commands.c ---- */

void commands_add(struct commands *commands, ob_opcode opcode, uint32_t operand, size_t count,
                  const uint64_t *payload);
void commands_set(struct commands *commands, unsigned number, uint64_t value);

/* `scale` is 0 for a window that the harts share. A size of 0 switches it off. */
void commands_open_window(struct commands *commands, unsigned index, ob_range window,
                          uint64_t target, uint64_t scale);

/* Makes the launcher's commands into a buffer on the device, and leaves it with none. */
ob_status commands_place(ob_range *buffer, ob_launcher *launcher, ob_error *error);

/* ---- stubs.c ---- */

/* Each launch does this, since a kernel that went astray may have written over them. */
ob_status stubs_write(ob_launcher *launcher, ob_error *error);

/* ---- arguments.c ---- */

struct argument_block {
    uint8_t bytes[MAX_ARGUMENT_BYTES];
    size_t size;
    ob_range local; /* what the local arguments take of their room */
};

/* Compares them with the kernel's parameters, if those are known. */
ob_status arguments_check(const ob_launch *launch, ob_error *error);

/* Local memory comes out of `room`. If that is NULL, the kernel is told only its size. */
ob_status arguments_pack(struct argument_block *packed, const ob_launch *launch,
                         const ob_range *room, ob_error *error);

/* ---- launcher.c ---- */

/* Has the checks take the range as never written. */
void launcher_forget(ob_launcher *launcher, ob_range range);

/* Has them watch the margins of the launch's buffers. */
void launcher_fence_arguments(ob_launcher *launcher, const ob_launch *launch);

#endif
