/* --stats */
#ifndef CLI_STATS_H
#define CLI_STATS_H

#include <outboard/outboard.h>

void print_stats(const ob_result *result);

#endif
