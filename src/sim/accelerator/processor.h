/* RefSi's command processor. outboard/commands.h has its language. */
#ifndef SIM_ACCELERATOR_PROCESSOR_H
#define SIM_ACCELERATOR_PROCESSOR_H

#include "sim/sim.h"

struct processor;

ob_status processor_open(struct processor **processor, struct sim *sim, ob_error *error);
void processor_close(struct processor *processor);

/* Both drop whatever it was doing. Its registers and windows stay as they are. */
void processor_begin(struct processor *processor, ob_range buffer);
void processor_abandon(struct processor *processor);

bool processor_has_buffer(const struct processor *processor);

/* Goes on with the buffer. A step ends as soon as a kernel is about to start. */
void processor_run(struct processor *processor, ob_stop *stop);

#endif
