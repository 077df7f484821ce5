/* Hands out a range of device addresses, as RefSi's driver does. It never touches the memory. */
#ifndef OUTBOARD_ALLOCATOR_H
#define OUTBOARD_ALLOCATOR_H

#include <outboard/base.h>

typedef struct ob_allocator ob_allocator;

OB_API ob_status ob_allocator_open(ob_allocator **allocator, ob_range range, ob_error *error);
OB_API void ob_allocator_free(ob_allocator *allocator);

/* Takes the top of the lowest gap that fits. The alignment is a power of two. Size 0 is as 1. */
OB_API ob_status ob_allocator_allocate(uint64_t *address, ob_allocator *allocator, uint64_t size,
                                       uint64_t alignment, ob_error *error);
/* Takes exactly that range, which is then released by its address like any other. */
OB_API ob_status ob_allocator_claim(ob_allocator *allocator, ob_range range, ob_error *error);
OB_API ob_status ob_allocator_release(ob_allocator *allocator, uint64_t address, ob_error *error);

#endif
