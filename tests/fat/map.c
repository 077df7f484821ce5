/*
 * fat_map IMAGE PATH...: device/fat on the host. For each path it prints what ob_fat_mmap said, and
 * then OFFSET+SIZE for each piece. The image has no slack, so a sanitizer sees any stray read.
 */
#include "base/file.h"
#include <outboard/fat.h>
#include <stdlib.h>

static const char *const words[] = {"ok",     "no-volume",  "not-found",
                                    "folder", "fragmented", "damaged"};

static void print_span(ob_fat_span span, const uint8_t *flash)
{
    printf(" %td+%zu", (const uint8_t *)span.data - flash, span.size);
}

static void map(const ob_fat *fat, const char *path, const uint8_t *flash)
{
    ob_fat_span span;
    ob_fat_file file;
    ob_fat_status status = ob_fat_mmap(&span, fat, path);
    fputs(words[status], stdout);
    if (status == OB_FAT_OK && span.size)
        print_span(span, flash);
    if (status == OB_FAT_FRAGMENTED && ob_fat_open(&file, fat, path) == OB_FAT_OK)
        while (ob_fat_next(&span, &file))
            print_span(span, flash);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct bytes image;
    if (argc < 2 || file_read(&image, argv[1], SIZE_MAX / 2, NULL) != OB_OK)
        return 2;
    uint8_t *flash = realloc(image.data, MAX(image.size, 1));
    if (!flash)
        abort();
    ob_fat fat;
    ob_fat_status status = ob_fat_mount(&fat, flash, image.size);
    for (int i = 2; i < argc; i++) {
        if (status == OB_FAT_OK)
            map(&fat, argv[i], flash);
        else
            puts(words[status]);
    }
    free(flash);
    return 0;
}
