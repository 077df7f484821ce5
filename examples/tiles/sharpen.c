/*
 * A function for one tile, with a parameter:
 *
 *     outboard tile examples/tiles/sharpen.c examples/tiles/boat.png -o sharp.png --in gain=2
 */
#include <outboard/tile.h>

int gain = 1;

OB_TILE_KERNEL(sharpen, .inputs = {OB_TILE_U8}, .outputs = {OB_TILE_U8}, .halo_x = 1, .halo_y = 1)
{
    int width = tile->width, weight = gain; /* or each byte stored might have changed them */
    for (int y = 0; y < tile->height; y++) {
        const uint8_t *above = ob_tile_row(&tile->in[0], y - 1);
        const uint8_t *level = ob_tile_row(&tile->in[0], y);
        const uint8_t *below = ob_tile_row(&tile->in[0], y + 1);
        uint8_t *restrict out = ob_tile_row(&tile->out[0], y);
        for (int x = 0; x < width; x++) {
            int edge = 4 * level[x] - level[x - 1] - level[x + 1] - above[x] - below[x];
            int value = level[x] + weight * edge;
            out[x] = (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
        }
    }
    return 0;
}
