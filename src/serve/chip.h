/* The simulator as the chip behind a bridge: a bus of lines, and a core that runs in turns. */
#ifndef SERVE_CHIP_H
#define SERVE_CHIP_H

#include "bridge/slave.h"
#include "run/session.h"

struct chip {
    ob_session *session; /* with no image: all that is known of the program is its bytes */
    const struct region *control;
    bool may_run;
    bool has_told;       /* how it stopped, since the last reset */
    uint64_t written_at; /* the cycle of the last write */
    uint64_t full_turn;  /* in cycles, going by the speed of the last */
};

ob_status chip_open(struct chip *chip, const ob_machine *machine, const ob_session_options *options,
                    ob_error *error);
void chip_close(struct chip *chip);

slave_bus_fn chip_access;

/* Lets the core run for a few milliseconds at most. */
void chip_take_turn(struct chip *chip);

#endif
