/* What an ELF file needs of a machine, as text. */
#ifndef CLI_ELF_TEXT_H
#define CLI_ELF_TEXT_H

#include <outboard/outboard.h>

void print_inspection(const char *path, const ob_inspection *inspection);

#endif
