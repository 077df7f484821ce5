/* Modules: native code that firmware loads from flash, and that runs where it lies. */
#ifndef OUTBOARD_PACK_H
#define OUTBOARD_PACK_H

#include <outboard/build.h>
#include <outboard/volume.h>

/* It is added to a module's name to give that of its side file, which is an ELF file. */
#define OB_SIDE_FILE_ENDING ".debug"

typedef struct ob_pack_options {
    size_t size; /* of this struct, so that it can grow */

    const char *const *exports; /* besides `main` and what is marked OB_EXPORT. NULL-terminated */
    const ob_image *firmware;   /* to check the imports against; may be NULL */

    /*
     * The most bytes that the firmware passes on the stack to a function that is variadic or has no
     * debug information. With OB_UNKNOWN, it is an error for the firmware to be able to call one.
     */
    uint64_t stack_arguments;
} ob_pack_options;

#define OB_PACK_OPTIONS_INIT {sizeof(ob_pack_options), NULL, NULL, OB_UNKNOWN}

/*
 * Builds a module and its side file or, with -c, an object for one. `options` may be NULL. On
 * failure, whatever was at the output's path is left as it was.
 */
OB_API ob_status ob_pack(const ob_machine *machine, const ob_build_options *build,
                         const ob_pack_options *options, ob_error *error);

/* ---- A module's file ---- */

typedef struct ob_packed ob_packed;

/* Whether a file starts as a module does, or has a module's name. */
OB_API bool ob_packed_recognises(const char *path);

/* Reads and checks the whole file, and the side file if that is beside it. */
OB_API ob_status ob_packed_open(ob_packed **packed, const char *path, ob_error *error);
OB_API void ob_packed_free(ob_packed *packed);

typedef struct ob_packed_import {
    const char *name;
    bool optional; /* it was declared weak */
} ob_packed_import;

typedef struct ob_packed_export {
    const char *name;
    bool is_function;
    bool is_constant; /* in flash */
} ob_packed_export;

typedef struct ob_packed_contents {
    const uint8_t *file;
    unsigned format;
    const char *cpu, *float_abi, *machine;
    char id[17]; /* the build id, in hex */
    bool has_constructors, has_destructors;

    uint32_t file_size, code_size, file_align; /* the code has the constants with it */
    uint32_t ram_size, ram_align;              /* for each instance */
    uint32_t table_size, thunk_size;           /* of that. Without the side file, the second is 0 */
    uint32_t zeros_size;

    const ob_packed_import *imports; /* each is sorted by name */
    const ob_packed_export *exports;
    size_t import_count, export_count;

    const ob_image *side_file; /* NULL if there is none that has this build id */
} ob_packed_contents;

/* It belongs to the module. */
OB_API const ob_packed_contents *ob_packed_describe(const ob_packed *packed);

/* Opens the machine that it was packed for. */
OB_API ob_status ob_machine_for_packed(ob_machine **machine, const ob_packed *packed,
                                       const char *const *settings, ob_error *error);

/* ---- Running ---- */

/*
 * Has each load of the program put a copy of the volume in the machine's flash. After a fault, the
 * side files of loaded modules are looked for in `folders`, a NULL-terminated list or NULL, as well
 * as beside the program and in the current folder.
 */
OB_API ob_status ob_image_add_volume(ob_image *image, const ob_machine *machine,
                                     const ob_volume *volume, const char *const *folders,
                                     ob_error *error);

/*
 * Builds a firmware that calls the module's `main`, and that has the volume added. The module has
 * to be in that, at `path`. Its imports come from the C library, and from any sources in `build`,
 * which may be NULL. The image has the module's symbols as well as its own.
 */
OB_API ob_status ob_build_runner(ob_image **image, const ob_machine *machine,
                                 const ob_packed *packed, const ob_volume *volume, const char *path,
                                 const ob_build_options *build, ob_error *error);

#endif
