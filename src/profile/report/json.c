/* The values and keys that reports in JSON have in common. */
#include "profile/report/report.h"

enum { JSON_FORMAT = 1 };

json_t *json_text(const char *text)
{
    json_t *string = *text ? json_string(text) : json_null();
    char *plain = string ? NULL : strdup(text); /* it is not valid UTF-8 */
    for (char *at = plain; at && *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    string = plain ? json_string(plain) : string;
    free(plain);
    return string;
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_function(const struct selection *selection, uint32_t function)
{
    const ob_profile *profile = selection->profile;
    return json_pack("{s:o, s:o, s:b}", "function", json_text(function_name(profile, function)),
                     "image", json_text(image_name(profile, profile->functions.at[function].image)),
                     "inlined", !selection->standalone[function]);
}

json_t *json_heading(const struct selection *selection)
{
    const ob_profile *profile = selection->profile;
    const struct about *about = &profile->about;
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "format", JSON_FORMAT,
                     "machine", json_text(profile_text(profile, about->machine)), "program",
                     json_text(profile_text(profile, about->program)), "outcome",
                     json_text(profile_text(profile, about->outcome)), "duration",
                     json_count(about->duration), "event",
                     json_text(event_name(profile, selection->event)), "period",
                     about->period ? json_count(about->period) : json_null(), "lost",
                     json_count(about->lost), "unfiltered", json_count(selection->unfiltered),
                     "total", json_count(selection_total(selection)));
}

ob_status json_print(json_t *object, FILE *out, ob_error *error)
{
    char *text = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    json_decref(object);
    if (!text)
        return OUT_OF_MEMORY(error);
    fprintf(out, "%s\n", text);
    free(text);
    return OB_OK;
}
