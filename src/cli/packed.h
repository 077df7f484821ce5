/* What `inspect` and `run` do with a module. */
#ifndef CLI_PACKED_H
#define CLI_PACKED_H

#include "cli/job.h"

void print_packed(const char *path, const ob_packed_contents *contents);

#endif
