/* `outboard cc` defines OB_BOARD, OB_SEVERAL_HARTS and OB_DMA_* from the machine file. */
#include <outboard/board.h>

/* Each hart has an engine of its own, and keeps track of it by itself. */
#ifdef OB_SEVERAL_HARTS
#define PER_HART static __thread
#else
#define PER_HART static
#endif

static ob_dma *open_engine(void)
{
#if defined OB_DMA_REFSI
    PER_HART ob_refsi_dma engine;
    return ob_dma_on_refsi(&engine, OB_DMA_REFSI, OB_DMA_HARDWARE_CHANNELS);
#elif defined OB_DMA_CORAL
    PER_HART ob_coral_dma engine;
    return ob_dma_on_coral(&engine, OB_DMA_CORAL);
#elif defined OB_BOARD
    PER_HART ob_dma engine;
    return ob_dma_on_cpu(&engine, OB_DMA_EARLY);
#else
    PER_HART ob_dma engine;
    return ob_dma_on_cpu(&engine, OB_DMA_LATE);
#endif
}

ob_dma *ob_board_dma(void)
{
    PER_HART ob_dma *dma;
    if (dma)
        return dma;
    dma = open_engine();
#ifdef OB_DMA_BANDWIDTH
    dma->costs.bandwidth = OB_DMA_BANDWIDTH;
    dma->costs.transfer_cycles = OB_DMA_TRANSFER_CYCLES;
    dma->costs.row_cycles = OB_DMA_ROW_CYCLES;
#endif
    return dma;
}

#ifdef OB_BOARD
/* They may be more than 2 GiB away, which is further than code can reach from its pc. */
extern char __scratch_start__[], __scratch_end__[];
static char *const volatile scratch_start = __scratch_start__;
static char *const volatile scratch_end = __scratch_end__;
#else
static char scratch_memory[448 << 10];
static char *const scratch_start = scratch_memory;
static char *const scratch_end = scratch_memory + sizeof scratch_memory;
#endif

void *ob_board_scratch(void)
{
    return scratch_start;
}

size_t ob_board_scratch_size(void)
{
    return (uintptr_t)scratch_end - (uintptr_t)scratch_start;
}
