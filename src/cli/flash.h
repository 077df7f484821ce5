/* What `run` puts in a machine's flash. Each complains and returns false if something is wrong. */
#ifndef CLI_FLASH_H
#define CLI_FLASH_H

#include "cli/memory.h"
#include <outboard/outboard.h>

/* `flash` has what --flash was given. `module` is one more file, or NULL. */
bool flash_make_volume(ob_volume **volume, const struct list *flash, const ob_volume_item *module);

/* Makes the volume, if `flash` has anything, and adds it to a program. */
bool flash_add_to_image(ob_image *image, const ob_machine *machine, const struct list *flash);

#endif
