/*
 * Draws the example picture:
 *
 *     outboard run examples/tiles/boat.c --out picture=examples/tiles/boat.png
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 480, HORIZON = 250 };

uint8_t picture[HEIGHT][WIDTH];

static bool in_disc(int x, int y, int radius)
{
    return x * x + y * y < radius * radius;
}

static bool in_box(int x, int y, int left, int top, int right, int bottom)
{
    return x >= left && x < right && y >= top && y < bottom;
}

/* A row of arcs, whose crests are at `level`. */
static bool under_wave(int x, int y, int level, int length)
{
    int from_trough = (x + 3 * level) % length - length / 2;
    return y > level + length / 8 - from_trough * from_trough / (2 * length);
}

static int shade_at(int x, int y)
{
    for (int level = 440, length = 128; level > 330; level -= length / 3, length -= 16)
        if (under_wave(x, y, level, length))
            return 150 - length + (y - level);
    if (in_box(x, y, 140 + (y - 290) / 8, 290, 500 - (y - 290) * (y - 290) / 50, 400)) /* hull */
        return abs(y - 308) < 4 ? 50 : 250 - (y - 290);
    if (in_box(x, y, 250, 215, 340 + (y - 215) / 2, 290)) /* cabin */
        return in_disc(x - 280, y - 250, 13) || in_disc(x - 322, y - 250, 13) ? 30 : 215;
    if (in_box(x, y, 240, 205, 355, 215) || in_box(x, y, 268, 140, 272, 205) || /* roof, mast */
        in_box(x, y, 215 + 3 * abs(y - 155), 140, 268, 170))                    /* flag */
        return 45;
    if (in_disc((x - 122) * 2 / 3, y - 268, 20) || in_box(x, y, 112, 280, 128, 400) || /* motor */
        in_box(x, y, 128, 294, 142, 304))
        return 25;
    if (y >= HORIZON)
        return under_wave(x, y, 295, 56) ? 100 : under_wave(x, y, 268, 32) ? 120 : 140;
    if (y > HORIZON - 70 + abs(x - 560) / 2 || y > HORIZON - 40 + abs(x - 470) / 3) /* hills */
        return 85;
    return in_disc(x - 500, y - 90, 45) ? 255 : 140 + y / 4;
}

int main(void)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y][x] = (uint8_t)shade_at(x, y);
    return 0;
}
