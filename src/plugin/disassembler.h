/* LLVM's disassemblers, as the plug-in offers them. */
#ifndef PLUGIN_DISASSEMBLER_H
#define PLUGIN_DISASSEMBLER_H

#include "base/util.h"

#define DISASSEMBLER_SYMBOL "ob_disassembler"

struct disassembler {
    void *(*open)(const char *triple, const char *features); /* NULL on failure */
    void (*close)(void *state);
    /* Returns the instruction's length, or 0 if it is none. */
    size_t (*decode)(void *state, const uint8_t *bytes, size_t size, uint64_t pc, char *text,
                     size_t capacity);
};

#endif
