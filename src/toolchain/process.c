/* Runs the compiler and the other tools, and passes on what they say. */
#include "toolchain/toolchain.h"

#include "base/error.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GLANCE = 20 }; /* milliseconds between looks at whether to stop */

#define INTERRUPTED(error) FAIL(error, OB_ERROR_SYSTEM, "the build was interrupted")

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

static bool is_interrupted(const struct build *build)
{
    return build->options.interrupted && *build->options.interrupted;
}

/*
 * With SIGXFSZ blocked, a limit on the size of files is an error, and not a crash. LLVM catches
 * even the signals that it is told to ignore, as by nohup, so those are blocked too.
 */
static sigset_t signals_to_block(void)
{
    static const int from_terminal[] = {SIGHUP, SIGINT, SIGQUIT};
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGXFSZ);
    for (size_t i = 0; i < COUNT_OF(from_terminal); i++) {
        struct sigaction action;
        if (sigaction(from_terminal[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&blocked, from_terminal[i]);
    }
    return blocked;
}

/* Its temporary files go in the scratch folder, so that none outlasts the build. */
static int spawn(pid_t *child, const struct strings *command, const char *folder, int messages,
                 const struct build *build)
{
    struct strings variables = {0};
    strings_add(&variables, "TMPDIR=%s", build->scratch.text);
    for (char **at = environ; at && *at; at++)
        if (!starts_with(*at, "TMPDIR="))
            strings_add(&variables, "%s", *at);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    if (folder)
        posix_spawn_file_actions_addchdir_np(&actions, folder);

    sigset_t blocked = signals_to_block();
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int failure = variables.failed ? ENOMEM
                                   : posix_spawn(child, command->items[0], &actions, &attributes,
                                                 command->items, variables.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    strings_free(&variables);
    return failure;
}

static struct path link_text(const char *link)
{
    struct path text = {0};
    return readlink(link, text.text, sizeof text.text - 1) > 0 ? text : (struct path){0};
}

/*
 * The tools stay in the caller's process group, for job control to reach them, so they cannot be
 * signalled as a group. Those that the compiler has started are known by having our pipe as stderr.
 */
static void stop_tools(int messages, pid_t child)
{
    struct path ours = link_text(path_format("/proc/self/fd/%d", messages).text);
    glob_t links;
    kill(child, SIGTERM);
    path_glob(&links, "/proc", "[1-9]*/fd/2");
    for (size_t i = 0; *ours.text && i < links.gl_pathc; i++) {
        pid_t process = (pid_t)strtol(links.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (process != getpid() && strcmp(link_text(links.gl_pathv[i]).text, ours.text) == 0)
            kill(process, SIGTERM);
    }
    globfree(&links);
}

/* Returns all that the child and its own children say, once they have ended. NULL on failure. */
static char *hear_out(int messages, pid_t child, const struct build *build)
{
    char *text = NULL, piece[4096];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (ssize_t count = -1; out && count;) {
        if (is_interrupted(build))
            stop_tools(messages, child);
        if (poll(&(struct pollfd){messages, POLLIN}, 1, GLANCE) > 0 &&
            (count = read(messages, piece, sizeof piece)) > 0)
            fwrite(piece, 1, (size_t)count, out);
    }
    if (out)
        fclose(out);
    return text;
}

static void relay(char *text, struct strings *held, const ob_build_options *options)
{
    while (text && *text) {
        const char *line = strsep(&text, "\n");
        if (held)
            strings_add(held, "%s", line);
        else if (options->notice)
            options->notice(options->context, line);
        if (strstr(line, "IO failure on output stream"))
            break; /* clang takes a full disk for a bug of its own, and goes on to dump its stack */
    }
}

ob_status process_run(const struct strings *command, const char *folder, struct strings *held,
                      const struct build *build, ob_error *error)
{
    int ends[2], status = -1;
    pid_t child;
    if (command->failed)
        return OUT_OF_MEMORY(error);
    if (is_interrupted(build))
        return INTERRUPTED(error);
    if (build->options.verbose && build->options.notice)
        announce(command, folder, &build->options);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot make a pipe: %s", strerror(errno));

    int failure = spawn(&child, command, folder, ends[1], build);
    close(ends[1]);
    char *said = failure ? NULL : hear_out(ends[0], child, build);
    close(ends[0]);
    if (failure)
        return FAIL(error, OB_ERROR_SYSTEM, "cannot run %s: %s", command->items[0],
                    strerror(failure));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    relay(is_interrupted(build) ? NULL : said, held, &build->options);
    free(said);
    if (is_interrupted(build))
        return INTERRUPTED(error);
    return status == 0 ? OB_OK : FAIL(error, OB_ERROR_BUILD, "the build failed");
}
