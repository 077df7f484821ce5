/* LLVM's disassemblers, as the plug-in offers them. */
#ifndef PLUGIN_DISASSEMBLER_H
#define PLUGIN_DISASSEMBLER_H

#include "base/util.h"

#define DISASSEMBLER_SYMBOL "ob_disassembler"

struct disassembler {
    /* For a machine as ELF numbers it, with one more RISC-V extension or NULL. NULL on failure. */
    void *(*open)(unsigned architecture, unsigned xlen, bool big_endian, const char *extension);
    void (*close)(void *state);
    /* Returns the instruction's length, or 0 if it is none. The text is one line, with no tabs. */
    size_t (*decode)(void *state, const uint8_t *bytes, size_t size, uint64_t pc, char *text,
                     size_t capacity);
};

#endif
