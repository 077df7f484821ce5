/*
 * Which bytes of a RISC-V image's code sections are instructions. Assembly puts tables among them,
 * and some linker scripts put all the constants there. Nearly any bytes decode as something.
 */
#ifndef INSPECT_CODE_MAP_H
#define INSPECT_CODE_MAP_H

#include "image/sections.h"
#include "sim/isa/insn.h"

enum mark { MARK_UNKNOWN, MARK_DATA, MARK_INSTRUCTION, MARK_INSIDE };

struct code_area {
    struct section section;
    uint8_t *marks; /* an enum mark for each byte */
};

struct code_map {
    const ob_image *image;
    unsigned alignment; /* of instructions */
    struct code_area *areas;
    size_t area_count;
    uint64_t *pending; /* addresses that are known to be code, and have yet to be followed */
    size_t pending_count, pending_capacity;
    bool failed;
};

/* Marks the data that symbols tell of. The map has to be closed even after a failure. */
ob_status code_map_open(struct code_map *map, const ob_image *image, ob_error *error);
void code_map_close(struct code_map *map);

ob_status code_map_find_instructions(struct code_map *map, ob_error *error);

enum mark code_map_mark(const struct code_map *map, uint64_t address);

/* As the core with the most extensions would see it. One that the section cuts short is illegal. */
struct insn code_map_decode(const struct code_map *map, const struct code_area *area,
                            uint64_t offset);

#endif
