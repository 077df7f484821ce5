/* Finds the subcommand, and hands the rest of the line to it. */
#include "cli/messages.h"
#include "cli/options.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &run_command,  &cc_command,    &launch_command, &tile_command,    &report_command,
    &pack_command, &place_command, &serve_command,  &inspect_command, &machines_command};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_usage(FILE *out)
{
    fputs("Outboard puts native code on a bare-metal core, feeds it data and runs it.\n\n"
          "usage: outboard COMMAND [OPTIONS]\n"
          "       outboard --version\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs(
        "\n"
        "Options go anywhere before --, as --name VALUE or --name=VALUE. A file named - is stdin\n"
        "or stdout. Numbers may be hex, and may end in K, M or G.\n"
        "\n"
        "run, launch and tile exit with the program's status, or with 124 to 126. The others exit\n"
        "with 0, 1 on failure and 2 on wrong usage.\n"
        "\n"
        "`outboard COMMAND --help` says more, with an example to run beside a copy of examples/.\n"
        "That folder and the manual are in the checkout, and are installed in "
        "share/doc/outboard.\n",
        out);
}

static const struct command *find_command(const char *word)
{
    struct list names = {0};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(word, commands[i]->name) == 0)
            return commands[i];
        list_add(&names, commands[i]->name);
    }
    list_add(&names, "--help");
    list_add(&names, "--version");
    const char *meant = nearest_word(word, names.items);
    if (meant)
        complain("there is no command '%s'; did you mean '%s'?", word, meant);
    else
        complain("there is no command '%s'; see outboard --help", word);
    command_exit(NULL, STATUS_USAGE);
}

/* If stdout is closed, the next file to be opened would get its number, and the console's text. */
static void reserve_standard_streams(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is then an error, as a full disk is */
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("outboard " OB_VERSION);
    } else if (!asks_for_help(argv[1]) && strcmp(argv[1], "help") != 0) {
        struct parser parser = {find_command(argv[1]), argv + 2};
        if (parser.command->runs_a_program)
            memory_set_failure_status(STATUS_CANNOT_RUN);
        command_exit(parser.command, parser.command->perform(&parser));
    } else if (argc > 2 && !asks_for_help(argv[2]) && strcmp(argv[2], "help") != 0) {
        fputs(find_command(argv[2])->help, stdout);
    } else {
        print_usage(stdout);
    }
    command_exit(NULL, 0);
}
