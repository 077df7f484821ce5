/* What an ELF file says of its contents beyond what loading needs. It may all be missing. */
#ifndef IMAGE_SECTIONS_H
#define IMAGE_SECTIONS_H

#include "image/image.h"

struct section {
    const char *name;
    uint64_t address, size;
    const uint8_t *bytes; /* NULL if it is all zeros */
    bool code, writable;
    struct Elf_Scn *position;
    uint64_t alignment;
};

/* Steps to the next section that takes memory. Start with all zeros. False after the last. */
bool image_next_section(const ob_image *image, struct section *section);

/* Visits the same ones. In a file without a section table, segments stand in for them. */
void image_each_section(const ob_image *image, void (*visit)(void *context, const struct section *),
                        void *context);

/* Visits the symbols $x and $d, by which an assembler marks where code and data start. */
void image_each_mapping(const ob_image *image,
                        void (*visit)(void *context, uint64_t address, bool code), void *context);

/* Whether the header of a RISC-V file allows for compressed instructions. */
bool image_may_be_compressed(const ob_image *image);

/* The ISA string in .riscv.attributes, or NULL. */
const char *image_claimed_isa(const ob_image *image);

#endif
