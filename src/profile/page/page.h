/* A profile as one HTML file. */
#ifndef PROFILE_PAGE_PAGE_H
#define PROFILE_PAGE_PAGE_H

#include "profile/report/report.h"

/*
 * What the page's script is given. `detail` is the most functions that it has; calls, code and
 * spans are limited in proportion, and the smallest go first. NULL if memory ran out.
 */
json_t *page_data(const struct selection *chosen, size_t detail);

#endif
