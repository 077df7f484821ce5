/* What is the same on every engine: channels, checks and the cache. */
#include "dma_port.h"

#include <stdbool.h>

/* Inlined, it would cost every start and wait the saving of a dozen registers. */
__attribute__((noinline)) void ob_dma_each_row(const ob_dma_transfer *transfers, size_t count,
                                               ob_dma_row_fn *visit, void *context)
{
    for (const ob_dma_transfer *at = transfers; at < transfers + count; at++)
        for (size_t plane = 0; plane < at->planes && at->bytes; plane++) {
            uint8_t *to = (uint8_t *)at->to + plane * at->to_plane_stride;
            const uint8_t *from = (const uint8_t *)at->from + plane * at->from_plane_stride;
            for (size_t row = 0; row < at->rows; row++)
                visit(context, to + row * at->to_stride, from + row * at->from_stride, at->bytes);
        }
}

/* A dirty line of the destination could be evicted on top of what the engine has written. */
static void clean_row(void *dma, uint8_t *to, const uint8_t *from, size_t bytes)
{
    ((ob_dma *)dma)->clean(from, bytes);
    ((ob_dma *)dma)->clean(to, bytes);
}

/* This has to follow the transfer, since the core may prefetch a line at any time. */
static void invalidate_row(void *dma, uint8_t *to, const uint8_t *from, size_t bytes)
{
    (void)from;
    ((ob_dma *)dma)->invalidate(to, bytes);
}

static bool has_good_strides(const ob_dma_transfer *transfer)
{
    size_t bytes = transfer->bytes;
    return (USUALLY(transfer->to_stride >= bytes && transfer->from_stride >= bytes) ||
            transfer->rows < 2) &&
           (USUALLY(transfer->planes < 2) ||
            (transfer->to_plane_stride >= bytes && transfer->from_plane_stride >= bytes));
}

ob_dma_status ob_dma_create(ob_dma_channel *channel, ob_dma *dma)
{
    *channel = (ob_dma_channel){NULL, 0, 0, NULL, 0};
    while (dma->open >> channel->number & 1)
        if (++channel->number == OB_DMA_CHANNELS)
            return OB_DMA_NO_CHANNEL;
    dma->open |= UINT32_C(1) << channel->number;
    channel->dma = dma;
    channel->queue = channel->number;
    return OB_DMA_OK;
}

ob_dma_status ob_dma_start(ob_dma_channel *channel, const ob_dma_transfer *transfers, size_t count)
{
    ob_dma *dma = channel->dma;
    if (!dma || channel->count)
        return dma ? OB_DMA_BUSY : OB_DMA_NO_CHANNEL;
    for (size_t i = 0; i < count; i++)
        if (!has_good_strides(&transfers[i]))
            return OB_DMA_BAD_STRIDE;
    if (dma->clean)
        ob_dma_each_row(transfers, count, clean_row, dma);

    channel->transfers = transfers;
    channel->count = count;
    ob_dma_status status = count ? dma->start(channel) : OB_DMA_OK;
    if (status != OB_DMA_OK)
        channel->count = 0;
    return status;
}

ob_dma_status ob_dma_wait(ob_dma_channel *channel)
{
    ob_dma *dma = channel->dma;
    if (!channel->count)
        return OB_DMA_OK;
    ob_dma_status status = dma->wait(channel);
    if (dma->invalidate)
        ob_dma_each_row(channel->transfers, channel->count, invalidate_row, dma);
    channel->count = 0;
    return status;
}

void ob_dma_delete(ob_dma_channel *channel)
{
    if (!channel->dma)
        return;
    ob_dma_wait(channel);
    channel->dma->open &= ~(UINT32_C(1) << channel->number);
    channel->dma = NULL;
}
