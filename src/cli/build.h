/* What the commands that call the compiler share. */
#ifndef CLI_BUILD_H
#define CLI_BUILD_H

#include "cli/options.h"

struct build {
    ob_build_options options;
    struct list arguments; /* files, and the compiler's own options */
};

#define BUILD_INIT {OB_BUILD_OPTIONS_INIT}

/* -v, --stack and --heap. */
bool take_build_option(struct parser *parser, struct build *build);

/* Takes a file, or an option and any value that it has. Returns the first as the compiler gets it.
 */
const char *take_compiler_argument(struct parser *parser, struct build *build);

/* A call that builds goes between these two, so that a signal stops it in good order. */
const ob_build_options *build_begin(struct build *build);
ob_status build_end(ob_status status);

#endif
