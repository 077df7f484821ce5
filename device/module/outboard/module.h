/*
 * Runs a module from `outboard pack` where it lies in flash:
 *
 *     const ob_module_symbol ob_module_exports[] = {OB_SYMBOL(puts), OB_SYMBOL(qsort), {0}};
 *     static uint32_t ram[256];
 *     static ob_module game;
 *
 *     if (ob_module_load(&game, file, size, ram, sizeof ram, ob_module_exports) == OB_MODULE_OK) {
 *         int (*play)(int) = ob_module_find(&game, "play");
 *         play(1);
 *         ob_module_unload(&game);
 *     }
 *
 * The file must not move or change until then, and the RAM must be executable. Any thread or
 * interrupt may call into a module, but only one at a time may load or unload. This is C99, and
 * needs no heap, and of a C library only memcpy. docs/modules.md says more.
 */
#ifndef OUTBOARD_MODULE_H
#define OUTBOARD_MODULE_H

#include "module_format.h"
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In a module: marks a function or a variable for ob_module_find. */
#define OB_EXPORT __attribute__((visibility("protected")))

typedef enum ob_module_status {
    OB_MODULE_OK,
    OB_MODULE_NOT_A_MODULE,
    OB_MODULE_WRONG_FORMAT,
    OB_MODULE_WRONG_CPU, /* or it uses a feature that the firmware was not built for */
    OB_MODULE_WRONG_FLOAT_ABI,
    OB_MODULE_TRUNCATED,
    OB_MODULE_DAMAGED,    /* the CRC is wrong, or an offset is out of bounds */
    OB_MODULE_MISALIGNED, /* the file's address */
    OB_MODULE_NO_ROOM,
    OB_MODULE_MISSING_IMPORT
} ob_module_status;

/* What the firmware offers. A table of them ends with one that has no name. */
typedef struct ob_module_symbol {
    const char *name;
    uintptr_t address;
} ob_module_symbol;

/* clang-format off */
#define OB_SYMBOL(name) {#name, (uintptr_t)&(name)}
/* clang-format on */

/* An instance. It must stay where it is while it is loaded. */
typedef struct ob_module {
    struct ob_module *next;
    const ob_module_header *file;
    unsigned char *ram;
    const char *missing; /* after OB_MODULE_MISSING_IMPORT, the import's name */
} ob_module;

/* The instances that are loaded, newest first. Fault reports read this list. */
extern ob_module *ob_modules;

/*
 * The bytes of word-aligned RAM that an instance needs. It takes the header's word for it, and
 * leaves a file that is wrong for ob_module_load to refuse.
 */
static inline size_t ob_module_ram(const void *file, size_t size)
{
    const ob_module_header *header = (const ob_module_header *)file;
    return size < sizeof *header || (uintptr_t)file % 4 ? 0
                                                        : header->ram_size + header->base_align - 4;
}

/*
 * Checks the file, of at most `size` bytes, makes an instance in `ram`, and runs its constructors.
 * `symbols` may be NULL. If `module` is loaded already, it is unloaded first. After a failure,
 * nothing of the file has run.
 */
ob_module_status ob_module_load(ob_module *module, const void *file, size_t size, void *ram,
                                size_t ram_size, const ob_module_symbol *symbols);

/* An export of this instance, or NULL. A function is called as any other is, from anywhere. */
void *ob_module_find(const ob_module *module, const char *name);

/*
 * Runs the destructors, and fills the RAM with an instruction that traps, in case anything still
 * has a callback. It does nothing to a module that is not loaded.
 */
void ob_module_unload(ob_module *module);

/* Words to follow the file's name, as in "is truncated". This is in module_error.c. */
const char *ob_module_explain(ob_module_status status);

#ifdef __cplusplus
}
#endif

#endif
