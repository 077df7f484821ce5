#include "cli/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command {
    const char *name, *summary;
    int (*perform)(char **arguments);
    int failure;
} commands[] = {
    {"run", "run a program, or sources, and move data in and out", command_run, STATUS_CANNOT_RUN},
    {"cc", "compile and link for a machine", command_cc, STATUS_FAILURE},
    {"launch", "run a kernel over a range of work-items", command_launch, STATUS_CANNOT_RUN},
    {"tile", "stream images through scratch memory with DMA", command_tile, STATUS_CANNOT_RUN},
    {"report", "show where a profile's cycles went", command_report, STATUS_FAILURE},
    {"pack", "build a module, which runs in flash where it lies", command_pack, STATUS_FAILURE},
    {"place", "copy files into a FAT image, each in one piece", command_place, STATUS_FAILURE},
    {"serve", "stand in for Coral's RTL simulator", command_serve, STATUS_FAILURE},
    {"inspect", "show what a program needs, and what is in it", command_inspect, STATUS_FAILURE},
    {"machines", "list the machines, or show one", command_machines, STATUS_FAILURE},
};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

/* `allowed` are the control characters to let by. */
__attribute__((format(printf, 3, 0))) static void write_line(FILE *out, const char *allowed,
                                                             const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    ob_text_make_printable(text, allowed);
    fprintf(out, "%s\n", text);
    free(text);
}

void show(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, "\t", format, arguments);
    va_end(arguments);
}

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    progress_clear();
    fflush(stdout);
    fputs("outboard: ", stderr);
    write_line(stderr, "\t\n", format, arguments);
    va_end(arguments);
    return false;
}

bool succeeded(ob_status status, const ob_error *error)
{
    return status == OB_OK || complain("%s", error->message);
}

void print_notice(void *context, const char *text)
{
    (void)context;
    complain("%s", text);
}

void print_line(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "%s\n", text);
}

static void print_usage(FILE *out)
{
    fputs("Outboard puts native code on a bare-metal core, feeds it data and runs it.\n\n"
          "usage: outboard COMMAND [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`outboard COMMAND --help` says more.\n", out);
}

static int perform(const struct command *command, char **arguments)
{
    int status = command->perform(arguments);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("cannot write to stdout: %s", strerror(errno));
    return command->failure;
}

int main(int argc, char **argv)
{
    struct parser parser = {.rest = argv + (argc > 0)};
    if (take_help(&parser) || take_flag(&parser, "help")) {
        print_usage(stdout);
        return 0;
    }
    if (take_flag(&parser, "--version")) {
        puts("outboard " OB_VERSION);
        return 0;
    }
    /*
     * Nothing is freed on the way out. A session would first wait for a compilation that nobody
     * needs any more, and LLVM's destructors must not run under one.
     */
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (take_flag(&parser, commands[i].name))
            _exit(perform(&commands[i], parser.rest));
    if (*parser.rest)
        complain("unknown command '%s'", *parser.rest);
    print_usage(stderr);
    return STATUS_USAGE;
}
