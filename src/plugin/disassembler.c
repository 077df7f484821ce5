#include "plugin/disassembler.h"

#include "plugin/initialise.h"
#include <llvm-c/Disassembler.h>
#include <outboard/base.h>

static void *open_disassembler(const char *triple, const char *features)
{
    llvm_initialise();
    return LLVMCreateDisasmCPUFeatures(triple, "", features, NULL, 0, NULL, NULL);
}

static size_t decode(void *state, const uint8_t *bytes, size_t size, uint64_t pc, char *text,
                     size_t capacity)
{
    return LLVMDisasmInstruction(state, (uint8_t *)bytes, size, pc, text, capacity);
}

OB_API const struct disassembler ob_disassembler;
const struct disassembler ob_disassembler = {open_disassembler, LLVMDisasmDispose, decode};
