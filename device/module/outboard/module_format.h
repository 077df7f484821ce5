/*
 * The module file, which `outboard pack` writes and the loader reads.
 * docs/formats.md describes it.
 *
 *     header | code and constants | data | fixups | exports | names | CRC
 *
 * Numbers are in the CPU's byte order, and offsets count from the start of the file or of the RAM.
 */
#ifndef OUTBOARD_MODULE_FORMAT_H
#define OUTBOARD_MODULE_FORMAT_H

#define OB_MODULE_MAGIC "\177OBM"
#define OB_MODULE_FORMAT 1

#define OB_CPU_THUMB2 1
#define OB_CPU_RV32 2
#define OB_CPU_MIPS32_LITTLE 3
#define OB_CPU_MIPS32_BIG 4

/* The widest floats that a call passes in the FPU's registers. */
#define OB_FLOAT_ABI_SOFT 0
#define OB_FLOAT_ABI_SINGLE 1
#define OB_FLOAT_ABI_DOUBLE 2

/*
 * ---- What the compiler is building for ----
 *
 * A module may use any of the features that its firmware was built with. OB_DEFINED(M) is 1 if the
 * macro M is defined as a number, and 0 if it is not defined.
 */
#define OB_QUOTE(text) #text
#define OB_DEFINED(macro) (OB_QUOTE(macro)[0] != '_')

#if defined OB_THIS_CPU /* a test on the host says for itself */
#elif defined __thumb2__ && !defined __ARMEB__
#define OB_THIS_CPU OB_CPU_THUMB2
#define OB_THIS_FLOAT_ABI (OB_DEFINED(__ARM_PCS_VFP) * OB_FLOAT_ABI_DOUBLE)
#ifdef __ARM_FP
#define OB_THIS_FPU (__ARM_FP >> 2 & 3)
#else
#define OB_THIS_FPU 0
#endif
#define OB_THIS_FEATURES                                                         \
    (OB_THIS_FPU | OB_DEFINED(__ARM_FEATURE_DSP) << 2 | (__ARM_ARCH >= 8) << 3 | \
     OB_DEFINED(__ARM_FEATURE_MVE) << 4)
#elif defined __riscv && __riscv_xlen == 32 && !defined __riscv_32e
#define OB_THIS_CPU OB_CPU_RV32
#define OB_THIS_FLOAT_ABI \
    (OB_DEFINED(__riscv_float_abi_single) + 2 * OB_DEFINED(__riscv_float_abi_double))
#define OB_THIS_FEATURES                                                                          \
    (OB_DEFINED(__riscv_f) | OB_DEFINED(__riscv_d) << 1 | OB_DEFINED(__riscv_mul) << 2 |          \
     OB_DEFINED(__riscv_atomic) << 3 | OB_DEFINED(__riscv_compressed) << 4 |                      \
     OB_DEFINED(__riscv_zba) << 5 | OB_DEFINED(__riscv_zbb) << 6 | OB_DEFINED(__riscv_zbc) << 7 | \
     OB_DEFINED(__riscv_zbs) << 8 | OB_DEFINED(__riscv_zve32x) << 9 |                             \
     OB_DEFINED(__riscv_zve32f) << 10 | OB_DEFINED(__riscv_v) << 11)
#elif defined __mips__ && __mips == 32 && __mips_isa_rev < 6 && !defined __mips_micromips
#define OB_THIS_CPU (OB_CPU_MIPS32_LITTLE + OB_DEFINED(__MIPSEB__))
#define OB_THIS_FLOAT_ABI (OB_DEFINED(__mips_hard_float) * (2 - OB_DEFINED(__mips_single_float)))
#define OB_THIS_FEATURES \
    ((3 >> (2 - OB_THIS_FLOAT_ABI)) | (__mips_isa_rev >= 2) << 2 | OB_DEFINED(__mips_dsp) << 3)
#else
#define OB_THIS_CPU 0
#define OB_THIS_FLOAT_ABI 0
#define OB_THIS_FEATURES 0
#endif

#include "image_event.h"

typedef struct ob_module_header {
    char magic[4];
    uint8_t format, cpu, float_abi, spare;
    uint32_t features;
    ob_image_identity image;
    uint32_t file_align, base_align; /* powers of two */
    uint32_t ram_size, base;         /* the data, then zeros; the base is where the table ends */
    uint32_t data, fixups, exports, names; /* each part ends where the next one starts */
} ob_module_header;

/*
 * A fixup is a word: an offset, times 4, plus its kind. The fixups are carried out in order, and
 * the address to add is at first that of the RAM.
 */
enum {
    OB_FIXUP_ADD,     /* adds the address to the word at this offset in the RAM */
    OB_FIXUP_FILE,    /* makes it that of the file */
    OB_FIXUP_IMPORT,  /* makes it that of the import whose name is at this offset in the file */
    OB_FIXUP_OPTIONAL /* the same, or 0 if there is no such import */
};

typedef struct ob_module_export {
    uint32_t name;
    uint32_t place; /* an offset, times 4, plus any of these */
} ob_module_export;

enum { OB_EXPORT_IN_FILE = 1, OB_EXPORT_FUNCTION = 2 }; /* else it is in the RAM, and a variable */

/* The exports that run the constructors and the destructors, if there are any. */
#define OB_MODULE_INIT ".init"
#define OB_MODULE_FINI ".fini"

#endif
