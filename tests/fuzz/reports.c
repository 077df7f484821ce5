#include "fuzz.h"

#include <jansson.h>

static void report(const ob_profile *profile, ob_format format, ob_view view, unsigned by)
{
    ob_report_options options = {sizeof options, format, view, by, "*", profile};
    ob_report *report;
    ob_error error = {0};
    if (!succeeded(ob_report_open(&report, profile, &options, &error), &error))
        return;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert(out);
    bool written = succeeded(ob_report_write(report, out, &error), &error);
    fclose(out);
    if (written && (format == OB_FORMAT_JSON || format == OB_FORMAT_TRACE)) {
        json_t *json = json_loadb(text, size, JSON_DECODE_INT_AS_REAL, NULL);
        assert(json);
        json_decref(json);
    }
    assert(format != OB_FORMAT_TEXT || !memchr(text, '\033', size));
    free(text);
    ob_report_free(report);
}

void report_in_every_way(const ob_profile *profile)
{
    for (ob_format format = OB_FORMAT_TEXT; format <= OB_FORMAT_JSON; format++) {
        for (ob_view view = OB_VIEW_TABLE; view <= OB_VIEW_SUMMARY; view++)
            report(profile, format, view, 0);
        report(profile, format, OB_VIEW_TABLE, OB_BY_ADDRESS | OB_BY_THREAD | OB_BY_HART);
    }
    for (ob_format format = OB_FORMAT_HTML; format <= OB_FORMAT_TRACE; format++)
        report(profile, format, OB_VIEW_TABLE, 0);
}
