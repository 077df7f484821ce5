/* What can be said of an image without running it: what it needs, and what is in it. */
#ifndef OUTBOARD_INSPECT_H
#define OUTBOARD_INSPECT_H

#include <outboard/machine.h>

typedef enum ob_part_kind {
    OB_PART_CODE,
    OB_PART_DATA,
    OB_PART_ZEROS,
    OB_PART_STORED, /* the copy from which start-up code fills a section that runs elsewhere */
    OB_PART_HEAP,
    OB_PART_STACK
} ob_part_kind;

/* Something that takes memory: a section, the heap or the stack. */
typedef struct ob_part {
    const char *name;
    ob_part_kind kind;
    uint64_t address, size;
    uint64_t runs_at; /* the address, unless it is a stored copy */
} ob_part;

#define OB_MAX_LARGEST 10

typedef struct ob_memory_use {
    const char *name; /* as messages show it; NULL for all that lies in no memory */
    uint64_t base, size;
    uint64_t used;   /* without the heap, which is usually all that is left */
    uint64_t excess; /* how far the last part reaches past the end */

    const ob_part *parts; /* in order of address */
    size_t part_count;
    ob_symbol largest[OB_MAX_LARGEST]; /* by their names in the source, largest first */
    size_t largest_count;
} ob_memory_use;

/* The instructions that need one extension. */
typedef struct ob_extension_use {
    const char *name; /* as in an ISA string; or "coral" for Coral's own, or "unknown" */
    uint64_t count;
    uint64_t address;  /* of the first */
    const char *place; /* of that, as in "main+0x1c"; may be empty */
} ob_extension_use;

/* Why a machine will not do. Each reason is NULL if there is none of that kind. */
typedef struct ob_fit {
    const char *machine;
    const char *memory, *extensions;
    const char *advice; /* the way out, or a doubt; may be NULL */
} ob_fit;

typedef struct ob_inspection {
    const char *architecture;
    unsigned word_bits;
    uint64_t entry;
    const char *entry_name;       /* may be empty */
    const char *recorded_machine; /* NULL if there is none */
    bool stripped;

    const ob_fit *fit; /* to the machine that was given, or NULL */
    const ob_memory_use *memories;
    size_t memory_count;

    /* The rest is for RISC-V, and is otherwise NULL or 0. */
    const char *needed_isa;  /* by the instructions in the code */
    const char *claimed_isa; /* by .riscv.attributes, without versions; NULL if there is none */
    const ob_extension_use *extensions;
    size_t extension_count;
    const ob_fit *built_in; /* each of those machines */
    size_t built_in_count;
} ob_inspection;

/*
 * Opens the machine recorded in the image or else the built-in one that suits it best, whether or
 * not it fits there. Gives NULL if none has memory where the image lies.
 */
OB_API ob_status ob_machine_nearest(ob_machine **machine, const ob_image *image,
                                    const char *const *settings, ob_error *error);

/*
 * `machine` may be NULL. The image must outlive the inspection. Its names come from the file as
 * they are, control characters and all.
 */
OB_API ob_status ob_inspection_open(ob_inspection **inspection, const ob_image *image,
                                    const ob_machine *machine, ob_error *error);
OB_API void ob_inspection_free(ob_inspection *inspection);

/*
 * Reads "SYMBOL", "SECTION", "ADDRESS:LENGTH" or "FROM..TO", which stops before TO. An address may
 * be a number, "SYMBOL" or "SYMBOL+NUMBER". A range has from 1 byte to 4 GiB.
 */
OB_API ob_status ob_image_range(ob_range *range, const ob_image *image, const char *text,
                                ob_error *error);

/*
 * Gives the first value of memory that the image fills, at the address where it runs or where it is
 * stored. With NULL for `data` it only checks the range.
 */
OB_API ob_status ob_image_read(const ob_image *image, uint64_t address, void *data, size_t size,
                               ob_error *error);

/* An instruction, or a piece of data among instructions. The strings last for the one call. */
typedef struct ob_code_line {
    uint64_t address;
    uint32_t bits;
    unsigned length;
    const char *text;
    const char *label; /* NULL unless a symbol starts here, or the range starts inside one */

    /* All NULL and 0 unless it comes from another line of source than the one before. */
    const char *file;
    unsigned line;
    const char *source; /* that line, if the file can be read */
} ob_code_line;

typedef void ob_code_line_fn(void *context, const ob_code_line *line);

OB_API ob_status ob_image_disassemble(const ob_image *image, ob_range range, ob_code_line_fn *visit,
                                      void *context, ob_error *error);

#endif
