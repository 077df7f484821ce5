/* Random lists of transfers, on several channels at once, against three nested loops. */
#include "trial.h"

#include <string.h>

enum { CHANNELS = 2, LIST = 2, ROOM = 1024 }; /* the last is for each transfer */

static uint8_t source[ROOM], moved[CHANNELS][LIST][ROOM], wanted[CHANNELS][LIST][ROOM];

static size_t up_to(size_t most)
{
    return (size_t)between(0, (int32_t)most);
}

/* A plane's rows are together, or interleaved with those of the other planes. */
static void choose_strides(size_t *row, size_t *plane, const ob_dma_transfer *shape)
{
    size_t inner = shape->bytes + (one_in(2) ? 0 : up_to(3));
    bool interleaves = one_in(3);
    *row = interleaves ? inner * (shape->planes + 1) : inner;
    *plane = interleaves ? inner : inner * (shape->rows + 1);
}

static ob_dma_transfer any_transfer(uint8_t *to, uint8_t *plainly)
{
    size_t offset = up_to(31);
    ob_dma_transfer at = {to + offset, source + up_to(31)};
    bool is_tall = one_in(4); /* with more rows than Coral's port has descriptors */
    at.bytes = up_to(is_tall ? 1 : 37);
    at.rows = up_to(is_tall ? 55 : 5);
    at.planes = up_to(3);
    choose_strides(&at.to_stride, &at.to_plane_stride, &at);
    choose_strides(&at.from_stride, &at.from_plane_stride, &at);
    for (size_t z = 0; z < at.planes; z++)
        for (size_t y = 0; y < at.rows; y++)
            for (size_t x = 0; x < at.bytes; x++)
                plainly[offset + z * at.to_plane_stride + y * at.to_stride + x] =
                    ((const uint8_t *)at.from)[z * at.from_plane_stride + y * at.from_stride + x];
    return ob_dma_3d(ob_dma_2d(at.to, at.to_stride, at.from, at.from_stride, at.bytes, at.rows),
                     at.to_plane_stride, at.from_plane_stride, at.planes);
}

bool try_transfers(ob_dma *dma)
{
    ob_dma_channel channels[CHANNELS];
    ob_dma_transfer lists[CHANNELS][LIST];
    bool ok = true;
    for (size_t i = 0; i < ROOM; i++)
        source[i] = (uint8_t)roll();
    for (size_t i = 0; i < CHANNELS; i++) {
        size_t count = up_to(LIST);
        for (size_t j = 0; j < count; j++)
            lists[i][j] = any_transfer(moved[i][j], wanted[i][j]);
        ok &= ob_dma_create(&channels[i], dma) == OB_DMA_OK &&
              ob_dma_start(&channels[i], lists[i], count) == OB_DMA_OK;
    }
    for (size_t left = CHANNELS, i = up_to(CHANNELS - 1); left--; i = (i + 1) % CHANNELS) {
        ok &= ob_dma_wait(&channels[i]) == OB_DMA_OK &&
              memcmp(moved[i], wanted[i], sizeof *moved) == 0;
        ob_dma_delete(&channels[i]);
    }
    return ok;
}
