/* The files that a command names. It is one slip of the shell's completion to write over one. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <outboard/machine.h>

/* "-" is stdin or stdout. Any other path is itself. */
const char *input_path(const char *path);
const char *output_path(const char *path);

/* In either case of letters. */
bool has_ending(const char *path, const char *ending);

/* Data in any file but .png and .npy is raw bytes, and under such a name that would mislead. */
bool names_another_format(const char *path);

enum file_role {
    FILE_INPUT,    /* nothing may replace it */
    FILE_DATA_IN,  /* only FILE_DATA_OUT may, which updates it in place */
    FILE_DATA_OUT, /* what the program has computed, which is saved only if it finishes */
    FILE_OUTPUT
};

struct file_use {
    enum file_role role;
    const char *path;
    const char *option; /* that names an output */
};

struct files {
    struct file_use *items;
    size_t count;
    const char *const *build_arguments; /* which name more inputs; or NULL */
};

/* It ignores a path that is NULL. */
void files_add(struct files *files, enum file_role role, const char *path, const char *option);

void files_add_machine(struct files *files, const ob_machine *machine);

/* Whether one of the outputs goes there. */
bool files_take_stdout(const struct files *files);

/* Complains and returns false if an output would overwrite an input, or another output. */
bool files_are_apart(const struct files *files);

#endif
