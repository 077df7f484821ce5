/* Host threads that do one job together, again and again. */
#ifndef SIM_ACCELERATOR_CREW_H
#define SIM_ACCELERATOR_CREW_H

#include "base/util.h"

struct crew;

typedef void crew_job(void *context, unsigned member);

/* Member 0 is whoever calls crew_work. NULL if the host has no more threads or memory. */
struct crew *crew_open(unsigned size, crew_job *job, void *context);
void crew_close(struct crew *crew);

/* Returns when every member has done the job once. */
void crew_work(struct crew *crew);

#endif
