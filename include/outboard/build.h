/* Compiling and linking for a machine. */
#ifndef OUTBOARD_BUILD_H
#define OUTBOARD_BUILD_H

#include <outboard/machine.h>
#include <signal.h>

typedef struct ob_build_options {
    size_t size; /* of this struct, so that it can grow */

    /* Sources, objects, archives and compiler options, as clang takes them. NULL-terminated. */
    const char *const *arguments;
    const char *output; /* NULL: what a compiler would choose */

    uint64_t stack_size; /* 0: the machine's choice */
    uint64_t heap_size;  /* 0: all that is left */

    bool verbose;         /* report each command before it runs */
    ob_notice_fn *notice; /* those commands, and the compiler's warnings and errors */
    void *context;

    /* Unless it is 0, the program samples itself from its start, at this mean period in cycles. */
    uint64_t sample_period;

    /*
     * A flag for a signal handler to set, or NULL. Once it is not 0, the build stops its tools,
     * removes its scratch files and fails.
     */
    const volatile sig_atomic_t *interrupted;
} ob_build_options;

#define OB_BUILD_OPTIONS_INIT OB_INIT(ob_build_options)

/* Builds a file. On failure, whatever was at the output's path is left as it was. */
OB_API ob_status ob_build(const ob_machine *machine, const ob_build_options *options,
                          ob_error *error);

/* Builds a program and opens it, leaving no file behind. `options->output` only names it. */
OB_API ob_status ob_build_image(ob_image **image, const ob_machine *machine,
                                const ob_build_options *options, ob_error *error);

/* Whether this file has to be compiled or linked before it can run. */
OB_API bool ob_build_recognises(const char *path);

/* Whether these arguments of the compiler's, which may be NULL, name that file as an input. */
OB_API bool ob_build_reads(const char *const *arguments, const char *path);

/* Whether the next argument belongs to this option of the compiler's, as with `-I include`. */
OB_API bool ob_build_option_has_value(const char *option);

#endif
