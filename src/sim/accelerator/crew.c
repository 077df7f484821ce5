#include "sim/accelerator/crew.h"

#include "base/thread.h"
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Harts meet at barriers far more often than a thread can go to sleep and be woken. */
enum { SPINS = 200, YIELDS = 50, STACK_SIZE = 8 << 20 };

struct member {
    struct crew *crew;
    pthread_t thread;
};

struct crew {
    crew_job *job;
    void *context;
    unsigned size;
    bool closing;
    _Atomic uint64_t begun, finished; /* shifts; and shifts of members other than the first */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct member members[];
};

static void await(struct crew *crew, const _Atomic uint64_t *count, uint64_t wanted)
{
    for (unsigned i = 0; i < SPINS * YIELDS && *count < wanted; i++)
        if (i % SPINS == SPINS - 1)
            sched_yield();
    if (*count >= wanted)
        return;
    pthread_mutex_lock(&crew->lock);
    while (*count < wanted)
        pthread_cond_wait(&crew->changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

static void announce(struct crew *crew, _Atomic uint64_t *count)
{
    pthread_mutex_lock(&crew->lock);
    ++*count;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

static void *serve(void *context)
{
    struct member *member = context;
    struct crew *crew = member->crew;
    for (uint64_t shift = 1; await(crew, &crew->begun, shift), !crew->closing; shift++) {
        crew->job(crew->context, (unsigned)(member - crew->members));
        announce(crew, &crew->finished);
    }
    return NULL;
}

struct crew *crew_open(unsigned size, crew_job *job, void *context)
{
    struct crew *crew = calloc(1, sizeof *crew + size * sizeof *crew->members);
    if (!crew)
        return NULL;
    crew->job = job;
    crew->context = context;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->changed, NULL);
    for (crew->size = 1; crew->size < size; crew->size++) {
        struct member *member = &crew->members[crew->size];
        member->crew = crew;
        if (!thread_start(&member->thread, STACK_SIZE, serve, member)) {
            crew_close(crew);
            return NULL;
        }
    }
    return crew;
}

void crew_close(struct crew *crew)
{
    if (!crew)
        return;
    crew->closing = true;
    announce(crew, &crew->begun);
    for (unsigned i = 1; i < crew->size; i++)
        pthread_join(crew->members[i].thread, NULL);
    pthread_cond_destroy(&crew->changed);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

void crew_work(struct crew *crew)
{
    if (crew->size > 1)
        announce(crew, &crew->begun);
    crew->job(crew->context, 0);
    await(crew, &crew->finished, crew->begun * (crew->size - 1));
}
