/* As much of each family's instructions as it takes to follow calls without debug information. */
#ifndef RUN_DIAGNOSIS_PROLOGUE_H
#define RUN_DIAGNOSIS_PROLOGUE_H

#include "machine/machine.h"

struct frame_effect {
    unsigned length;
    bool calls, returns;
    uint64_t pushes; /* bytes */
    bool saves_ra;
    int64_t ra_offset; /* from sp, as the instruction leaves that */
};

/* `bytes` has four, whatever the instruction's length. */
struct frame_effect frame_effect_of(const ob_machine *machine, const void *bytes, bool big_endian);

#endif
