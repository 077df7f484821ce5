/*
 * The profile file, as docs/formats.md gives it: a header, and then the tables as unsigned LEB128
 * numbers in a gzip stream. One list of columns drives both writing and reading.
 */
#include "profile/profile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/packing.h"
#include <outboard/report.h>
#include <stdlib.h>

#define MAGIC "OUTBOARD PROFILE"
enum { FORMAT = 1, MAGIC_SIZE = sizeof MAGIC - 1, HEADER_SIZE = MAGIC_SIZE + 4 };
enum { MAX_PROFILE_SIZE = 256 << 20 }; /* packed or not */

struct column {
    size_t offset, size;
    size_t refers_to; /* the offset of a table in the profile; 0 for a plain number */
};

#define NUMBER(type, field) {offsetof(struct type, field), sizeof(((struct type *)0)->field), 0}
#define ROW_OF(type, field, table) {offsetof(struct type, field), 4, offsetof(ob_profile, table)}
#define STRING(type, field) ROW_OF(type, field, strings)
#define SHEET(table, most) #table, offsetof(ob_profile, table), most

static const struct column about_columns[] = {
    STRING(about, machine), STRING(about, program), STRING(about, outcome),  NUMBER(about, period),
    NUMBER(about, hertz),   NUMBER(about, lost),    NUMBER(about, duration), {0}};

/* ORDER: as in the file, where each refers only to those before it. */
static const struct sheet {
    const char *name;
    size_t table;
    uint32_t most_rows;
    struct column columns[7];
} sheets[] = {
    {SHEET(events, MAX_EVENTS), {{0, 4, offsetof(ob_profile, strings)}}},
    {SHEET(images, MAX_IMAGES),
     {STRING(profile_image, name), STRING(profile_image, path), NUMBER(profile_image, checksum),
      NUMBER(profile_image, architecture), NUMBER(profile_image, xlen),
      NUMBER(profile_image, big_endian)}},
    {SHEET(sources, MAX_ROWS),
     {STRING(source, path), STRING(source, text), NUMBER(source, checksum), NUMBER(source, stale)}},
    {SHEET(functions, MAX_ROWS),
     {STRING(function, name), STRING(function, symbol), ROW_OF(function, image, images),
      ROW_OF(function, source, sources), NUMBER(function, line)}},
    {SHEET(frames, MAX_ROWS),
     {ROW_OF(frame, function, functions), ROW_OF(frame, source, sources), NUMBER(frame, line),
      ROW_OF(frame, outer, frames)}},
    {SHEET(locations, MAX_ROWS),
     {ROW_OF(location, image, images), NUMBER(location, address), ROW_OF(location, frame, frames),
      NUMBER(location, length), NUMBER(location, bits)}},
    {SHEET(stacks, MAX_ROWS), {ROW_OF(stack, caller, stacks), ROW_OF(stack, site, locations)}},
    {SHEET(threads, MAX_ROWS), {STRING(thread, name)}},
    {SHEET(counts, MAX_ROWS),
     {NUMBER(count, hart), ROW_OF(count, thread, threads), ROW_OF(count, stack, stacks),
      ROW_OF(count, location, locations)}},
    {SHEET(lanes, MAX_LANES), {NUMBER(lane, kind), NUMBER(lane, number)}},
};

static struct table *table_at(const ob_profile *profile, size_t offset)
{
    return (struct table *)((const char *)profile + offset);
}

/* ---- Writing ---- */

static void put_row(struct packer *out, const void *row, const struct column *column)
{
    for (; column->size; column++)
        pack_number(out, load_le((const char *)row + column->offset, column->size));
}

static void put_track(struct packer *out, const struct track *track)
{
    pack_number(out, track->grain);
    pack_number(out, track->count);
    for (size_t i = 0; i < track->count; i++) {
        const struct interval *span = &track->spans[i];
        const uint64_t numbers[] = {span->start - (i ? span[-1].start : 0),
                                    span->end - span->start,
                                    span->busy,
                                    span->count,
                                    span->bytes,
                                    span->label};
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            pack_number(out, numbers[n]);
    }
}

static void put_profile(struct packer *out, const ob_profile *profile)
{
    pack_number(out, profile_event_count(profile));
    pack_number(out, profile->strings.count - 1);
    for (string_id i = 1; i < profile->strings.count; i++)
        pack_bytes(out, profile_text(profile, i), strlen(profile_text(profile, i)) + 1);
    put_row(out, &profile->about, about_columns);

    for (const struct sheet *sheet = sheets; sheet < sheets + COUNT_OF(sheets); sheet++) {
        const struct table *table = table_at(profile, sheet->table);
        pack_number(out, table->count - 1);
        for (uint32_t i = 1; i < table->count; i++) {
            put_row(out, table_row(table, i), sheet->columns);
            for (unsigned n = 0; table == &profile->counts && n < profile_event_count(profile); n++)
                pack_number(out, profile_count(profile, i)->values[n]);
            if (table == &profile->lanes.table)
                put_track(out, &profile->lanes.at[i].track);
        }
    }
}

