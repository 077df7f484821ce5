#include "cli/build.h"

#include "cli/signals.h"
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool take_build_option(struct parser *parser, struct build *build)
{
    return take_flag(parser, "-v", &build->options.verbose) ||
           take_positive(parser, "--stack", &build->options.stack_size) ||
           take_positive(parser, "--heap", &build->options.heap_size);
}

const char *take_compiler_argument(struct parser *parser, struct build *build)
{
    const char *word = *parser->rest++;
    /* The compiler would take -a.c for an option, and @a.c for a file of them. */
    if (parser->past_options && (word[0] == '@' || (word[0] == '-' && word[1])))
        word = text_of("./%s", word);
    list_add(&build->arguments, word);
    if (ob_build_option_has_value(word)) {
        if (!*parser->rest)
            refuse(parser, "%s needs a value", word);
        list_add(&build->arguments, *parser->rest++);
    }
    return word;
}

static void print_line(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "%s\n", text);
}

const ob_build_options *build_begin(struct build *build)
{
    struct list all = {0};
    if (isatty(STDERR_FILENO)) /* the compiler itself sees only a pipe */
        list_add(&all, "-fcolor-diagnostics");
    list_add_all(&all, &build->arguments);
    build->options.arguments = all.items;
    build->options.notice = print_line;
    build->options.interrupted = signals_hold();
    return &build->options;
}

ob_status build_end(ob_status status)
{
    /* With -E, it is the compiler that meets a closed pipe, and it says only that it failed. */
    struct pollfd out = {STDOUT_FILENO};
    if (status == OB_ERROR_BUILD && poll(&out, 1, 0) > 0 && (out.revents & POLLERR))
        raise(SIGPIPE);
    signals_release();
    return status;
}
