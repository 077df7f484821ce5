#include "cli/volume_text.h"

#include "cli/messages.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_entry(const ob_volume_entry *entry)
{
    struct number_text size = grouped(entry->size);
    size_t length = strlen(entry->path);
    if (!entry->piece_count) {
        show("  %10s %13s  %s", "", length && entry->path[length - 1] == '/' ? "" : "0",
             entry->path);
    } else if (entry->piece_count == 1) {
        show("  0x%08" PRIx64 " %13s  %s", entry->pieces[0].address, size.text, entry->path);
    } else {
        show("  %10s %13s  %s, in %zu pieces:", "", size.text, entry->path, entry->piece_count);
        for (size_t i = 0; i < entry->piece_count; i++)
            show("  0x%08" PRIx64 " %13s    piece %zu", entry->pieces[i].address,
                 grouped(entry->pieces[i].size).text, i + 1);
    }
}

void print_volume(const char *path, const ob_volume_contents *contents)
{
    show("%s: FAT%u%s%s, %s bytes, in sectors of %s and clusters of %s", path, contents->bits,
         *contents->label ? " labelled " : "", contents->label, grouped(contents->extent.size).text,
         grouped(contents->sector_size).text, grouped(contents->cluster_size).text);
    if (contents->partition)
        show("It is partition %u, at 0x%08" PRIx64 ".", contents->partition,
             contents->extent.address);
    show("%s of %s bytes are free, and the largest gap has %s.", grouped(contents->free).text,
         grouped(contents->capacity).text, grouped(contents->largest_gap).text);

    size_t fragmented = 0;
    if (contents->entry_count)
        printf("\n  %10s %13s  %s\n", "offset", "bytes", "path");
    for (size_t i = 0; i < contents->entry_count; i++) {
        print_entry(&contents->entries[i]);
        fragmented += contents->entries[i].piece_count > 1;
    }
    if (fragmented) {
        putchar('\n');
        show("%zu %s not in one piece. To mend that: outboard place %s --defragment", fragmented,
             fragmented == 1 ? "file is" : "files are", path);
    }
}
