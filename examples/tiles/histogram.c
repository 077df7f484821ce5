/*
 * A kernel with no outputs, which reduces across tiles. It may stand anywhere in a chain:
 *
 *     outboard tile box3x3,examples/tiles/histogram.c examples/tiles/boat.png --print counts
 */
#include <outboard/tile.h>

uint32_t counts[256];

OB_TILE_KERNEL(histogram, .inputs = {OB_TILE_U8})
{
    for (int y = 0; y < tile->height; y++) {
        const uint8_t *in = ob_tile_row(&tile->in[0], y);
        for (int x = 0; x < tile->width; x++)
            counts[in[x]]++;
    }
    return 0;
}
