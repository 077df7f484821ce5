#include "machine/family.h"

#include <elf.h>
#include <strings.h>

static const char *const arm_registers[] = {"r0", "r1", "r2",  "r3",  "r4",  "r5", "r6", "r7",
                                            "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"};

static const char *const mips_registers[] = {"zero", "at", "v0", "v1", "a0", "a1", "a2", "a3",
                                             "t0",   "t1", "t2", "t3", "t4", "t5", "t6", "t7",
                                             "s0",   "s1", "s2", "s3", "s4", "s5", "s6", "s7",
                                             "t8",   "t9", "k0", "k1", "gp", "sp", "fp", "ra"};

const struct family core_families[FAMILY_COUNT] = {
    {FAMILY_RISCV, "RISC-V", EM_RISCV, 32, 2, 1, 10, NULL},
    {FAMILY_ARM, "Arm", EM_ARM, 16, 13, 14, 0, arm_registers},
    {FAMILY_MIPS, "MIPS", EM_MIPS, 32, 29, 31, 4, mips_registers},
};

const struct variant variants[] = {
    {"armv7-m", FAMILY_ARM, "cortex-m3", NULL, "thumb/v7-m/nofp"},
    {"armv7e-m", FAMILY_ARM, "cortex-m4", NULL, "thumb/v7e-m/nofp"},
    {"armv7e-m+fp", FAMILY_ARM, "cortex-m4", "fpv4-sp-d16", "thumb/v7e-m/nofp"},
    {"mips32r2", FAMILY_MIPS, "mips32r2", "fp32", NULL},
    {0},
};

const uint32_t riscv_host_call[3] = {0x01f01013, 0x00100073, 0x40705013};

const struct family *family_of_elf(unsigned machine)
{
    for (const struct family *at = core_families; at < core_families + FAMILY_COUNT; at++)
        if (at->elf_machine == machine)
            return at;
    return NULL;
}

const struct variant *variant_named(const char *name)
{
    for (const struct variant *at = variants; at->name; at++)
        if (strcasecmp(at->name, name) == 0)
            return at;
    return NULL;
}
