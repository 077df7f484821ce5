/* What the module and its firmware agree on. */
#include <stddef.h>

enum { FRAMES = 128, ROWS = 20, COLUMNS = 40 };

/* The firmware's. A file is NULL if it is not in flash, in one piece. */
void display_row(const char *text);
const void *map_file(const char *path, size_t *size);

/* The module's. It returns how many frames it has shown so far. */
int show(int frame);
