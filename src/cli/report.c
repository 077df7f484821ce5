/* outboard report */
#include "cli/job.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char help[] =
    "usage: outboard report PROFILE [VIEW] [FILTERS] [--format FORMAT] [-o FILE]\n"
    "\n"
    "Shows where the cycles went. The profile is all that it needs.\n"
    "\n"
    "Tables, which combine (default: --symbols):\n"
    "  --symbols --images --threads --harts --lines --addresses\n"
    "  --accumulated          add running sums\n"
    "  --diff OTHER           compare with OTHER, the earlier profile\n"
    "  --threshold PERCENT    with --diff: exit 1 if the total has grown by more\n"
    "Other views:\n"
    "  --callgraph            each function between its callers and its callees\n"
    "  --annotate FUNCTION    its source, with counts\n"
    "  --assembly             with --annotate: its instructions too\n"
    "  --summary              what the profile holds\n"
    "Filters. A name may have * and ?, and each option may be repeated:\n"
    "  --image NAME  --thread NAME  --hart NUMBER\n"
    "  --focus FUNCTION       only that function, and what it calls\n"
    "  --ignore FUNCTION      all but those\n"
    "\n"
    "  --event NAME           what to show: cycles, instructions and so on, as --summary lists\n"
    "  --no-inline            count inlined code with the function that it is in\n"
    "  --top N                at most N rows\n"
    "  --min-percent PERCENT  no smaller rows\n"
    "  --format FORMAT        text, json, html, folded, pprof, gmon or trace\n"
    "                         (default: by the name of FILE, or else text)\n"
    "  -o FILE                instead of stdout\n"
    "In place of PROFILE, a dump of the sampler's ring:\n"
    "  --program ELF          the firmware that filled it\n"
    "  --modules FOLDER       where else its modules' side files are\n"
    "  --save FILE            keep it as a profile too\n"
    "\n"
    "example: outboard report app.prof -o app.html\n"
    "         outboard report new.prof --diff old.prof --threshold 2\n";

/* ORDER: ob_format */
static const struct format {
    const char *name, *ending;
    bool binary;
} formats[] = {{"text", ".txt"},        {"json", ".json"},         {"html", ".html"},
               {"folded", ".folded"},   {"pprof", ".pb.gz", true}, {"gmon", "gmon.out", true},
               {"trace", ".trace.json"}};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

struct request {
    const char *path, *baseline, *format, *output;
    const char *program, *saved; /* for a ring */
    ob_report_options options;
    struct list images, threads, harts, focus, ignore, modules;
    double threshold; /* negative if there is none */
    bool assembly, help;
};

