#include "cli/flash.h"

#include "cli/messages.h"
#include "cli/volume_items.h"
#include <stdlib.h>
#include <string.h>

/* One file may be a FAT image, to a copy of which the others are added. */
bool flash_make_volume(ob_volume **volume, const struct list *flash, const ob_volume_item *module)
{
    struct volume_items files = {0};
    const char *image = NULL;
    ob_error error;
    for (size_t i = 0; i < flash->count; i++)
        if (!image && ob_volume_recognises(flash->items[i]))
            image = flash->items[i];
        else if (!volume_items_add(&files, "", flash->items[i]))
            return false;
    if (!volume_items_read(&files))
        return false;
    if (module) {
        files.items = resize(files.items, files.count + 1, sizeof *files.items);
        files.items[files.count++] = *module;
    }
    if (!image)
        return succeeded(ob_volume_create(volume, NULL, files.items, files.count, &error), &error);
    return succeeded(ob_volume_open(volume, image, &error), &error) &&
           (!files.count ||
            succeeded(ob_volume_place(*volume, files.items, files.count, &error), &error));
}

bool flash_add_to_image(ob_image *image, const ob_machine *machine, const struct list *flash)
{
    struct list folders = {0}; /* in which the side files of modules may be */
    ob_volume *volume;
    ob_error error;
    if (!flash->count)
        return true;
    for (size_t i = 0; i < flash->count; i++) {
        const char *file = volume_item_source(flash->items[i]), *slash = strrchr(file, '/');
        list_add(&folders, file); /* it may be one itself */
        list_add(&folders, slash ? text_of("%.*s", (int)(slash + 1 - file), file) : ".");
    }
    bool ok = flash_make_volume(&volume, flash, NULL) &&
              succeeded(ob_image_add_volume(image, machine, volume, folders.items, &error), &error);
    free(folders.items);
    return ok;
}
