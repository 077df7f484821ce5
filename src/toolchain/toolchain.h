/* What the compiler driver is made of. */
#ifndef TOOLCHAIN_TOOLCHAIN_H
#define TOOLCHAIN_TOOLCHAIN_H

#include "base/file.h"
#include "base/text.h"
#include "machine/machine.h"
#include <outboard/build.h>
#include <stdio.h>

/* The instruction set and calling convention to build for: the machine's, unless the user says. */
struct flavour {
    struct isa isa;
    struct isa_text march;
    char abi[16];
};

ob_status flavour_choose(struct flavour *flavour, const ob_machine *machine, const char *march,
                         const char *mabi, ob_error *error);

/* ---- packages.c: where Debian puts things. What is missing is named by its package. ---- */

ob_status find_program(struct path *path, const char *name, const char *package, ob_error *error);
ob_status add_c_headers(struct strings *command, ob_error *error);

/* Adds nothing if they are missing, which is an error only if they are `needed`. */
ob_status add_cxx_headers(struct strings *command, bool needed, ob_error *error);
ob_status add_library_folders(struct strings *command, const struct flavour *flavour,
                              enum libc libc, ob_error *error);

/* ---- script.c ---- */

void write_linker_script(FILE *out, const ob_machine *machine, const ob_build_options *options);

/* Assembly for the section that records the machine. */
void write_machine_record(FILE *out, const ob_machine *machine, const ob_build_options *options);

/* ---- formats.c ---- */

/* Gives notice of each format string that the integer-only printf would get wrong. */
void warn_of_formats(const ob_image *image, const ob_machine *machine,
                     const ob_build_options *options);

/* ---- process.c ---- */

/* Runs a command, in `folder` unless that is NULL. What it writes to stderr goes to `notice`. */
ob_status process_run(const struct strings *command, const char *folder,
                      const ob_build_options *options, ob_error *error);

#endif
