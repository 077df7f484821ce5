/* outboard report */
#include "cli/files.h"
#include "cli/messages.h"
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: outboard report PROFILE [VIEW] [FILTERS] [--format FORMAT] [-o FILE]\n"
    "\n"
    "Shows where the cycles went. The profile is all that it needs.\n"
    "\n"
    "Tables, which combine (default: --symbols):\n"
    "  --symbols, --images, --threads, --harts, --lines, --addresses\n"
    "  --accumulated          add running sums\n"
    "  --diff OTHER           compare with OTHER, the earlier profile\n"
    "  --threshold PERCENT    with --diff: exit 1 if the total has grown by more\n"
    "Other views:\n"
    "  --callgraph            each function between its callers and its callees\n"
    "  --annotate FUNCTION    its source, with counts\n"
    "  --assembly             with --annotate: its instructions too\n"
    "  --summary              what the profile holds\n"
    "Filters. A name may have * and ?, and each option may be repeated:\n"
    "  --image NAME, --thread NAME, --hart NUMBER\n"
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
    "example: outboard run -m coral examples/dot.c --profile dot.prof\n"
    "         outboard report dot.prof\n"
    "         outboard report dot.prof -o dot.html\n";

/* ORDER: ob_format. Of two endings that fit a name, the later one counts. */
static const char *const formats[] = {"text",  "json", "html",  "folded",
                                      "pprof", "gmon", "trace", NULL};
static const char *const endings[] = {".txt",   ".json",    ".html",      ".folded",
                                      ".pb.gz", "gmon.out", ".trace.json"};

struct request {
    const char *path, *baseline, *output;
    const char *program, *saved; /* for a ring */
    ob_report_options options;
    struct list images, threads, harts, focus, ignore, modules;
    double threshold; /* negative if there is none */
    bool has_format, assembly;
};

/* ---- Options ---- */

