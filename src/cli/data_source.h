/* The right-hand side of an --in or an --expect, and whether it suits the variable. */
#ifndef CLI_DATA_SOURCE_H
#define CLI_DATA_SOURCE_H

#include "cli/data.h"

/* Complains and returns false if it cannot be read, or cannot stand for the symbol. */
bool data_source_read(ob_array *array, const struct data_option *option, const ob_image *image,
                      const ob_symbol *symbol);

#endif
