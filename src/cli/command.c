#include "cli/command.h"

#include "cli/messages.h"
#include "cli/signals.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

/*
 * Nothing is freed on the way out. A session would first wait for a compilation that nobody needs
 * any more, and LLVM's destructors must not run under one.
 */
void command_exit(const struct command *command, int status)
{
    int failure = flush_stdout();
    if (failure && !(failure == EPIPE && signals_caught()))
        complain("cannot write to stdout: %s", strerror(failure));
    signals_pass_on();
    if (failure)
        status = STATUS_FAILURE;
    _exit(failure && command && command->runs_a_program ? STATUS_CANNOT_RUN : status);
}

int command_failure(const ob_error *error)
{
    succeeded(error->status, error);
    return error->status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
}
