/* A module of 100 KB, nearly all of it pictures. They stay in flash, as does the file of shades. */
#include "planet.h"

#include <outboard/module.h>

extern const unsigned char pictures[FRAMES][ROWS][COLUMNS];
__asm__(".pushsection .rodata.pictures, \"a\"\n"
        "pictures: .incbin \"planet.bin\"\n"
        ".popsection");

static const char *shades;
static size_t shade_count;
static int shown;

__attribute__((constructor)) static void find_shades(void)
{
    shades = map_file("shades.txt", &shade_count);
    while (shades && shade_count && shades[shade_count - 1] < ' ')
        shade_count--;
    if (!shades || !shade_count) {
        shades = " #";
        shade_count = 2;
    }
}

OB_EXPORT int show(int frame)
{
    for (int row = 0; row < ROWS; row++) {
        char text[COLUMNS + 1];
        for (int column = 0; column < COLUMNS; column++)
            text[column] = shades[pictures[frame % FRAMES][row][column] * shade_count / 256];
        text[COLUMNS] = '\0';
        display_row(text);
    }
    return ++shown;
}
