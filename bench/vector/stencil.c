/* Stencils, by the compiler: a Sobel filter on bytes and a five-point sweep on floats. */
#include "../bench.h"

enum { WIDTH = 258, HEIGHT = 34 };

static uint8_t image[HEIGHT][WIDTH], edges[HEIGHT][WIDTH];
static float heat[2][HEIGHT][WIDTH];

static void prepare(void)
{
    fill_randomly(image, sizeof image);
    for (size_t y = 0; y < HEIGHT; y++)
        for (size_t x = 0; x < WIDTH; x++)
            heat[0][y][x] = heat[1][y][x] = image[y][x];
}

KERNEL void sobel(uint8_t *restrict out, const uint8_t *up, const uint8_t *row, const uint8_t *down,
                  size_t width)
{
    for (size_t x = 1; x + 1 < width; x++) {
        int16_t across = (int16_t)(up[x + 1] - up[x - 1] + 2 * (row[x + 1] - row[x - 1]) +
                                   down[x + 1] - down[x - 1]);
        int16_t along =
            (int16_t)(down[x - 1] - up[x - 1] + 2 * (down[x] - up[x]) + down[x + 1] - up[x + 1]);
        int16_t size = (int16_t)((across < 0 ? -across : across) + (along < 0 ? -along : along));
        out[x] = (uint8_t)(size > 255 ? 255 : size);
    }
}

KERNEL void relax(float *restrict out, const float *up, const float *row, const float *down,
                  size_t width)
{
    for (size_t x = 1; x + 1 < width; x++)
        out[x] = 0.2F * (row[x - 1] + row[x] + row[x + 1] + up[x] + down[x]);
}

static uint32_t work(uint32_t round)
{
    size_t width = WIDTH - round % 2 * 64, from = round % 2;
    image[round % HEIGHT][round % WIDTH]++;
    for (size_t y = 1; y + 1 < HEIGHT; y++) {
        sobel(edges[y], image[y - 1], image[y], image[y + 1], width);
        relax(heat[!from][y], heat[from][y - 1], heat[from][y], heat[from][y + 1], width);
    }
    return sample(edges, sizeof edges, round) + sample(heat[0], sizeof heat[0], round);
}
