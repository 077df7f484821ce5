/* A FAT image as text. */
#ifndef CLI_VOLUME_TEXT_H
#define CLI_VOLUME_TEXT_H

#include <outboard/outboard.h>

void print_volume(const char *path, const ob_volume_contents *contents);

#endif
