/* What the compiler driver is made of. */
#ifndef TOOLCHAIN_TOOLCHAIN_H
#define TOOLCHAIN_TOOLCHAIN_H

#include "base/file.h"
#include "base/text.h"
#include "image/image.h"
#include "machine/machine.h"
#include <outboard/build.h>
#include <stdio.h>

struct build;

/* ---- request.c ---- */

/* What the user's options ask for. */
struct request {
    const char *first_input; /* NULL if there is none */
    bool links;              /* a whole program */
    bool gives_text;         /* such as preprocessed source or assembly */
    bool combines;           /* objects into one, with -r */
    bool asks;               /* the compiler about itself, which needs no input */
    bool has_cxx, reads_stdin;
    bool own_script, own_start, own_libraries;
    bool lists_dependencies, names_target;
    const char *march, *mabi, *float_abi;
    enum { ORDER_OF_MACHINE, ORDER_LITTLE, ORDER_BIG } byte_order;
    unsigned libraries; /* that -lob_NAME asks for */
};

struct request request_parse(const char *const *arguments);

/* Refuses an output that is one of the files to be read, under whatever name, or another source. */
ob_status request_check_output(const char *const *arguments, const char *output, ob_error *error);

/* Adds the user's options to a command, less the libraries that are part of ours. */
void request_pass_on(struct strings *command, const char *const *arguments, bool own_libraries);

/* ---- flavour.c ---- */

/* The instruction set and calling convention to build for: the machine's, unless the user says. */
struct flavour {
    struct isa isa;
    struct isa_text march;
    char abi[16]; /* on Arm, that of -mfloat-abi */
    bool big_endian;
};

ob_status flavour_choose(struct flavour *flavour, const ob_machine *machine,
                         const struct request *request, ob_error *error);
void flavour_add_options(struct strings *command, const struct build *build);

/* ---- command.c ---- */

struct build {
    const ob_machine *machine;
    ob_build_options options;
    struct request request;
    struct flavour flavour;
    struct path compiler, scratch;
    struct path newlib;      /* where its sources are; empty but for MIPS */
    size_t newlib_objects;   /* how many the last link had */
    const char *name;        /* of the program, as the user knows it */
    bool with_support;       /* link the parts of the runtime that few programs need */
    unsigned libraries;      /* those of libraries.c that are to be linked */
    bool spares_systick;     /* the program has a handler for it, so the sampler cannot */
    bool unlimited;          /* link as if every memory were large enough */
    bool is_trial;           /* it only answers a question, and must leave no file behind */
    unsigned compiled_parts; /* of the runtime, a bit for each */
};

#define ADD(command, ...) strings_add_all(command, (const char *const[]){__VA_ARGS__, NULL})

/* After a success, build_close removes the scratch folder. */
ob_status build_open(struct build *build, const ob_machine *machine,
                     const ob_build_options *options, ob_error *error);
void build_close(const struct build *build);

/* Runs the compiler on the user's files. `output` may be NULL; `held` is as for process_run. */
ob_status build_compile(struct build *build, const char *output, struct strings *held,
                        ob_error *error);

/*
 * Makes an object in the scratch folder of each source, which is a path under device/. `options`
 * may be NULL.
 */
ob_status build_objects(const struct strings *sources, const struct strings *options,
                        const struct build *build, ob_error *error);
struct path build_object_of(const struct build *build, const char *source);

/* ---- runtime.c ---- */

/* Compiles the parts that no earlier link of this build has, and adds them all to this one. */
ob_status runtime_add(struct strings *link, struct build *build, ob_error *error);

/* ---- libraries.c ---- */

void libraries_add_headers(struct strings *command, const char *device);

/* Each gives a library's bit, or 0: by its name, or by a linker's line that misses its symbol. */
unsigned libraries_named(const char *name);
unsigned libraries_missed(const char *line);
ob_status libraries_add(struct strings *link, const struct build *build, ob_error *error);

/* ---- sampler.c ---- */

/* Whether the machine can take samples at this period. */
ob_status sampler_check(const ob_machine *machine, uint64_t period, ob_error *error);

/* Adds what the library `sampler` needs besides. */
ob_status sampler_add(struct strings *link, const struct build *build, ob_error *error);

/* Returns true if this line of the linker's has made the sampler choose another timer. */
bool sampler_gives_way(struct build *build, const char *line);

/* ---- cache.c ---- */

/* It changes with the command, with any file that it names, and with any under `sources`. */
uint64_t cache_key(const struct strings *command, const char *sources);

/* `object` is the path of the build's own copy. */
bool cache_fetch(uint64_t key, const char *object);
void cache_store(uint64_t key, const char *object);

/* A path at which something else may be kept. It is empty if no cache can be written. */
struct path cache_prepare(uint64_t key, const char *name);

/* ---- newlib.c ---- */

ob_status newlib_open(struct build *build, ob_error *error);

/* Adds as much of the library as has been compiled. */
ob_status newlib_link(struct strings *link, struct build *build, ob_error *error);

/* Compiles what may define the symbols that a link has missed. False if that makes no more. */
bool newlib_provide(const struct build *build, const struct strings *said, bool as_last_resort);

/* ---- link.c ---- */

/* Links a program at `draft` and opens it. The image is the caller's to free, whatever happens. */
ob_status link_program(ob_image **image, struct build *build, const char *draft, ob_error *error);

/* Passes on what the compiler has said, less what is no news. */
void link_relay(const struct build *build, const struct strings *said, bool with_linker);

/* ---- overflow.c ---- */

/* Says what a program that was linked without limits lacks. Returns that memory, or NULL. */
const struct region *overflow_describe(const ob_image *image, const struct build *build,
                                       ob_error *error);

/* ---- packages.c ---- */

/* The last match of a pattern. */
ob_status packages_find(struct path *path, const char *pattern, const char *what,
                        const char *package, ob_error *error);
ob_status packages_add_c_headers(struct strings *command, const struct build *build,
                                 ob_error *error);

/* Adds nothing if they are missing, which is an error only if they are `needed`. */
ob_status packages_add_cxx_headers(struct strings *command, bool needed, ob_error *error);
ob_status packages_add_folders(struct strings *command, const struct build *build, enum libc libc,
                               ob_error *error);

/* ---- script.c ---- */

enum { MIN_STACK = 128 };

/* In the message of each limit that the script asserts. */
#define NO_ROOM "has no room for"

void script_write(FILE *out, const struct build *build);
uint64_t script_stack_end(const ob_machine *machine);

/* ---- records.c ---- */

/* Assembly for the sections that record the machine and the landmarks. */
void records_write(FILE *out, const struct build *build);

/* ---- formats.c ---- */

/* Gives notice of each format string that the integer-only printf would get wrong. */
void formats_warn(const ob_image *image, const ob_machine *machine,
                  const ob_build_options *options);

/* ---- process.c ---- */

/*
 * Runs a command, in `folder` unless that is NULL. The lines that it writes to stderr are added to
 * `held` or, if that is NULL, go to `notice`.
 */
ob_status process_run(const struct strings *command, const char *folder, struct strings *held,
                      const struct build *build, ob_error *error);

#endif
