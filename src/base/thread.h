/* Threads of the library's own. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include "base/util.h"
#include <pthread.h>

/* The thread takes no signals: they belong to the program that uses this library. */
bool thread_start(pthread_t *thread, size_t stack_size, void *(*body)(void *), void *context);

#endif
