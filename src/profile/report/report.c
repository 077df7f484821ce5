/* A report: its options are checked, its counts chosen, and one of the writers called. */
#include "profile/report/report.h"

#include "base/file.h"

static ob_status check_options(const ob_report_options *options, ob_error *error)
{
    bool annotates = options->view == OB_VIEW_SOURCE || options->view == OB_VIEW_ASSEMBLY;
    if (options->format > OB_FORMAT_TRACE || options->view > OB_VIEW_SUMMARY)
        return FAIL(error, OB_ERROR_ARGUMENT, "there is no such format or view");
    if (options->format > OB_FORMAT_JSON && (options->view != OB_VIEW_TABLE || options->by))
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "only text and json have views; the other formats hold the whole profile");
    if (options->by && options->view > OB_VIEW_DIFF)
        return FAIL(error, OB_ERROR_ARGUMENT, "a report is a table or another view, not both");
    if (annotates && !options->function)
        return FAIL(error, OB_ERROR_ARGUMENT, "an annotation needs a function");
    if (options->view == OB_VIEW_DIFF && !options->baseline)
        return FAIL(error, OB_ERROR_ARGUMENT, "a comparison needs a baseline");
    if (options->view == OB_VIEW_DIFF && options->by & OB_BY_ADDRESS)
        return FAIL(error, OB_ERROR_ARGUMENT,
                    "addresses move between builds, and cannot be compared; compare lines");
    return OB_OK;
}

/* The inner part of a table's key brings the outer ones with it. */
static unsigned whole_key(unsigned by)
{
    by |= by & OB_BY_ADDRESS ? OB_BY_LINE : 0;
    by |= !by || by & OB_BY_LINE ? OB_BY_SYMBOL : 0;
    return by | (by & OB_BY_SYMBOL ? OB_BY_IMAGE : 0);
}

static ob_status select_baseline(ob_report *report, ob_error *error)
{
    const ob_profile *baseline = report->options.baseline;
    const char *event = ob_report_describe(report).event;
    if (strcmp(event, "cycles") == 0 && baseline->about.period)
        event = NULL;
    TRY(selection_open(&report->baseline, baseline, event, &report->options, error));
    report->chosen.name_width = report->baseline.name_width =
        MAX(report->chosen.name_width, report->baseline.name_width);
    return OB_OK;
}

static ob_status prepare(ob_report *report, const ob_profile *profile,
                         const ob_report_options *given, ob_error *error)
{
    ob_report_options *options = &report->options;
    TRY(options_adopt(options, sizeof *options, given, error));
    TRY(check_options(options, error));
    options->by = whole_key(options->by);
    TRY(selection_open(&report->chosen, profile, options->event, options, error));
    if (options->view == OB_VIEW_DIFF)
        return select_baseline(report, error);
    if (options->view != OB_VIEW_SOURCE && options->view != OB_VIEW_ASSEMBLY)
        return OB_OK;
    report->annotated = calloc(profile->functions.count, sizeof *report->annotated);
    return report->annotated ? mark_functions(report->annotated, profile, options->function, error)
                             : OUT_OF_MEMORY(error);
}

ob_status ob_report_open(ob_report **report, const ob_profile *profile,
                         const ob_report_options *options, ob_error *error)
{
    *report = calloc(1, sizeof **report);
    ob_status status = *report ? prepare(*report, profile, options, error) : OUT_OF_MEMORY(error);
    if (status != OB_OK) {
        ob_report_free(*report);
        *report = NULL;
    }
    return status;
}

void ob_report_free(ob_report *report)
{
    if (!report)
        return;
    selection_close(&report->chosen);
    selection_close(&report->baseline);
    free(report->annotated);
    free(report);
}

ob_status ob_report_write(const ob_report *report, FILE *out, ob_error *error)
{
    static report_writer *const views[] = {
        [OB_VIEW_TABLE] = write_table,         [OB_VIEW_DIFF] = write_diff,
        [OB_VIEW_CALLGRAPH] = write_callgraph, [OB_VIEW_SOURCE] = write_annotation,
        [OB_VIEW_ASSEMBLY] = write_annotation, [OB_VIEW_SUMMARY] = write_summary};
    static report_writer *const exports[] = {[OB_FORMAT_HTML] = write_page,
                                             [OB_FORMAT_FOLDED] = write_folded,
                                             [OB_FORMAT_PPROF] = write_pprof,
                                             [OB_FORMAT_GMON] = write_gmon,
                                             [OB_FORMAT_TRACE] = write_trace};
    report_writer *export = exports[report->options.format];
    return (export ? export : views[report->options.view])(report, out, error);
}

ob_status ob_report_save(const ob_report *report, const char *path, ob_error *error)
{
    struct draft draft;
    TRY(draft_open(&draft, path, 0666, error));
    ob_status status = ob_report_write(report, draft.out, error);
    if (status == OB_OK)
        return draft_finish(&draft, error);
    draft_discard(&draft);
    return status;
}

ob_report_totals ob_report_describe(const ob_report *report)
{
    const struct selection *chosen = &report->chosen, *baseline = &report->baseline;
    const char *event = event_name(chosen->profile, chosen->event);
    if (report->options.view != OB_VIEW_DIFF)
        return (ob_report_totals){event, selection_total(chosen)};
    return (ob_report_totals){
        counts_samples(chosen) ? "cycles" : event, comparable(chosen, selection_total(chosen)),
        baseline->profile ? comparable(baseline, selection_total(baseline)) : 0};
}
