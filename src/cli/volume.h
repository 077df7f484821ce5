/* A FAT image as text. */
#ifndef CLI_VOLUME_H
#define CLI_VOLUME_H

#include "cli/cli.h"

void print_volume(const char *path, const ob_volume_contents *contents);

#endif
