/* A profile as one HTML file. */
#ifndef PROFILE_PAGE_PAGE_H
#define PROFILE_PAGE_PAGE_H

#include "profile/report/report.h"

/*
 * What the page's script is given, from malloc. `detail` is the most functions that it has; calls,
 * code and spans are limited in proportion, and the smallest go first.
 */
ob_status page_data(char **json, const struct selection *chosen, size_t detail, ob_error *error);

#endif