/* The recorder bounds what a run adds, so only a vast program can pass these limits. */
static ob_status check_readable(const ob_profile *profile, size_t size, const char *path,
                                ob_error *error)
{
    bool fits = size <= MAX_PROFILE_SIZE && profile->strings.count - 1 <= MAX_ROWS;
    for (size_t i = 0; i < COUNT_OF(sheets); i++)
        fits &= table_at(profile, sheets[i].table)->count - 1 <= sheets[i].most_rows;
    return fits ? OB_OK
                : FAIL(error, OB_ERROR_FIT,
                       "%s would pass the limit of %s bytes, or of %s rows in a table; profile "
                       "less of the program",
                       path, grouped(MAX_PROFILE_SIZE).text, grouped(MAX_ROWS).text);
}

ob_status profile_write(const ob_profile *profile, const char *path, ob_error *error)
{
    struct packer body = {0}, file = {0};
    const uint32_t format = FORMAT;
    put_profile(&body, profile);
    pack_bytes(&file, MAGIC, MAGIC_SIZE);
    pack_bytes(&file, &format, sizeof format);
    pack_gzipped(&file, &body);
    ob_status status =
        file.failed ? OUT_OF_MEMORY(error) : check_readable(profile, body.size, path, error);
    if (status == OB_OK)
        status = file_write(path, file.data, file.size, 0666, error);
    free(body.data);
    free(file.data);
    return status;
}

/* ---- Reading ---- */

struct reader {
    ob_profile *profile;
    const uint8_t *at, *end;
    bool corrupt;       /* or past a limit; either ends the reading */
    const char *excess; /* what there is more of than `limit` */
    uint32_t limit;
};

static void check_limit(struct reader *in, uint64_t count, uint32_t limit, const char *things)
{
    if (count <= limit || in->corrupt)
        return;
    in->corrupt = true;
    in->excess = things;
    in->limit = limit;
}

static uint64_t get_number(struct reader *in, uint64_t most)
{
    uint64_t value = 0;
    for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*in->at & 0x7f) << shift;
        if (*in->at++ >= 0x80)
            continue;
        if (value > most)
            break;
        return value;
    }
    in->corrupt = true;
    return 0;
}

static uint32_t get_count(struct reader *in, uint32_t limit, const char *things)
{
    uint64_t count = get_number(in, UINT64_MAX);
    check_limit(in, count, limit, things);
    return in->corrupt ? 0 : (uint32_t)count;
}

/* They are not interned, since two that were made printable before saving may be the same. */
static void get_strings(struct reader *in)
{
    ob_profile *profile = in->profile;
    for (uint32_t left = get_count(in, MAX_ROWS, "strings"); left && !in->corrupt; left--) {
        const uint8_t *end = memchr(in->at, 0, (size_t)(in->end - in->at));
        string_id added = end && end > in->at ? table_append(&profile->strings.table) : 0;
        in->corrupt = !added;
        if (added && !(profile->strings.at[added].text = strdup((const char *)in->at)))
            profile->strings.table.failed = in->corrupt = true;
        in->at = end ? end + 1 : in->end;
    }
}

/* The row is the last of `own`, and may refer only to that table's earlier ones. */
static void get_row(struct reader *in, void *row, const struct column *column,
                    const struct table *own)
{
    for (; column->size; column++) {
        const struct table *other = table_at(in->profile, column->refers_to);
        uint64_t most = column->refers_to ? other->count - 1 - (other == own)
                                          : low_mask(8 * (unsigned)column->size);
        store_le((char *)row + column->offset, column->size, get_number(in, most));
    }
}

static void get_track(struct reader *in, struct lane *lane)
{
    ob_profile *profile = in->profile;
    struct track *track = &lane->track;
    uint32_t labels = lane->kind == LANE_THREADS ? profile->threads.count : profile->strings.count;
    in->corrupt |= lane->kind >= LANE_KINDS;
    track->grain = get_number(in, UINT64_MAX);
    for (uint64_t left = get_count(in, MAX_TRACK_SPANS, "spans in a lane"), start = 0;
         left && !in->corrupt; left--) {
        start += get_number(in, UINT64_MAX - start);
        if (!track_add(track, start, start + get_number(in, UINT64_MAX - start), 0, 0)) {
            profile->lanes.table.failed = true;
            return;
        }
        struct interval *span = &track->spans[track->count - 1];
        span->busy = get_number(in, UINT64_MAX);
        span->count = get_number(in, UINT64_MAX);
        span->bytes = get_number(in, UINT64_MAX);
        span->label = (uint32_t)get_number(in, labels - 1);
    }
}

