/* An inspection as text. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "cli/cli.h"

struct number_text {
    char text[32];
};

/* "11,204". */
struct number_text grouped(uint64_t value);

void print_inspection(const char *path, const ob_inspection *inspection);

#endif
