/* The right-hand side of an --in or an --expect, and whether it suits the variable. */
#ifndef CLI_DATA_SOURCE_H
#define CLI_DATA_SOURCE_H

#include "cli/data.h"

/* A buffer of bytes may hold anything, and anything may be given as bytes. */
bool type_suits(ob_type given, ob_type own);

/* Of a file such as in.csv for numbers of type `own`. For bytes it may well be what is meant. */
void warn_of_format(const char *path, ob_type own);

/* Complains and returns false if it cannot be read, or cannot stand for the symbol. */
bool data_source_read(ob_array *array, const struct data_option *option, const ob_image *image,
                      const ob_symbol *symbol);

#endif
