/* What `inspect` and `run` do with a module. */
#ifndef CLI_PACKED_H
#define CLI_PACKED_H

#include "cli/job.h"

void print_packed(const char *path, const ob_packed_contents *contents);

/* Each complains and returns false if something is wrong. `flash` has what --flash was given. */

/* For a job whose program is a module. */
bool open_module(struct job *job, const struct list *flash, ob_machine **machine, ob_image **image);

/* For any other. */
bool add_flash(const struct list *flash, const ob_machine *machine, ob_image *image);

#endif
