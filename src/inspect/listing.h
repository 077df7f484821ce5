/* Instructions and registers as text. */
#ifndef INSPECT_LISTING_H
#define INSPECT_LISTING_H

#include "base/text.h"
#include "image/image.h"

struct listing {
    const ob_image *image;
    const struct disassembler *disassembler; /* NULL without the plug-in, which leaves bare names */
    void *state;
};

void listing_open(struct listing *listing, const ob_image *image);
void listing_close(struct listing *listing);

struct listed {
    char text[160];
    unsigned length; /* of the instruction; 0 if it is none that Outboard or LLVM knows */
};

/* `bits` may run on past a compressed instruction. A jump's target is given a name. */
struct listed listing_line(const struct listing *listing, uint64_t pc, uint32_t bits);

/* The standard extension that has the instruction, among those that Outboard lacks; or NULL. */
const char *listing_foreign_extension(const struct listing *listing, uint32_t bits,
                                      struct listed *listed);

/* By the target interface's numbers, as in "a3", "fs0", "v8" and "mstatus". */
struct short_text register_name(unsigned number);

/* "main+0x1c" or "table+8". Empty if no symbol holds the address. */
struct listed address_name(const ob_image *image, uint64_t address);

#endif
