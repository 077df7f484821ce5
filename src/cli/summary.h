/* An inspection as text. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/cli.h"

void print_inspection(const char *path, const ob_inspection *inspection);

#endif
