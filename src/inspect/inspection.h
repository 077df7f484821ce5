/* The pieces of an inspection. What they allocate goes in `owned`, which remembers a failure. */
#ifndef INSPECT_INSPECTION_H
#define INSPECT_INSPECTION_H

#include "base/text.h"
#include "image/image.h"
#include "machine/machine.h"
#include <outboard/inspect.h>

/* A copy that lasts as long as `owned`. It is empty if there was no memory for it. */
static inline const char *owned_copy(struct strings *owned, const char *text)
{
    const char *copy = strings_adopt(owned, strdup(text));
    return copy ? copy : "";
}

/* ---- footprint.c ---- */

/* All that takes memory, in order of address. */
struct footprint {
    ob_part *parts;
    size_t count;
};

struct footprint footprint_of(const ob_image *image, struct strings *owned);

/* A use for each memory, in the machine's order, and then one for what lies in none of them. */
struct placement {
    ob_memory_use uses[MAX_REGIONS + 1];
    const struct region *memories[MAX_REGIONS + 1]; /* the last is NULL */
    size_t count;
};

/* `machine` may be NULL. It leaves the largest symbols out. */
void footprint_place(struct placement *placement, const struct footprint *footprint,
                     const ob_machine *machine, struct strings *owned);

void find_largest_symbols(ob_memory_use *use, const ob_image *image, struct strings *owned);

/* ---- needs.c ---- */

enum { MAX_NEEDS = 64 };

/* Instructions that one of the simulator's extensions has, or a quirk, or that it does not have. */
struct need {
    ob_extension_use use;
    unsigned extension, quirk;
};

#define UNKNOWN_EXTENSION "unknown"

static inline bool need_is_unknown(const struct need *need)
{
    return strcmp(need->use.name, UNKNOWN_EXTENSION) == 0;
}

struct needs {
    struct need items[MAX_NEEDS];
    size_t count;
    const char *isa, *claimed_isa;
    unsigned claimed_vlen; /* 0 if the code has no vector instruction */
};

ob_status needs_of(struct needs *needs, const ob_image *image, struct strings *owned,
                   ob_error *error);

#endif
