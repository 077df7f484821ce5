/*
 * Launches kernels over a range of work-items, on a machine that has a command processor. The
 * program stays loaded and compiled from one launch to the next. docs/launching.md says more.
 */
#ifndef OUTBOARD_LAUNCH_H
#define OUTBOARD_LAUNCH_H

#include <outboard/session.h>

typedef struct ob_launcher ob_launcher;

/* How a kernel is entered. */
typedef enum ob_abi {
    OB_ABI_AUTO, /* as the kernel's code suggests */
    OB_ABI_WG,   /* once for each work-group, with (arguments, state) */
    OB_ABI_WI,   /* once on a hart for each item of a group, likewise; it goes through the groups */
    OB_ABI_SLICE /* once for each work-group, with (instance, slice, arguments, state) */
} ob_abi;

/* It points into its image. */
typedef struct ob_kernel {
    const ob_image *image;
    const char *name;
    uint64_t entry;
    bool has_barrier;
    /* From OB_KERNEL, as outboard/kernel_state.h describes; NULL for a bare entry point. */
    const uint8_t *parameters;
    size_t parameter_count;
} ob_kernel;

typedef enum ob_argument_kind {
    OB_ARGUMENT_BUFFER,
    OB_ARGUMENT_LOCAL, /* memory that each work-group has to itself */
    OB_ARGUMENT_VALUE
} ob_argument_kind;

typedef struct ob_argument {
    ob_argument_kind kind;
    uint64_t address; /* of a buffer */
    uint64_t size;    /* of local memory or of a value, in bytes */
    ob_type type;     /* of a value, or of its elements */
    const void *value;
} ob_argument;

static inline ob_argument ob_argument_buffer(uint64_t address)
{
    ob_argument argument = {OB_ARGUMENT_BUFFER, address, 0, OB_U8, NULL};
    return argument;
}

static inline ob_argument ob_argument_local(uint64_t size)
{
    ob_argument argument = {OB_ARGUMENT_LOCAL, 0, size, OB_U8, NULL};
    return argument;
}

static inline ob_argument ob_argument_value(ob_type type, const void *value)
{
    ob_argument argument = {OB_ARGUMENT_VALUE, 0, ob_type_size(type), type, value};
    return argument;
}

typedef struct ob_launch {
    size_t size; /* of this struct, so that it can grow */

    const ob_kernel *kernel;
    ob_abi abi;

    unsigned dimensions; /* 1 to 3 */
    uint64_t global[3];  /* work-items in all */
    uint64_t local[3];   /* ... and in each group */
    uint64_t offset[3];  /* the first item's global id */

    const ob_argument *arguments;
    size_t argument_count;
} ob_launch;

#define OB_LAUNCH_INIT \
    {sizeof(ob_launch), NULL, OB_ABI_AUTO, 1, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, NULL, 0}

/* A miss lists the kernels that the image has. */
OB_API ob_status ob_kernel_find(ob_kernel *kernel, const ob_image *image, const char *name,
                                ob_error *error);

/* What a parameter of an OB_KERNEL points to, if debug information says that it is numbers. */
OB_API bool ob_kernel_element_type(ob_type *type, const ob_kernel *kernel, size_t index);

/* Checks all that does not depend on the machine, and says how many harts that has to have. */
OB_API ob_status ob_launch_check(unsigned *harts, const ob_launch *launch, ob_error *error);

/* Opens the machine recorded in the image or, without one, refsi. */
OB_API ob_status ob_machine_for_kernels(ob_machine **machine, const ob_image *image,
                                        const char *const *settings, ob_error *error);

/* Checks that kernels can be launched on the machine at all. */
OB_API ob_status ob_machine_check_launch(const ob_machine *machine, ob_error *error);

/*
 * Takes charge of a session's memory and of its first three windows. The session must outlive it.
 * Each hart gets a stack of `stack_size` bytes, or of 512 KiB if that is 0.
 */
OB_API ob_status ob_launcher_open(ob_launcher **launcher, ob_session *session, uint64_t stack_size,
                                  ob_error *error);
OB_API void ob_launcher_free(ob_launcher *launcher);

/* In place of ob_session_load. Buffers keep their addresses and their contents. */
OB_API ob_status ob_launcher_load(ob_launcher *launcher, const ob_image *image, ob_error *error);

/*
 * Makes a buffer with those contents, or with zeros if `data` is NULL. ob_session_read,
 * ob_session_write and ob_session_map reach it by its address.
 */
OB_API ob_status ob_launcher_allocate(uint64_t *address, ob_launcher *launcher, const void *data,
                                      size_t size, ob_error *error);
OB_API ob_status ob_launcher_release(ob_launcher *launcher, uint64_t address, ob_error *error);

/*
 * Runs a kernel of the loaded image, and gives a result as ob_session_execute does. However it
 * ends, the device is fit for the next launch.
 */
OB_API ob_status ob_launcher_run(const ob_result **result, ob_launcher *launcher,
                                 const ob_launch *launch, const ob_run_options *options,
                                 ob_error *error);

#endif
