/* Lines of source, as a disassembly or a fault report shows them. */
#ifndef INSPECT_QUOTE_H
#define INSPECT_QUOTE_H

#include "base/file.h"

struct quote {
    bool exists;
    char text[121]; /* without the blanks at either end */
};

/* Empty unless it is a regular file of a sensible size. The caller frees it. */
struct bytes quote_read_source(const char *path);

/* Lines count from 1. */
struct quote quote_line(const struct bytes *source, unsigned line);

#endif
