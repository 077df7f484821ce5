/* The plug-in, which holds all that needs LLVM. */
#ifndef BASE_PLUGIN_H
#define BASE_PLUGIN_H

#include <outboard/base.h>

#define PLUGIN_FILE "jit.so"

/* Loads it, and finds a symbol in it. NULL on failure. */
const void *plugin_symbol(const char *name, ob_error *error);

#endif
