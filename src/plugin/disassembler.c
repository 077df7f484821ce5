#include "plugin/disassembler.h"

#include "plugin/initialise.h"
#include <elf.h>
#include <llvm-c/Disassembler.h>
#include <outboard/base.h>
#include <stdio.h>

static void *create(const char *triple, const char *features)
{
    llvm_initialise();
    return LLVMCreateDisasmCPUFeatures(triple, "", features, NULL, 0, NULL, NULL);
}

static void *open_disassembler(unsigned architecture, unsigned xlen, bool big_endian,
                               const char *extension)
{
    char features[128];
    switch (architecture) {
    case EM_ARM: return create("thumbv7em", "+fp-armv8d16");
    case EM_MIPS: return create(big_endian ? "mips" : "mipsel", "+mips32r2");
    case EM_RISCV:
        snprintf(features, sizeof features, "+m,+a,+f,+d,+c,+v,+zifencei,+zba,+zbb,+zbc,+zbs%s%s",
                 extension ? ",+" : "", extension ? extension : "");
        return create(xlen == 32 ? "riscv32" : "riscv64", features);
    default: return NULL;
    }
}

static size_t decode(void *state, const uint8_t *bytes, size_t size, uint64_t pc, char *text,
                     size_t capacity)
{
    size_t length = LLVMDisasmInstruction(state, (uint8_t *)bytes, size, pc, text, capacity);
    for (char *blank = text; length && (blank = strpbrk(blank, "\t\n"));)
        *blank = ' ';
    return length;
}

OB_API const struct disassembler ob_disassembler;
const struct disassembler ob_disassembler = {open_disassembler, LLVMDisasmDispose, decode};
