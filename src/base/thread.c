#include "base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, size_t stack_size, void *(*body)(void *), void *context)
{
    sigset_t all;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setstacksize(&attributes, stack_size);
    int failure = pthread_create(thread, &attributes, body, context);
    pthread_attr_destroy(&attributes);
    return !failure;
}
