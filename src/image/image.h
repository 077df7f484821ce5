/* An ELF executable, checked. Nothing here points outside the file. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "base/file.h"
#include "base/text.h"
#include <outboard/image.h>

/* The section in which `outboard cc` records the machine file. */
#define MACHINE_SECTION ".outboard.machine"

/*
 * The section in which it records the symbols that a host needs, so that they survive stripping. A
 * byte gives the format. Each entry is an address and a size, as words, and a name that ends in a
 * NUL.
 */
#define LANDMARK_SECTION ".outboard.landmarks"
enum { LANDMARK_FORMAT = 1, MAX_LANDMARKS = 32 };

struct segment {
    uint64_t physical; /* where the bytes are stored */
    uint64_t virtual;  /* where the program expects them, followed by zeros up to memory_size */
    uint64_t file_size, memory_size;
    const uint8_t *bytes;
};

struct symbol {
    const char *name;
    uint64_t address, size;
    uint64_t section_end; /* 0 for an absolute symbol */
    bool global, code;
};

/* A part of a module: where it is, and where its debug information has it. */
struct move {
    ob_range range;
    uint64_t linked_at;
};

enum { MOVE_CODE, MOVE_DATA, MOVE_COUNT };

struct ob_image {
    char *name;
    struct bytes file;
    struct Elf *elf;
    unsigned xlen;
    bool big_endian;
    unsigned architecture; /* e_machine */
    uint64_t entry;
    struct segment *segments; /* none is empty */
    size_t segment_count;
    struct segment thread_variables; /* what each thread starts with; it may be empty */
    struct symbol *symbols;
    size_t symbol_count;
    const char *machine_text; /* NULL if none is recorded */
    struct symbol landmarks[MAX_LANDMARKS];
    size_t landmark_count;

    uint8_t *volume;             /* the bytes of the last segment, if that is a FAT volume */
    struct strings side_folders; /* where the side files of its modules may be */

    /* The first of the modules in its address space, or the next. Lookups try those first. */
    struct ob_image *module;
    struct move moves[MOVE_COUNT]; /* of a module, whose symbols are at their real addresses */
    uint64_t build_id;
};

/* The module that holds an address, or else `image`. The address becomes what it was linked as. */
const ob_image *image_holding(const ob_image *image, uint64_t *address);

/* The symbol with exactly this name, preferring a global one; NULL if there is none. */
const struct symbol *image_find(const ob_image *image, const char *name);

/* Whether it has neither symbols nor landmarks, as after llvm-strip. */
static inline bool image_is_bare(const ob_image *image)
{
    return !image->symbol_count && !image->landmark_count;
}

#define STRIP_ADVICE "Strip it with outboard cc -s, GNU strip or llvm-strip --strip-all-gnu"

/* As image_find, but a symbol that has been stripped is still found if it was recorded. */
const struct symbol *image_landmark(const ob_image *image, const char *name);

struct source_name {
    char text[256];
    size_t bare; /* where a static variable's own name starts, after its function's */
};

/* What the source calls a symbol, as in "ns::table" or "main::counter"; else the symbol itself. */
struct source_name symbol_source_name(const char *symbol);

/* The function, or failing that the code label, that holds `pc`; NULL if there is none. */
const struct symbol *image_function_at(const ob_image *image, uint64_t pc);

/* The contents of a section; NULL if there is none of that name, or it has none. */
const void *image_section(const ob_image *image, const char *name, size_t *size);

/* The name of the allocated section that holds `address`, or else the first one after it. */
const char *image_section_at(const ob_image *image, uint64_t address);

/* The variable or function that holds `address`, by its size; NULL if there is none. */
const struct symbol *image_object_at(const ob_image *image, uint64_t address);

/* The bytes that the file has for `address`, and how many follow; NULL if it has none. */
const uint8_t *image_bytes_at(const ob_image *image, uint64_t address, size_t *size);

/* Where the loader stored the byte that start-up code copies to `address`; else that address. */
uint64_t image_stored_at(const ob_image *image, uint64_t address);

/* The code of every copy of a function, inlined ones too, in an array that the caller frees. */
ob_status image_function_ranges(ob_range **ranges, size_t *count, const ob_image *image,
                                const char *name, ob_error *error);

/* Where a pointer to code leads. To Thumb code, it has its lowest bit set. */
uint64_t image_code_address(const ob_image *image, uint64_t pointer);

/* For a pointer to a struct: the offset and size of the member that holds a name, if it has one. */
ob_range image_pointee_name(const ob_image *image, ob_range pointer);

/* The numbers that a parameter points to, for a function in the same source file as `pc`. */
bool image_pointee_type(ob_type *type, const ob_image *image, uint64_t pc, const char *function,
                        size_t index);

/* The architecture as people call it. */
const char *image_architecture_name(const ob_image *image);

#endif