static bool take_table(struct parser *parser, unsigned *by)
{
    /* ORDER: OB_BY_* */
    static const char *const names[] = {"--symbols", "--images", "--threads",
                                        "--harts",   "--lines",  "--addresses"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (take_flag(parser, names[i], NULL)) {
            *by |= 1U << i;
            return true;
        }
    return false;
}

static bool take_view(struct parser *parser, struct request *request)
{
    ob_report_options *options = &request->options;
    ob_view view;
    if (take_input(parser, "--diff", &request->baseline))
        view = OB_VIEW_DIFF;
    else if (take_text(parser, "--annotate", &options->function))
        view = OB_VIEW_SOURCE;
    else if (take_flag(parser, "--callgraph", NULL))
        view = OB_VIEW_CALLGRAPH;
    else if (take_flag(parser, "--summary", NULL))
        view = OB_VIEW_SUMMARY;
    else
        return take_table(parser, &options->by) ||
               take_flag(parser, "--assembly", &request->assembly);
    if (options->view != OB_VIEW_TABLE && options->view != view)
        refuse(parser, "give one of --diff, --callgraph, --annotate and --summary");
    options->view = view;
    return true;
}

static bool take_filter(struct parser *parser, struct request *request)
{
    return take_another(parser, "--image", &request->images) ||
           take_another(parser, "--thread", &request->threads) ||
           take_another(parser, "--hart", &request->harts) ||
           take_another(parser, "--focus", &request->focus) ||
           take_another(parser, "--ignore", &request->ignore);
}

/* "2" or "2%". */
static bool take_percent(struct parser *parser, const char *name, double *percent)
{
    if (!take_value(parser, name))
        return false;
    char *end;
    *percent = strtod(parser->value, &end);
    if (end == parser->value || end[*end == '%'] || !(*percent >= 0))
        refuse_value(parser, "a percentage such as 2 or 0.5");
    return true;
}

static bool take_format(struct parser *parser, struct request *request)
{
    unsigned index;
    if (!take_choice(parser, "--format", formats, &index))
        return false;
    request->options.format = (ob_format)index;
    request->has_format = true;
    return true;
}

static bool take_option(struct parser *parser, struct request *request)
{
    ob_report_options *options = &request->options;
    return take_view(parser, request) || take_filter(parser, request) ||
           take_flag(parser, "--no-inline", &options->no_inline) ||
           take_flag(parser, "--accumulated", &options->accumulated) ||
           take_text(parser, "--event", &options->event) ||
           take_positive(parser, "--top", &options->top) ||
           take_percent(parser, "--min-percent", &options->min_percent) ||
           take_percent(parser, "--threshold", &request->threshold) ||
           take_format(parser, request) || take_output(parser, "-o", &request->output) ||
           take_input(parser, "--program", &request->program) ||
           take_another(parser, "--modules", &request->modules) ||
           take_output(parser, "--save", &request->saved);
}

static void choose_format(const struct parser *parser, struct request *request)
{
    ob_format *format = &request->options.format;
    for (unsigned i = 0; formats[i] && request->output && !request->has_format; i++)
        if (has_ending(request->output, endings[i]))
            *format = (ob_format)i;
    if ((*format == OB_FORMAT_PPROF || *format == OB_FORMAT_GMON) && !request->output &&
        isatty(STDOUT_FILENO))
        refuse(parser, "%s is not text; give -o FILE", formats[*format]);
}

static void parse(struct parser *parser, struct request *request)
{
    ob_report_options *options = &request->options;
    while (parser_next(parser))
        if (!take_option(parser, request))
            take_only_file(parser, &request->path);
    if (!request->path)
        refuse_without(parser, "a profile");
    if (request->threshold >= 0 && !request->baseline)
        refuse(parser, "--threshold goes with --diff; to hide small rows, use --min-percent");
    if (request->assembly && !options->function)
        refuse(parser, "--assembly goes with --annotate FUNCTION");
    if (!request->program && (request->saved || request->modules.count))
        refuse(parser, "--save and --modules are for a dump of a ring; add --program ELF");
    choose_format(parser, request);
    if (request->assembly)
        options->view = OB_VIEW_ASSEMBLY;
    options->images = request->images.items;
    options->threads = request->threads.items;
    options->harts = request->harts.items;
    options->focus = request->focus.items;
    options->ignore = request->ignore.items;
}

static bool check_files(const struct request *request)
{
    struct files files = {0};
    files_add(&files, FILE_INPUT, request->path, NULL);
    files_add(&files, FILE_INPUT, request->baseline, NULL);
    files_add(&files, FILE_INPUT, request->program, NULL);
    files_add(&files, FILE_OUTPUT, request->output, "-o");
    files_add(&files, FILE_OUTPUT, request->saved, "--save");
    return files_are_apart(&files);
}

/* ---- Reporting ---- */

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

static int report_on(struct request *request)
{
    ob_profile *profile, *baseline = NULL;
    ob_report *report;
    ob_error error;
    if (!succeeded(open_profile(&profile, request, &error), &error) ||
        (request->baseline &&
         !succeeded(ob_profile_open(&baseline, request->baseline, &error), &error)))
        return STATUS_FAILURE;
    request->options.baseline = baseline;
    if (ob_report_open(&report, profile, &request->options, &error) != OB_OK)
        return command_failure(&error);
    if (request->options.view != OB_VIEW_SUMMARY)
        ob_profile_check_sources(profile, print_notice, NULL);
    ob_status status = request->output ? ob_report_save(report, request->output, &error)
                                       : ob_report_write(report, stdout, &error);
    if (ferror(stdout))
        return STATUS_FAILURE; /* command_exit says why */
    return succeeded(status, &error) && is_within_threshold(report, request) ? 0 : STATUS_FAILURE;
}

static int perform(struct parser *parser)
{
    struct request request = {.options = OB_REPORT_OPTIONS_INIT, .threshold = -1};
    parse(parser, &request);
    return check_files(&request) ? report_on(&request) : STATUS_USAGE;
}

const struct command report_command = {"report", "show where a profile's cycles went", help,
                                       perform};
