/*
 * --in, --out, --print and --expect. Everything that can be wrong with one is found before the run.
 */
#ifndef CLI_DATA_H
#define CLI_DATA_H

#include "cli/files.h"
#include "cli/options.h"

enum data_role { DATA_IN, DATA_OUT, DATA_PRINT, DATA_EXPECT };

struct data_option {
    enum data_role role;
    const char *text; /* as the user typed it */
    const char *symbol;
    const char *file;   /* all that follows the =, but for a layout; NULL for --print */
    const char *layout; /* the TYPE of an --out or a --print, or NULL */
    ob_array array;     /* what goes in, or room for what comes out */
    ob_array expected;
};

struct data_options {
    struct data_option *items;
    size_t count;
    double tolerance;
    const ob_image *image; /* once they have been prepared */
};

bool take_data_option(struct parser *parser, struct data_options *options);

void data_add_files(const struct data_options *options, struct files *files);

/* "--in" and so on. */
const char *data_option_name(const struct data_option *option);

/* Complains of the option unless the status is OB_OK. */
bool data_succeeded(const struct data_option *option, ob_status status, const ob_error *error);

/* Each complains and returns false if something is wrong. */
bool data_prepare(struct data_options *options, ob_session *session, const ob_image *image);

/* Gives another session the inputs that were read for the first. */
bool data_repeat(const struct data_options *options, ob_session *session);

/* Prints what was asked for. Outputs are saved and compared after an exit, but not an abort. */
bool data_collect(struct data_options *options, ob_session *session, const ob_result *result,
                  bool *matched);

#endif
