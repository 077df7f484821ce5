/* What the ports share. */
#ifndef OB_DMA_PORT_H
#define OB_DMA_PORT_H

#include <outboard/dma.h>

#define USUALLY(condition) __builtin_expect(!!(condition), 1)

/* Orders the core's accesses to memory with those to an engine's registers. */
static inline void dma_fence(void)
{
#ifdef __riscv
    __asm__ volatile("fence" : : : "memory");
#else
    __sync_synchronize();
#endif
}

typedef void ob_dma_row_fn(void *context, uint8_t *to, const uint8_t *from, size_t bytes);

void ob_dma_each_row(const ob_dma_transfer *transfers, size_t count, ob_dma_row_fn *visit,
                     void *context);

#endif
