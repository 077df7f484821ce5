#include "sim/jit/worker.h"

#include "base/error.h"
#include "base/file.h"
#include "base/plugin.h"
#include "base/thread.h"
#include "sim/jit/generator.h"
#include "sim/jit/planner.h"
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 20 }; /* LLVM recurses */

struct worker {
    const struct generator *generator;
    void *state;

    bool started;
    pthread_t thread;
    sem_t submitted, finished;
    bool closing;
    struct plan *plan;
    struct compilation result;
};

static bool load_plugin(struct worker *worker, ob_error *error)
{
    const struct generator *generator = worker->generator = plugin_symbol(GENERATOR_SYMBOL, error);
    if (generator && generator->stamp != GENERATOR_STAMP)
        error_set(error, OB_ERROR_SYSTEM, "%s is from another build; reinstall Outboard",
                  path_of_resource(PLUGIN_FILE).text);
    else if (generator)
        worker->state = generator->open(error);
    return worker->state;
}

static void compile(struct worker *worker)
{
    struct compilation *result = &worker->result;
    double start = seconds_now();
    error_set(&result->error, OB_ERROR_SYSTEM, "out of memory");
    result->ok = !worker->plan ? load_plugin(worker, &result->error)
                               : plan_analyse(worker->plan) &&
                                     worker->generator->compile(worker->state, worker->plan,
                                                                &result->code, &result->error);
    result->seconds = seconds_now() - start;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *work(void *context)
{
    struct worker *worker = context;
    for (wait_for(&worker->submitted); !worker->closing; wait_for(&worker->submitted)) {
        compile(worker);
        sem_post(&worker->finished);
    }
    return NULL;
}

static bool start(struct worker *worker)
{
    error_set(&worker->result.error, OB_ERROR_SYSTEM, "no thread to compile on");
    return thread_start(&worker->thread, STACK_SIZE, work, worker);
}

ob_status worker_open(struct worker **result, ob_error *error)
{
    struct path plugin = path_of_resource(PLUGIN_FILE);
    if (access(plugin.text, R_OK) != 0)
        return FAIL(error, OB_ERROR_NOT_FOUND,
                    "the plug-in %s is missing (it is built with llvm-19-dev)", plugin.text);
    struct worker *worker = *result = calloc(1, sizeof *worker);
    if (!worker)
        return OUT_OF_MEMORY(error);
    sem_init(&worker->submitted, 0, 0);
    sem_init(&worker->finished, 0, 0);
    return OB_OK;
}

void worker_close(struct worker *worker)
{
    if (worker->started) {
        worker->closing = true;
        worker_submit(worker, NULL);
        pthread_join(worker->thread, NULL);
    }
    if (worker->state)
        worker->generator->close(worker->state);
    sem_destroy(&worker->submitted);
    sem_destroy(&worker->finished);
    free(worker);
}

void worker_submit(struct worker *worker, struct plan *plan)
{
    worker->plan = plan;
    worker->result.ok = false;
    if (!worker->started)
        worker->started = start(worker);
    sem_post(worker->started ? &worker->submitted : &worker->finished);
}

bool worker_has_finished(struct worker *worker)
{
    int count = 0;
    sem_getvalue(&worker->finished, &count);
    return count > 0;
}

struct compilation *worker_collect(struct worker *worker)
{
    wait_for(&worker->finished);
    return &worker->result;
}

void worker_release(struct worker *worker, struct native_code *code)
{
    worker->generator->release(code);
}
