/* What the commands that run a program share: their options, its build, and the report. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/data.h"

struct job {
    struct machine_choice machine;
    struct list inputs; /* the program, or what to build it from */
    const char *program;
    ob_build_options build;
    ob_session_options session;
    ob_run_options limits;
    struct data_options data;
    struct list dumps;
    const char *json;
    bool help;

    /* For a command with keys of its own: writes the JSON in place of ob_result_save. */
    ob_status (*save)(void *context, const ob_result *result, const char *path, ob_error *error);
    void *context;
};

struct job job_for(char **arguments);
bool take_job_option(struct parser *parser, struct job *job);

/* Takes the program, a source or a compiler option. It refuses what is meant for `command`. */
void take_job_input(struct parser *parser, struct job *job, const char *command);

/* Completes them. Call it once, when all the options have been taken. */
const ob_build_options *job_build_options(struct job *job);

/* False if either is NULL. */
bool is_same_file(const char *path, const char *other);

/* From here on, each complains and returns false if something is wrong. */

/* Once all the options have been taken. */
bool job_check(const struct job *job, const char *command);

bool job_build(struct job *job, const ob_machine *machine, ob_image **image);

/* `output` may be NULL. */
bool job_spares_inputs(const struct job *job, const char *option, const char *output);

/* After the load, and just before the run. */
bool job_prepare(struct job *job, ob_session *session, const ob_image *image,
                 const ob_machine *machine);

/* Returns the exit status. `ok` is false if something has failed since the run. */
int job_report(struct job *job, ob_session *session, const ob_image *image, const ob_result *own,
               bool ok);

#endif
