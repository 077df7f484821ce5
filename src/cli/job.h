/* What the commands that run a program share: their options, its build, and the report. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/build.h"
#include "cli/data.h"
#include "cli/files.h"

struct job {
    /* What was asked for. */
    struct machine_choice choice;
    const char *program;
    struct build build; /* its arguments have the program too, unless that is a chain of `tile` */
    ob_session_options options;
    ob_run_options run;
    struct data_options data;
    struct list dumps;
    const char *json;
    struct files files; /* a command adds those that only it knows of */

    /* What the command has opened for it. */
    ob_machine *machine;
    ob_session *session;

    /* For a command with keys of its own: writes the JSON in place of ob_result_save. */
    ob_status (*save)(void *context, const ob_result *result, const char *path, ob_error *error);
    void *context;
};

#define JOB_INIT \
    {.build = BUILD_INIT, .options = OB_SESSION_OPTIONS_INIT, .run = OB_RUN_OPTIONS_INIT}

/* ---- Options ---- */

bool take_job_option(struct parser *parser, struct job *job);

/* Takes the program, a source or a compiler option. It refuses any long option, -o, and a file
 * whose name looks like an option. */
void take_job_input(struct parser *parser, struct job *job);

/* Refuses options that do not go together, once they have all been taken. */
void job_check(const struct parser *parser, const struct job *job);

/* Refuses sources and compiler options, for a program that needs no building. */
void job_check_built(const struct parser *parser, const struct job *job);

/* ---- Running, in this order. Each complains and returns false if something is wrong ---- */

bool job_build(struct job *job, ob_image **image);
bool job_open_session(struct job *job);

/* After the load, and just before the run. From here on a signal ends the run in good order. */
bool job_prepare(struct job *job, const ob_image *image);

/* Returns the exit status. `ok` is false if something has failed since the run. */
int job_report(struct job *job, const ob_image *image, const ob_result *own, bool ok);

/* However the job has ended. */
void job_close(struct job *job);

#endif
