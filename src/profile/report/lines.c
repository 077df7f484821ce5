/* The lines of source that a profile holds, and which of them each function covers. */
#include "profile/report/report.h"

enum { MAX_LINE_LENGTH = 400, MAX_CLOSING_LINES = 6 };

const char *next_line(const char *line)
{
    const char *end = line ? strchr(line, '\n') : NULL;
    return end && end[1] ? end + 1 : NULL;
}

const char *source_line(const ob_profile *profile, uint32_t source, uint32_t line)
{
    string_id text = profile->sources.at[source].text;
    const char *at = text && line ? profile_text(profile, text) : NULL;
    for (uint32_t i = 1; i < line && at; i++)
        at = next_line(at);
    return at;
}

int line_length(const char *line)
{
    size_t length = strcspn(line, "\n");
    if (length > MAX_LINE_LENGTH)
        for (length = MAX_LINE_LENGTH; length && (line[length] & 0xc0) == 0x80;)
            length--;
    return (int)length;
}

/* An inlined function's closing brace has no code, so it is found by its indentation. */
static void reach_brace(struct extent *extent, const ob_profile *profile)
{
    const char *line = source_line(profile, extent->source, extent->first);
    size_t indent = line ? strspn(line, " \t") : 0;
    for (uint32_t number = extent->first;
         line && number - extent->first <= extent->last - extent->first + MAX_CLOSING_LINES;
         number++, line = next_line(line)) {
        size_t blanks = strspn(line, " \t");
        if (number < extent->last || blanks > indent || line[blanks] == '\n')
            continue;
        if (line[blanks] == '}')
            extent->last = number;
        return;
    }
}

bool extents_gather(extent_table *extents, const ob_profile *profile, const bool *marks)
{
    if (!table_open(&extents->table, sizeof(struct extent), offsetof(struct extent, first)))
        return false;
    for (const struct frame *frame = profile->frames.at + 1;
         frame < profile->frames.at + profile->frames.count; frame++) {
        if (!marks[frame->function] || !frame->line || !profile->sources.at[frame->source].text)
            continue;
        const struct function *function = &profile->functions.at[frame->function];
        uint32_t row =
            table_intern(&extents->table, &(struct extent){frame->function, frame->source});
        struct extent *extent = &extents->at[row];
        if (!extent->first)
            extent->first =
                function->source == frame->source && function->line ? function->line : frame->line;
        extent->first = MIN(extent->first, frame->line);
        extent->last = MAX(extent->last, frame->line);
    }
    for (uint32_t i = 1; i < extents->count; i++)
        reach_brace(&extents->at[i], profile);
    return !extents->table.failed;
}
