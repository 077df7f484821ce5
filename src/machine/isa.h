/* What a core implements, as an ISA string spells it. */
#ifndef MACHINE_ISA_H
#define MACHINE_ISA_H

#include "base/util.h"
#include <outboard/base.h>

enum extension {
    EXT_I = 1 << 0,
    EXT_M = 1 << 1,
    EXT_A = 1 << 2,
    EXT_F = 1 << 3,
    EXT_D = 1 << 4,
    EXT_C = 1 << 5,
    EXT_V = 1 << 6,
    EXT_ZICSR = 1 << 7,
    EXT_ZIFENCEI = 1 << 8,
    EXT_ZBA = 1 << 9,
    EXT_ZBB = 1 << 10,
    EXT_ZBC = 1 << 11,
    EXT_ZBS = 1 << 12,
    EXT_ZVE32X = 1 << 13,
    EXT_ZVE32F = 1 << 14,
    EXT_ZVE64X = 1 << 15,
    EXT_ZVE64F = 1 << 16,
    EXT_ZVE64D = 1 << 17,
};

/* Named departures from the specification. ORDER: quirk_names. docs/machines.md describes them. */
enum quirk {
    QUIRK_CORAL_INSTRUCTIONS = 1 << 0,
    QUIRK_CORAL_CSRS = 1 << 1,
    QUIRK_CORAL_MTVAL = 1 << 2,
    QUIRK_EBREAK_HALTS = 1 << 3,
    QUIRK_UNTAKEN_BRANCHES_FAULT = 1 << 4,
    QUIRK_VILL_KEEPS_VTYPE = 1 << 5,
    QUIRK_IRQ_ALWAYS_WAKES = 1 << 6,
    QUIRK_VSTART_STAYS = 1 << 7,
};

extern const char *const quirk_names[];

enum { MIN_VLEN = 128, MAX_VLEN = 1024 };

struct isa {
    unsigned xlen;
    unsigned vlen;       /* 0 without vectors */
    unsigned extensions; /* with everything that they imply */
    unsigned quirks;
};

/* Fills in xlen, the extensions and, if the string has a Zvl extension, vlen. */
ob_status isa_parse(struct isa *isa, const char *text, ob_error *error);

struct isa_text {
    char text[160];
};

/* The canonical string, as a compiler takes it for -march. It leaves out Zvl. */
struct isa_text isa_format(const struct isa *isa);

/* Every extension that Outboard has, and Coral's instructions. */
static inline struct isa isa_with_everything(unsigned xlen)
{
    return (struct isa){xlen, MIN_VLEN, 2 * EXT_ZVE64D - 1, QUIRK_CORAL_INSTRUCTIONS};
}

/* As in an ISA string: "m", "zbb". */
const char *extension_name(enum extension extension);

static inline bool isa_has(const struct isa *isa, unsigned extensions)
{
    return (isa->extensions & extensions) == extensions;
}

/* The widest vector element, in bytes. */
static inline unsigned isa_element_bytes(const struct isa *isa)
{
    return isa_has(isa, EXT_ZVE64X) ? 8 : 4;
}

#endif
