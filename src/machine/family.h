/* The three kinds of processor, as far as loading, host calls and backtraces tell them apart. */
#ifndef MACHINE_FAMILY_H
#define MACHINE_FAMILY_H

#include "base/util.h"

/* ORDER: core_families. */
enum family_kind { FAMILY_RISCV, FAMILY_ARM, FAMILY_MIPS, FAMILY_COUNT };

/* Registers have the numbers that DWARF gives them, which are also the target interface's. */
struct family {
    enum family_kind kind;
    const char *name;
    unsigned elf_machine;
    unsigned register_count;
    unsigned sp, ra, first_argument;
    const char *const *register_names; /* NULL for RISC-V, which has more than these to name */
};

extern const struct family core_families[FAMILY_COUNT];

/* By an ELF header's e_machine. NULL for any other. */
const struct family *family_of_elf(unsigned machine);

/* What `isa` can be for a core that is not RISC-V. */
struct variant {
    const char *name;
    enum family_kind family;
    const char *cpu;      /* as compilers call it */
    const char *fpu;      /* as compilers call it; NULL if there is none */
    const char *multilib; /* the folder of Debian's libraries, if they use no FPU */
};

/* In any letter case. NULL if there is none. */
const struct variant *variant_named(const char *name);

/* Ends with one that has no name. */
extern const struct variant variants[];

/* ---- The instructions by which a program calls its host ---- */

enum {
    THUMB_HOST_CALL = 0xbeab,    /* bkpt 0xab */
    MIPS_HOST_CALL = 0x7000007f, /* sdbbp 1 */
};

/* RISC-V's is an ebreak between two hints. */
extern const uint32_t riscv_host_call[3];

static inline bool thumb_is_wide(uint16_t first_half)
{
    return first_half >> 11 >= 0x1d;
}

#endif
