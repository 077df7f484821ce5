/* Tells whoever is waiting what each traced instruction changed. Such an instruction runs alone. */
#ifndef SIM_TRACE_H
#define SIM_TRACE_H

#include "sim/code.h"
#include "sim/hart.h"

/* NULL if memory runs out. It is freed with free. */
struct trace *trace_open(void);

void trace_before(struct hart *hart, const struct site *site);
void trace_after(struct hart *hart, const struct site *site, bool completed);

#endif
