/* Firmware that loads planet.obm from the FAT volume in its flash. docs/modules.md runs it. */
#include "planet.h"

#include <outboard/fat.h>
#include <outboard/module.h>
#include <stdio.h>

extern const char __volume_start__[], __volume_end__[];

static ob_fat fat;
static ob_module planet;
static uint32_t ram[32];

void display_row(const char *text)
{
    puts(text);
}

const void *map_file(const char *path, size_t *size)
{
    ob_fat_span file;
    if (ob_fat_mmap(&file, &fat, path) != OB_FAT_OK)
        return NULL;
    *size = file.size;
    return file.data;
}

const ob_module_symbol ob_module_exports[] = {OB_SYMBOL(display_row), OB_SYMBOL(map_file), {0}};

static int give_up(const char *why, const char *name)
{
    fprintf(stderr, "planet.obm %s%s%s\n", why, name ? ": " : "", name ? name : "");
    return 1;
}

int main(void)
{
    size_t size;
    const void *file = NULL;
    if (ob_fat_mount(&fat, __volume_start__, __volume_end__ - __volume_start__) != OB_FAT_OK ||
        !(file = map_file("planet.obm", &size)))
        return give_up("is not in flash, in one piece", NULL);

    ob_module_status status =
        ob_module_load(&planet, file, size, ram, sizeof ram, ob_module_exports);
    if (status != OB_MODULE_OK)
        return give_up(ob_module_explain(status), planet.missing);
    int (*show_frame)(int) = ob_module_find(&planet, "show");
    for (int frame = 0; show_frame && frame < FRAMES; frame += FRAMES / 2 - 1)
        show_frame(frame);
    ob_module_unload(&planet);
    return 0;
}
