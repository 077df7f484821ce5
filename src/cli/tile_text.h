/* What `outboard tile` says of a run. Like all of Outboard's own words, it goes to stderr. */
#ifndef CLI_TILE_TEXT_H
#define CLI_TILE_TEXT_H

#include <outboard/outboard.h>

void print_tiling(const ob_tiling_report *report);

/* The trials have the planner's scores. */
void print_plan(const ob_tiling_report *report, const ob_tiling_trial *trials, size_t count);
void print_sweep(const ob_tiling_trial *trials, size_t count);
void print_modes(const ob_tiling_report *reports, size_t count);

#endif
