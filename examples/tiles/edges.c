/*
 * The life cycle, in a program of your own:
 *
 *     outboard run -m vision examples/tiles/edges.c --in frame=examples/tiles/boat.png \
 *         --out edges=edges.png
 */
#include <outboard/board.h>
#include <outboard/device.h>
#include <outboard/vision.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480 };

OB_IN(ddr) uint8_t frame[HEIGHT][WIDTH], edges[HEIGHT][WIDTH];

int main(void)
{
    static ob_tiler tiler;
    ob_tile_kernel chain[] = {ob_vision_sobel3x3(), ob_vision_magnitude(), ob_vision_narrow(1)};
    ob_tile_setup setup = {
        .width = WIDTH,
        .height = HEIGHT,
        .kernels = chain,
        .kernel_count = 3,
        .dma = ob_board_dma(),
        .scratch = ob_board_scratch(),
        .scratch_size = ob_board_scratch_size(),
    };
    ob_tile_image images[] = {{frame, OB_TILE_U8, WIDTH, HEIGHT, sizeof *frame},
                              {edges, OB_TILE_U8, WIDTH, HEIGHT, sizeof *edges}};

    ob_tile_status status = ob_tile_create(&tiler, &setup);
    if (status == OB_TILE_OK)
        status = ob_tile_process(&tiler, images, 2);
    ob_tile_delete(&tiler);

    char text[OB_TILE_ERROR_TEXT];
    if (status != OB_TILE_OK)
        puts(ob_tile_explain(text, &tiler.error));
    return status;
}
