/* Puts a FAT volume in a machine's flash, as one more segment of an image. */
#include "run/modules/modules.h"

#include "base/error.h"
#include <inttypes.h>
#include <stdlib.h>

ob_status volume_check_room(const ob_machine *machine, const ob_volume *volume, ob_error *error)
{
    size_t size = ob_volume_describe(volume)->image_size;
    ob_range room = machine_volume(machine);
    if (!room.size)
        return FAIL(error, OB_ERROR_FIT,
                    "%s has no memory called flash to hold a volume; add one, as in --set "
                    "flash.base=0x40000000 --set flash.size=1M",
                    machine->name);
    if (size > room.size)
        return FAIL(error, OB_ERROR_FIT,
                    "the volume has %s bytes, and the flash of %s has room for %s; leave some "
                    "files out, or raise flash.size with --set",
                    grouped(size).text, machine->name, grouped(room.size).text);
    return OB_OK;
}

ob_status ob_image_add_volume(ob_image *image, const ob_machine *machine, const ob_volume *volume,
                              const char *const *folders, ob_error *error)
{
    const ob_volume_contents *contents = ob_volume_describe(volume);
    size_t size = contents->image_size;
    uint64_t address = machine_volume(machine).address;
    TRY(volume_check_room(machine, volume, error));
    if (image->volume)
        return FAIL(error, OB_ERROR_ARGUMENT, "%s has a volume already", image->name);
    for (size_t i = 0; i < image->segment_count; i++)
        if (ranges_overlap(image->segments[i].physical, image->segments[i].file_size, address,
                           size))
            return FAIL(error, OB_ERROR_FIT,
                        "%s reaches 0x%" PRIx64
                        ", where the volume goes; make it smaller, or raise "
                        "flash.size with --set",
                        image->name, address);
    struct segment *segments =
        reallocarray(image->segments, image->segment_count + 1, sizeof *segments);
    if (segments)
        image->segments = segments;
    strings_add_all(&image->side_folders, folders);
    if (!segments || image->side_folders.failed || !(image->volume = malloc(size)))
        return OUT_OF_MEMORY(error);
    memcpy(image->volume, contents->image, size);
    segments[image->segment_count++] =
        (struct segment){address, address, size, size, image->volume};
    return OB_OK;
}