static void get_sheet(struct reader *in, const struct sheet *sheet, unsigned event_count)
{
    ob_profile *profile = in->profile;
    struct table *table = table_at(profile, sheet->table);
    uint64_t totals[MAX_EVENTS] = {0};
    uint32_t left = get_count(in, sheet->most_rows, sheet->name);
    for (uint32_t i; left && !in->corrupt && (i = table_append(table)); left--) {
        get_row(in, table_row(table, i), sheet->columns, table);
        for (unsigned n = 0; table == &profile->counts && n < event_count; n++)
            totals[n] += profile_count(profile, i)->values[n] =
                get_number(in, INT64_MAX - totals[n]);
        if (table == &profile->lanes.table)
            get_track(in, &profile->lanes.at[i]);
    }
}

/* Reports recurse along these chains. */
static void check_depths(struct reader *in)
{
    const ob_profile *profile = in->profile;
    for (uint32_t i = 1; i < profile->frames.count && !in->corrupt; i++) {
        unsigned depth = 0;
        for (uint32_t at = i; at; at = profile->frames.at[at].outer)
            depth++;
        check_limit(in, depth, MAX_INLINE_DEPTH, "levels of inlining");
    }
    for (stack_id i = 1; i < profile->stacks.count && !in->corrupt; i++) {
        unsigned depth = 0;
        for (stack_id at = i; at; at = profile->stacks.at[at].caller)
            depth++;
        check_limit(in, depth, MAX_STACK_DEPTH, "calls in a stack");
    }
}

static ob_status get_profile(struct reader *in, const char *path, ob_error *error)
{
    ob_profile *profile = in->profile;
    unsigned event_count = get_count(in, MAX_EVENTS, "events");
    if (!profile_open(profile, event_count) || !(profile->path = strdup(path)))
        return OUT_OF_MEMORY(error);
    get_strings(in);
    get_row(in, &profile->about, about_columns, NULL);
    for (size_t i = 0; i < COUNT_OF(sheets); i++)
        get_sheet(in, &sheets[i], event_count);
    if (profile_ran_out_of_memory(profile))
        return OUT_OF_MEMORY(error);
    check_depths(in);
    if (in->excess)
        return FAIL(error, OB_ERROR_FIT, "%s has more %s than the limit of %s; record it again",
                    path, in->excess, grouped(in->limit).text);
    if (in->corrupt || in->at != in->end || !event_count ||
        profile_event_count(profile) != event_count)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s is corrupt: its tables do not fit together; record it again", path);
    return OB_OK;
}

static ob_status unwrap(struct packer *body, const struct bytes *file, const char *path,
                        ob_error *error)
{
    if (!file->size || memcmp(file->data, MAGIC, MIN(file->size, MAGIC_SIZE)) != 0)
        return FAIL(error, OB_ERROR_FORMAT,
                    "%s is %s a profile; make one with --profile FILE, or for a dump of the "
                    "sampler's ring add --program ELF",
                    path, file->size ? "not" : "empty, not");
    uint64_t format = file->size < HEADER_SIZE ? FORMAT : load_le(file->data + MAGIC_SIZE, 4);
    if (format != FORMAT)
        return FAIL(
            error, OB_ERROR_FORMAT,
            "%s is a profile of format %u, and this Outboard reads format %d; use a newer one",
            path, (unsigned)format, FORMAT);
    const char *fault = file->size < HEADER_SIZE
                            ? "is truncated"
                            : pack_gunzipped(body, file->data + HEADER_SIZE,
                                             file->size - HEADER_SIZE, MAX_PROFILE_SIZE);
    if (body->failed)
        return OUT_OF_MEMORY(error);
    if (body->size > MAX_PROFILE_SIZE)
        return FAIL(error, OB_ERROR_FIT, "%s unpacks to more than the limit of %s bytes", path,
                    grouped(MAX_PROFILE_SIZE).text);
    return fault ? FAIL(error, OB_ERROR_FORMAT, "%s %s; copy or record it again", path, fault)
                 : OB_OK;
}

bool ob_profile_recognises(const char *path)
{
    char start[MAGIC_SIZE];
    return file_peek(start, sizeof start, path) && memcmp(start, MAGIC, sizeof start) == 0;
}

ob_status profile_read(ob_profile *profile, const char *path, ob_error *error)
{
    struct bytes file;
    struct packer body = {0};
    TRY(file_read(&file, path, MAX_PROFILE_SIZE, error));
    ob_status status = unwrap(&body, &file, path, error);
    free(file.data);
    if (status == OB_OK)
        status =
            get_profile(&(struct reader){profile, body.data, body.data + body.size}, path, error);
    free(body.data);
    return status;
}
