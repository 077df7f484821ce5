/* A module as text. */
#ifndef CLI_MODULE_TEXT_H
#define CLI_MODULE_TEXT_H

#include <outboard/outboard.h>

void print_module(const char *path, const ob_packed_contents *module);

#endif
