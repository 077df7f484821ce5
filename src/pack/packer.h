/*
 * From sources to a module. docs/modules.md says how a module works; this is how one is made.
 *
 *  1. The compiler combines the sources into one object.
 *  2. survey.c finds what of it is used, and refuses what cannot work. It sends each call of an
 *     import to a stub, and each pointer to a function to a thunk.
 *  3. glue.c writes those, and the linker joins them to the object, at made-up addresses.
 *  4. layout.c has the code take every address from the table, and writes the file.
 */
#ifndef PACK_PACKER_H
#define PACK_PACKER_H

#include "pack/object.h"
#include "pack/packed.h"
#include <stdio.h>

enum {
    IMPORT_ADDRESS = 0x20000000, /* of the first; they are IMPORT_SPACING apart */
    IMPORT_SPACING = 0x10000,    /* so that an address is all in the upper half */
    MAX_IMPORTS = 4096,
    MAX_THUNKS = 1024,
    MAX_STACK_ARGUMENTS = 1024, /* bytes */
};

/* The symbols by which the object and the glue meet. Each is followed by a dot and a number. */
#define IMPORT_LABEL "ob.import"
#define STUB_LABEL "ob.stub"
#define FUNCTION_LABEL "ob.function"
#define THUNK_LABEL "ob.thunk"

/* ---- thumb2.c, rv32.c, mips32.c ---- */

/* What a relocation does with its symbol. */
enum use {
    USE_UNKNOWN,
    USE_NONE,
    USE_CALL,
    USE_POINTER,  /* it is a word that holds the address */
    USE_ADDRESS,  /* it is part of some code that will take the address from the table */
    USE_NEARBY,   /* the same, unless the symbol is in flash, where the pc will do */
    USE_DISTANCE, /* it only works from flash to flash */
};

struct instruction {
    unsigned length;
    bool saves_base; /* on the stack, so as to use the register for something else */
    bool ends_trap;
};

/* What an address moves with when a module is loaded. Import N is ORIGIN_IMPORT + N. */
enum { ORIGIN_NONE = -1, ORIGIN_RAM, ORIGIN_FILE, ORIGIN_IMPORT };

/* A relocation in linked code. */
struct patch {
    unsigned type;
    uint32_t address, word, symbol;
    int origin; /* of its symbol */
};

/* A thunk leads to its gate, which sets the base register if that is not this instance's yet. */
struct gate {
    size_t thunk, function;
    uint32_t stack_bytes; /* of arguments, which it then has to copy; a multiple of 8 */
};

struct layout;

struct cpu {
    const char *base_register;
    const char *const *options; /* for the compiler */
    const char *helpers;        /* a source under device/ that replaces some of libgcc; or NULL */
    uint32_t register_bytes;    /* of arguments */
    uint32_t largest_by_value;  /* a larger argument is passed by its address */
    uint32_t float_abi_flags;   /* in e_flags */
    uint8_t other_isa_flags;    /* in a function's st_other */

    enum use (*use_of)(unsigned type);
    struct instruction (*examine)(uint32_t word);

    /* These three may be NULL. `addend` reads one that is in the code, and with `clear` removes it.
     */
    int32_t (*addend)(const struct object *object, const struct object_section *section,
                      size_t index, bool clear);
    void (*prepare)(struct object *object);
    ob_status (*check_firmware)(const ob_image *firmware, ob_error *error);

    /* Assembly. A thunk refers to its gate as .Lgate, with its number. */
    const char *preamble, *call;
    const char *prologue, *epilogue; /* of a function that only makes calls */
    void (*write_stub)(FILE *out, size_t import);
    void (*write_thunk)(FILE *out, size_t thunk);
    void (*write_gate)(FILE *out, const struct gate *gate);

    /* Makes the word independent of where the module is. Returns why it cannot, or NULL. */
    const char *(*rewrite)(struct layout *layout, struct patch *patch);
};

extern const struct cpu cpu_thumb2, cpu_rv32, cpu_mips32;

/* By one of the OB_CPU numbers; NULL for 0. */
const struct cpu *cpu_numbered(unsigned number);

/* ---- survey.c ---- */

struct import {
    const char *name;
    bool optional;
    size_t label, stub; /* symbols of the object; `stub` is 0 if nothing calls it */
};

/* A function that the glue calls. */
struct function {
    const char *name;
    bool is_glue, has_thunk;
    size_t thunk, thunk_label;
    uint32_t stack_bytes;
};

struct export
{
    const char *name;
    const struct function *function; /* NULL for a variable */
};

/* The constructors, or the destructors: a function of the glue's calls them in turn. */
struct sequence {
    size_t *calls, count;
    size_t function;
};

struct plan {
    const struct cpu *cpu;
    const ob_pack_options *options;
    bool has_c_library;

    struct import *imports;
    struct function *functions;
    struct export *exports;
    size_t import_count, function_count, thunk_count, export_count;
    struct sequence init, fini;
    struct strings owned; /* all that the rest points to */
};

/* Fills in a plan that has its first three members, and edits the object to match. */
ob_status survey_object(struct plan *plan, struct object *object, ob_error *error);

/* ---- glue.c ---- */

/* ORDER: enum home in survey.c */
#define HOME_NAMES ".ob.unused", ".ob.text", ".ob.rodata", ".ob.data", ".ob.bss"

void glue_write(FILE *out, const struct plan *plan);
void glue_write_script(FILE *out, const struct plan *plan);

/* ---- arguments.c ---- */

/*
 * Finds how much each function that has a thunk may take on the stack, from the debug information
 * of a first link. `any` says whether the glue has to be written again.
 */
ob_status arguments_measure(bool *any, struct plan *plan, const struct object *linked,
                            ob_error *error);

/* ---- layout.c ---- */

/* The section that device/module/stamp.c makes. The object has to have it. */
const struct object_section *layout_header_section(const struct object *object);

/* The offset from the base register of a word of the table that will hold this address. */
int32_t layout_slot(struct layout *layout, int origin, uint32_t address);

#define TABLE_IS_FULL                                                                             \
    "needs more addresses than the table can hold, which has one for each import and each 4 KiB " \
    "in use; split the module in two"

/* Makes the file, which the caller frees, and edits `linked` into its side file. */
ob_status layout_module(struct bytes *file, const struct plan *plan, struct object *linked,
                        const char *name, const char *machine, ob_error *error);

/* ---- firmware.c ---- */

ob_status firmware_check(const struct plan *plan, const struct object *linked, ob_error *error);

#endif
