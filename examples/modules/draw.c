/* Writes planet.bin to stdout: a turning planet, with a byte of brightness for each pixel. */
#include "planet.h"

#include <math.h>
#include <stdio.h>

static int brightness(float x, float y, float turn)
{
    if (x * x + y * y >= 1)
        return 0;
    float z = sqrtf(1 - x * x - y * y), longitude = atan2f(x, z) + turn;
    float height = sinf(3 * longitude + 2 * sinf(4 * y)) + cosf(2 * longitude - 5 * y);
    float light = fmaxf(0.3F, 0.75F * z - 0.5F * x - 0.4F * y);
    return (int)(light * (height > 0.3F ? 255 : 105));
}

int main(void)
{
    for (int frame = 0; frame < FRAMES; frame++)
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++)
                putchar(brightness((2.0F * column + 1) / COLUMNS - 1, (2.0F * row + 1) / ROWS - 1,
                                   6.2831853F * frame / FRAMES));
    return 0;
}
