#include "toolchain/toolchain.h"

#include "base/error.h"
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell would take it back. */
static void write_word(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./,:@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    fputc('\'', out);
}

static void announce(const struct strings *command, const char *folder,
                     const ob_build_options *options)
{
    char *line = NULL;
    size_t size;
    FILE *out = open_memstream(&line, &size);
    if (!out)
        return;
    if (folder) {
        fputs("cd ", out);
        write_word(out, folder);
        fputs(" && ", out);
    }
    for (size_t i = 0; i < command->count; i++) {
        fputs(i ? " " : "", out);
        write_word(out, command->items[i]);
    }
    if (fclose(out) == 0)
        options->notice(options->context, line);
    free(line);
}

/* Takes the descriptor. */
static void relay(int descriptor, struct strings *held, const ob_build_options *options)
{
    FILE *in = fdopen(descriptor, "r");
    char *line = NULL;
    size_t capacity = 0;
    while (in && getline(&line, &capacity, in) >= 0) {
        line[strcspn(line, "\n")] = '\0';
        if (held)
            strings_add(held, "%s", line);
        else if (options->notice)
            options->notice(options->context, line);
    }
    free(line);
    if (in)
        fclose(in);
    else
        close(descriptor);
}

ob_status process_run(const struct strings *command, const char *folder, struct strings *held,
                      const ob_build_options *options, ob_error *error)
{
    int ends[2];
    if (command->failed)
        return OUT_OF_MEMORY(error);
    if (options->verbose && options->notice)
        announce(command, folder, options);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot make a pipe: %s", strerror(errno));

    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    if (folder)
        posix_spawn_file_actions_addchdir_np(&actions, folder);
    int failure = posix_spawn(&child, command->items[0], &actions, NULL, command->items, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    relay(ends[0], held, options);
    if (failure)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot run %s: %s", command->items[0],
                    strerror(failure));

    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 ? OB_OK : FAIL(error, OB_ERROR_BUILD, "the build failed");
}
