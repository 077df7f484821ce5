/* Profiles as the API hands them out: read from a file, or taken over from a recorder. */
#include "profile/profile.h"

#include "base/error.h"
#include <outboard/report.h>
#include <stdlib.h>

/* Names and sources come from files, and must not drive a terminal. */
static bool make_printable(ob_profile *profile)
{
    bool *is_source = calloc(profile->strings.count, sizeof *is_source);
    if (!is_source)
        return false;
    for (uint32_t i = 1; i < profile->sources.count; i++)
        is_source[profile->sources.at[i].text] = true;
    for (string_id i = 1; i < profile->strings.count; i++)
        ob_text_make_printable(profile->strings.at[i].text, is_source[i] ? "\t\n" : "");
    free(is_source);
    return true;
}

static ob_status finish_opening(ob_profile **profile, ob_status status, ob_error *error)
{
    if (status == OB_OK && !make_printable(*profile))
        status = OUT_OF_MEMORY(error);
    if (status != OB_OK) {
        ob_profile_free(*profile);
        *profile = NULL;
    }
    return status;
}

ob_status ob_profile_open(ob_profile **profile, const char *path, ob_error *error)
{
    *profile = calloc(1, sizeof **profile);
    return finish_opening(
        profile, *profile ? profile_read(*profile, path, error) : OUT_OF_MEMORY(error), error);
}

ob_status profile_adopt(ob_profile **profile, struct recorder *recorder,
                        const struct ending *ending, const char *path, ob_error *error)
{
    *profile = calloc(1, sizeof **profile);
    ob_status status =
        *profile ? recorder_finish(*profile, recorder, ending, error) : OUT_OF_MEMORY(error);
    if (status == OB_OK && !((*profile)->path = strdup(path)))
        status = OUT_OF_MEMORY(error);
    return finish_opening(profile, status, error);
}

ob_status ob_profile_save(const ob_profile *profile, const char *path, ob_error *error)
{
    return profile_write(profile, path, error);
}

void ob_profile_free(ob_profile *profile)
{
    if (profile)
        profile_close(profile);
    free(profile);
}
