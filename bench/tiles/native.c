/* native FRAMES < IN > OUT: what `outboard tile sobel3x3,magnitude` does, built for the host. */
#include <outboard/vision.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 1920, HEIGHT = 1080 };

int main(int argc, char **argv)
{
    static uint8_t in[HEIGHT][WIDTH], scratch[448 << 10];
    static int16_t out[HEIGHT][WIDTH];
    static ob_tiler tiler;
    ob_dma engine;
    ob_tile_kernel chain[] = {ob_vision_sobel3x3(), ob_vision_magnitude()};
    ob_tile_image images[] = {{in, OB_TILE_U8, WIDTH, HEIGHT, sizeof *in},
                              {out, OB_TILE_I16, WIDTH, HEIGHT, sizeof *out}};
    ob_tile_setup setup = {.width = WIDTH,
                           .height = HEIGHT,
                           .kernels = chain,
                           .kernel_count = 2,
                           .dma = ob_dma_on_cpu(&engine, OB_DMA_EARLY),
                           .scratch = scratch,
                           .scratch_size = sizeof scratch};
    if (argc != 2 || !fread(in, sizeof in, 1, stdin) || ob_tile_create(&tiler, &setup))
        return 1;
    for (long frames = strtol(argv[1], NULL, 10); frames > 0; frames--)
        if (ob_tile_process(&tiler, images, 2))
            return 1;
    ob_tile_delete(&tiler);
    return !fwrite(out, sizeof out, 1, stdout);
}
