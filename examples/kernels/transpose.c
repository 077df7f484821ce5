/*
 * Transposes an image of bytes. Each item has DMA fetch a block to local memory, turns it there,
 * and sends it to its new place.
 *
 *     outboard launch examples/kernels/transpose.c transpose --global 20,15 \
 *         in:examples/tiles/boat.png out:tall.png:u8:640x480 local:2K
 */
#include <outboard/kernel.h>

enum { SIDE = 32 };

OB_KERNEL(transpose, const uint8_t *in, uint8_t *out, uint8_t blocks[2][SIDE][SIDE])
{
    size_t width = SIDE * ob_global_size(0), height = SIDE * ob_global_size(1);
    size_t left = SIDE * ob_global_id(0), top = SIDE * ob_global_id(1);
    ob_copy_wait(ob_copy_rows(blocks[0], SIDE, in + top * width + left, width, SIDE, SIDE));
    for (size_t y = 0; y < SIDE; y++)
        for (size_t x = 0; x < SIDE; x++)
            blocks[1][x][y] = blocks[0][y][x];
    ob_copy_wait(ob_copy_rows(out + left * height + top, height, blocks[1], SIDE, SIDE, SIDE));
}
