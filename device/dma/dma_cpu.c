/* The port for a PC, or a chip with no engine. */
#include "dma_port.h"

#include <string.h>

static void copy_row(void *context, uint8_t *to, const uint8_t *from, size_t bytes)
{
    (void)context;
    memcpy(to, from, bytes);
}

/* Until the wait, an engine promises nothing of what the destination holds. */
static void spoil_row(void *context, uint8_t *to, const uint8_t *from, size_t bytes)
{
    (void)context, (void)from;
    memset(to, 0xa5, bytes);
}

void ob_dma_copy(const ob_dma_transfer *transfer)
{
    ob_dma_each_row(transfer, 1, copy_row, NULL);
}

static ob_dma_status cpu_copy(const ob_dma_channel *channel)
{
    ob_dma_each_row(channel->transfers, channel->count, copy_row, NULL);
    return OB_DMA_OK;
}

static ob_dma_status cpu_spoil(const ob_dma_channel *channel)
{
    ob_dma_each_row(channel->transfers, channel->count, spoil_row, NULL);
    return OB_DMA_OK;
}

static ob_dma_status cpu_rest(const ob_dma_channel *channel)
{
    (void)channel;
    return OB_DMA_OK;
}

ob_dma *ob_dma_on_cpu(ob_dma *engine, ob_dma_pace pace)
{
    *engine = (ob_dma){
        .start = pace == OB_DMA_LATE ? cpu_spoil : cpu_copy,
        .wait = pace == OB_DMA_LATE ? cpu_copy : cpu_rest,
        .costs = {.bandwidth = 4, .transfer_cycles = 20, .row_cycles = 20, .alignment = 1},
    };
    return engine;
}
