/* The ARGUMENTs of a launch. Everything that can be wrong with one is found before the run. */
#ifndef CLI_LAUNCH_ARGUMENTS_H
#define CLI_LAUNCH_ARGUMENTS_H

#include "cli/files.h"
#include "cli/memory.h"
#include <outboard/outboard.h>

struct operand {
    const char *text; /* as the user typed it */
    const char *file; /* NULL unless it is a buffer */
    bool saved;
    ob_array array; /* a buffer has data only until that is on the device */
};

/* Each operand has the argument at the same index. */
struct operands {
    struct operand *items;
    ob_argument *arguments;
    size_t count;
};

/* Whether a word on the command line is meant for one. */
bool is_operand(const char *word);

/* Each complains and returns false if something is wrong. */
bool operands_read(struct operands *operands, const struct list *words, struct files *files);
bool operands_check(const struct operands *operands, const ob_kernel *kernel);
bool operands_place(struct operands *operands, ob_launcher *launcher);

/* Only a launch that has run to its end has its buffers saved. */
bool operands_save(const struct operands *operands, ob_session *session, const ob_result *result);

#endif
