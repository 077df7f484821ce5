/* The thread that compiles with LLVM, one plan at a time. */
#ifndef SIM_JIT_WORKER_H
#define SIM_JIT_WORKER_H

#include "sim/jit/plan.h"

struct worker;

struct compilation {
    bool ok;
    struct native_code code;
    double seconds;
    ob_error error;
};

/* Fails with OB_ERROR_NOT_FOUND if there is no plug-in. */
ob_status worker_open(struct worker **worker, ob_error *error);

/* It must be idle, and all its code released. */
void worker_close(struct worker *worker);

/*
 * It must be idle. The plan is the worker's until its result is collected. The first job is NULL,
 * and opens the plug-in.
 */
void worker_submit(struct worker *worker, struct plan *plan);
bool worker_has_finished(struct worker *worker);

/* Waits if need be. The result is valid until the next submission. */
struct compilation *worker_collect(struct worker *worker);

void worker_release(struct worker *worker, struct native_code *code);

#endif