static bool take_table(struct parser *parser, unsigned *by)
{
    /* ORDER: OB_BY_* */
    static const char *const names[] = {"--symbols", "--images", "--threads",
                                        "--harts",   "--lines",  "--addresses"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (take_flag(parser, names[i]))
            return *by |= 1U << i;
    return false;
}

static bool take_view(struct parser *parser, struct request *request)
{
    ob_report_options *options = &request->options;
    ob_view view;
    if (take_value(parser, "--diff"))
        view = OB_VIEW_DIFF, request->baseline = parser->value;
    else if (take_value(parser, "--annotate"))
        view = OB_VIEW_SOURCE, options->function = parser->value;
    else if (take_flag(parser, "--callgraph"))
        view = OB_VIEW_CALLGRAPH;
    else if (take_flag(parser, "--summary"))
        view = OB_VIEW_SUMMARY;
    else
        return take_table(parser, &options->by);
    if (options->view != OB_VIEW_TABLE)
        parser->failed =
            !complain("give one of --diff, --callgraph, --annotate and --summary, once");
    options->view = view;
    return true;
}

static bool take_filter(struct parser *parser, struct request *request)
{
    struct list *list = take_value(parser, "--image")    ? &request->images
                        : take_value(parser, "--thread") ? &request->threads
                        : take_value(parser, "--hart")   ? &request->harts
                        : take_value(parser, "--focus")  ? &request->focus
                        : take_value(parser, "--ignore") ? &request->ignore
                                                         : NULL;
    if (list)
        list_add(list, parser->value);
    return list != NULL;
}

/* "2" or "2%". */
static bool take_percent(struct parser *parser, const char *name, double *percent)
{
    if (!take_value(parser, name))
        return false;
    char *end;
    *percent = strtod(parser->value, &end);
    if (!parser->failed && (end == parser->value || end[*end == '%'] || !(*percent >= 0)))
        parser->failed =
            !complain("%s takes a percentage such as 2 or 0.5, not '%s'", name, parser->value);
    return true;
}

static bool take_option(struct parser *parser, struct request *request)
{
    ob_report_options *options = &request->options;
    if (take_help(parser))
        request->help = true;
    else if (take_flag(parser, "--assembly"))
        request->assembly = true;
    else if (take_flag(parser, "--no-inline"))
        options->no_inline = true;
    else if (take_flag(parser, "--accumulated"))
        options->accumulated = true;
    else if (take_value(parser, "--event"))
        options->event = parser->value;
    else if (take_value(parser, "--format"))
        request->format = parser->value;
    else if (take_value(parser, "-o"))
        request->output = parser->value;
    else if (take_value(parser, "--program"))
        request->program = parser->value;
    else if (take_value(parser, "--modules"))
        list_add(&request->modules, parser->value);
    else if (take_value(parser, "--save"))
        request->saved = parser->value;
    else
        return take_view(parser, request) || take_filter(parser, request) ||
               take_positive(parser, "--top", &options->top) ||
               take_percent(parser, "--min-percent", &options->min_percent) ||
               take_percent(parser, "--threshold", &request->threshold);
    return true;
}

static bool has_ending(const char *path, const char *ending)
{
    size_t length = path ? strlen(path) : 0;
    return path && length >= strlen(ending) &&
           strcasecmp(path + length - strlen(ending), ending) == 0;
}

static bool choose_format(struct request *request)
{
    int found = request->format ? -1 : OB_FORMAT_TEXT;
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (request->format ? strcasecmp(request->format, formats[i].name) == 0
                            : has_ending(request->output, formats[i].ending))
            found = i;
    if (found < 0)
        return complain(
            "there is no format '%s'; use text, json, html, folded, pprof, gmon or trace",
            request->format);
    request->options.format = (ob_format)found;
    return !formats[found].binary || request->output || !isatty(STDOUT_FILENO) ||
           complain("%s is not text; give -o FILE", formats[found].name);
}

static bool parse(struct request *request, char **arguments)
{
    struct parser parser = {.rest = arguments};
    while (parser_has_more(&parser) && !request->help) {
        if (take_option(&parser, request))
            continue;
        if (**parser.rest == '-' || request->path)
            return complain("report does not take '%s'; see outboard report --help", *parser.rest);
        request->path = *parser.rest++;
    }
    if (parser.failed || request->help)
        return !parser.failed;
    if (!request->path)
        return complain("report needs a profile; see outboard report --help");
    if (request->threshold >= 0 && !request->baseline)
        return complain("--threshold goes with --diff; to hide small rows, use --min-percent");
    if (request->assembly && !request->options.function)
        return complain("--assembly goes with --annotate FUNCTION");
    if (is_same_file(request->output, request->path) ||
        is_same_file(request->output, request->baseline))
        return complain("-o %s would overwrite a profile; give another name", request->output);
    if (!request->program && (request->saved || request->modules.count))
        return complain("--save and --modules are for a dump of a ring; add --program ELF");
    if (is_same_file(request->saved, request->path) ||
        is_same_file(request->saved, request->program) ||
        is_same_file(request->output, request->program))
        return complain("that would overwrite the ring or its program; give another name");
    if (request->assembly)
        request->options.view = OB_VIEW_ASSEMBLY;
    return choose_format(request);
}

static bool is_within_threshold(const ob_report *report, const struct request *request)
{
    ob_report_totals totals = ob_report_describe(report);
    double growth = 100 * ((double)totals.total - (double)totals.baseline);
    if (request->threshold < 0 || growth <= request->threshold * (double)totals.baseline)
        return true;
    return complain("%s has %.4g%% more %s than %s, and the threshold is %g%%", request->path,
                    growth / (double)totals.baseline, totals.event, request->baseline,
                    request->threshold);
}

static ob_status open_profile(ob_profile **profile, const struct request *request, ob_error *error)
{
    ob_image *program;
    *profile = NULL;
    if (!request->program)
        return ob_profile_open(profile, request->path, error);
    ob_status status = ob_image_open(&program, request->program, error);
    if (status == OB_OK)
        status = ob_profile_open_ring(profile, request->path, program, request->modules.items,
                                      print_notice, NULL, error);
    return status == OB_OK && request->saved ? ob_profile_save(*profile, request->saved, error)
                                             : status;
}

static int perform(struct request *request)
{
    ob_profile *profile, *baseline = NULL;
    ob_report *report;
    ob_error error;
    if (!succeeded(open_profile(&profile, request, &error), &error) ||
        (request->baseline &&
         !succeeded(ob_profile_open(&baseline, request->baseline, &error), &error)))
        return STATUS_FAILURE;
    request->options.baseline = baseline;
    if (!succeeded(ob_report_open(&report, profile, &request->options, &error), &error))
        return error.status == OB_ERROR_ARGUMENT ? STATUS_USAGE : STATUS_FAILURE;
    if (request->options.view != OB_VIEW_SUMMARY)
        ob_profile_check_sources(profile, print_notice, NULL);
    ob_status status = request->output ? ob_report_save(report, request->output, &error)
                                       : ob_report_write(report, stdout, &error);
    return succeeded(status, &error) && is_within_threshold(report, request) ? 0 : STATUS_FAILURE;
}

int command_report(char **arguments)
{
    struct request request = {.options = OB_REPORT_OPTIONS_INIT, .threshold = -1};
    request.options.images = (request.images = list_for(arguments)).items;
    request.options.threads = (request.threads = list_for(arguments)).items;
    request.options.harts = (request.harts = list_for(arguments)).items;
    request.options.focus = (request.focus = list_for(arguments)).items;
    request.options.ignore = (request.ignore = list_for(arguments)).items;
    request.modules = list_for(arguments);
    if (!parse(&request, arguments))
        return STATUS_USAGE;
    return request.help ? fputs(help, stdout) < 0 : perform(&request);
}
