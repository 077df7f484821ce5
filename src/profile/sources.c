/* The source files that a profile holds, and whether they have changed since. */
#include "profile/profile.h"

#include "image/debug.h"
#include "profile/packing.h"
#include <outboard/report.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_SOURCE_SIZE = 4 << 20 };

/* Carriage returns are dropped, so that a checkout on Windows counts as the same file. */
static char *read_source(const char *path, struct stat *about)
{
    struct bytes file;
    if (stat(path, about) != 0 || !S_ISREG(about->st_mode) ||
        file_read(&file, path, MAX_SOURCE_SIZE, NULL) != OB_OK)
        return NULL;
    char *text = (char *)file.data, *end = text;
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (size_t i = mark; i < file.size; i++)
        if (text[i] != '\r')
            *end++ = text[i] ? text[i] : '?';
    *end = '\0';
    return text;
}

uint32_t profile_add_source(ob_profile *profile, const char *folder, const char *file,
                            const ob_image *image)
{
    if (!file)
        return 0;
    struct path given = place_path(&(struct place){.file = file, .folder = folder}), real;
    const char *path =
        given.text[0] == '/' && realpath(given.text, real.text) ? real.text : given.text;
    struct source source = {profile_intern(profile, path)};
    uint32_t index = table_find(&profile->sources.table, &source);
    if (index || !(index = table_intern(&profile->sources.table, &source)))
        return index;

    struct stat about, built;
    char *text = read_source(path, &about);
    if (text) {
        source.text = profile_intern(profile, text);
        source.checksum = checksum(text, strlen(text));
        /* An image that was compiled for this run is named after its source. */
        source.stale = stat(image->name, &built) == 0 &&
                       (size_t)built.st_size == image->file.size && about.st_mtime > built.st_mtime;
    }
    free(text);
    profile->sources.at[index] = source;
    return index;
}

bool profile_source_has_changed(const ob_profile *profile, const struct source *source)
{
    struct stat about;
    char *text = source->text ? read_source(profile_text(profile, source->path), &about) : NULL;
    bool changed = text && checksum(text, strlen(text)) != source->checksum;
    free(text);
    return changed;
}

void ob_profile_check_sources(const ob_profile *profile, ob_notice_fn *notice, void *context)
{
    for (uint32_t i = 1; i < profile->sources.count; i++) {
        const struct source *source = &profile->sources.at[i];
        const char *path = profile_text(profile, source->path);
        if (source->stale)
            notice(context, path_format("%s was newer than the program when that was profiled, so "
                                        "its lines may be the wrong ones",
                                        path)
                                .text);
        else if (profile_source_has_changed(profile, source))
            notice(context, path_format("%s has changed since %s was made; reports show it as it "
                                        "was then",
                                        path, profile->path)
                                .text);
    }
}
