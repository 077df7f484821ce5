/* Halts a run from outside: at its timeout, and now and then for progress or the sampler's ring. */
#ifndef RUN_WATCHDOG_H
#define RUN_WATCHDOG_H

#include "run/session.h"
#include <pthread.h>
#include <semaphore.h>

struct watchdog {
    ob_session *session; /* NULL if the run has no need of a thread */
    double deadline;
    sem_t cancelled;
    pthread_t thread;
};

/* A timeout of 0 is none. Only if this succeeds does it have to be stopped. */
ob_status watchdog_start(struct watchdog *watchdog, ob_session *session, double timeout,
                         ob_error *error);
void watchdog_stop(struct watchdog *watchdog);

#endif
