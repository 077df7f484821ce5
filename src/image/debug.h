/* What debug information says of a pc: its source line, and how to get to its caller. */
#ifndef IMAGE_DEBUG_H
#define IMAGE_DEBUG_H

#include "image/image.h"

/* It is for one thread at a time. Any or all of the information may be missing, or wrong. */
struct debug {
    const ob_image *image;
    struct Dwarf *dwarf;
    struct Dwarf_CFI_s *exception_frames;
    struct debug *next; /* those of modules, opened on first need */
};

void debug_open(struct debug *debug, const ob_image *image);
void debug_close(struct debug *debug);

/* As image_holding, for debug information. */
struct debug *debug_holding(struct debug *debug, uint64_t *pc);

/* The strings last until debug_close. Any may be NULL. */
struct place {
    const char *function;
    const char *file, *folder; /* a relative file is in that folder */
    unsigned line;
};

/* The whole path of a place that has a file. */
struct path place_path(const struct place *place);

/* The same as a message shows it: from the current folder, if it is beneath that. */
struct path place_shown_path(const struct place *place);

/* What lies deeper than these is not looked at. */
enum { MAX_INLINED = 32, MAX_DWARF_DEPTH = 64 };

/* The function that holds `pc` comes last, after those inlined there. There is always one. */
size_t debug_places(struct debug *debug, uint64_t pc, struct place places[MAX_INLINED]);

/*
 * Linkers leave the functions that they drop at address 0, where some machines have real code. This
 * tells which a function at 0 is, by the symbol of a pc that it covers. Either may be NULL.
 */
bool debug_is_dropped(const char *function, const struct symbol *symbol);

/* Whether a source file belongs to the C library or to our runtime, and not to the user. */
bool is_library_source(const char *file);

/* One function's view of the registers, by DWARF's numbers. */
struct activation {
    uint64_t pc;
    uint64_t registers[32];
    uint32_t known;
};

struct stack_reader {
    bool (*read_word)(void *context, uint64_t address, uint64_t *word);
    bool (*read_register)(void *context, unsigned number, uint64_t *value); /* from 32 up */
    void *context;
};

/* Works out the caller's, by the rules that hold at `pc`. False if there are none that work. */
bool debug_unwind(struct debug *debug, uint64_t pc, const struct activation *callee,
                  const struct stack_reader *reader, struct activation *caller);

#endif
